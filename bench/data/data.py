"""A dataset, as a plugin or a file gives it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, eq=False)
class Data:
    """Labelled rows, as a dataset plugin returns them and `run` takes them.

    Parameters
    ----------
    X : array or DataFrame
        The features. A DataFrame may have text columns and missing cells.
    y : array
        The labels: names or numbers.
    X_test, y_test : optional
        Fixed test rows. Without them, each seed draws its own from X.
    classes : list, optional
        All classes, in the order of the columns of sets. By default the labels, sorted.
    groups : array, optional
        A value for each row of X. A split never parts rows that share one. It may go on with the
        values of X_test, and the intervals then allow for those groups.
    name : str, optional
        What tables call it.
    note : str, optional
        A caveat that every table of its results should carry.
    times : array, optional
        A number or a date for each row of X, and perhaps then of X_test. The earliest rows train,
        and the latest test.
    segments : array, optional
        A value for each row of X, and then of X_test, such as a site or a subject.
    exchangeable : bool
        False if the test rows are drawn unlike the others. No level is then guaranteed.
    parents : dict, optional
        The parent of each class, and of each group of classes in turn.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> data = bench.Data(X, y, name="flowers")
    >>> results = bench.run(data=data, methods=["nbc/argmax"], jobs=0)
    >>> results.table["dataset"].tolist()
    ['flowers']
    """

    X: Any
    y: Any
    X_test: Any = None
    y_test: Any = None
    classes: Sequence[Any] | None = None
    groups: Any = None
    name: str | None = None
    note: str | None = None
    times: Any = None
    segments: Any = None
    exchangeable: bool = True
    parents: Mapping[Any, Any] | None = None
