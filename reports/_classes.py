"""How often each class is covered."""

import numpy as np
import pandas as pd

from bench import Results

from ._runs import tested

_FAR_LESS = 0.15
_FALSE_ALARMS = 0.01


def coverage_by_class(results: Results, runs: pd.DataFrame) -> pd.DataFrame:
    """One method's `coverage` over its runs on one dataset, and the test `rows` of one seed."""
    labels, hits = [], []
    for y, _, hit in tested(results, runs):
        labels.append(y)
        hits.append(hit)
    by_label = pd.Series(np.concatenate(hits)).groupby(np.concatenate(labels))
    table = {"coverage": by_label.mean(), "rows": by_label.size() / runs["seed"].nunique()}
    return pd.DataFrame(table).drop(-1, errors="ignore")  # unknown labels


def far_behind(classes: pd.DataFrame) -> pd.DataFrame:
    """Those that are covered far less than the `rest`, and beyond chance. The worst is first."""
    from scipy.stats import hypergeom

    rows = np.ceil(classes["rows"])
    covered = np.rint(classes["coverage"] * rows)
    rest = (covered.sum() - covered) / (rows.sum() - rows)
    p_values = hypergeom.cdf(covered, rows.sum(), covered.sum(), rows)  # Fisher's exact test
    is_behind = (classes["coverage"] < rest - _FAR_LESS) & (p_values < _FALSE_ALARMS / len(rows))
    return classes.assign(rest=rest)[is_behind].sort_values("coverage", kind="stable")
