"""A worker process. It does one task at a time, and ends when the process that started it does."""

import ctypes
import os
import pickle
import queue
import signal
import sys
import threading
import warnings
from functools import partial
from typing import Any, BinaryIO

import cloudpickle

from ..core.errors import explain
from ..core.status import FAILED
from ..plugins.catalogue import Catalogue
from .protocol import News, Outcome, attempt

_SET_PARENT_DEATH_SIGNAL = 1


def _take_pipes() -> tuple[BinaryIO, BinaryIO]:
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


def _listen(inbox: BinaryIO, orders: "queue.Queue[Any]") -> None:
    try:
        while True:
            orders.put(pickle.load(inbox))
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


def _installed(packed_catalogue: bytes) -> Catalogue:
    catalogue: Catalogue = pickle.loads(packed_catalogue)
    catalogue.install()
    return catalogue


def main() -> None:
    """The first message is the run's catalogue, and each later one a task with its terms."""
    inbox, outbox = _take_pipes()
    if sys.platform == "linux":
        _die_with_parent()
    orders: queue.Queue[Any] = queue.Queue()
    threading.Thread(target=_listen, args=(inbox, orders), daemon=True).start()
    post = partial(_post, outbox)
    packed_catalogue = orders.get()
    catalogue: Catalogue | None = None
    while True:
        terms, packed_task = orders.get()
        try:
            with warnings.catch_warnings(action="ignore"):  # the run has shown those of imports
                catalogue = catalogue or _installed(packed_catalogue)
                task = pickle.loads(packed_task)
            post(News.STARTED, None)
            post(News.DONE, attempt(task, terms, catalogue, post))
        except Exception as error:
            reason = f"The task or its result could not be passed on. {explain(error)}"
            post(News.DONE, Outcome(FAILED, reason=reason))
