"""What a report gives."""

from dataclasses import dataclass
from typing import Any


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
    brief: a smaller table and note for the terminal, which shortens names to keep a row to a line.
    """

    name: str
    content: Any
    title: str = ""
    note: str = ""
    show: bool = False
    data: Any = None
    brief: tuple[Any, str] | None = None
