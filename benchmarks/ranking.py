"""The statistics of a leaderboard with many methods."""

from contextlib import redirect_stderr
from functools import partial
from io import StringIO
from tempfile import TemporaryDirectory

import numpy as np

import bench
from bench.reporting.results import Results

from .measuring import line, megabytes, sample, seconds


def _ranked_anew(results: Results) -> None:
    """A `Results` keeps what it has worked out, so this takes a new one."""
    Results(results._record).compare()


def ranking() -> None:
    times = {}
    for n_methods in (50, 200):
        methods = [f"ndc:beta={beta:.4f}" for beta in np.linspace(0.2, 3, n_methods)]
        with TemporaryDirectory() as cache, redirect_stderr(StringIO()):
            results = bench.run(proba=sample(5000, 10), methods=methods, resamples=0, cache=cache)
        work = partial(_ranked_anew, results)
        times[n_methods] = seconds(work, repeats=3)
        name = f"ranking {n_methods} methods on 4,000 rows"
        line(name, times[n_methods], times[50], megabytes(work), target="0.06× of 50; 400 MB")
