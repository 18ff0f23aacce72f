"""LaTeX that a paper can take as it is. It needs only booktabs, and nothing is ever shrunk.

Columns that do not fit go into a further block, and rows that do not into a further float. Widths
are in points, for a footnote size of 10 pt; a smaller one comes with a narrower page.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from types import MappingProxyType

from .cells import Cells

_LOWER_CASE = (
    "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau "
    "upsilon varphi chi psi omega"
)
_CAPITALS = "Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega"
_GREEK = dict(
    zip("αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ", f"{_LOWER_CASE} {_CAPITALS}".split(), strict=True)
)
_SPELLINGS = str.maketrans(
    {
        **{character: "\\" + character for character in "&%$#_{}"},
        **{character: "{" + character + "}" for character in "[]*"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "|": r"\textbar{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        '"': r'\texttt{"}',
        "`": r"\textasciigrave{}",
        **{letter: f"$\\{name}$" for letter, name in _GREEK.items()},
        "≤": r"$\leq$",
        "≈": r"$\approx$",
        "∞": r"$\infty$",
        "≥": r"$\geq$",
        "−": "$-$",
        "±": r"$\pm$",
        "†": r"$\dagger$",
        "×": r"$\times$",
    }
)
_PAGE_WIDTH = 384
_COLUMN_WIDTH = 225  # of a page with two, where a wider table spans both
_NAME_WIDTH = 160  # at which a text is broken
_LEAST_HEADING_WIDTH = 55
_GAP = 6
_PAGE_LINES = 36
_CHARACTER_WIDTHS = {
    **dict.fromkeys(".,:;!|ijl[]'", 2.8),
    **dict.fromkeys(" -ftrs()", 3.9),
    **dict.fromkeys("0123456789acegoz/*", 5.0),
    **dict.fromkeys("bdhknpquvxy_", 5.6),
    **dict.fromkeys("MW@", 10.3),
}
_WIDE_CHARACTER = 8.3
_BOLD = 1.15


def _width(text: str) -> float:
    return sum(_CHARACTER_WIDTHS.get(character, _WIDE_CHARACTER) for character in text)


def _broken(text: str, room: float) -> list[str]:
    """Lines within that width if they can be. Only a word too wide for any column is cut."""
    lines = [""]
    for word in re.split(r"(?<=[ ,/+:=])(?![ ,/+:=])|(?<=[a-z][._-])(?=[a-z])", text):
        for piece in [word] if _width(word) <= _NAME_WIDTH else word:
            if lines[-1] and _width(lines[-1] + piece.rstrip()) > room:
                lines.append("")
            lines[-1] += piece
    return [line.strip() for line in lines]


def _text(text: str) -> str:
    return re.sub(r"-(?=-)", "-{}", text.translate(_SPELLINGS))  # two hyphens are no dash


def _marked(text: str, latex: Mapping[str, str]) -> re.Match[str] | None:
    """A label for which the user wrote LaTeX, at the start of a text or after a model."""
    labels = "|".join(map(re.escape, sorted(latex, key=len, reverse=True)))
    return re.search(rf"(?:^|(?<=/))(?:{labels})(?= |\.?$)", text) if latex else None


def _typeset(text: str, latex: Mapping[str, str]) -> str:
    if not (label := _marked(text, latex)):
        return _text(text)
    return _text(text[: label.start()]) + latex[label[0]] + _text(text[label.end() :])


@dataclass(frozen=True)
class _Column:
    """`cells` has the lines of its heading, and then of each row."""

    side: str
    cells: list[list[str]]
    bold: set[int]  # places in `cells`
    latex: Mapping[str, str]

    @classmethod
    def of(cls, cells: Cells, place: int, latex: Mapping[str, str]) -> "_Column":
        def lines_of(text: str, room: float) -> list[str]:
            return [text] if _marked(text, latex) else _broken(text, room)

        side = "r" if cells.numeric[place] else "l"
        body = [lines_of(cell.replace(" ± ", "±"), _NAME_WIDTH) for cell in cells.column(place)]
        room = max([_LEAST_HEADING_WIDTH, *(_width(line) for lines in body for line in lines)])
        bold = {row + 1 for row, column in cells.bold if column == place}
        return cls(side, [lines_of(cells.header[place], room), *body], bold, latex)

    @property
    def width(self) -> float:
        """With the gap beside it."""
        widest = max(_width(line) for lines in self.cells for line in lines)
        return widest * (_BOLD if self.bold else 1) + _GAP

    def cell(self, row: int) -> str:
        lines = [_typeset(line, self.latex) for line in self.cells[row]]
        text = lines[0]
        if len(lines) > 1:
            opening = rf"\begin{{tabular}}[{'t' if row else 'b'}]{{@{{}}{self.side}@{{}}}}"
            text = opening + r"\\".join(lines) + r"\end{tabular}"
        return rf"\textbf{{{text}}}" if row in self.bold else text


@dataclass(frozen=True)
class _Block:
    """Some of a table's columns and rows, under their headings."""

    columns: list[_Column]
    rows: list[int]

    def n_lines(self, row: int) -> int:
        return max(len(column.cells[row]) for column in self.columns)

    @property
    def height(self) -> int:
        return 2 + sum(map(self.n_lines, [0, *self.rows]))

    @property
    def width(self) -> float:
        return sum(column.width for column in self.columns) - _GAP

    def lines(self, footer_from: int) -> Iterator[str]:
        sides = "".join(column.side for column in self.columns)
        yield rf"\begin{{tabular}}{{@{{}}{sides}@{{}}}}"
        yield r"\toprule"
        for row in (0, *self.rows):
            if row in (*self.rows[:1], footer_from):
                yield r"\midrule"
            yield " & ".join(column.cell(row) for column in self.columns) + r" \\"
        yield r"\bottomrule"
        yield r"\end{tabular}\par\medskip"


