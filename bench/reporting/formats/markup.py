"""Markdown, and HTML for notebooks."""

import html
import re
from collections.abc import Collection, Sequence

from ...core.messages import html_text
from .cells import Cells, is_numeric


def markdown_text(text: str) -> str:
    return re.sub(r"([\\`*_\[\]|$~])", r"\\\1", html.escape(text, quote=False))


def _markdown_line(row: Sequence[str], bold: Collection[int] = ()) -> str:
    texts = [cell if is_numeric(cell) else markdown_text(cell) for cell in row]
    texts = [f"**{text}**" if place in bold else text for place, text in enumerate(texts)]
    return "| " + " | ".join(texts) + " |"


def as_markdown(cells: Cells) -> str:
    alignments = ["--:" if numeric else ":--" for numeric in cells.numeric]
    lines = [_markdown_line(cells.header), "|" + "|".join(alignments) + "|"]
    lines += (_markdown_line(row, cells.bold_in(n)) for n, row in enumerate(cells.rows))
    paragraphs = ["\n".join(lines), *map(markdown_text, cells.notes)]
    if cells.title:
        paragraphs.insert(0, f"**{markdown_text(cells.title)}**")
    return "\n\n".join(paragraphs) + "\n"


def _html_line(row: Sequence[str], tag: str, sides: Sequence[str]) -> str:
    line = ""
    for cell, side in zip(row, sides, strict=True):
        line += f'<{tag} style="text-align:{side}">{html_text(cell)}</{tag}>'
    return f"<tr>{line}</tr>"


def as_html(cells: Cells) -> str:
    sides = ["right" if numeric else "left" for numeric in cells.numeric]
    title = f"<p>{html.escape(cells.title)}</p>"
    head = _html_line(cells.header, "th", sides)
    body = "".join(_html_line(row, "td", sides) for row in cells.rows)
    table = f"<table><thead>{head}</thead><tbody>{body}</tbody></table>"
    notes = "".join(f"<p><small>{html.escape(note)}</small></p>" for note in cells.notes)
    return f'<div class="tex2jax_ignore mathjax_ignore">{title}{table}{notes}</div>'
