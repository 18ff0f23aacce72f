"""Tasks on an existing Dask cluster.

Each Dask thread hands its task to a child process, as a local run does. A plugin that crashes or hangs then never
takes a Dask worker with it, which Dask would answer by retrying it and by failing innocent tasks.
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
from .executors import thread_count
from .process import WorkerProcess
from .protocol import FAILED, Outcome, Post, Task, pack

_IDLE_SECONDS = 5
_WAIT_FOR_WORKERS = 600
_own = threading.local()


class _Child:
    """A Dask thread's process. It is ended when its task is cancelled, as when the client dies, or when it idles."""

    def __init__(self, topic: str, worker: Any) -> None:
        self.topic, self.process = topic, WorkerProcess()
        self.key: str | None = None
        self.last_used = time.monotonic()
        self.lock = threading.Lock()
        self.ended = False
        threading.Thread(target=self._watch, args=(worker,), daemon=True).start()

    def _watch(self, worker: Any) -> None:
        while not self.ended:
            time.sleep(0.5)
            with self.lock:
                cancelled = getattr(worker.state.tasks.get(self.key), "state", None) == "cancelled"
                self.ended = cancelled or (
                    self.key is None and time.monotonic() - self.last_used > _IDLE_SECONDS
                )
        self.process.stop(for_good=True)

    def claim(self, topic: str, key: str) -> bool:
        with self.lock:
            if not self.ended and topic == self.topic:
                self.key = key
            return self.key == key


def _on_worker(
    payload: bytes, threaded: bool, timeout: float | None, topic: str, name: str
) -> Outcome:
    worker = get_worker()
    if not (hasattr(_own, "child") and _own.child.claim(topic, name)):
        _own.child = _Child(topic, worker)
        _own.child.claim(topic, name)
    child: _Child = _own.child

    def post(kind: str, content: Any) -> None:
        worker.log_event(topic, {"key": name, "message": pickle.dumps((kind, content))})

    try:
        return child.process.call(payload, thread_count(threaded), timeout, post)
    finally:
        child.last_used, child.key = time.monotonic(), None


class Cluster:
    shares_cores = False

    def __init__(self, address: str, timeout: float | None) -> None:
        try:
            self._client = Client(address, timeout=10, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"Cannot reach a Dask scheduler at {address}: {error}") from error
        self._timeout, self._topic = timeout, f"bench-{uuid.uuid4().hex}"
        self._running: dict[str, tuple[Future[Outcome], Post]] = {}
        self._threads, self._counted = 0, 0.0
        self._client.subscribe_topic(self._topic, self._relay)

    @property
    def slots(self) -> int:
        """Twice the cluster's threads, which keeps them fed. Waits, for a time, while it has no workers."""
        if time.monotonic() - self._counted > 2:
            try:
                if not self._client.nthreads():
                    say(
                        f"The Dask cluster has no workers. Waiting up to {_WAIT_FOR_WORKERS // 60} minutes for one."
                    )
                    self._client.wait_for_workers(1, timeout=_WAIT_FOR_WORKERS)
                self._threads, self._counted = (
                    sum(self._client.nthreads().values()),
                    time.monotonic(),
                )
            except Exception as error:
                raise InputError(
                    f"The Dask cluster is gone or has no workers ({error}). Run again to resume."
                ) from error
        return 2 * max(self._threads, 1)

    def _relay(self, event: tuple[float, dict[str, Any]]) -> None:
        if running := self._running.get(event[1]["key"]):
            running[1](*pickle.loads(event[1]["message"]))

    def start(self, task: Task, post: Post, threaded: bool = False, timed: bool = True) -> None:
        key = f"bench-{uuid.uuid4().hex}"

        def finish(future: "Future[Outcome]") -> None:
            try:
                outcome = future.result()
            except BaseException as error:  # Dask's cancellation is no Exception
                outcome = Outcome(FAILED, reason=f"The cluster lost the task. {explain(error)}")
            self._running.pop(key, None)
            post("done", outcome)

        future = self._client.submit(
            _on_worker,
            pack(task),
            threaded,
            self._timeout if timed else None,
            self._topic,
            key,
            key=key,
        )
        self._running[key] = future, post
        future.add_done_callback(finish)

    def close(self) -> None:
        with suppress(Exception):
            self._client.close(timeout=5)
