"""What a user can ask of a run: how to read its data, what to study, and where to do the work."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, fields
from os import PathLike
from pathlib import Path
from typing import Any

from ..core.errors import InputError, listed
from ..core.names import repeated
from ..core.values import is_frame
from ..data.files.reading import READING, Reading
from ..plugins import registry
from ..plugins.option_fields import as_list, as_texts, is_path, option, options_of
from ..plugins.parts import part_name
from ..plugins.records import DatasetPlugin

SOURCES = ("datasets", "proba", "logits")
_IN_MEMORY = "(in memory)"


def _each_source(given: Any) -> tuple[Any, ...]:
    """A tuple is one pair (X, y), unless it starts with a path."""
    are_several = isinstance(given, list) or (
        isinstance(given, tuple) and all(map(is_path, given[:1]))
    )
    return tuple(given) if are_several else (given,)


def _checked_labels(labels: Mapping[str, Any]) -> dict[str, Any]:
    for key, label in labels.items():
        is_pair = isinstance(label, Mapping) and set(label) == {"text", "latex"}
        if not all(isinstance(own, str) for own in (label.values() if is_pair else [label])):
            raise InputError(
                f"The label of {key} must be a text, or {{ text = \"...\", latex = '...' }}. A "
                "key with a dot needs quotes."
            )
    return dict(labels)


@dataclass(frozen=True)
class Study:
    """Which methods run on which rows, and what is shown of them."""

    name: str = option("run")
    description: str = option("")
    datasets: tuple[Any, ...] = option(
        (),
        "FILE",
        "tables (CSV, xlsx, Parquet, JSON Lines, ARFF), or datasets such as iris and openml:41",
        argument="data",
        convert=_each_source,
        may_be_empty=False,
        reads=True,
    )
    proba: tuple[Any, ...] = option(
        (),
        "FILE",
        "a model's probabilities: a table, an .npy or an .npz",
        convert=_each_source,
        reads=True,
    )
    logits: tuple[Any, ...] = option(
        (),
        "FILE",
        "a model's outputs before the softmax, in the same forms",
        convert=_each_source,
        reads=True,
    )
    test_files: tuple[Any, ...] = option(
        (),
        "FILE",
        "fixed test rows, in the form of the first file; each is ranked",
        argument="test",
        convert=_each_source,
        reads=True,
    )
    methods: tuple[str, ...] = option(
        ("argmax", "ndc+exact", "utility:metric=u65", "lac:epsilon=0.1"),
        "SPEC",
        "the methods to compare, each as [model/]rule[:k=v,...][+tuner]",
        may_be_empty=False,
        is_design=True,
    )
    models: tuple[Any, ...] = option(
        ("logistic", "forest"),
        "SPEC",
        "the base models, on which a method with no model of its own runs",
        may_be_empty=False,
        is_design=True,
    )
    stand_ins: Mapping[str, str] = option({})
    seeds: int = option(
        1, "N", "how many random splits of the rows to run", limits="[1, 10000]", is_design=True
    )
    test: float = option(0.2, limits="(0, 1)", is_design=True)
    calibration: float = option(
        0.2,
        "SHARE",
        "the share of the rows that calibrate, among those that are not test rows (default: 0.2)",
        limits="[0, 1)",
        is_design=True,
    )
    folds: int = option(
        1,
        "N",
        "cross-validate in so many folds; seeds then counts the repeats",
        limits="[1, 10000]",
        is_design=True,
    )
    cross: int = option(
        0,
        "N",
        "hold no calibration rows out: calibrate on out-of-fold evidence of all training rows",
        limits="[0, 1000]",
        is_design=True,
    )
    stratify: bool = option(
        False,
        None,
        "keep the class counts in every part; for data whose counts are fixed by design",
        is_design=True,
    )
    resamples: int = option(
        20,
        "N",
        "how often the calibration rows are resampled, for the intervals (default: 20)",
        limits="[0, 10000]",
    )
    refit: bool = option(
        False, None, "a method that needs no calibration rows trains on them too", is_design=True
    )
    delay: int = option(
        0,
        "N",
        "with --time, so many further times are answered before a rule gets the labels of one",
        limits="[0, inf)",
        is_design=True,
    )
    sweep: Mapping[str, Any] = option(
        {},
        "NAME=V,V",
        "repeat the run at these values of an axis: noise, noise-all, train, calibration, missing, "
        "shift, drift, prior, epsilon or PLUGIN.PARAMETER",
    )
    apart: bool = option(False, None, "move one axis at a time, in place of every combination")
    rank_by: str = option("u65", "METRIC", "the metric that orders the leaderboard (default: u65)")
    require: tuple[str, ...] = option(
        (),
        "BOUND",
        "such as 'impr.acc>=0.9': rank only the methods that are not shown to miss it",
        convert=as_texts,
    )
    against: str | None = option(
        None, "SPEC", "a method, or a model, from which to show each paired difference"
    )
    with_: tuple[str, ...] = option(
        (),
        "published|DIR",
        "add the stored rows of runs of the same design: the published ones, or result folders",
        flag="with",
        convert=as_texts,
        reads=True,
        is_design=True,
    )
    metrics: tuple[str, ...] = option(
        (), "METRIC", "the metrics that the leaderboard and the sweeps show"
    )
    more_metrics: tuple[str, ...] = option(())
    digits: int = option(4, "N", "decimals in tables (default: 4)", limits="[0, 12]")
    by_dataset: tuple[str, ...] = option(
        (), "METRIC", "the metrics of the table by dataset (default: the one that ranks)"
    )
    labels: Mapping[str, Any] = option({}, convert=_checked_labels)
    reports: tuple[str, ...] = option(())

    @property
    def outputs(self) -> tuple[Any, ...]:
        """A model's probabilities or logits, if the run is on those."""
        return self.logits or self.proba

    @property
    def test_names(self) -> list[str]:
        """Each file's stem, or its path if two share that; a number for rows in memory."""
        names = [
            Path(test).stem if is_path(test) else f"test-{number}"
            for number, test in enumerate(self.test_files, start=1)
        ]
        shared = repeated(names)
        pairs = zip(self.test_files, names, strict=True)
        names = [str(test) if name in shared and is_path(test) else name for test, name in pairs]
        if repeated(names):
            raise InputError(f"The test file {listed(repeated(names))} is listed twice.")
        return names

    @property
    def default_out(self) -> Path:
        return Path("results", re.sub(r"[^\w.-]+", "-", self.name).strip(".") or "run")


