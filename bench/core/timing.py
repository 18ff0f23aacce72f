"""How long work takes."""

import math
import time
from typing import NamedTuple


class Seconds(NamedTuple):
    """Wall time: to fit the model, to use the calibration rows, and to answer the test rows."""

    train: float = math.nan
    tune: float = math.nan
    predict: float = math.nan


class Stopwatch:
    def __init__(self) -> None:
        self._start = time.perf_counter()

    @property
    def seconds(self) -> float:
        """Since the last lap."""
        return time.perf_counter() - self._start

    def lap(self) -> float:
        seconds = self.seconds
        self._start += seconds
        return seconds
