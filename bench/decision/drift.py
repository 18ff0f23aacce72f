"""Whether a rule's sets have the sizes that they had at calibration."""

import numpy as np

from ..core.arrays import Array, set_sizes
from .predictor import Predictor

_FALSE_ALARMS = 0.001


def fisher_tail(marked: int, rows: int, marked_of_all: int, all_rows: int) -> float:
    """The smaller tail of the hypergeometric law. Importing SciPy would slow `predict` by half."""
    unmarked = all_rows - marked_of_all
    fewest = max(0, rows - unmarked)
    counts = np.arange(fewest, min(rows, marked_of_all), dtype=float)
    to_next = (marked_of_all - counts) * (rows - counts)
    to_next /= (counts + 1) * (unmarked - rows + counts + 1)
    log_weights = np.append(0, np.log(to_next).cumsum())
    weights = np.exp(log_weights - log_weights.max())
    place = marked - fewest
    return float(min(weights[: place + 1].sum(), weights[place:].sum()) / weights.sum())


def size_drift(rule: Predictor, sets: Array) -> str | None:
    """How the sets' sizes differ from those at calibration, if by more than chance.

    Each size parts the rows into smaller sets and larger ones, and gets Fisher's exact test.
    """
    if not (rule._sizes and len(sets)):
        return None
    width = sets.shape[1] + 1
    then = np.pad(rule._sizes, (0, width - len(rule._sizes)))
    now = np.bincount(set_sizes(sets), minlength=width)
    cuts = np.flatnonzero(then + now)[:-1]
    if not len(cuts):
        return None
    small_then, small = then.cumsum(), (then + now).cumsum()
    tail = min(fisher_tail(small_then[cut], small_then[-1], small[cut], small[-1]) for cut in cuts)
    if 2 * tail * len(cuts) >= _FALSE_ALARMS:
        return None
    mean_then, mean_now = (np.average(np.arange(width), weights=own) for own in (then, now))
    return (
        "The set sizes differ from those at calibration by more than chance: "
        f"{now[1] / now.sum():.1%} of rows get one answer, against {then[1] / then.sum():.1%}, "
        f"and the mean size is {mean_now:.3f}, against {mean_then:.3f}. "
        "Label some rows, and check them with `bench score --rule`."
    )
