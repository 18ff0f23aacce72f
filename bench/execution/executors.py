"""Where tasks run on this machine.

A task has one thread, unless it is `threaded`: then it has all cores, and runs alone. So the number of threads, which
can change a result's last digits, never depends on the number of jobs.
"""

import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import redirect_stdout
from typing import Protocol

from joblib import cpu_count
from threadpoolctl import threadpool_limits

from ..core.errors import explain
from .process import WorkerProcess
from .protocol import FAILED, Outcome, Post, Task, attempt, pack


def thread_count(threaded: bool) -> int:
    return int(cpu_count(only_physical_cores=True)) if threaded else 1


class Executor(Protocol):
    shares_cores: bool

    @property
    def slots(self) -> int:
        """How many tasks it should be given at once."""

    def start(self, task: Task, post: Post, threaded: bool = False, timed: bool = True) -> None:
        """Begin a task, and in the end post "done" with its outcome, whatever happens to it."""

    def close(self) -> None: ...


class InProcess:
    """For debugging: breakpoints work, but a crash ends the run."""

    slots, shares_cores = 1, True

    def start(self, task: Task, post: Post, threaded: bool = False, timed: bool = True) -> None:
        with threadpool_limits(thread_count(threaded)), redirect_stdout(sys.stderr):
            post("done", attempt(task, post))

    def close(self) -> None:
        """There is nothing to end."""


class LocalPool:
    shares_cores = True

    def __init__(self, slots: int, timeout: float | None) -> None:
        self.slots, self._timeout = slots, timeout
        self._workers: list[WorkerProcess] = []
        self._own = threading.local()
        self._threads = ThreadPoolExecutor(slots)
        self._closed = False

    def start(self, task: Task, post: Post, threaded: bool = False, timed: bool = True) -> None:
        self._threads.submit(
            self._run, pack(task), thread_count(threaded), self._timeout if timed else None, post
        )

    def _run(self, payload: bytes, threads: int, timeout: float | None, post: Post) -> None:
        try:
            if not hasattr(self._own, "worker"):
                self._own.worker = WorkerProcess()
                self._workers.append(self._own.worker)
            if not self._closed:
                post("done", self._own.worker.call(payload, threads, timeout, post))
        except Exception as error:
            self._own.worker.stop()
            post("done", Outcome(FAILED, reason=explain(error)))

    def close(self) -> None:
        self._closed = True
        for worker in list(self._workers):
            worker.stop(for_good=True)
        self._threads.shutdown(cancel_futures=True)
