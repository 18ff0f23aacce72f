"""Tasks on an existing Dask cluster.

Each Dask thread hands its task to a child process, as a local run does. A plugin that crashes or
hangs then never takes a Dask worker with it, which Dask would answer by retrying it and by failing
innocent tasks.
"""

import pickle
import threading
import time
import uuid
from contextlib import suppress
from typing import Any

from distributed import Client, Future, get_worker

from ..core.errors import InputError, explain
from ..core.messages import say
from ..core.status import FAILED
from ..plugins.catalogue import pack
from .process import WorkerProcess
from .protocol import News, Outcome, Post, Task, Terms

_IDLE_SECONDS = 5
_SECONDS_BETWEEN_COUNTS = 2
_MINUTES_FOR_WORKERS = 10
_own = threading.local()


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


def _on_worker(
    order: bytes, catalogue: bytes, timeout: float | None, topic: str, name: str
) -> Outcome:
    worker = get_worker()
    if not (hasattr(_own, "child") and _own.child.claim(topic, name)):
        _own.child = _Child(topic, WorkerProcess(catalogue, timeout), worker)
        _own.child.claim(topic, name)
    child: _Child = _own.child

    def post(news: News, content: Any) -> None:
        worker.log_event(topic, {"key": name, "message": pickle.dumps((news, content))})

    try:
        packed_task, terms = pickle.loads(order)
        return child.process.call(packed_task, terms, post)
    finally:
        child.release()


class Cluster:
    shares_cores = False

    def __init__(self, address: str, packed_catalogue: bytes, timeout: float | None) -> None:
        try:
            self._client = Client(address, timeout=10, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"Cannot reach a Dask scheduler at {address}: {error}") from error
        self._timeout = timeout
        # As a task's result it is sent once, and made again if the workers that held it are lost.
        self._catalogue = self._client.submit(bytes, packed_catalogue, pure=False)
        self._topic = f"bench-{uuid.uuid4().hex}"
        self._running: dict[str, tuple[Future[Outcome], Post]] = {}
        self._threads = 0
        self._counted_at = 0.0
        self._client.subscribe_topic(self._topic, self._relay)

    def _count_threads(self) -> int:
        """Waits, for a time, while the cluster has no workers."""
        try:
            if not self._client.nthreads():
                say(
                    "The Dask cluster has no workers. "
                    f"Waiting up to {_MINUTES_FOR_WORKERS} minutes for one."
                )
                self._client.wait_for_workers(1, timeout=60 * _MINUTES_FOR_WORKERS)
            return int(sum(self._client.nthreads().values()))
        except Exception as error:
            raise InputError(
                f"The Dask cluster is gone or has no workers ({error}). Run again to resume."
            ) from error

    @property
    def slots(self) -> int:
        """Twice the cluster's threads, which keeps them fed."""
        if time.monotonic() - self._counted_at > _SECONDS_BETWEEN_COUNTS:
            self._threads = self._count_threads()
            self._counted_at = time.monotonic()
        return 2 * max(self._threads, 1)

    def _relay(self, event: tuple[float, dict[str, Any]]) -> None:
        _, content = event
        running = self._running.get(content["key"])
        if running:
            _, post = running
            post(*pickle.loads(content["message"]))

    def start(self, task: Task, terms: Terms, post: Post) -> None:
        key = f"bench-{uuid.uuid4().hex}"

        def finish(future: "Future[Outcome]") -> None:
            try:
                outcome = future.result()
            except BaseException as error:  # Dask's cancellation is no Exception
                outcome = Outcome(FAILED, reason=f"The cluster lost the task. {explain(error)}")
            self._running.pop(key, None)
            post(News.DONE, outcome)

        order = pickle.dumps((pack(task), terms))
        arguments = order, self._catalogue, self._timeout, self._topic, key
        future = self._client.submit(_on_worker, *arguments, key=key)
        self._running[key] = future, post
        future.add_done_callback(finish)

    def close(self) -> None:
        with suppress(Exception):
            self._client.close(timeout=5)
