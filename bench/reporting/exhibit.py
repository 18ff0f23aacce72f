"""What a report gives."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from ..core.arrays import Arrays
from ..plugins.records import ReportPlugin

TEXT_STAYS_TEXT: Any = {"text.parse_math": False, "text.usetex": False, "pdf.fonttype": 42}


@dataclass(frozen=True, eq=False)
class Exhibit:
    """One table, figure or text of a report.

    name: its file name, less the suffix. A text whose name has a suffix, such as "page.html", is
        saved as it is.
    content: a DataFrame, saved as CSV, Markdown and LaTeX; a matplotlib figure, saved as PNG and
        PDF; or a text.
    title, note: what stands above and below it.
    show: whether the terminal prints it too.
    data: a fuller DataFrame to save as the CSV.
    brief: a smaller table for LaTeX and for the terminal, with a note for the latter. The terminal
        shortens names to keep a row to a line.
    legend: what a paper's reader needs to know. It follows the title in LaTeX, where the note is
        only a comment.
    bold: the row and column of each cell that stands out, from 0 and with the index as columns.
    footer: how many of the last rows sum up the others.
    """

    name: str
    content: Any
    title: str = ""
    note: str = ""
    show: bool = False
    data: Any = None
    brief: tuple[Any, str] | None = None
    legend: str = ""
    bold: Sequence[tuple[int, int]] = ()
    footer: int = 0


def exhibits_of(
    report: ReportPlugin, results: Any, collected: Arrays, others: Sequence[Any]
) -> Iterator[Exhibit]:
    """Call a report. Bare content is named after it."""
    inputs = {"results": results, "collected": dict(collected), "exhibits": list(others)}
    given = report(params=report.defaults, **inputs)
    if given is None:
        return
    n_unnamed = 0
    for item in given if isinstance(given, Iterator | list | tuple) else [given]:
        if isinstance(item, Exhibit):
            yield item
            continue
        n_unnamed += 1
        name = report.name if n_unnamed == 1 else f"{report.name}-{n_unnamed}"
        yield Exhibit(name, item, report.summary)
