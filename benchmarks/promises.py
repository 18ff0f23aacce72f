"""Each promise on each design: calibrate on a sample, and score on many new rows."""

import re
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import bench
from bench import Array

from . import worlds
from .worlds import Generator, Sample

LEVEL = 0.9
CONFIDENCE = 0.9
_N_NEW = 5000
_ERRORS_ALLOWED = 3.5  # standard errors, as there are some hundred cells
_COMMON = 0.02  # the share of new rows from which a class is judged on its own

# Each with the metric that it promises at LEVEL.
METHODS = {
    "lac:epsilon=0.1": "impr.acc",
    "aps:epsilon=0.1": "impr.acc",
    "aps:epsilon=0.1,last_label=randomized": "impr.acc",
    "raps:epsilon=0.1,last_label=randomized": "impr.acc",
    "saps:epsilon=0.1": "impr.acc",
    "top-k-conformal:epsilon=0.1": "impr.acc",
    "pas:epsilon=0.1": "impr.acc",
    "class-conditional:epsilon=0.1": "impr.acc",
    "mapie:score=lac,epsilon=0.1": "impr.acc",
    "mapie:score=top_k,epsilon=0.1": "impr.acc",
    "temperature:rule=(lac:epsilon=0.1)": "impr.acc",
    "recalibrate:rule=(lac:epsilon=0.1)": "impr.acc",
    "cv-plus:rule=(lac:epsilon=0.05)": "impr.acc",  # only where a model is trained
    "lac+coverage:level=0.9": "impr.acc",
    "ndc+coverage:level=0.9": "impr.acc",
    "climb+coverage:level=0.9": "impr.acc",
    "in-scope:rule=(lac:epsilon=0.1)": "known.coverage",
    "reject+review:share=0.1": "determinacy",
    "ndc+coverage:level=0.9,confidence=0.9": "impr.acc",
    "reject+review:share=0.1,confidence=0.9": "determinacy",
    "reject+risk:error=0.1,confidence=0.9": "single.acc",
    "shortlist+risk:error=0.1,confidence=0.9": "single.acc",
}
_PARENTS = {number: f"pair {number // 2}" for number in range(100)}

World = Callable[[Generator, int], Sample]
Trial = tuple[bench.Predictor, Sample, Array]  # a rule, new rows, and its sets on them


def _needs(method: str) -> dict[str, Any]:
    return {"parents": _PARENTS} if "climb" in method else {}


def _on_outputs(world: World, n_rows: int, method: str, rng: Generator) -> Trial:
    held, new = world(rng, n_rows), world(rng, _N_NEW)
    by = {"by": new.inputs["by"]} if "by" in new.inputs else {}
    method = f"mondrian:rule=({method})" if by else method
    prior = 1 / np.arange(1, 1 + worlds.N_CLASSES)
    inputs = held.inputs | _needs(method) | {"prior": prior}
    rule = bench.calibrate(method, held.X, held.y, seed=int(rng.integers(1000)), **inputs)
    return rule, new, rule.predict_set(new.X, **by)


def _with_training(
    world: World, n_rows: int, copies: int, model: str, method: str, rng: Generator
) -> Trial:
    """The classifier makes the split. A class that it never saw is in no set."""
    known, new = world(rng, n_rows), world(rng, _N_NEW)
    cross = 5 if method.startswith("cv-plus") else None
    classifier = bench.CautiousClassifier(
        method, model, calibration=0.4, cross=cross, **_needs(method)
    )
    classifier.fit(known.X.repeat(copies, axis=0), known.y.repeat(copies))
    sets = np.zeros((_N_NEW, 1 + max(known.y.max(), new.y.max())), dtype=bool)
    sets[:, classifier.classes_] = classifier.predict_set(new.X)
    assert classifier.rule_
    return classifier.rule_, new, sets


DESIGNS: dict[str, Callable[[str, Generator], Trial]] = {
    "independent": partial(_on_outputs, worlds.independent, 300),
    "long-tailed": partial(_with_training, worlds.long_tailed, 600, 1, "lda"),
    "grouped": partial(_on_outputs, worlds.grouped, 3000),
    "copied": partial(_with_training, worlds.blobs, 500, 4, "knn"),
    "tied": partial(_on_outputs, worlds.tied, 300),
    "zeros": partial(_on_outputs, worlds.with_zeros, 300),
    "unknown": partial(_on_outputs, worlds.with_unknown, 300),
    "segments": partial(_on_outputs, worlds.by_segment, 900),
}


def _rates(method: str, new: Sample, sets: Array) -> pd.Series:
    """In each class or segment where the promise is made."""
    is_known = new.y < sets.shape[1]
    is_single = sets.sum(axis=1) == 1
    hit = sets[np.arange(len(sets)), new.y * is_known] & is_known
    metric = METHODS[method]
    counted = is_single if metric == "single.acc" else np.ones(len(hit), dtype=bool)
    if metric == "known.coverage":
        counted &= new.y != new.inputs.get("unknown")
    places = [new.inputs.get("by", 0 * new.y)]
    if method.startswith("class-conditional"):
        counted &= is_known & (np.bincount(new.y)[new.y] > _COMMON * len(new.y))
        places.append(new.y)
    succeeded = pd.Series(is_single if metric == "determinacy" else hit)[counted]
    return succeeded.groupby([place[counted] for place in places]).mean()


@dataclass(frozen=True)
class Finding:
    """The mean rate, or with a confidence the share of samples that keep the level.

    It is of the worst class or segment, where the promise is made in each.
    """

    value: float
    error: float
    target: float
    share_refused: float

    @property
    def holds(self) -> bool:
        return not self.value < self.target - _ERRORS_ALLOWED * self.error

    def __str__(self) -> str:
        if self.share_refused == 1:
            return "not given"
        refused = f" ({self.share_refused:.0%})" if self.share_refused >= 0.005 else ""
        return re.sub(r"^0", "", f"{self.value:.3f}") + refused + ("" if self.holds else " FAILS")


def simulate(method: str, design: str, n_samples: int) -> Finding:
    """A mean is over the samples that get the promise. A confidence is over all of them."""
    each = []
    for seed in range(n_samples):
        with warnings.catch_warnings(action="ignore"):
            try:
                rule, new, sets = DESIGNS[design](method, np.random.default_rng(seed))
            except bench.NotApplicable:
                continue
        assert "guaranteed" in rule.promise
        each.append(_rates(method, new, sets))
    share_refused = 1 - len(each) / n_samples
    if not each:
        return Finding(np.nan, np.nan, LEVEL, share_refused)
    rates = pd.DataFrame(each)
    if "confidence" in method:
        kept = 1 - (rates < LEVEL).sum().max() / n_samples
        error = np.sqrt(CONFIDENCE * (1 - CONFIDENCE) / n_samples)
        return Finding(kept, error, CONFIDENCE, share_refused)
    rates = rates.loc[:, rates.count() >= len(rates) / 2]
    worst = rates[rates.mean().idxmin()]
    return Finding(worst.mean(), worst.sem(), LEVEL, share_refused)
