"""What may be known of rows beside their evidence and labels, such as segments and costs.

Each input is declared once, in `INPUTS`. Its record gives the argument of the public functions, the
flag and the suite's key, and lets plugins ask for it. A `Context` holds the checked values.
"""

import math
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from .arrays import Array, read_only
from .cost_matrix import as_cost_matrix
from .errors import InputError, NotApplicable
from .evidence import PROBA
from .hashing import content_hash
from .hierarchy import Hierarchy, checked_links
from .labels import as_labels, cells_by_name, distinct, is_categorical, label_list
from .matrices import as_matrix
from .names import spelling, unified
from .pairing import paired
from .prior import as_prior
from .signatures import F, with_keywords
from .values import admitted

# How a flag gives an input.
COLUMN, FILE, NUMBER, LABELS = "COL", "FILE", "X", "LABEL"

_MISSING = ("", "nan", "None", "<NA>", "NaT")
_MOST_CHARACTERS = 500_000_000  # as each row has the room of the longest name


@dataclass(frozen=True)
class Input:
    """name: under which plugins ask for it, and files store it.
    argument: its name in Python. With hyphens it is the flag, if it has a form as a `flag`.
    check: turns a user's value into an array, a number or a list, which any file can store. It is
        also given the inputs that are listed before it, and the number of rows.
    by_row: it has a value for each row. Otherwise it holds for all rows, and a rule keeps it.
    for_rules: rules can be given it, and not only metrics.
    is_feature: its column stays among a table's features.
    default: its value when none is given, from the inputs that are listed before it.
    metrics: those that are scored whenever it is given.
    offer: what plugins and the public functions are given, if not the stored value itself.
    example: a value for so many rows of these classes, on which `bench check` tries a plugin.
    """

    name: str
    argument: str
    meaning: str
    check: Callable[[Any, "Context", int], Any]
    flag: str | None = None
    by_row: bool = False
    for_rules: bool = True
    is_feature: bool = True
    default: Callable[["Context"], Any] | None = None
    metrics: tuple[str, ...] = ()
    offer: Callable[["Context"], Any] | None = None
    example: Callable[[np.random.Generator, int, list[str]], Any] | None = None

    @property
    def how_to_give(self) -> str:
        if self.flag is None:
            return f"In Python, give {self.argument}="
        return (
            f"Give --{self.argument.replace('_', '-')} {self.flag}, or {self.argument}= in Python"
        )


def _names(
    given: Any, n_rows: int, argument: str, what: str, known: Sequence[str] | None = None
) -> tuple[list[str], Array]:
    """The names, as they are `known` if they are, and each row's place among them."""
    values = as_labels(given)
    if values.shape != (n_rows,):
        raise InputError(
            f"`{argument}` needs one {what} for each of {n_rows} rows, not {values.shape}."
        )
    seen, places = distinct(values)
    for name in set(seen) & set(_MISSING):
        row = int((places == seen.index(name)).argmax())
        if not (name and isinstance(values[row], str)):  # a text may well say None
            raise InputError(f"Row {row} has no {what} (counting from 0). Give each row one.")
    names = list(map(spelling, seen))
    if (values.dtype.kind in "iu" or is_categorical(given)) and not known:
        return names, places
    return unified(names, np.bincount(places), known), places


def _segments(by: Any, known: "Context", n_rows: int) -> Array:
    names, places = _names(by, n_rows, "by", "segment", known.get("segment_names"))
    if max(map(len, names), default=0) * n_rows > _MOST_CHARACTERS:
        raise InputError("The segments look like free text. Give each row a short name.")
    return np.array(names, dtype=str)[places]


def _groups(group: Any, known: "Context", n_rows: int) -> Array:
    """As numbers from 0."""
    names, places = _names(group, n_rows, "group", "group")
    return np.asarray(distinct(np.array(names, dtype=object))[1][places])


def _repeats(repeat: Any, known: "Context", n_rows: int) -> Array:
    numbers = as_labels(repeat)
    if numbers.shape != (n_rows,) or numbers.dtype.kind not in "iu":
        raise InputError(f"`repeat` needs a whole number for each of {n_rows} rows.")
    return numbers


def _feature_names(features: Any, known: "Context", n_rows: int) -> list[str]:
    """The columns of an array are named by their places."""
    names = getattr(admitted(features), "columns", None)
    if names is None:
        names = range(as_matrix(features, "features", min_columns=1).shape[1])
    return list(map(str, names))


