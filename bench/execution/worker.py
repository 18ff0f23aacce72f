"""A worker process. It does one task at a time, and ends when the process that started it does."""

import ctypes
import gc
import io
import os
import pickle
import queue
import signal
import sys
import threading
import warnings
from functools import cache, partial
from typing import Any, BinaryIO

import cloudpickle

from ..plugins.catalogue import Catalogue
from .protocol import NO_ROOM_FOR_TASK, News, Outcome, Post, TaskOptions, attempt
from .transfer import PackedTask

_SET_PARENT_DEATH_SIGNAL = 1


def _take_pipes() -> tuple[io.BufferedReader, BinaryIO]:
    """Keep the standard streams for the protocol. What a plugin prints goes to standard error."""
    inbox = os.dup(0)
    outbox = os.dup(1)
    nothing = os.open(os.devnull, os.O_RDWR)
    os.dup2(nothing, 0)
    os.dup2(2, 1)
    # A plugin's forked child must not hold the pipe open after a crash.
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=lambda: os.dup2(nothing, outbox))
    return os.fdopen(inbox, "rb"), os.fdopen(outbox, "wb")


def _end() -> None:
    """This worker leads its own group, with whatever its plugins started."""
    if hasattr(os, "killpg"):
        os.killpg(0, signal.SIGKILL)
    os._exit(1)


def _listen(inbox: io.BufferedReader, orders: "queue.Queue[Any]") -> None:
    try:
        orders.put(pickle.load(inbox))
        while True:
            orders.put((pickle.load(inbox), PackedTask.receive(inbox)))
    except MemoryError:
        os._exit(NO_ROOM_FOR_TASK)
    finally:
        _end()


def _die_with_parent() -> None:
    """Compiled code that holds the interpreter's lock starves the listener, so Linux watches too.

    The parent's death sends signal 1, whose handler is C's alarm(1): the listener gets a second,
    and then this process dies.
    """
    libc = ctypes.CDLL(None)
    libc.signal(signal.SIGHUP, libc.alarm)
    libc.prctl(_SET_PARENT_DEATH_SIGNAL, signal.SIGHUP)


def _post(outbox: BinaryIO, news: News, content: Any) -> None:
    outbox.write(cloudpickle.dumps((news, content)))
    outbox.flush()


@cache
def _installed(packed_catalogue: bytes) -> Catalogue:
    import sklearn.ensemble  # noqa: F401  (now, so that no task's time limit pays for it)

    catalogue: Catalogue = pickle.loads(packed_catalogue)
    catalogue.install()
    gc.freeze()  # so that collecting after a task is quick
    return catalogue


def _do(options: TaskOptions, packed_task: PackedTask, packed_catalogue: bytes, post: Post) -> None:
    try:
        with warnings.catch_warnings(action="ignore"):  # the run has shown those of imports
            catalogue = _installed(packed_catalogue)
            task = packed_task.open()
        post(News.STARTED, None)
        outcome = attempt(task, options, catalogue, post)
        # The next task arrives as soon as this one is done, and needs its memory.
        del task
        if packed_task.arrays:
            packed_task.arrays.clear()
            gc.collect()
        post(News.DONE, outcome)
    except Exception as error:
        post(News.DONE, Outcome.of_error(error, "The task or its result could not be passed on."))


def main() -> None:
    """The first message is the run's catalogue, and each later one a task after its options."""
    gc.set_threshold(50_000)  # as in __main__
    inbox, outbox = _take_pipes()
    if sys.platform == "linux":
        _die_with_parent()
    orders: queue.Queue[Any] = queue.Queue()
    threading.Thread(target=_listen, args=(inbox, orders), daemon=True).start()
    packed_catalogue = orders.get()
    while True:
        options, packed_task = orders.get()
        _do(options, packed_task, packed_catalogue, partial(_post, outbox))
