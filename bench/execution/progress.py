"""The progress bar."""

import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from ..core.messages import printable, say
from .job import Job

_QUIET_SECONDS = 15
_LONG_SECONDS = 60


def _duration(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds < 90 else f"{seconds / 60:.0f} min"


@dataclass
class _Pace:
    """How fast a share has grown since it was first seen, which for resumed work is not at 0."""

    first: float
    since: float = field(default_factory=time.monotonic)

    @property
    def seconds(self) -> float:
        return time.monotonic() - self.since

    def time_left(self, share: float) -> str:
        if share <= self.first:
            return ""
        seconds = self.seconds * (1 - share) / (share - self.first)
        return f", about {_duration(seconds)} left"


class Progress:
    """Rows finished, and long jobs' steps: bars on a terminal, and a line now and then in a log.

    `rows` are the jobs that each give a row of the results.
    """

    def __init__(self, rows: Iterable[Job] = ()) -> None:
        from rich import progress as rich
        from rich.console import Console

        self._rows = set(rows)
        self._n_done = 0
        self._pace_of_rows = _Pace(0)
        self._paces: dict[Job, _Pace] = {}
        self._bars: dict[Job | None, Any] = {}  # that of the rows is under None
        self._last_line = time.monotonic()
        console = Console(stderr=True)
        self._display = rich.Progress(
            rich.BarColumn(20),
            rich.TaskProgressColumn(),
            rich.TextColumn("{task.description}", markup=False),
            console=console,
            transient=True,
            disable=not (console.is_terminal and self._rows),
        )

    def __enter__(self) -> "Progress":
        if not self._display.disable:
            self._display.start()
        return self

    def __exit__(self, *_: object) -> None:
        if not self._display.disable:
            self._display.stop()

    def step(self, job: Job, share: float) -> None:
        pace = self._paces.setdefault(job, _Pace(share))
        self._show(job, share, f"{job}: {share:.0%}{pace.time_left(share)}")

    def finished(self, job: Job) -> None:
        pace = self._paces.pop(job, None)
        if pace and pace.seconds > _LONG_SECONDS:  # it would distort the estimate for the rest
            self._pace_of_rows = _Pace(self._share_of_rows)
        if job in self._bars:
            self._display.remove_task(self._bars.pop(job))
        if job in self._rows:
            self._n_done += 1
            self._show_rows()

    @property
    def _share_of_rows(self) -> float:
        return self._n_done / max(len(self._rows), 1)

    def _show_rows(self) -> None:
        text = f"{self._n_done} of {len(self._rows)} rows"
        if not self._paces:  # while a model trains, the rows' pace says little of the time left
            text += self._pace_of_rows.time_left(self._share_of_rows)
        self._show(None, self._share_of_rows, text)

    def _show(self, job: Job | None, share: float, text: str) -> None:
        text = printable(text)
        if not self._display.disable:
            if job not in self._bars:
                self._bars[job] = self._display.add_task(text, total=1)
            self._display.update(self._bars[job], completed=share, description=text)
        elif time.monotonic() - self._last_line > _QUIET_SECONDS:
            self._last_line = time.monotonic()
            say(text)
