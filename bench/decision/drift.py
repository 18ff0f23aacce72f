"""Whether new rows look like a rule's calibration rows, with no need of their labels."""

import math
from typing import Any, TypedDict

import numpy as np

from ..core.arrays import Array
from ..core.evidence import Kind
from ..scoring.promise import FALSE_ALARMS

_MOST_ROWS = 10_000  # of those at calibration
_POINTS = 100
_DIGITS = 6  # so that a file's rounding splits no tie


class Tops(TypedDict):
    """The top probabilities of so many `rows`: the share at or below each of some values."""

    rows: int
    values: Array
    shares: Array


def _sorted_tops(kind: Kind, evidence: Any) -> Array:
    return np.sort(kind.probabilities(evidence).max(axis=1).round(_DIGITS))


def tops_of(kind: Kind, evidence: Any) -> Tops | None:
    if not (kind.has_probabilities and len(evidence)):
        return None
    tops = _sorted_tops(kind, evidence[:: 1 + (len(evidence) - 1) // _MOST_ROWS])
    quantiles = tops[np.linspace(0, len(tops) - 1, _POINTS).astype(int)]
    values = np.unique(np.append(quantiles, quantiles - 10.0**-_DIGITS / 2))  # both sides of a tie
    shares = np.searchsorted(tops, values, side="right") / len(tops)
    return Tops(rows=len(tops), values=values, shares=shares)


def drift(then: Tops, kind: Kind, evidence: Any) -> str | None:
    """How the top probabilities differ, if Kolmogorov and Smirnov's test says that they do."""
    tops = _sorted_tops(kind, evidence)
    if not len(tops):
        return None
    shares = np.searchsorted(tops, then["values"], side="right") / len(tops)
    place = np.abs(shares - then["shares"]).argmax()
    now, before = shares[place], then["shares"][place]
    n_effective = 1 / (1 / len(tops) + 1 / then["rows"])
    if 2 * math.exp(-2 * n_effective * (now - before) ** 2) >= FALSE_ALARMS:
        return None
    return (
        "The model's confidence differs from that at calibration by more than chance: its top "
        f"probability is at most {then['values'][place]:.4g} on {now:.1%} of rows, against "
        f"{before:.1%}. Label some rows, and check them with `bench score --rule`."
    )
