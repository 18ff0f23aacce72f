"""The probabilities of each member of an ensemble."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Array, read_only
from .errors import InputError
from .matrices import RowError, as_matrix, normalised
from .values import admitted


class Members:
    """The probabilities that each member of an ensemble gives.

    Parameters
    ----------
    proba : array, (rows, members, classes)
        Each member's probabilities for a row sum to 1.

    Examples
    --------
    >>> members = bench.Members([[[0.8, 0.2], [0.4, 0.6]]])
    >>> members.mean()
    array([[0.6, 0.4]])
    >>> bench.decide("maximality", members, alpha=0)  # the members disagree
    array([[ True,  True]])
    """

    def __init__(self, proba: ArrayLike) -> None:
        cells = np.asarray(admitted(proba))
        if cells.ndim != 3 or not cells.shape[1]:
            raise InputError(
                f"Members' probabilities have shape (rows, members, classes), not {cells.shape}."
            )
        _, n_members, n_classes = cells.shape
        what = "members' probabilities"
        try:
            flat = normalised(as_matrix(cells.reshape(-1, n_classes), what), what)
        except RowError as error:
            row, member = divmod(error.row, n_members)
            raise RowError(
                what, row, f"has a member, number {member}, that {error.fault}"
            ) from None
        self.proba = read_only(flat.reshape(cells.shape))

    @property
    def shape(self) -> tuple[int, int]:
        """(rows, classes), as for every other kind of evidence."""
        return len(self.proba), self.proba.shape[2]

    def __len__(self) -> int:
        return len(self.proba)

    def __getitem__(self, rows: slice | Array) -> "Members":
        return Members(self.proba[rows])

    def __reduce__(self) -> tuple[Any, ...]:
        return Members, (self.proba,)  # so that a copy is read-only too

    def __repr__(self) -> str:
        return "<Members: {} rows, {} members, {} classes>".format(*self.proba.shape)

    def mean(self) -> Array:
        """The ensemble's own probabilities, (n, K)."""
        return np.asarray(self.proba.mean(axis=1))


def are_members(values: Any) -> bool:
    """(n, K, 1) is how MAPIE gives one table."""
    shape: tuple[int, ...] = getattr(values, "shape", ())
    return isinstance(values, Members) or (len(shape) == 3 and shape[2] > 1)


def _innermost(estimator: Any, X: Any) -> tuple[Any, Any]:
    """The classifier inside scikit-learn's pipelines and searches, and the rows as it gets them."""
    while True:
        if hasattr(estimator, "steps"):
            for _, step in estimator.steps[:-1]:
                X = step.transform(X) if hasattr(step, "transform") else X
            estimator = estimator.steps[-1][1]
        elif hasattr(estimator, "best_estimator_"):
            estimator = estimator.best_estimator_
        else:
            return estimator, X


def _vote(member: Any, X: Any, n_classes: int) -> Array:
    """A bagged member knows the classes by their places, and may have seen only some."""
    if not hasattr(member, "predict_proba"):
        return np.asarray(np.eye(n_classes)[member.predict(X).astype(int)])
    proba = np.zeros((X.shape[0], n_classes))
    proba[:, member.classes_.astype(int)] = member.predict_proba(X)
    return proba


def members_of(estimator: Any, X: Any) -> Array:
    """(n, members, its classes), from `predict_members` or from a bagging ensemble's own."""
    estimator, X = _innermost(estimator, X)
    if hasattr(estimator, "predict_members"):
        given = estimator.predict_members(X)
        return np.asarray(getattr(given, "proba", given))
    if not hasattr(estimator, "estimators_"):
        return np.asarray(estimator.predict_proba(X))[:, None]
    X = X if hasattr(X, "tocsr") else np.asarray(admitted(X))
    members = estimator.estimators_
    columns = getattr(estimator, "estimators_features_", [slice(None)] * len(members))
    n_classes = len(estimator.classes_)
    votes = [_vote(one, X[:, own], n_classes) for one, own in zip(members, columns, strict=True)]
    return np.stack(votes, axis=1)