@dataclass(frozen=True)
class Execution:
    """Where the work is done and kept."""

    plugins: tuple[Any, ...] = option(
        (),
        "FILE|DIR",
        "plugin files, or folders of them",
        flag="plugin",
        convert=lambda paths: tuple(as_list(paths)),
        reads=True,
    )
    out: str | None = option(None, "DIR", "the result folder", writes=True)
    cache: str | None = option(
        None, "DIR", "the cache folder (default: $BENCH_CACHE, or the user's cache)", writes=True
    )
    data_dir: str | None = option(
        None, "DIR", "where datasets look for their files first", reads=True
    )
    jobs: int = option(1, "N", "worker processes; -1: one per core; 0: none", limits="[-1, 4096]")
    scheduler: str | None = option(None, "ADDRESS", "run on this Dask cluster")
    timeout: float | None = option(
        None,
        "SECONDS",
        "the time limit for each training, or each rule on a split",
        form=float,
        limits="(0, 1e9]",
    )
    force: bool = option(False, None, "compute everything again, whatever is cached")


STUDY, EXECUTION = options_of(Study), options_of(Execution)
OPTIONS = [*STUDY, *READING, *EXECUTION]


def _recordable(value: Any) -> Any:
    if is_path(value):
        return str(value)
    if isinstance(value, Mapping):
        return {key: _recordable(item) for key, item in value.items()}
    return value if isinstance(value, int | float | list | None) else _IN_MEMORY


@dataclass(frozen=True)
class Options:
    """All of a run's. `names_models` says that they were given beside the suite, and not in it."""

    study: Study
    reading: Reading
    execution: Execution
    names_models: bool = False

    @classmethod
    def of(cls, values: Mapping[str, Any], names_models: bool = False) -> "Options":
        """From checked values, by key."""

        def own(record: type) -> dict[str, Any]:
            return {one.name: values[one.name] for one in fields(record) if one.name in values}

        reading = Reading.of({one.argument: values.get(one.key) for one in READING})
        return cls(Study(**own(Study)), reading, Execution(**own(Execution)), names_models)

    def recorded(self) -> dict[str, Any]:
        """Every key of a suite, for the manifest."""
        values = {
            **vars(self.study),
            **vars(self.reading),
            **self.reading.inputs,
            **vars(self.execution),
        }
        recorded: dict[str, Any] = {}
        for one in OPTIONS:
            value = values.get(one.key)
            if one.form is tuple:
                recorded[one.key] = list(map(_recordable, value or ()))
            else:
                is_rows = isinstance(value, list)
                recorded[one.key] = _IN_MEMORY if is_rows else _recordable(value)
        return recorded


def _is_file(item: Any) -> bool:
    if not isinstance(item, str):
        return isinstance(item, PathLike)
    name, _, _ = item.partition(":")
    if name in registry.available(DatasetPlugin):
        return False
    return Path(item).exists() or any(mark in name for mark in "./\\")


def is_table(item: Any) -> bool:
    return _is_file(item) or is_frame(item) or hasattr(type(item), "to_pandas")


def plugin_of(item: Any) -> DatasetPlugin | None:
    if not isinstance(item, str) or _is_file(item):
        return None
    return registry.find(DatasetPlugin, part_name(item))


def gives_outputs(item: Any) -> bool:
    """Whether it names a plugin that gives a model's outputs in place of features."""
    plugin = plugin_of(item)
    return plugin is not None and plugin.gives_outputs
