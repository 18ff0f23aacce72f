"""Takes jobs from the cache where it can, and hands the rest to executors."""

import queue
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from ..core.design import FAILED, OK
from ..plugins.catalogue import Catalogue
from .cache import Cache, Store
from .executors import Executor
from .graph import Graph
from .job import Job, Place
from .progress import Progress
from .protocol import News, Outcome, TaskOptions


class Scheduler:
    """`computed` and `reused` count the jobs whose results can be stored."""

    def __init__(
        self, catalogue: Catalogue, executors: Mapping[Place, Executor], store: Store | None
    ) -> None:
        self.executors = executors
        self.catalogue = catalogue
        self.cache = Cache(store, self.catalogue) if store else None
        self.computed = 0
        self.reused = 0

    def outcomes(self, wanted: Sequence[Job], rows: Sequence[Job] = ()) -> dict[Job, Outcome]:
        """Do these jobs and all that they need. The progress bar counts `rows`."""
        with Progress(rows) as progress:
            return _Batch(self, Graph(wanted), progress).finish()

    def outcome(self, job: Job) -> Outcome:
        return self.outcomes([job])[job]


@dataclass(frozen=True, eq=False)
class _Running:
    """A task under way, with the jobs that wait for it: its own, and any with the same key."""

    jobs: list[Job]
    key: str | None
    executor: Executor
    threaded: bool


class _Batch:
    def __init__(self, scheduler: Scheduler, graph: Graph, progress: Progress) -> None:
        self._scheduler = scheduler
        self._cache = scheduler.cache
        self._graph = graph
        self._progress = progress
        self._running: list[_Running] = []
        self._mail: queue.SimpleQueue[tuple[_Running, News, Any]] = queue.SimpleQueue()
        self._thread = threading.current_thread()

    def finish(self) -> dict[Job, Outcome]:
        while not self._graph.is_finished:
            job = self._graph.first_ready()
            if job and self._mail.empty() and self._has_room(job):
                self._graph.take_first()
                self._begin(job)
            else:
                with suppress(queue.Empty):  # the wait is short, as a cluster can grow
                    self._read(*self._mail.get(timeout=1))
        return self._graph.outcomes

    def _needed(self, job: Job) -> list[Outcome]:
        return [self._graph.outcomes[need] for need in job.needs]

    def _inputs(self, job: Job) -> list[Any]:
        return [need.value if need.status == OK else None for need in self._needed(job)]

    def _obstacle(self, job: Job) -> Outcome | None:
        return job.obstacle(self._needed(job))

    def _has_room(self, job: Job) -> bool:
        executor = self._scheduler.executors[job.place]
        others = [running for running in self._running if running.executor is executor]
        if not others or self._obstacle(job):
            return True
        if executor.shares_cores:
            is_taken = any(running.threaded for running in others)
            if is_taken or job.threaded(self._inputs(job)):
                return False
        return len(others) < executor.slots

    def _begin(self, job: Job) -> None:
        obstacle = self._obstacle(job)
        if obstacle:
            self._end(job, obstacle)
            return
        key = job.key(self._inputs(job), self._scheduler.catalogue) if self._cache else None
        if not (key and self._reuse(job, key)):
            self._start(job, key)

    def _reuse(self, job: Job, key: str) -> bool:
        """Whether the same work is under way or stored."""
        assert self._cache
        twin = next((running for running in self._running if running.key == key), None)
        if twin:
            twin.jobs.append(job)
        elif stored := self._cache.get(key):
            self._end(job, stored)
        else:
            return False
        self._scheduler.reused += job.is_counted
        return True

    def _start(self, job: Job, key: str | None) -> None:
        inputs = self._inputs(job)
        executor = self._scheduler.executors[job.place]
        running = _Running([job], key, executor, job.threaded(inputs))
        checkpoint = self._cache.get_checkpoint(key) if self._cache and key else None
        options = TaskOptions(checkpoint, running.threaded, job.time_limits)
        self._running.append(running)
        executor.start(job.task(inputs), options, partial(self._post, running))

    def _post(self, running: _Running, news: News, content: Any) -> None:
        if threading.current_thread() is self._thread:
            self._read(running, news, content)
        else:
            self._mail.put((running, news, content))

    def _read(self, running: _Running, news: News, content: Any) -> None:
        if running not in self._running:  # a cluster's messages can arrive after the result
            return
        if news is News.PROGRESS:
            self._progress.step(running.jobs[0], content)
        elif news is News.DONE:
            self._receive(running, self._verified(content))
        elif self._cache and running.key:
            self._cache.put_checkpoint(running.key, content)

    def _verified(self, outcome: Outcome) -> Outcome:
        strangers = self._scheduler.catalogue.outdated(outcome.used)
        if not strangers:
            return outcome
        reason = (
            f"The worker's {strangers[0].name} is not the one that this run started with: the "
            "source or a library's version differs. Install the same everywhere, and run again."
        )
        return Outcome(FAILED, reason=reason)

    def _receive(self, running: _Running, outcome: Outcome) -> None:
        self._running.remove(running)
        if self._cache and running.key:
            self._scheduler.computed += running.jobs[0].is_counted
            self._cache.put(running.key, outcome)
        for job in running.jobs:
            self._end(job, outcome)

    def _end(self, job: Job, outcome: Outcome) -> None:
        if outcome.status == OK:
            value = job.value(self._inputs(job), outcome.value)
            outcome = replace(outcome, value=value)
        if outcome.status == OK and not job.tolerant:
            earlier = [message for need in self._needed(job) for message in need.warnings]
            outcome = replace(outcome, warnings=(*earlier, *outcome.warnings))
        self._graph.finish(job, outcome)
        self._progress.finished(job)
