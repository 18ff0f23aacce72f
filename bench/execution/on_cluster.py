"""What runs in a Dask worker.

Each Dask thread hands its task to a child process, as a local run does. A plugin that crashes or
hangs then never takes a Dask worker with it, which Dask would answer by retrying it and by failing
innocent tasks.
"""

import pickle
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from distributed import get_worker

from ..core.design import FAILED
from .process import WorkerProcess, thread_count
from .protocol import News, Outcome

_IDLE_SECONDS = 5
_own = threading.local()
# Each running task's last, by its name. A message that held it would stay in the scheduler.
_checkpoints: dict[str, Outcome] = {}


class _Cores:
    """A Dask worker may use one for each of its threads, however many its machine has."""

    def __init__(self, count: int) -> None:
        self._free = threading.Semaphore(count)
        self._turn = threading.Lock()

    @contextmanager
    def taken(self, count: int) -> Iterator[None]:
        with self._turn:
            for _ in range(count):
                self._free.acquire()
        try:
            yield
        finally:
            self._free.release(count)


_cores_by_worker: dict[str, _Cores] = {}


class _Child:
    """A Dask thread's process.

    It is ended when it idles, or when its task is cancelled, as happens when the client dies.
    """

    def __init__(self, topic: str, process: WorkerProcess, worker: Any) -> None:
        self.process = process
        self._topic = topic
        self._key: str | None = None
        self._last_used = time.monotonic()
        self._lock = threading.Lock()
        self._ended = False
        threading.Thread(target=self._watch, args=(worker,), daemon=True).start()

    def _is_unwanted(self, worker: Any) -> bool:
        if self._key is None:
            return time.monotonic() - self._last_used > _IDLE_SECONDS
        task = worker.state.tasks.get(self._key)
        return task is not None and task.state == "cancelled"

    def _watch(self, worker: Any) -> None:
        while not self._ended:
            time.sleep(0.5)
            with self._lock:
                self._ended = self._is_unwanted(worker)
        self.process.stop(for_good=True)

    def claim(self, topic: str, key: str) -> bool:
        """Whether it can take this task, which it does for its own run alone."""
        with self._lock:
            if not self._ended and topic == self._topic:
                self._key = key
            return self._key == key

    def release(self) -> None:
        self._last_used = time.monotonic()
        self._key = None


def last_checkpoint(name: str) -> Outcome | None:
    return _checkpoints.get(name)


def do_task(
    order: bytes, catalogue: bytes, timeout: float | None, topic: str, name: str
) -> tuple[Outcome, Outcome | None]:
    """Its outcome and, if it failed, its last checkpoint."""
    worker = get_worker()
    if not (hasattr(_own, "child") and _own.child.claim(topic, name)):
        _own.child = _Child(topic, WorkerProcess(catalogue, timeout), worker)
        _own.child.claim(topic, name)
    child: _Child = _own.child

    def post(news: News, content: Any) -> None:
        if news is News.CHECKPOINT:
            _checkpoints[name] = content
            content = worker.address
        worker.log_event(topic, {"key": name, "news": news.name, "content": content})

    try:
        packed_task, options = pickle.loads(order)
        cores = _cores_by_worker.setdefault(worker.address, _Cores(worker.state.nthreads))
        threads = min(worker.state.nthreads, thread_count(options.threaded))
        with cores.taken(threads):
            outcome = child.process.call(packed_task, options, threads, post)
        return outcome, last_checkpoint(name) if outcome.status == FAILED else None
    finally:
        _checkpoints.pop(name, None)
        child.release()
