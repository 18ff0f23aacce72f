"""A dataset, as a plugin or a file gives it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, eq=False)
class Data:
    """Labelled rows.

    X: the features, an array (n, d) or a DataFrame, which may have text columns and missing cells.
    y: the labels, (n,): names or numbers.
    X_test, y_test: fixed test rows. Without them, each seed draws its own from X.
    classes: all classes, in the order of the columns of sets. By default the labels, sorted.
    groups: one value for each row of X. Rows that share one are never parted by a split.
    name: what tables call it.
    note: a caveat that every table of its results should carry.
    times: one number or date for each row of X. The earliest rows then train, and the latest test.
    segments: one value for each row of X, and then of X_test, such as a site or a subject.
    exchangeable: False if the test rows are drawn unlike the others. No level is then guaranteed.
    parents: {class: parent}, with the parents of groups in turn.

    `groups` and `times` may go on with those of X_test, which the intervals then allow for.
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
