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

    Parameters
    ----------
    name : str
        Its file's name, less the suffix. A text whose name has a suffix, such as "page.html", is
        saved as it is.
    content : DataFrame, Figure or str
        A table is saved as CSV, Markdown and LaTeX, and a matplotlib figure as PNG and PDF.
    title, note : str
        What stands above it, and below it.
    show : bool
        Whether the terminal prints it too.
    data : DataFrame, optional
        A fuller table to save as the CSV.
    brief : (DataFrame, str), optional
        A smaller table for LaTeX and for the terminal, with a note for the terminal. There, names
        are shortened to keep each row on one line.
    legend : str
        What a paper's reader needs to know. It follows the title in LaTeX, where the note is only a
        comment.
    bold : list of (int, int)
        The row and the column of each cell that stands out. They count from 0, and an index counts
        as columns.
    footer : int
        How many of the last rows sum up the others.

    Examples
    --------
    >>> @bench.report
    ... def set_sizes(results):
    ...     table = results.table[["method", "size"]]
    ...     return bench.Exhibit("set-sizes", table, title="Mean set size")
    >>> _ = bench.run(proba=([[0.6, 0.4]] * 20, [0, 1] * 10), methods=["ndc"], out="out", jobs=0)
    >>> Path("out/set-sizes.csv").read_text().split()
    ['method,size', 'ndc,2.0']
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
