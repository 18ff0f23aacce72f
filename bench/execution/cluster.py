"""Tasks on an existing Dask cluster."""

import math
import pickle
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property
from typing import Any

from distributed import Client, Future

from ..core.errors import InputError
from ..core.messages import say
from .on_cluster import do_task, last_checkpoint
from .protocol import News, Outcome, Post, Task, TaskOptions
from .transfer import PackedTask

_SECONDS_BETWEEN_COUNTS = 2


class Cluster:
    shares_cores = False

    def __init__(self, address: str, packed_catalogue: bytes, timeout: float | None) -> None:
        try:
            self._client = Client(address, timeout=10, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"Cannot reach a Dask scheduler at {address}: {error}") from error
        self._timeout = timeout
        self._packed_catalogue = packed_catalogue
        self._topic = f"bench-{uuid.uuid4().hex}"
        self._running: dict[str, tuple[Future[Any], Post]] = {}
        self._threads: int | None = None
        self._counted_at = -math.inf
        self._fetcher = ThreadPoolExecutor(1)  # as Dask's own thread cannot wait for an answer
        self._client.subscribe_topic(self._topic, self._relay)

    @cached_property
    def _catalogue(self) -> Any:
        """As a task's result it is sent once, and made again if the workers that held it die."""
        return self._client.submit(bytes, self._packed_catalogue, pure=False)

    def _count_threads(self) -> None:
        if time.monotonic() - self._counted_at < _SECONDS_BETWEEN_COUNTS:
            return
        try:
            threads = int(sum(self._client.nthreads().values()))
        except Exception as error:
            raise InputError(f"The Dask cluster is gone ({error}). Run again to resume.") from error
        if threads == 0 and self._threads != 0:
            say("The Dask cluster has no workers. The run waits for them; Ctrl-C stops it.")
        self._threads = threads
        self._counted_at = time.monotonic()

    @property
    def slots(self) -> int:
        """Twice its threads, which keeps them fed. An adaptive cluster grows only if tasks wait."""
        self._count_threads()
        return 2 * (self._threads or 1)

    def _fetch_checkpoint(self, name: str, worker: str, post: Post) -> None:
        """If the worker has gone, so has its task, whose outcome says so."""
        checkpoint = self._client.run(last_checkpoint, name, workers=[worker])[worker]
        if checkpoint:
            post(News.CHECKPOINT, checkpoint)

    def _relay(self, event: tuple[float, dict[str, Any]]) -> None:
        _, message = event
        running = self._running.get(message["key"])
        if not running:
            return
        _, post = running
        news = News[message["news"]]
        if news is News.CHECKPOINT:
            self._fetcher.submit(self._fetch_checkpoint, message["key"], message["content"], post)
        else:
            post(news, message["content"])

    def start(self, task: Task, options: TaskOptions, post: Post) -> None:
        self._count_threads()
        key = f"bench-{uuid.uuid4().hex}"

        def finish(future: "Future[tuple[Outcome, Outcome | None]]") -> None:
            try:
                outcome, checkpoint = future.result()
            except BaseException as error:  # Dask's cancellation is no Exception
                outcome, checkpoint = Outcome.of_error(error, "The cluster lost the task."), None
            self._running.pop(key, None)
            if checkpoint:
                post(News.CHECKPOINT, checkpoint)
            post(News.DONE, outcome)

        order = pickle.dumps((PackedTask.of(task), options), protocol=5)
        arguments = order, self._catalogue, self._timeout, self._topic, key
        future = self._client.submit(do_task, *arguments, key=key)
        self._running[key] = future, post
        future.add_done_callback(finish)

    def close(self) -> None:
        with suppress(Exception):
            self._client.close(timeout=5)
        self._fetcher.shutdown(wait=False, cancel_futures=True)
