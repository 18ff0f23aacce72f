"""Where tasks run on this machine.

A task has one thread, unless it is `threaded`: then it has all cores, and runs alone. So the number
of threads, which can change a result's last digits, never depends on the number of jobs.
"""

import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import redirect_stdout
from copy import copy
from typing import Protocol

from joblib import cpu_count
from threadpoolctl import threadpool_limits

from ..plugins.catalogue import Catalogue
from .process import WorkerProcess, thread_count
from .protocol import News, Outcome, Post, Task, TaskOptions, attempt
from .transfer import PackedTask

_WITH_A_SPARE = 2


class Executor(Protocol):
    shares_cores: bool

    @property
    def slots(self) -> int:
        """How many tasks it should be given at once."""

    def start(self, task: Task, options: TaskOptions, post: Post) -> None:
        """Begin a task, and in the end post that it is done, whatever happens to it."""

    def close(self) -> None: ...


class AtOnce:
    """For the engine's own small steps."""

    slots = 1
    shares_cores = True

    def __init__(self, catalogue: Catalogue) -> None:
        self._catalogue = catalogue

    def start(self, task: Task, options: TaskOptions, post: Post) -> None:
        with redirect_stdout(sys.stderr):
            outcome = attempt(task, options, self._catalogue, post)
        post(News.DONE, outcome)

    def close(self) -> None:
        """There is nothing to end."""


class InProcess(AtOnce):
    """In place of a worker, for debugging: breakpoints work, but a crash ends the run."""

    def start(self, task: Task, options: TaskOptions, post: Post) -> None:
        with threadpool_limits(thread_count(options.threaded)):
            super().start(task, options, post)


class LocalPool:
    shares_cores = True

    def __init__(self, slots: int, packed_catalogue: bytes, timeout: float | None) -> None:
        self._packed_catalogue = packed_catalogue
        self.slots = slots
        self._timeout = timeout
        self._workers: list[WorkerProcess] = []
        self._own = threading.local()
        self._threads = ThreadPoolExecutor(max(slots, _WITH_A_SPARE))
        self._closed = threading.Event()

    def with_spare_core(self) -> "LocalPool":
        """The same workers, and a second one if there is just one and a core is free."""
        wider = copy(self)
        wider.slots = max(self.slots, min(_WITH_A_SPARE, cpu_count()))
        return wider

    def start(self, task: Task, options: TaskOptions, post: Post) -> None:
        self._threads.submit(self._run, PackedTask.of(task), options, post)

    def _run(self, packed_task: PackedTask, options: TaskOptions, post: Post) -> None:
        try:
            if not hasattr(self._own, "worker"):
                self._own.worker = WorkerProcess(self._packed_catalogue, self._timeout)
                self._workers.append(self._own.worker)
            if not self._closed.is_set():
                threads = thread_count(options.threaded)
                post(News.DONE, self._own.worker.call(packed_task, options, threads, post))
        except Exception as error:
            self._own.worker.stop()
            post(News.DONE, Outcome.of_error(error))

    def close(self) -> None:
        self._closed.set()
        for worker in list(self._workers):
            worker.stop(for_good=True)
        self._threads.shutdown(cancel_futures=True)