def _blocks(cells: Cells, latex: Mapping[str, str]) -> Iterator[_Block]:
    columns = [_Column.of(cells, place, latex) for place in range(len(cells.header))]
    keys = columns[: len(cells.keys)]
    groups = [list(keys)]
    for column in columns[len(keys) :]:
        if len(groups[-1]) > len(keys) and _Block([*groups[-1], column], []).width > _PAGE_WIDTH:
            groups.append(list(keys))
        groups[-1].append(column)
    for group in groups:
        block = _Block(group, [])
        for row in range(1, len(cells.rows) + 1):
            if block.rows and block.height + block.n_lines(row) > _PAGE_LINES:
                yield block
                block = _Block(group, [])
            block.rows.append(row)
        yield block


def _floats(cells: Cells, latex: Mapping[str, str]) -> list[list[_Block]]:
    floats: list[list[_Block]] = [[]]
    for block in _blocks(cells, latex):
        if floats[-1] and sum(one.height for one in [*floats[-1], block]) > _PAGE_LINES:
            floats.append([])
        floats[-1].append(block)
    return floats


def as_latex(
    cells: Cells, name: str, legend: Sequence[str], latex: Mapping[str, str] = MappingProxyType({})
) -> str:
    """`legend` is what a reader needs in the caption. The notes are for the author, as comments.

    `latex` has the only texts that are not escaped: what the user wrote for some labels.
    """
    title = re.sub(r"^Table \d+: ", "", cells.title)  # LaTeX numbers its tables itself
    caption = " ".join(text.rstrip(".") + "." for text in (title, *legend) if text)
    label = re.sub(r"[^A-Za-z0-9.-]", lambda match: f"-{ord(match[0]):x}-", name.replace("_", "-"))
    floats = _floats(cells, latex)
    widest = max(block.width for blocks in floats for block in blocks)
    environment = "table*" if widest > _COLUMN_WIDTH else "table"
    lines = [r"% Needs \usepackage{booktabs}.", *(f"% {note}" for note in cells.notes)]
    for number, blocks in enumerate(floats):
        lines.append(rf"\begin{{{environment}}}")
        if number:
            lines.append(r"\addtocounter{table}{-1}\caption[]{Continued.}")
        else:
            lines.append(rf"\caption{{{_typeset(caption, latex)}}}\label{{tab:{label}}}")
        lines.append(r"\centering\footnotesize\setlength{\tabcolsep}{3pt}\smallskip")
        for block in blocks:
            lines += block.lines(footer_from=len(cells.rows) + 1 - cells.footer)
        lines.append(rf"\end{{{environment}}}")
    return "\n".join(lines) + "\n"
