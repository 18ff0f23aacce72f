"""How long work takes, less the imports that only the first task of a process pays for."""

import builtins
import math
import threading
import time
from typing import Any, NamedTuple


class Seconds(NamedTuple):
    """Wall time: to fit the model, to use the calibration rows, and to answer the test rows."""

    train: float = math.nan
    tune: float = math.nan
    predict: float = math.nan


class Stopwatch:
    """A context manager, which gives itself."""

    def __init__(self) -> None:
        self._thread = threading.get_ident()
        self._is_importing = False
        self._start = time.perf_counter()

    def __enter__(self) -> "Stopwatch":
        self._real_import = builtins.__import__
        builtins.__import__ = self._import
        return self

    def __exit__(self, *_: object) -> None:
        builtins.__import__ = self._real_import

    def _import(self, *arguments: Any, **options: Any) -> Any:
        if self._is_importing or threading.get_ident() != self._thread:
            return self._real_import(*arguments, **options)
        self._is_importing = True
        before = time.perf_counter()
        try:
            return self._real_import(*arguments, **options)
        finally:
            self._start += time.perf_counter() - before
            self._is_importing = False

    @property
    def seconds(self) -> float:
        """Since the last lap."""
        return time.perf_counter() - self._start

    def lap(self) -> float:
        seconds = self.seconds
        self._start += seconds
        return seconds
