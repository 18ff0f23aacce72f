"""Turning what a run names as its data into splits: plugins' names, files, or objects in memory."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..core.design import Design
from ..core.errors import InputError, listed
from ..core.labels import repeated
from ..core.messages import warn
from ..core.status import OK
from ..data.data import Data
from ..data.dataset import Dataset, as_data
from ..data.files.features import table_data
from ..data.files.outputs import outputs_dataset
from ..data.files.reading import Reading, is_path
from ..data.repeats import warn_of_repeats
from ..data.splits import make_split
from ..execution.job import Job, Place
from ..execution.protocol import Task
from ..execution.scheduler import Scheduler
from ..plugins import registry
from ..plugins.limits import checked_value
from ..plugins.parts import Part, parse_part, part_name, without_setting
from ..plugins.records import DatasetPlugin
from .items import is_table
from .plan import Plan
from .request import Request
from .source import Source, with_tables_named


@dataclass(frozen=True, eq=False)
class _Load(Job):
    part: Part[DatasetPlugin]
    offered: dict[str, Any]

    @property
    def place(self) -> Place:
        return Place.THIS_PROCESS if self.part.plugin.builtin else Place.LOCAL_WORKER

    def task(self, inputs: Sequence[Any]) -> Task:
        plugin, params, offered = self.part.plugin, self.part.params, self.offered
        return lambda _: plugin(params=params, **offered)


def _parse_dataset(text: str) -> tuple[Part[DatasetPlugin], float]:
    """The plugin, and the noise that is to be added to it. A parameter of that name comes first."""
    plugin = registry.find(DatasetPlugin, part_name(text))
    _, given = parse_part(text, first=next(iter(plugin.defaults), None))
    noise = 0.0
    if "noise" not in plugin.defaults:
        noise = checked_value("noise", given.pop("noise", 0), 0.0, "[0, 1)")
    if noise and plugin.gives_outputs:
        raise InputError(f"{plugin.name} has no training labels for noise to spoil.")
    return Part(plugin, plugin.resolve(given)), noise


def _as_outputs(data: Data, text: str, kind: str) -> Data:
    """With its values as checked probabilities, and its classes in the order of their columns."""
    test = None if data.X_test is None and data.y_test is None else (data.X_test, data.y_test)
    classes = () if data.classes is None else data.classes
    try:
        outputs = outputs_dataset((data.X, data.y), kind, test, Reading.of({"classes": classes}))
    except InputError as error:
        raise InputError(f"{text}: {error}") from error
    labels = np.array(outputs.classes, dtype=object)[outputs.y]
    n_known = len(labels) - outputs.n_test
    data = replace(data, X=outputs.X[:n_known], y=labels[:n_known], classes=outputs.classes)
    return replace(data, X_test=outputs.X[n_known:], y_test=labels[n_known:]) if test else data


def _variant(data: Any, plugin: DatasetPlugin, text: str, noise: float) -> Dataset:
    if plugin.gives_outputs:
        data = _as_outputs(as_data(data, text), text, plugin.gives)
    dataset = Dataset.checked(data, text)
    if not noise:
        return dataset
    if isinstance(data, Data) and data.name:
        return replace(
            dataset, name=f"{data.name}:noise={noise:g}", variant_of=data.name, noise=noise
        )
    return replace(dataset, variant_of=without_setting(text, "noise"), noise=noise)


def _design(datasets: Sequence[Dataset], declared_fresh: bool) -> Design:
    """A plugin may ask for the seed and yet give the same rows for each."""
    rows_change = len({dataset.checksum for dataset in datasets}) > 1
    if rows_change:
        return Design.FRESH if declared_fresh else Design.RESAMPLED
    return Design.FIXED if datasets[0].n_test else Design.RESAMPLED


def _with_distinct_names(items: Sequence[Any], sources: list[Source]) -> list[Source]:
    """Two files called data.csv go by their paths."""
    shared = repeated(source.name for source in sources)
    distinct = []
    for number, (item, source) in enumerate(zip(items, sources, strict=True), start=1):
        if source.name in shared:
            source = source.renamed(str(item) if is_path(item) else f"{source.name}-{number}")
        distinct.append(source)
    twice = repeated(source.name for source in distinct)
    if twice:
        raise InputError(f"The dataset {listed(twice)} is listed twice.")
    return distinct


@dataclass(frozen=True)
class Loader:
    request: Request
    plan: Plan
    scheduler: Scheduler
    downloads: Path

    def sources(self) -> list[Source]:
        if self.request.outputs is not None:
            return [self._from_outputs()]
        items = self.plan.suite.datasets
        self._check_flags_apply(items)
        if self.request.test is not None and len(items) > 1:
            raise InputError("A test file goes with one data file, not with several.")
        sources = [self._source(item) for item in items]
        return with_tables_named(_with_distinct_names(items, sources))

    def _check_flags_apply(self, items: Sequence[Any]) -> None:
        if any(map(is_table, items)):
            return
        idle = self.request.reading.flags
        test = self.request.test
        if test is not None and (isinstance(items[0], str) or not isinstance(test, tuple)):
            idle.append("test")
        for text in filter(is_path, items):
            needs = registry.find(DatasetPlugin, part_name(text)).needs
            idle = [flag for flag in idle if flag not in needs]
        if idle:
            raise InputError(
                f"{listed(idle)} can apply only to a table given as data, and there is none."
            )

    def _split(self, datasets: Sequence[Dataset], fresh: bool = False) -> Source:
        """`datasets` holds one for each seed, or one for all."""
        splits = []
        for repeat in range(self.plan.suite.seeds):
            dataset = datasets[repeat % len(datasets)]
            splits.append(make_split(dataset, self.plan.shares, repeat))
        return Source(datasets[0].name, splits, _design(datasets, fresh))

    def _of_users_rows(self, dataset: Dataset) -> Source:
        source = self._split([dataset])
        warn_of_repeats(source.splits[0])
        return source

    def _from_outputs(self) -> Source:
        request = self.request
        kind = "proba" if request.logits is None else "logits"
        dataset = outputs_dataset(request.outputs, kind, request.test, request.reading)
        return self._of_users_rows(dataset)

    def _source(self, item: Any) -> Source:
        test = self.request.test
        is_pair = isinstance(test, tuple) and len(test) == 2
        if is_table(item):
            item = table_data(item, self.request.reading, None if is_pair else test)
        elif isinstance(item, str):
            return self._from_plugin(item)
        if is_pair:
            data = as_data(item, "data")
            if data.X_test is not None:
                raise InputError("The data has test rows of its own, so `test` cannot be given.")
            item = replace(data, X_test=test[0], y_test=test[1])
        return self._of_users_rows(Dataset.checked(item, "data"))

    def _from_plugin(self, text: str) -> Source:
        part, noise = _parse_dataset(text)
        plugin = part.plugin
        self.scheduler.catalogue.hash_of(plugin)  # which says so if it cannot go to a worker
        data_dir = Path(self.request.data_dir) if self.request.data_dir else None
        n_draws = self.plan.suite.seeds if "seed" in plugin.inputs else 1
        datasets = []
        for seed in range(n_draws):
            offered = {"seed": seed, "data_dir": data_dir, "cache_dir": self.downloads}
            offered |= vars(self.request.reading)
            outcome = self.scheduler.outcome(_Load(part, offered))
            if outcome.bad_input:
                raise InputError(outcome.reason)
            if outcome.status != OK:
                return Source(text, [], failure=outcome)
            for message in outcome.warnings:
                warn(f"{text}: {message}")
            datasets.append(_variant(outcome.value, plugin, text, noise))
        source = self._split(datasets, plugin.fresh)
        # A built-in plugin's array is a standard set. Its frame is a table from elsewhere.
        if not plugin.builtin or isinstance(datasets[0].X, pd.DataFrame):
            warn_of_repeats(source.splits[0])
        return source
