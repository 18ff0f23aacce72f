"""A table in each format. Users' text stays text in all of them."""

import html
import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import pandas as pd
from rich.cells import cell_len

from ..core.messages import printable

_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
_NUMERIC_CELL = re.compile(r"[-+\d.,\[\] ]*|inf")
_LATEX = {character: "\\" + character for character in "&%$#_{}"} | {
    character: f"{{{character}}}" for character in "[]*"
}
_LATEX |= {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "|": r"\textbar{}",
}
_LATEX |= {
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    '"': r'\texttt{"}',
    "`": r"\textasciigrave{}",
}
_LATEX |= {
    "β": r"$\beta$",
    "ε": r"$\varepsilon$",
    "θ": r"$\theta$",
    "ρ": r"$\rho$",
    "≥": r"$\geq$",
    "−": "$-$",
}


def _cell(value: Any) -> str:
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return ""
    if isinstance(value, Real) and not isinstance(value, Integral):
        return f"{float(value):z.4f}"
    return re.sub(r"[\n\t]", " ", printable(value))


@dataclass(frozen=True)
class Cells:
    """A table whose cells are already text."""

    title: str
    header: list[str]
    rows: list[list[str]]
    notes: list[str]

    @classmethod
    def of(cls, table: pd.DataFrame, title: str, notes: Sequence[str]) -> "Cells":
        rows = [[_cell(value) for value in row] for row in table.itertuples(index=False)]
        return cls(
            _cell(title),
            [_cell(name) for name in table.columns],
            rows,
            [_cell(note) for note in notes if note],
        )

    @property
    def numeric(self) -> list[bool]:
        return [
            all(_NUMERIC_CELL.fullmatch(row[k]) for row in self.rows)
            for k in range(len(self.header))
        ]

    def html(self) -> str:
        def line(cells: list[str], tag: str) -> str:
            sides = ("right" if numeric else "left" for numeric in self.numeric)
            # A notebook would read text between two dollar signs as mathematics, but not across elements.
            texts = (html.escape(cell).replace("$", "<span>$</span>") for cell in cells)
            return (
                "<tr>"
                + "".join(
                    f'<{tag} style="text-align:{s}">{t}</{tag}>'
                    for s, t in zip(sides, texts, strict=True)
                )
                + "</tr>"
            )

        body = "".join(line(row, "td") for row in self.rows)
        table = f"<table><thead>{line(self.header, 'th')}</thead><tbody>{body}</tbody></table>"
        notes = "".join(f"<p><small>{html.escape(note)}</small></p>" for note in self.notes)
        return f'<div class="tex2jax_ignore mathjax_ignore"><p>{html.escape(self.title)}</p>{table}{notes}</div>'


def as_csv(table: pd.DataFrame) -> bytes:
    """A text that a spreadsheet would run as a formula gets a leading apostrophe."""

    def inert(value: Any) -> Any:
        risky = (
            isinstance(value, str)
            and value.lstrip().startswith(("=", "+", "-", "@"))
            and not _NUMBER.fullmatch(value)
        )
        return "'" + value if risky else value

    safe = table.apply(
        lambda column: column if pd.api.types.is_numeric_dtype(column) else column.map(inert)
    )
    return str(safe.rename(columns=inert).to_csv(index=False, lineterminator="\n")).encode()


def markdown_text(text: str) -> str:
    return re.sub(r"([\\`*_\[\]|$~])", r"\\\1", html.escape(text, quote=False))


def as_markdown(cells: Cells) -> str:
    def line(row: Sequence[str]) -> str:
        return (
            "| "
            + " | ".join(
                cell if _NUMERIC_CELL.fullmatch(cell) else markdown_text(cell) for cell in row
            )
            + " |"
        )

    rule = "|" + "|".join("--:" if numeric else ":--" for numeric in cells.numeric) + "|"
    table = "\n".join([line(cells.header), rule, *map(line, cells.rows)])
    title = [f"**{markdown_text(cells.title)}**"] if cells.title else []
    return "\n\n".join([*title, table, *map(markdown_text, cells.notes)]) + "\n"


def _latex_text(text: str) -> str:
    return re.sub(r"-(?=-)", "-{}", "".join(_LATEX.get(character, character) for character in text))


def as_latex(cells: Cells) -> str:
    def line(row: Sequence[str]) -> str:
        return " & ".join(map(_latex_text, row)) + r" \\"

    caption = re.sub(r"^Table \d+: ", "", cells.title)  # LaTeX numbers its tables itself
    return "\n".join([
        r"% Needs \usepackage{booktabs}. With \usepackage{graphicx}, a wide table shrinks to fit.",
        r"\begin{table}",
        r"\centering\scriptsize\setlength{\tabcolsep}{3pt}",
        rf"\caption{{{_latex_text(caption)}}}",
        r"\sbox0{%",
        rf"\begin{{tabular}}{{{''.join('r' if numeric else 'l' for numeric in cells.numeric)}}}",
        r"\toprule", line(cells.header), r"\midrule", *map(line, cells.rows), r"\bottomrule",
        r"\end{tabular}}",
        r"\ifdim\wd0>\linewidth\ifdefined\resizebox\sbox0{\resizebox{\linewidth}{!}{\usebox0}}\fi\fi\usebox0",
        *(rf"\par\smallskip\parbox{{\linewidth}}{{{_latex_text(note)}}}" for note in cells.notes),
        r"\end{table}",
        "",
    ])  # fmt: skip


def wrapped(text: str, width: int, indent: str = "") -> str:
    return textwrap.fill(
        text, width, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
    )


def as_text(cells: Cells, width: int) -> str:
    """Plain text in which nothing is cut. Columns that do not fit continue in a further block, beside the names."""
    lines, numeric = [cells.header, *cells.rows], cells.numeric
    widths = [max(cell_len(line[k]) for line in lines) for k in range(len(cells.header))]
    # The first column, and the one after it if the first is a rank, name the row in every block.
    keys = [0, 1] if cells.header[:1] == ["#"] else [0]
    name = keys[-1]
    widths[name] = min(
        widths[name], max(width // 2 - 6, width - sum(w + 1 for w in widths) + widths[name] + 1)
    )
    blocks: list[list[int]] = [[]]
    for k in range(len(keys), len(widths)):
        if blocks[-1] and sum(widths[j] + 1 for j in (*keys, *blocks[-1], k)) - 1 > width:
            blocks.append([])
        blocks[-1].append(k)

    def joined(line: Sequence[str], columns: Sequence[int], gap: str) -> str:
        fills = (" " * (widths[k] - cell_len(line[k])) for k in columns)
        return gap.join(
            f + line[k] if numeric[k] else line[k] + f for k, f in zip(columns, fills, strict=True)
        ).rstrip()

    def block_text(block: list[int]) -> str:
        columns = [*keys, *block]
        gap = "  " if sum(widths[k] + 2 for k in columns) - 2 <= width else " "
        text = []
        for line in lines:
            if cell_len(line[name]) > widths[name]:  # a long name stands on a line of its own
                text.append(joined(line, keys, gap))
                line = [*[""] * len(keys), *line[len(keys) :]]
            text.append(joined(line, columns, gap))
        text.insert(1, "-" * (sum(widths[k] + len(gap) for k in columns) - len(gap)))
        return "\n".join(
            part if cell_len(part) <= width else wrapped(part.strip(), width, "    ")
            for part in [*text[:1], text[1][:width], *text[2:]]
            if part
        )

    paragraphs = [
        wrapped(cells.title, width),
        *map(block_text, blocks),
        *(wrapped(note, width) for note in cells.notes),
    ]
    return "\n\n".join(filter(None, paragraphs))
