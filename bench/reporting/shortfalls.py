"""Which methods the test rows show to miss a requirement."""

from collections.abc import Callable, Sequence

import pandas as pd

from ..scoring.requirement import SHARE_OF_ROWS, Requirement, independent_rows
from ..scoring.result_rows import DatasetFacts, Entry
from ..scoring.variation import ALPHA
from .record import Record

# Each method's mean, low and high: of a metric, on one dataset or over all, at a level α.
Intervals = Callable[[str, DatasetFacts | None, float], pd.DataFrame]


def _rows_behind(record: Record, metric: str, dataset: DatasetFacts | None) -> float:
    """The independent rows of which a metric is the share; or 0, if it is no such share."""
    facts = record.manifest.metrics.get(metric)
    is_share = SHARE_OF_ROWS.fullmatch(metric) and not (facts and facts.plugin)
    if not (dataset and is_share):
        return 0
    truths = [truth for split, truth in record.truths.items() if split.dataset == dataset.name]
    return independent_rows(truths, dataset.rows.get("calibration", 0)) if truths else 0


def shortfalls(
    record: Record,
    requirements: Sequence[Requirement],
    datasets: Sequence[DatasetFacts],
    intervals: Intervals,
) -> dict[Entry, str]:
    """Why each is not ranked. A bound must hold on each dataset, and over them all.

    An interval over a few splits rules out little, so a share is also held to its rows.
    """
    places = [None, *datasets] if len(datasets) > 1 else list(datasets)
    reasons: dict[Entry, str] = {}
    for requirement in requirements:
        alpha = ALPHA / (len(places) * len(requirements))
        means = []
        for place in places:
            table = intervals(requirement.metric, place, alpha).set_index(["model", "method"])
            means.append(table["mean"])
            is_short = requirement.is_missed(table)
            if n_rows := _rows_behind(record, requirement.metric, place):
                is_short |= requirement.is_missed_on_rows(table["mean"], n_rows, alpha)
            where = f" on {place.name}" if place and len(places) > 1 else ""
            for entry, mean in table["mean"][is_short].items():
                reasons.setdefault(entry, f"It misses {requirement}, with {mean:.4g}{where}.")
        has_none = pd.concat(means, axis=1).isna().all(axis=1)
        why = f"Some of its runs have no {requirement.metric}, which is required."
        reasons = dict.fromkeys(has_none.index[has_none], why) | reasons
    return reasons