def _features(features: Any, known: "Context", n_rows: int) -> Array:
    """A rule that was calibrated on features matches a frame's columns to them by name."""
    names = known.get("feature_names")
    cells = cells_by_name(features, names, "features") if names else features
    matrix = as_matrix(cells, "features", min_columns=1).astype(float, copy=False)
    if len(matrix) != n_rows or not np.isfinite(matrix).all():
        raise InputError(f"The features must be finite numbers, for each of {n_rows} rows.")
    if names and matrix.shape[1] != len(names):
        raise InputError(f"This rule was calibrated on {len(names)} features, and needs those.")
    return matrix


def _proba(proba: Any, known: "Context", n_rows: int) -> Array:
    checked = np.asarray(PROBA.check(cells_by_name(proba, known["classes"])))
    if checked.shape != (n_rows, len(known["classes"])):
        raise InputError("`proba` must have the rows and the classes of the sets.")
    return checked


def _fold_proba(fold_proba: Any, known: "Context", n_rows: int) -> Array:
    cells = np.asarray(admitted(fold_proba))
    if cells.ndim != 3 or len(cells) != n_rows or cells.dtype.kind not in "iuf":
        raise InputError(f"`fold_proba` needs numbers of shape ({n_rows} rows, folds, classes).")
    return cells.astype(float, copy=False)


def _review_cost(cost: Any, known: "Context", n_rows: int) -> float:
    if not (isinstance(cost, Real) and math.isfinite(cost)):
        raise InputError(
            "Costs need a number for what a review costs: --review-cost X, or review_cost=."
        )
    return float(cost)


def _costs(costs: Any, known: "Context", n_rows: int) -> Array:
    _review_cost(known.get("review_cost"), known, n_rows)
    return as_cost_matrix(costs, known["classes"], known.get("unknown_labels", ()))


def _unit_costs(known: "Context") -> Array | None:
    """With only the cost of a review, each mistake costs 1."""
    if "review_cost" not in known:
        return None
    n_classes = len(known["classes"])
    return 1 - np.eye(n_classes + ("unknown_labels" in known), n_classes)


def _parents(parents: Any, known: "Context", n_rows: int) -> list[list[Any]]:
    return checked_links(parents, known["classes"], known.get("unknown_labels", ()))


INPUTS = (
    Input(
        "segments",
        "by",
        "each row's segment, such as its site",
        _segments,
        flag=COLUMN,
        by_row=True,
        metrics=("worst.segment",),
        example=lambda rng, n_rows, _: rng.choice(["north", "south"], n_rows),
    ),
    Input(
        "groups",
        "group",
        "each row's group, such as its patient, whose rows are not independent",
        _groups,
        flag=COLUMN,
        by_row=True,
        is_feature=False,
        example=lambda rng, n_rows, _: np.arange(n_rows),
    ),
    Input(
        "repeats",
        "repeat",
        "how many equal rows came before each row, which then gets a random number of its own",
        _repeats,
        by_row=True,
    ),
    Input(
        "features",
        "features",
        "each row's features, and not only a model's outputs",
        _features,
        by_row=True,
        example=lambda rng, n_rows, _: rng.normal(size=(n_rows, 3)),
    ),
    Input("proba", "proba", "the model's probabilities", _proba, by_row=True, for_rules=False),
    Input(
        "fold_proba",
        "fold_proba",
        "the probabilities from each fold's model, (rows, folds, classes), with NaN where that "
        "model was trained on the row",
        _fold_proba,
        by_row=True,
    ),
    Input("feature_names", "features", "the names of the features", _feature_names),
    Input(
        "unknown_labels",
        "unknown",
        "labels outside the classes, which count as misses",
        lambda labels, *_: label_list(labels) or None,
        flag=LABELS,
        metrics=("unknown.answered", "known.coverage"),
    ),
    Input(
        "review_cost",
        "review_cost",
        "the cost of any set that is not one class",
        _review_cost,
        flag=NUMBER,
        metrics=("cost",),
        example=lambda *_: 0.3,
    ),
    Input(
        "costs",
        "costs",
        "costs, with a row for each true class and a column for each answer",
        _costs,
        flag=FILE,
        default=_unit_costs,
    ),
    Input(
        "parents",
        "parents",
        "the parent of each class, and of each group in turn, in the columns class and parent",
        _parents,
        flag=FILE,
        offer=lambda known: Hierarchy(known["classes"], dict(known["parents"])),
        example=lambda rng, _, classes: {name: f"pair {k // 2}" for k, name in enumerate(classes)},
    ),
    Input(
        "prior",
        "prior",
        "the classes' shares of the training rows: the columns class and share, or those labels",
        lambda prior, known, _: as_prior(prior, known["classes"], known.get("unknown_labels", ())),
        flag=FILE,
        example=lambda rng, _, classes: 1 / np.arange(1, len(classes) + 1),
    ),
)
NAMED = {one.name: one for one in INPUTS}
ARGUMENTS = {one.argument: one for one in reversed(INPUTS)}  # the first that each gives
ALL = tuple(dict.fromkeys(one.argument for one in INPUTS if one.for_rules))
BY_ROW = tuple(one.argument for one in INPUTS if one.by_row and one.for_rules)
FOR_METRICS = ("features", "proba")  # beside those that have a flag
_NAMES_BY_ROW = tuple(one.name for one in INPUTS if one.by_row)
FLAGGED = tuple(one.argument for one in INPUTS if one.flag)


