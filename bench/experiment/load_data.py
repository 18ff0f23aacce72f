"""Turning what a run names as its data into splits: plugins' names, files, or objects in memory."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from ..core.column_order import ORDER
from ..core.design import OK, Level
from ..core.errors import InputError, MethodError, listed
from ..core.messages import say, warn
from ..core.names import repeated
from ..data.dataset import Dataset, as_data
from ..data.files.features import table_data
from ..data.files.input_files import read_inputs
from ..data.files.reading import Reading
from ..data.outputs_data import outputs_data
from ..data.splits import tell_times, warn_of_repeats
from ..execution.protocol import Outcome
from ..execution.scheduler import Scheduler
from ..plugins import registry
from ..plugins.option_fields import is_path
from ..plugins.parts import Part, parse_part, part_name, with_texts, without_setting
from ..plugins.records import DatasetPlugin
from .data_jobs import Divide, Load
from .options import is_table, plugin_of
from .plan import Plan
from .source import Source, with_tables_named
from .sweeps import checked_axes, parameters, value_of

_SLOW_SECONDS = 5


def _parse_dataset(text: str, level: Level) -> Part[DatasetPlugin]:
    plugin = registry.find(DatasetPlugin, part_name(text))
    _, given = parse_part(text, first=next(iter(plugin.defaults), None))
    for axis, parameter in parameters(dict(level)).items():
        if parameter.names(plugin.name):
            given[parameter.name] = value_of(dict(level)[axis])
    return Part(plugin, plugin.resolve(given))


def _table_and_condition(text: str, plan: Plan) -> tuple[str, dict[str, float]]:
    """`wine:noise=0.2` is wine, at a level of the axis `noise` that is fixed for this dataset.

    A plugin's own parameter of that name comes first.
    """
    plugin = registry.find(DatasetPlugin, part_name(text))
    _, given = parse_part(text, first=next(iter(plugin.defaults), None))
    if "noise" not in given or "noise" in plugin.defaults:
        return text, {}
    (noise,) = checked_axes({"noise": [given["noise"]]})["noise"]
    if noise and plugin.gives_outputs:
        raise InputError(f"{plugin.name} has no training labels for noise to spoil.")
    if noise and plan.study.sweep.keys() & {"noise", "noise-all"}:
        raise InputError(f"{text} has noise of its own, so the sweep cannot add any.")
    return without_setting(text, "noise"), {"noise": noise} if noise else {}


def _checked(data: Any, plugin: DatasetPlugin, text: str, reading: Reading) -> Dataset:
    unknown = reading.unknown
    if not plugin.gives_outputs:
        return Dataset.checked(data, text, unknown=unknown)
    data = as_data(data, text)
    tests = [] if data.X_test is None and data.y_test is None else [(data.X_test, data.y_test)]
    keep = [*reading.keep, *[ORDER] * plugin.builtin]  # a checksum vouches for a built-in's order
    reading = Reading.of({"classes": data.classes, "unknown": unknown, "keep": keep})
    try:
        outputs, tests, *_ = outputs_data((data.X, data.y), plugin.gives, reading, tests)
    except InputError as error:
        raise InputError(f"{text}: {error}") from error
    data = replace(
        data, X=outputs.X, y=outputs.y, X_test=None, y_test=None, classes=outputs.classes
    )
    return Dataset.checked(data, text, tests, unknown)


def _with_distinct_names(items: Sequence[Any], sources: list[Source]) -> list[Source]:
    """Two files called data.csv go by their paths."""
    shared = repeated(source.name for source in sources)
    distinct = []
    for number, (item, source) in enumerate(zip(items, sources, strict=True), start=1):
        if source.name in shared:
            source = replace(source, name=str(item) if is_path(item) else f"{source.name}-{number}")
        distinct.append(source)
    twice = repeated(source.name for source in distinct)
    if twice:
        raise InputError(f"The dataset {listed(twice)} is listed twice.")
    return distinct


def _check_splits(source: Source, plugin: DatasetPlugin | None) -> None:
    """Refuse now what cannot be split or spoilt, and warn of test rows that repeat others."""
    first = source.first_split
    for test in first.model_inputs.tests[1:]:
        first.model_inputs.test_features(test)
    tell_times(first)
    # A built-in plugin's array is a standard set. Its frame is a table from elsewhere.
    if not (plugin and plugin.builtin) or isinstance(source.usual.X, pd.DataFrame):
        warn_of_repeats(first)


@dataclass(frozen=True)
class Loader:
    plan: Plan
    scheduler: Scheduler
    downloads: Path

    def sources(self) -> list[Source]:
        if self.plan.study.outputs:
            sources = [
                self._of_users_rows(one.data, one.tests, one.inputs)
                for one in self.plan.given.handed_over()
            ]
            items: Sequence[Any] = [None] * len(sources)
        else:
            items = self.plan.study.datasets
            self._check_flags_apply(items)
            if self.plan.study.test_files and len(items) > 1:
                raise InputError("A test file goes with one data file, not with several.")
            sources = _with_distinct_names(items, [self._source(item) for item in items])
        sources = [self._divided(source) for source in with_tables_named(sources)]
        for item, source in zip(items, sources, strict=True):
            if not source.failure:
                _check_splits(source, plugin_of(item))
        return sources

    def _divided(self, source: Source) -> Source:
        divided = {}
        for dataset, seeds in source.seeds_by_dataset().items():
            outcome = self.scheduler.outcome(Divide(dataset, self.plan.sizes, seeds))
            if outcome.status != OK:
                raise (InputError if outcome.bad_input else MethodError)(outcome.reason)
            divided[dataset] = outcome.value
        return replace(source, divisions=divided)

    def _check_flags_apply(self, items: Sequence[Any]) -> None:
        if any(map(is_table, items)):
            return
        idle = self.plan.options.reading.flags
        tests = self.plan.study.test_files
        are_pairs = all(isinstance(test, tuple) for test in tests)
        if tests and (isinstance(items[0], str) or not are_pairs):
            idle.append("test")
        for plugin in filter(None, map(plugin_of, items)):
            idle = [flag for flag in idle if flag not in plugin.needs]
        if idle:
            raise InputError(
                f"{listed(idle)} can apply only to a table given as data, and there is none. "
                f"If a suite sets it, clear it with --{idle[0].replace('_', '-')} ''."
            )

    @property
    def _reading(self) -> Reading:
        """For a plugin, which must give a column of inputs even if it is to be no feature."""
        reading = self.plan.options.reading
        kept = reading.feature_columns.values()
        return replace(reading, drop=tuple(name for name in reading.drop if name not in kept))

    @cached_property
    def _inputs(self) -> dict[str, Any]:
        return read_inputs(self._reading)

    def _completed(self, dataset: Dataset, read: Mapping[str, Any] | None = None) -> Dataset:
        """With its inputs. Those that are columns are among its features, unless already `read`."""
        reading = self.plan.options.reading
        dataset = dataset.with_inputs(self._inputs | dict(read or {}))
        if read is None:
            dataset = dataset.with_columns(reading.feature_columns, reading.drop)
        return dataset.with_copies_grouped(are_outputs=not self.plan.sizes.trains)

    def _alone(self, dataset: Dataset) -> Source:
        return Source(dataset.name, self.plan, dict.fromkeys(self.plan.levels, (dataset,)))

    def _of_users_rows(
        self, data: Any, tests: Sequence[Any], read: Mapping[str, Any] | None = None
    ) -> Source:
        dataset = Dataset.checked(data, "data", tests, self._reading.unknown)
        return self._alone(self._completed(dataset, read))

    def _source(self, item: Any) -> Source:
        if is_table(item):
            return self._of_users_rows(
                *table_data(item, self.plan.options.reading, self.plan.study.test_files)
            )
        if isinstance(item, str):
            return self._from_plugin(item)
        return self._of_users_rows(item, self.plan.study.test_files)

    def _draws(self, text: str, part: Part[DatasetPlugin]) -> list[Dataset] | Outcome:
        """One dataset for each seed or one for all; or else the plugin's failure."""
        plugin = part.plugin
        self.scheduler.catalogue.hash_of(plugin)  # which says so if it cannot go to a worker
        data_dir = Path(self.plan.execution.data_dir) if self.plan.execution.data_dir else None
        n_draws = self.plan.study.seeds if "seed" in plugin.inputs else 1
        datasets = []
        start = time.monotonic()
        for seed in range(n_draws):
            offered = {"seed": seed, "data_dir": data_dir, "cache_dir": self.downloads}
            offered |= vars(self._reading)
            outcome = self.scheduler.outcome(Load(part, offered))
            if outcome.bad_input:
                raise InputError(outcome.reason)
            if outcome.status != OK:
                return outcome
            for message in outcome.warnings:
                warn(f"{text}: {message}")
            datasets.append(self._completed(_checked(outcome.value, plugin, text, self._reading)))
        seconds = time.monotonic() - start
        if seconds > _SLOW_SECONDS and not (plugin.builtin or plugin.cached):
            say(
                f"{text} took {seconds:.0f} s to load, as it will in every run. If its data "
                "never changes, declare it with @bench.dataset(cached=True)."
            )
        return datasets

    def _from_plugin(self, text: str) -> Source:
        table, condition = _table_and_condition(text, self.plan)
        loaded: dict[str, list[Dataset]] = {}  # by what the plugin is given
        datasets = {}
        for level in self.plan.levels:
            part = _parse_dataset(table, level)
            key = repr(part.params)
            if key not in loaded:
                draws = self._draws(table, part)
                if isinstance(draws, Outcome):
                    return Source(text, self.plan, {}, failure=draws)
                loaded[key] = draws
            datasets[level] = loaded[key]
        if len({tuple(draws[0].class_names) for draws in loaded.values()}) > 1:
            raise InputError(f"The sweep changes the classes of {text}. List each as a dataset.")
        own_name = datasets[self.plan.usual_level][0].name
        settings = ((axis, f"{value:g}") for axis, value in condition.items())
        name = text if own_name == table else with_texts(own_name, settings)
        variant_of = without_setting(own_name, "noise") if own_name == table else own_name
        return Source(
            name, self.plan, datasets, part.plugin.fresh, table=variant_of, condition=condition
        )
