"""The handle on a worker process. A crash or a hang costs one task, and the next gets a new one."""

import os
import pickle
import signal
import subprocess
import sys
import threading
from contextlib import suppress

from joblib import cpu_count

from ..core.design import FAILED
from ..core.errors import OUT_OF_MEMORY
from .protocol import NO_ROOM_FOR_TASK, News, Outcome, Post, TaskOptions
from .transfer import PackedTask

_THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "BLIS_NUM_THREADS",
    "NUMEXPR_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "LOKY_MAX_CPU_COUNT",
)
# Left alone, glibc hands each batch's buffers back to the system, which slows a network's training.
_KEEP_FREED_MEMORY = {
    "MALLOC_TRIM_THRESHOLD_": str(256 << 20),
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
}
# OpenMP's threads spin while they wait, which triples a training's time beside a busy process.
_WAIT_ASLEEP = {"OMP_WAIT_POLICY": "PASSIVE"}
# Not multiprocessing, which would run the user's script again in every worker.
_START = "import sys; sys.path[:] = sys.argv[1:]; from bench.execution.worker import main; main()"
_SECONDS_TO_EXIT = 5
_KILL = 9


def thread_count(threaded: bool) -> int:
    return int(cpu_count(only_physical_cores=True)) if threaded else 1


def _launch(threads: int) -> "subprocess.Popen[bytes]":
    limits = dict.fromkeys(_THREAD_VARIABLES, str(threads))
    return subprocess.Popen(
        [sys.executable, "-u", "-c", _START, *map(str, sys.path)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env={**_KEEP_FREED_MEMORY, **_WAIT_ASLEEP, **os.environ, **limits},
        start_new_session=True,
    )


def _kill(process: "subprocess.Popen[bytes]") -> None:
    """With whatever it started."""
    with suppress(OSError):
        if hasattr(os, "killpg"):
            os.killpg(process.pid, signal.SIGKILL)
        else:
            process.kill()
    process.wait()
    for pipe in filter(None, (process.stdin, process.stdout)):
        with suppress(OSError):
            pipe.close()


def _is_memory_capped() -> bool:
    if sys.platform == "win32":
        return False
    import resource

    return resource.getrlimit(resource.RLIMIT_AS)[0] != resource.RLIM_INFINITY


def _ending(code: int) -> str:
    if code == NO_ROOM_FOR_TASK:
        return OUT_OF_MEMORY
    if code == -_KILL:
        return "The process was killed by signal 9, as the system does when it is out of memory."
    # Under a cap, a library such as OpenBLAS ends its process when it cannot allocate.
    doubt = " Its memory is capped, so it may be out of memory." if _is_memory_capped() else ""
    if code < 0:
        return f"The process was killed by signal {-code} ({signal.strsignal(-code)}).{doubt}"
    return f"The process exited with status {code}.{doubt}"


class WorkerProcess:
    def __init__(self, packed_catalogue: bytes, timeout: float | None) -> None:
        self._packed_catalogue = packed_catalogue
        self._is_new = True
        self._timeout = timeout
        self._process: subprocess.Popen[bytes] | None = None
        self._threads = 0
        self._lock = threading.Lock()
        self._closed = False

    def _ready(self, threads: int) -> "subprocess.Popen[bytes]":
        has_died = self._process and self._process.poll() is not None
        if has_died or threads != self._threads:
            self.stop()
        with self._lock:
            if self._closed:
                raise OSError("the run has ended")
            if self._process is None:
                self._threads = threads
                self._process = _launch(threads)
                self._is_new = True
            return self._process

    def call(
        self, packed_task: PackedTask, options: TaskOptions, threads: int, post: Post
    ) -> Outcome:
        """Do one task. The time limit starts when the task does, not while libraries load."""
        try:
            process = self._ready(threads)
        except OSError as error:
            return Outcome(FAILED, reason=f"No worker process could be started: {error}.")
        assert process.stdin and process.stdout
        timeout = (self._timeout or 0) * options.time_limits
        late = threading.Event()

        def give_up() -> None:
            late.set()
            self.stop()

        timer = threading.Timer(timeout, give_up)
        try:
            if self._is_new:
                pickle.dump(self._packed_catalogue, process.stdin, protocol=5)
                self._is_new = False
            pickle.dump(options, process.stdin, protocol=5)
            packed_task.send(process.stdin)
            process.stdin.flush()
            while True:
                news, content = pickle.load(process.stdout)
                if news is News.DONE:
                    assert isinstance(content, Outcome)
                    if content.out_of_memory:  # libraries may be left in any state
                        self.stop()
                    return content
                if news is not News.STARTED:
                    post(news, content)
                elif timeout:
                    timer.start()
        except (EOFError, OSError, ValueError, pickle.UnpicklingError):
            with suppress(subprocess.TimeoutExpired):
                process.wait(_SECONDS_TO_EXIT)  # let it show its own exit status
            self.stop()
            if late.is_set():
                return Outcome(FAILED, reason=f"It ran past the timeout of {timeout:g} s.")
            return Outcome(FAILED, reason=_ending(process.wait()))
        except MemoryError as error:
            self.stop()
            return Outcome.of_error(error)
        finally:
            timer.cancel()
            if timer.is_alive():
                timer.join()

    def stop(self, for_good: bool = False) -> None:
        with self._lock:
            process = self._process
            self._process = None
            self._closed |= for_good
        if process:
            _kill(process)
