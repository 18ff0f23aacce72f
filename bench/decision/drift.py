"""Whether new rows look like a rule's calibration rows, with no need of their labels."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NotRequired, TypedDict

import numpy as np

from ..core.arrays import Array
from ..core.errors import listed
from ..core.evidence import Kind

_MOST_ROWS = 10_000  # of those at calibration
_POINTS = 100
_DIGITS = 6  # so that a file's rounding splits no tie


class Tops(TypedDict):
    """The top probabilities of so many `rows`: the share at or below each of some values.

    classes: the number of those rows on which each class is the top one.
    """

    rows: int
    values: Array
    shares: Array
    classes: NotRequired[Array]


def _tops(kind: Kind, evidence: Any) -> tuple[Array, Array]:
    """The top probabilities in order, and the number of rows for each top class."""
    proba = kind.probabilities(evidence)
    counts = np.bincount(proba.argmax(axis=1), minlength=proba.shape[1])
    return np.sort(proba.max(axis=1).round(_DIGITS)), counts


def tops_of(kind: Kind, evidence: Any) -> Tops | None:
    if not (kind.has_probabilities and len(evidence)):
        return None
    if len(evidence) > _MOST_ROWS:  # at random, as a stride could follow a cycle of classes
        evidence = evidence[np.random.default_rng(0).permutation(len(evidence))[:_MOST_ROWS]]
    tops, counts = _tops(kind, evidence)
    quantiles = tops[np.linspace(0, len(tops) - 1, _POINTS).astype(int)]
    values = np.unique(np.append(quantiles, quantiles - 10.0**-_DIGITS / 2))  # both sides of a tie
    shares = np.searchsorted(tops, values, side="right") / len(tops)
    return Tops(rows=len(tops), values=values, shares=shares, classes=counts)


def _of_confidence(then: Tops, tops: Array, alpha: float) -> str:
    """By Kolmogorov and Smirnov's test."""
    shares = np.searchsorted(tops, then["values"], side="right") / len(tops)
    place = np.abs(shares - then["shares"]).argmax()
    now, before = shares[place], then["shares"][place]
    n_effective = 1 / (1 / len(tops) + 1 / then["rows"])
    if 2 * math.exp(-2 * n_effective * (now - before) ** 2) >= alpha:
        return ""
    return (
        "The model's confidence differs from before by more than chance: its top probability is "
        f"at most {then['values'][place]:.7g} on {now:.1%} of rows, against {before:.1%}."
    )


def _of_mix(before: Array, now: Array, classes: Sequence[Any], alpha: float) -> str:
    """By a binomial test of how each top class's rows fall between the two samples."""
    from scipy.special import bdtr

    before = before.astype(int)
    both, chance = before + now, now.sum() / (before.sum() + now.sum())
    p_values = 2 * np.minimum(bdtr(now, both, chance), bdtr(before, both, 1 - chance))
    moved = [k for k in np.argsort(p_values, kind="stable") if p_values[k] < alpha / len(classes)]
    changes = (
        f"{classes[k]} ({before[k] / before.sum():.1%} to {now[k] / now.sum():.1%})" for k in moved
    )
    return f"These classes' shares of the top answers have moved: {listed(changes, 5)}." * bool(
        moved
    )


@dataclass(frozen=True)
class Drift:
    """What has changed beyond chance, in words: the `confidence`, or the `mix` of classes."""

    confidence: str = ""
    mix: str = ""

    def __bool__(self) -> bool:
        return bool(self.confidence or self.mix)

    @classmethod
    def of(
        cls, then: Tops, kind: Kind, evidence: Any, classes: Sequence[Any], alpha: float
    ) -> "Drift":
        if not len(evidence):
            return cls()
        tops, counts = _tops(kind, evidence)
        mix = _of_mix(then["classes"], counts, classes, alpha) if "classes" in then else ""
        return cls(_of_confidence(then, tops, alpha), mix)

    def in_words(self, adapts: bool) -> str:
        """With what would help."""
        if adapts:
            advice = "Update the rule, with `bench update`."
        elif self.mix:
            advice = (
                "If only the mix of classes has changed, label-shift adapts to it with no labels. "
                "If the rows of a class have changed too, online adapts, from labels."
            )
        else:
            advice = (
                "The mix of classes seems the same, so label-shift would not help. online would."
            )
        check = "Label some rows, and check them with `bench score --rule`."
        return " ".join(filter(None, [self.confidence, self.mix, advice, check]))
