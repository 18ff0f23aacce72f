"""The progress bar."""

import time
from dataclasses import dataclass, field
from typing import Any

from ..core.messages import printable, say

_QUIET_SECONDS = 15


def _duration(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds < 90 else f"{seconds / 60:.0f} min"


@dataclass
class _Pace:
    """How fast something has moved since it was first seen, which for resumed work is not from 0."""

    first: float
    since: float = field(default_factory=time.monotonic)

    def describe(self, done: float, total: float) -> str:
        rate = (done - self.first) / max(time.monotonic() - self.since, 1e-9)
        return f", about {_duration((total - done) / rate)} left" if rate > 0 else ""


class Progress:
    """Rows finished, and the steps of long tasks: bars on a terminal, and a line now and then in a log."""

    def __init__(self, total: int) -> None:
        from rich import progress as rich
        from rich.console import Console

        self._total, self._done = total, 0
        self._paces = {"rows": _Pace(0)}
        self._bars: dict[str, Any] = {}
        self._last_line = time.monotonic()
        console = Console(stderr=True)
        columns = (
            rich.BarColumn(20),
            rich.TaskProgressColumn(),
            rich.TextColumn("{task.description}", markup=False),
        )
        self._display = rich.Progress(
            *columns, console=console, transient=True, disable=not console.is_terminal
        )

    def __enter__(self) -> "Progress":
        if not self._display.disable:
            self._display.start()
        return self

    def __exit__(self, *_: object) -> None:
        if not self._display.disable:
            self._display.stop()

    def row_done(self) -> None:
        self._done += 1
        # While a model trains, the pace of the rows says little about the time left.
        self._show(
            "rows",
            self._done,
            self._total,
            f"{self._done} of {self._total} rows",
            len(self._paces) == 1,
        )

    def step(self, label: str, done: int, total: int) -> None:
        self._paces.setdefault(label, _Pace(done))
        self._show(label, done, total, f"{label}: {done / total:.0%}", True)

    def finished(self, label: str) -> None:
        pace = self._paces.pop(label, None)
        if (
            pace and time.monotonic() - pace.since > 60
        ):  # one long training would distort the estimate for the rest
            self._paces["rows"] = _Pace(self._done)
        if label in self._bars:
            self._display.remove_task(self._bars.pop(label))

    def _show(self, label: str, done: int, total: int, text: str, with_time: bool) -> None:
        text = printable(text + (self._paces[label].describe(done, total) if with_time else ""))
        if not self._display.disable:
            if label not in self._bars:
                self._bars[label] = self._display.add_task(text, total=total)
            self._display.update(self._bars[label], completed=done, description=text)
        elif time.monotonic() - self._last_line > _QUIET_SECONDS:
            self._last_line = time.monotonic()
            say(text)
