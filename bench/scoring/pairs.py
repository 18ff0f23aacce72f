"""The pairs of classes that sets mix up most often."""

import numpy as np
import pandas as pd

from .metrics import Predictions

_MOST = 5


def _commonest(pairs: pd.DataFrame) -> pd.DataFrame:
    return pairs.sort_values("rows", ascending=False, kind="stable").head(_MOST)


def confused(seen: Predictions) -> pd.DataFrame:
    """The wrong single answers, by `truth` and `answer`."""
    is_wrong = (seen.size == 1) & ~seen.hit & ((seen.y >= 0) | seen.unknown)
    names = np.array([*seen.classes, "(unknown)"])
    wrong = {"truth": names[seen.y[is_wrong]], "answer": names[seen.sets[is_wrong].argmax(axis=1)]}
    counts = pd.DataFrame(wrong).groupby(["truth", "answer"]).size()
    return _commonest(counts.reset_index(name="rows"))


def together(seen: Predictions) -> pd.DataFrame:
    """The pairs that share a set. A set of all classes says nothing of any pair."""
    from scipy.sparse import csr_array, triu

    is_telling = (seen.size > 1) & (seen.size < seen.sets.shape[1])
    members = csr_array(seen.sets[is_telling]).astype(int)
    counts = triu(members.T @ members, k=1).tocsr().tocoo()
    names = np.array(seen.classes)
    pairs = {"class": names[counts.row], "with": names[counts.col], "rows": counts.data}
    return _commonest(pd.DataFrame(pairs))
