"""A worker process. It does one task at a time, and ends when the process that started it does."""

import ctypes
import os
import pickle
import queue
import signal
import sys
import threading
from typing import Any, BinaryIO

import cloudpickle

from ..core.errors import explain
from .protocol import FAILED, Outcome, attempt


def _take_pipes() -> tuple[BinaryIO, BinaryIO]:
    """Keep the standard streams for the protocol. What a plugin prints goes to standard error."""
    inbox, outbox = os.dup(0), os.dup(1)
    nothing = os.open(os.devnull, os.O_RDWR)
    os.dup2(nothing, 0)
    os.dup2(2, 1)
    if hasattr(
        os, "register_at_fork"
    ):  # a plugin's forked child must not hold the pipe open after a crash
        os.register_at_fork(after_in_child=lambda: os.dup2(nothing, outbox))
    return os.fdopen(inbox, "rb"), os.fdopen(outbox, "wb")


def _end() -> None:
    if hasattr(os, "killpg"):
        os.killpg(
            0, signal.SIGKILL
        )  # this worker leads its own group, with whatever its plugins started
    os._exit(1)


def _listen(inbox: BinaryIO, tasks: "queue.Queue[bytes]") -> None:
    try:
        while True:
            tasks.put(pickle.load(inbox))
    except (EOFError, OSError, pickle.UnpicklingError):
        _end()


def main() -> None:
    inbox, outbox = _take_pipes()
    if sys.platform == "linux":
        # Compiled code that holds the interpreter's lock would starve the listener, so the kernel watches too. The
        # parent's death sends signal 1, whose handler is C's alarm(1): the listener gets a second, and then we die.
        libc, set_parent_death_signal = ctypes.CDLL(None), 1
        libc.signal(signal.SIGHUP, libc.alarm)
        libc.prctl(set_parent_death_signal, signal.SIGHUP)
    tasks: queue.Queue[bytes] = queue.Queue()
    threading.Thread(target=_listen, args=(inbox, tasks), daemon=True).start()

    def post(kind: str, content: Any) -> None:
        message = cloudpickle.dumps((kind, content))
        outbox.write(message)
        outbox.flush()

    while True:
        payload = tasks.get()
        try:
            task = pickle.loads(payload)
            post("started", None)
            post("done", attempt(task, post))
        except Exception as error:
            post(
                "done",
                Outcome(
                    FAILED,
                    reason=f"The task or its result could not be passed on. {explain(error)}",
                ),
            )
