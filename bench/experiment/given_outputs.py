"""A run's files of probabilities or logits: several datasets, or versions of one model."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import combinations, pairwise
from pathlib import Path

import numpy as np

from ..core.arrays import Array
from ..core.errors import InputError, listed
from ..core.hashing import content_hash
from ..core.messages import say, warn
from ..core.names import match, repeated
from ..data.data import Data
from ..data.dividing import take
from ..data.outputs_data import OutputsData, outputs_data
from ..learning.model import Model, given_model
from ..plugins.option_fields import is_path
from .options import Options


def _with_classes_of(first: Data, other: Data) -> Data | None:
    """With the first one's names and order of the classes; or None, if it has other classes."""
    assert first.classes is not None and other.classes is not None
    columns = match(list(first.classes), list(other.classes))
    if len(first.classes) != len(other.classes) or sorted(columns) != list(range(len(columns))):
        return None
    names = {
        other.classes[column]: name for name, column in zip(first.classes, columns, strict=True)
    }
    y = np.array([names.get(label, label) for label in other.y.tolist()])
    return replace(other, X=other.X[..., columns], y=y, classes=first.classes)


def _places(first: OutputsData, other: OutputsData) -> list[Array]:
    """The ways in which the other's rows may stand for the first's: by identifier, or by place."""
    shared = [name for name in first.identifiers if name in other.identifiers]
    by_id = [other.identifiers[name].get_indexer(first.identifiers[name]) for name in shared]
    if len(first.data.y) != len(other.data.y) or any((places < 0).any() for places in by_id):
        return []
    in_place = np.arange(len(first.data.y))
    return [places for places in by_id if (places != in_place).any()] or [in_place]


def _aligned(first: OutputsData, other: OutputsData, names: str) -> OutputsData | None:
    """The other, in the first one's order of rows and classes; or None, if its rows are others."""
    data = _with_classes_of(first.data, other.data)
    ways = _places(first, other)
    if data is None:
        return None
    if not ways:
        if np.array_equal(data.y, first.data.y):
            say(f"{names} have the same labels but other ids, so they are different datasets.")
        return None
    for places in (places for places in ways if np.array_equal(data.y[places], first.data.y)):
        by_row = {name: getattr(data, name) for name in ("X", "y", "groups", "times")}
        taken = {name: take(own, places) for name, own in by_row.items() if own is not None}
        inputs = {name: take(own, places) for name, own in other.inputs.items()}
        return other._replace(data=replace(data, **taken), inputs=inputs)
    if np.array_equal(np.sort(data.y), np.sort(first.data.y)):
        warn(
            f"{names} have the same labels in another order, and are taken as different datasets. "
            "If they are two models' outputs on the same rows, sort them alike."
        )
    return None


def _known_of_rows(read: OutputsData) -> str:
    known = [read.data.groups, read.data.times, *read.inputs.values()]
    return content_hash([np.asarray(values).tolist() for values in known])


class GivenOutputs:
    """Several files are read before the run is planned, as they decide what its models are."""

    def __init__(self, options: Options) -> None:
        self._study, self._reading = options.study, options.reading

    @cached_property
    def _each(self) -> list[OutputsData]:
        study, labels = self._study, self._reading.label_files
        kind = "logits" if study.logits else "proba"
        if len(study.outputs) == 1:
            return [outputs_data(study.outputs[0], kind, self._reading, study.test_files)]
        if study.test_files:
            raise InputError(f"A test file goes with one file of {kind}, not with several.")
        if len(labels) not in (0, 1, len(study.outputs)):
            raise InputError(f"--labels takes one file for all the {kind}, or one for each.")
        each = []
        for place, source in enumerate(study.outputs):
            own = labels[place : place + 1] if len(labels) > 1 else labels
            each.append(outputs_data(source, kind, replace(self._reading, label_files=own), ()))
        return each

    @cached_property
    def _names(self) -> list[str]:
        """Two files called test.csv go by their folders too."""
        sources = self._study.outputs
        names = [str(read.data.name) for read in self._each]
        shared = repeated(names)
        for place, source in enumerate(sources):
            if names[place] in shared:
                own = "-".join(Path(source).parts[-2:]) if is_path(source) else ""
                names[place] = own or f"{names[place]}-{place + 1}"
        if repeated(names):
            raise InputError(
                f"{listed(repeated(names))} is listed twice. Give the files other names."
            )
        return names

    @cached_property
    def are_versions(self) -> bool:
        if len(self._study.outputs) < 2:
            return False
        pairs = combinations(zip(self._names, self._each, strict=True), 2)
        are_same = {
            (names := f"{a} and {b}"): _aligned(first, other, names) is not None
            for (a, first), (b, other) in pairs
        }
        same = [names for names in are_same if are_same[names]]
        if 0 < len(same) < len(are_same):
            raise InputError(
                f"{same[0]} have the same rows, and other files do not. Give either versions of a "
                "model on the same rows, or different datasets."
            )
        if same:
            say(
                f"{listed(self._names)} have the same labels, row for row, so they are taken as "
                "versions of one model, and compared in pairs. If not, give each row an id."
            )
        return bool(same)

    @cached_property
    def _aligned_versions(self) -> list[OutputsData]:
        return list(filter(None, (_aligned(self._each[0], one, "") for one in self._each)))

    @cached_property
    def _versions(self) -> list[Array]:
        return [one.data.X.reshape(len(one.data.X), -1) for one in self._aligned_versions]

    @property
    def models(self) -> list[Model]:
        if not self.are_versions:
            return [given_model()]
        ends = np.cumsum([0, *(values.shape[1] for values in self._versions)]).tolist()
        named = zip(self._names, pairwise(ends), strict=True)
        return [given_model(name, columns=columns) for name, columns in named]

    def handed_over(self) -> Sequence[OutputsData]:
        """The datasets, which it then lets go of, so that their memory can be freed."""
        datasets = self._datasets()
        for name in ("_each", "_aligned_versions", "_versions"):
            vars(self).pop(name, None)
        return datasets

    def _datasets(self) -> Sequence[OutputsData]:
        """Versions are one, with their probabilities side by side."""
        if not self.are_versions:
            named = zip(self._names, self._each, strict=True)
            return [read._replace(data=replace(read.data, name=name)) for name, read in named]
        if len(set(map(_known_of_rows, self._aligned_versions))) > 1:
            raise InputError(
                f"{listed(self._names)} have the same labels, but differ in their groups, segments "
                "or times. Give each row the same in all."
            )
        first = self._each[0]
        data = replace(first.data, X=np.hstack(self._versions), name=" and ".join(self._names))
        return [first._replace(data=data)]