def taking(arguments: Sequence[str], keeps_others: bool = False) -> Callable[[F], F]:
    """For a function that takes these inputs as `**`."""
    return with_keywords(
        {name: (None, ARGUMENTS[name].meaning) for name in arguments}, keeps_others
    )


class Context(Mapping[str, Any]):
    """The checked inputs of some rows, by name, and `classes`, the name of each column."""

    def __init__(self, values: Mapping[str, Any] | None = None) -> None:
        self._values = {name: value for name, value in (values or {}).items() if value is not None}

    @classmethod
    def of(cls, n_rows: int, classes: Iterable[Any], arguments: Mapping[str, Any]) -> "Context":
        """From a user's values, under the names of their arguments."""
        return cls({"classes": list(classes)})._with(INPUTS, n_rows, arguments)

    def with_rows(self, n_rows: int, arguments: Mapping[str, Any]) -> "Context":
        """What a rule has kept, with a user's values for new rows."""
        return self._with((one for one in INPUTS if one.by_row), n_rows, arguments)

    def _with(self, inputs: Iterable[Input], n_rows: int, given: Mapping[str, Any]) -> "Context":
        context = self
        for one in inputs:
            if given.get(one.argument) is not None:
                context |= {one.name: one.check(given[one.argument], context, n_rows)}
            elif one.default:
                context |= {one.name: one.default(context)}
        return context

    def __getitem__(self, name: str) -> Any:
        value = self._values[name]
        return read_only(value) if isinstance(value, np.ndarray) else value

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __contains__(self, name: object) -> bool:
        return name in self._values

    def __or__(self, other: Mapping[str, Any]) -> "Context":
        """A value of None takes an input away."""
        return Context(self._values | (other._values if isinstance(other, Context) else {**other}))

    def _where(self, by_row: bool) -> "Context":
        names = (name for name in self if (name in _NAMES_BY_ROW) == by_row)
        return Context({name: self._values[name] for name in names})

    @property
    def by_row(self) -> "Context":
        return self._where(by_row=True)

    @property
    def common(self) -> "Context":
        """What holds for all rows alike."""
        return self._where(by_row=False)

    def take(self, rows: slice | Array) -> "Context":
        names = [name for name in _NAMES_BY_ROW if name in self._values]
        return self | {name: self._values[name][rows] for name in names} if names else self

    def offered(self, name: str) -> Any:
        """An input as a plugin gets it, or None."""
        offer = NAMED[name].offer if name in NAMED and name in self else None
        return offer(self) if offer else self.get(name)

    @property
    def arguments(self) -> dict[str, Any]:
        """As the public functions take them."""
        inputs = (one for one in ARGUMENTS.values() if one.name in self)
        return {one.argument: self.offered(one.name) for one in inputs}

    def less_shared_with(self, other: "Context") -> dict[str, Any]:
        """Its values, with None for each that the other has too."""

        def is_shared(own: Any, others: Any) -> bool:
            return own is others or (isinstance(own, list) and own == others)

        values = self._values.items()
        return {
            name: None if is_shared(own, other._values.get(name)) else own for name, own in values
        }

    def shared_as_in(self, stored: Mapping[str, Any]) -> "Context":
        """The inverse of `less_shared_with`, for the context that was the other."""
        shared = {name: self._values[name] for name in stored if stored[name] is None}
        return Context({**stored, **shared})

    @property
    def digest(self) -> str:
        return content_hash(*(part for name in sorted(self) for part in (name, self[name])))

    def lacking(self, needs: Iterable[str]) -> list[Input]:
        return [NAMED[need] for need in needs if need in NAMED and need not in self]

    def check_has(self, needs: Iterable[str], plugin: str) -> None:
        for missing in self.lacking(needs):
            raise NotApplicable(f"{plugin} needs {missing.meaning}. {missing.how_to_give}.")


def paired_inputs(arguments: Mapping[str, Any], *rows: Any) -> dict[str, Any]:
    """With each that has a pandas index in the order of `rows`."""
    by_row = (*BY_ROW, *FOR_METRICS)
    return {name: paired(own, *rows) if name in by_row else own for name, own in arguments.items()}


def implied_metrics(arguments: Collection[str]) -> list[str]:
    """Those that are scored because a user has given these arguments."""
    return [metric for one in INPUTS if one.argument in arguments for metric in one.metrics]
