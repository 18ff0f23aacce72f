"""The exhibits of all reports, of which no two write the same file."""

from collections.abc import Sequence

from ..core.errors import MethodError
from ..core.messages import warn
from ..plugins.records import ReportPlugin
from .rendering import Rendered, files_of


class Exhibition:
    """Where a user's report and a built-in one write the same file, the user's is kept."""

    def __init__(self) -> None:
        self._shown: list[tuple[ReportPlugin, Rendered]] = []

    def add(self, report: ReportPlugin, items: Sequence[Rendered]) -> None:
        peers = [item for other, item in self._shown if other.builtin == report.builtin]
        twice = files_of(items).keys() & files_of(peers).keys()
        if twice:
            raise MethodError(f"Another report already writes {min(twice)}.")
        self._shown += [(report, item) for item in items]
        users_files = files_of([item for other, item in self._shown if not other.builtin])
        for other, item in list(self._shown):
            taken = item.files.keys() & users_files.keys()
            if other.builtin and taken:
                warn(f"Your report writes {min(taken)}, so the built-in {item.name} is left out.")
                self._shown.remove((other, item))

    @property
    def items(self) -> list[Rendered]:
        return [item for _, item in self._shown]
