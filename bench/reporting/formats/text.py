"""Plain text for a terminal, in which no number is cut."""

import textwrap
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from rich.cells import cell_len, set_cell_size

from .cells import Cells

_LEAST_NAME = 24  # the columns that the names of rows can always have


def wrapped(text: str, width: int, indent: str = "") -> str:
    return textwrap.fill(
        text, width, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
    )


def _without_middle(name: str, width: int) -> str:
    if cell_len(name) <= width:
        return name
    head = set_cell_size(name, (width - 1) // 2)
    tail = set_cell_size(name[::-1], width // 2)[::-1]
    return f"{head}…{tail}"


class _Layout:
    """Columns that do not fit continue in a further block, beside the rows' names."""

    def __init__(self, cells: Cells, width: int) -> None:
        self._cells = cells
        self._width = width
        self._numeric = cells.numeric
        self._widths = [
            max(map(cell_len, [heading, *cells.column(place)]))
            for place, heading in enumerate(cells.header)
        ]
        self._keys = cells.keys
        self._name = name = self._keys[-1]
        others = self._span(range(len(self._widths)), " ") - self._widths[name]
        self._room_left = width - others
        room_for_names = max(min(width // 2 - 6, _LEAST_NAME), self._room_left)
        self._widths[name] = min(self._widths[name], room_for_names)

    def _span(self, columns: Sequence[int], gap: str) -> int:
        return sum(self._widths[column] + len(gap) for column in columns) - len(gap)

    def shortened(self) -> Cells:
        """The cells, with each long name cut unless that would make it like another."""
        names = self._cells.column(self._name)
        room = max(self._room_left, _LEAST_NAME)
        cut = [_without_middle(name, room) for name in names]
        counts = Counter(cut)
        rows = [list(row) for row in self._cells.rows]
        for row, short in zip(rows, cut, strict=True):
            if counts[short] == 1:
                row[self._name] = short
        return replace(self._cells, rows=rows)

    def blocks(self) -> list[list[int]]:
        """The columns of each block."""
        blocks = [list(self._keys)]
        for column in range(len(self._keys), len(self._widths)):
            is_full = self._span([*blocks[-1], column], " ") > self._width
            if is_full and blocks[-1] != self._keys:
                blocks.append(list(self._keys))
            blocks[-1].append(column)
        return blocks

    def _joined(self, row: Sequence[str], columns: Sequence[int], gap: str) -> str:
        padded = []
        for column in columns:
            cell = row[column]
            fill = " " * (self._widths[column] - cell_len(cell))
            padded.append(fill + cell if self._numeric[column] else cell + fill)
        return gap.join(padded).rstrip()

    def _lines(self, row: Sequence[str], columns: Sequence[int], gap: str) -> list[str]:
        """A long name stands on a line of its own."""
        if cell_len(row[self._name]) <= self._widths[self._name]:
            return [self._joined(row, columns, gap)]
        nameless = ["" if column in self._keys else cell for column, cell in enumerate(row)]
        return [self._joined(row, self._keys, gap), self._joined(nameless, columns, gap)]

    def _fitted(self, line: str) -> str:
        return line if cell_len(line) <= self._width else wrapped(line.strip(), self._width, "    ")

    def block_text(self, columns: Sequence[int]) -> str:
        gap = "  " if self._span(columns, "  ") <= self._width else " "
        lines = []
        for row in (self._cells.header, *self._cells.rows):
            lines += self._lines(row, columns, gap)
        lines.insert(1, "-" * min(self._span(columns, gap), self._width))
        return "\n".join(self._fitted(line) for line in lines if line)


def as_text(cells: Cells, width: int, shorten: bool = False) -> str:
    if shorten:
        cells = _Layout(cells, width).shortened()
    layout = _Layout(cells, width)
    paragraphs = [wrapped(cells.title, width)]
    paragraphs += map(layout.block_text, layout.blocks())
    paragraphs += (wrapped(note, width) for note in cells.notes)
    return "\n\n".join(filter(None, paragraphs))
