"""Takes jobs from the store where it can, and hands the rest to an executor."""

import queue
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ..core.arrays import Arrays, pack_json, unpack_json
from ..core.hashing import key_of
from .executors import Executor
from .progress import Progress
from .protocol import FAILED, OK, Outcome, Task
from .store import Store


@dataclass(frozen=True, eq=False)
class Job:
    """`task` makes the task, given its last checkpoint. `then` takes its outcome, and may add further jobs.

    The task gives named arrays, which are stored under `key`.
    """

    label: str
    key: str
    task: Callable[[Arrays | None], Task]
    then: Callable[[Outcome], None]
    threaded: bool = False
    timed: bool = True  # the time limit is not meant for the built-in reports


class Scheduler:
    def __init__(self, executor: Executor, store: Store | None, progress: Progress) -> None:
        self._executor, self._store, self._progress = executor, store, progress
        self._waiting: list[Job] = []
        self._running: set[Job] = set()
        self._events: queue.SimpleQueue[tuple[Job, str, Any]] = queue.SimpleQueue()
        self._thread = threading.current_thread()
        self.computed = self.reused = 0

    def add(self, jobs: list[Job]) -> None:
        """These go next, in order. A model's rules thus run before the next model, and its evidence can be freed."""
        self._waiting += reversed(jobs)

    def finish(self) -> None:
        while self._waiting or self._running:
            while self._has_room() and self._waiting and self._start(self._waiting[-1]):
                pass
            if self._running:
                try:
                    self._handle(*self._events.get(timeout=1))
                except queue.Empty:
                    continue

    def _has_room(self) -> bool:
        taken = self._executor.shares_cores and any(job.threaded for job in self._running)
        return len(self._running) < self._executor.slots and not taken

    def _start(self, job: Job) -> bool:
        """Whether the job could be taken off the waiting list."""
        if self._store and (stored := self._store.get(job.key)) is not None:
            self._waiting.pop()
            self.reused += 1
            status, reason, warnings = unpack_json(stored.pop(".outcome"))
            job.then(Outcome(status, stored, reason, tuple(warnings)))
            return True
        if job.threaded and self._running and self._executor.shares_cores:
            return False
        self._running.add(self._waiting.pop())

        def post(kind: str, content: Any) -> None:
            if kind != "done" and threading.current_thread() is self._thread:
                self._handle(job, kind, content)
            else:
                self._events.put((job, kind, content))

        self._executor.start(
            job.task(self._store.get(key_of(job.key, "checkpoint")) if self._store else None),
            post,
            job.threaded,
            job.timed,
        )
        return True

    def _handle(self, job: Job, kind: str, content: Any) -> None:
        if job not in self._running:  # a cluster's messages can arrive after the result
            return
        if kind == "progress":
            self._progress.step(job.label, *content)
        elif kind == "checkpoint" and self._store:
            self._store.put(key_of(job.key, "checkpoint"), content)
        else:
            self._running.remove(job)
            self._progress.finished(job.label)
            self.computed += 1
            if self._store and content.status != FAILED:
                head = pack_json([content.status, content.reason, content.warnings])
                self._store.put(
                    job.key, {".outcome": head, **(content.value if content.status == OK else {})}
                )
                self._store.remove(key_of(job.key, "checkpoint"))
            job.then(content)


def run_alone(executor: Executor, task: Task) -> Outcome:
    """Do one task, and wait for it."""
    events: queue.SimpleQueue[Outcome] = queue.SimpleQueue()
    executor.start(task, lambda kind, content: events.put(content) if kind == "done" else None)
    return events.get()
