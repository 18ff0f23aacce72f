"""The handle on a worker process. A crash or a hang there costs one task, and the next task gets a new process."""

import os
import pickle
import signal
import subprocess
import sys
import threading
from contextlib import suppress

from .protocol import FAILED, Outcome, Post

_THREAD_VARIABLES = [
    f"{library}_NUM_THREADS" for library in ("OMP", "OPENBLAS", "MKL", "BLIS", "NUMEXPR")
]
# Not multiprocessing, which would run the user's script again in every worker.
_START = "import sys; sys.path[:] = sys.argv[1:]; from bench.execution.worker import main; main()"


def _ending(code: int) -> str:
    if code < 0:
        return f"The process was killed by signal {-code} ({signal.strsignal(-code)})."
    return f"The process exited with status {code}."


class WorkerProcess:
    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._threads = 0
        self._lock = threading.Lock()
        self._closed = False

    def _ready(self, threads: int) -> "subprocess.Popen[bytes]":
        if threads != self._threads or (self._process and self._process.poll() is not None):
            self.stop()
        with self._lock:
            if self._closed:
                raise OSError("the run has ended")
            if self._process is None:
                limits = dict.fromkeys(
                    [*_THREAD_VARIABLES, "VECLIB_MAXIMUM_THREADS", "LOKY_MAX_CPU_COUNT"],
                    str(threads),
                )
                self._threads = threads
                self._process = subprocess.Popen(
                    [sys.executable, "-u", "-c", _START, *map(str, sys.path)],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    env=os.environ | limits,
                    start_new_session=True,
                )
            return self._process

    def call(self, payload: bytes, threads: int, timeout: float | None, post: Post) -> Outcome:
        """Do one packed task. The time limit starts when the task does, not while libraries load."""
        late = threading.Event()

        def give_up() -> None:
            late.set()
            self.stop()

        timer = threading.Timer(timeout or 0, give_up)
        try:
            process = self._ready(threads)
        except OSError as error:
            return Outcome(FAILED, reason=f"No worker process could be started: {error}.")
        assert process.stdin and process.stdout
        try:
            pickle.dump(payload, process.stdin, protocol=5)
            process.stdin.flush()
            while True:
                kind, content = pickle.load(process.stdout)
                if kind == "done":
                    assert isinstance(content, Outcome)
                    return content
                if kind != "started":
                    post(kind, content)
                elif timeout:
                    timer.start()
        except (EOFError, OSError, ValueError, pickle.UnpicklingError):
            with suppress(subprocess.TimeoutExpired):
                process.wait(5)  # let it show its own exit status
            self.stop()
            return Outcome(
                FAILED,
                reason=f"It ran past the timeout of {timeout:g} s."
                if late.is_set()
                else _ending(process.wait()),
            )
        finally:
            timer.cancel()
            if timer.is_alive():
                timer.join()

    def stop(self, for_good: bool = False) -> None:
        """Kill the process, with whatever it started."""
        with self._lock:
            process, self._process = self._process, None
            self._closed |= for_good
        if process:
            with suppress(OSError):
                os.killpg(process.pid, signal.SIGKILL) if hasattr(os, "killpg") else process.kill()
            process.wait()
            for pipe in filter(None, (process.stdin, process.stdout)):
                with suppress(OSError):
                    pipe.close()
