"""Whether test rows contradict a guarantee of coverage."""

from collections.abc import Sequence

import numpy as np
from scipy.special import bdtr, betaln  # far quicker to import than scipy.stats

from ..core.calibration import Calibration
from ..core.design import level_in_words
from .records import Row

BROKEN = "guarantee.broken"  # the column that says so
_FALSE_ALARMS = 0.001  # in a whole run


def chance_of_so_few(n_covered: int, n_test: int, level: float, n_calibration: int) -> float:
    """The chance of covering no more test rows, for a rule that keeps its guarantee.

    A threshold at rank r of n calibration rows has coverage Beta(r, n + 1 − r), so the count is
    beta-binomial. Ties, and rules that cover more than asked, only raise it.
    """
    rank = Calibration.rank(n_calibration, level)
    if rank > n_calibration:  # no threshold can come from these rows
        return float(bdtr(n_covered, n_test, level))
    above = n_calibration + 1 - rank
    hits = np.arange(n_covered + 1)
    misses = n_test - hits
    log_ways = -np.log(n_test + 1) - betaln(hits + 1, misses + 1)
    log_chances = log_ways + betaln(hits + rank, misses + above) - betaln(rank, above)
    return float(np.exp(log_chances).sum())


def contradicted(promised: Sequence[tuple[Row, int, int]]) -> set[Row]:
    """Of all a run's rows with a guarantee, each with its count of test and of calibration rows."""
    broken = set()
    for row, n_test, n_calibration in promised:
        assert row.guarantee is not None
        coverage = row.score("impr.acc")
        if not coverage < row.guarantee:
            continue
        n_covered = round(coverage * n_test)
        chance = chance_of_so_few(n_covered, n_test, row.guarantee, n_calibration)
        if chance < _FALSE_ALARMS / len(promised):
            broken.add(row)
    return broken


def in_words(name: str, broken: Sequence[Row]) -> str:
    """What a method's broken rows show."""
    worst = min(broken, key=lambda row: row.score("impr.acc"))
    level = level_in_words(dict(worst.split.level))
    place = f"{worst.split.dataset} at {level}" if level else worst.split.dataset
    others = f", and fails on {len(broken) - 1} more of its runs" if len(broken) > 1 else ""
    return (
        f"The test rows contradict the guarantee of {name}: it promises {worst.guarantee:g}, "
        f"but covers {worst.score('impr.acc'):.4f} on {place}{others}. "
        "They may not be drawn like the calibration rows."
    )
