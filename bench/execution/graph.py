"""Which job comes next, and which outcomes must still be kept."""

import heapq
from collections import Counter
from collections.abc import Sequence
from graphlib import TopologicalSorter

from .job import Job
from .protocol import Outcome


class Graph:
    """Jobs take turns depth first, so a model's rules come before the next split's model.

    Its evidence can then be let go, as an outcome is kept only while it is wanted or needed.
    """

    def __init__(self, wanted: Sequence[Job]) -> None:
        self.outcomes: dict[Job, Outcome] = {}
        self._readers = Counter(wanted)
        self._turns: dict[Job, int] = {}
        self._sorter: TopologicalSorter[Job] = TopologicalSorter()
        self._ready: list[tuple[int, Job]] = []
        for job in wanted:
            self._add(job)
        self._sorter.prepare()

    def _add(self, job: Job) -> None:
        if job in self._turns:
            return
        for need in job.needs:
            self._add(need)
        self._readers.update(job.needs)
        self._sorter.add(job, *job.needs)
        self._turns[job] = len(self._turns)

    @property
    def is_finished(self) -> bool:
        return not self._sorter.is_active()

    def first_ready(self) -> Job | None:
        for job in self._sorter.get_ready():
            heapq.heappush(self._ready, (self._turns[job], job))
        return self._ready[0][1] if self._ready else None

    def take_first(self) -> None:
        heapq.heappop(self._ready)

    def finish(self, job: Job, outcome: Outcome) -> None:
        self.outcomes[job] = outcome
        self._sorter.done(job)
        for need in job.needs:
            self._readers[need] -= 1
            if not self._readers[need]:
                del self.outcomes[need]
