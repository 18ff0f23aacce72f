"""Turning what a run names as its data into datasets: plugins' names, files, or objects in memory."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from ..core.errors import InputError, listed
from ..core.messages import warn
from ..data.data import Data
from ..data.files.features import frame_data, read_data, warn_of_repeats
from ..data.splits import Dataset, Split
from ..execution.executors import Executor, InProcess
from ..execution.protocol import OK, Channel, Outcome
from ..execution.scheduler import run_alone
from ..plugins import registry
from ..plugins.base import Params, Plugin
from ..plugins.fingerprint import fingerprint
from ..plugins.limits import checked_value
from ..plugins.parts import parse_part
from ..plugins.records import (
    DatasetPlugin,
)
from .suite import Suite


@dataclass(frozen=True)
class Columns:
    """How to read a user's table."""

    test: str | PathLike[str] | None = None
    target: str | None = None
    group: str | None = None
    drop: Sequence[str] = ()


@dataclass(frozen=True)
class Source:
    """A dataset's splits, one for each seed; or none, with the outcome of its failed plugin."""

    name: str
    splits: list[Split]
    failure: Outcome | None = None


def _load(plugin: Plugin, params: Params, inputs: dict[str, Any], channel: Channel) -> Any:
    return plugin(params=params, **inputs)


def _is_file(item: Any) -> bool:
    if not isinstance(item, str):
        return isinstance(item, PathLike)
    name = item.partition(":")[0]
    return name not in registry.available(DatasetPlugin) and (
        Path(item).exists() or any(mark in name for mark in "./\\")
    )


@dataclass(frozen=True)
class Loader:
    suite: Suite
    columns: Columns
    data_dir: Path | None
    cache_dir: Path
    guard: Executor  # where a stranger's dataset plugin runs

    def sources(self) -> list[Source]:
        items = self.suite.datasets
        tables = [item for item in items if _is_file(item) or isinstance(item, pd.DataFrame)]
        if self.columns != Columns() and not tables:
            raise InputError(
                "test, target, group and drop apply to a table given as data, and there is none."
            )
        if self.columns.test and len(items) > 1:
            raise InputError("A test file goes with one data file, not with several.")
        sources = [self._source(item) for item in items]
        names = Counter(source.name for source in sources)
        for index, (item, source) in enumerate(zip(items, sources, strict=True)):
            if names[source.name] > 1:  # such as two files called data.csv
                name = (
                    str(item) if isinstance(item, str | PathLike) else f"{source.name}-{index + 1}"
                )
                splits = [
                    replace(split, dataset=replace(split.dataset, name=name))
                    for split in source.splits
                ]
                sources[index] = replace(source, name=name, splits=splits)
        if twice := [
            name for name, count in Counter(source.name for source in sources).items() if count > 1
        ]:
            raise InputError(f"The dataset {listed(twice)} is listed twice.")
        return sources

    def _split(self, datasets: Sequence[Dataset], is_users: bool = True) -> Source:
        """`datasets` holds one for each seed, or one for all."""
        splits = [
            datasets[seed % len(datasets)].split(seed, self.suite.calibration, self.suite.test)
            for seed in range(self.suite.seeds)
        ]
        warn_of_repeats(splits[0], is_users)
        return Source(datasets[0].name, splits)

    def _source(self, item: Any) -> Source:
        if isinstance(item, Dataset):
            return self._split([item])
        if _is_file(item):
            item = read_data(item, **vars(self.columns))
        elif isinstance(item, pd.DataFrame):
            item = frame_data(item, **vars(self.columns))
        if isinstance(item, str):
            return self._from_plugin(item)
        return self._split([Dataset.checked(item, "data")])

    def _from_plugin(self, text: str) -> Source:
        plugin = registry.find(DatasetPlugin, text.partition(":")[0].strip())
        given = parse_part(text, first=next(iter(plugin.defaults), None))[1]
        noise = (
            0.0
            if "noise" in plugin.defaults
            else checked_value("noise", given.pop("noise", 0), 0.0, "[0, 1)")
        )
        params, datasets = plugin.resolve(given), []
        if not plugin.builtin:
            fingerprint(plugin)  # which notes the local modules that must travel with it
        for seed in range(self.suite.seeds if "seed" in plugin.inputs else 1):
            inputs = {"seed": seed, "data_dir": self.data_dir, "cache_dir": self.cache_dir / "data"}
            outcome = run_alone(
                InProcess() if plugin.builtin else self.guard,
                partial(_load, plugin, params, inputs),
            )
            if outcome.bad_input:
                raise InputError(outcome.reason)
            if outcome.status != OK:
                return Source(text, [], outcome)
            for message in outcome.warnings:
                warn(f"{text}: {message}")
            dataset = Dataset.checked(outcome.value, text)
            named = isinstance(outcome.value, Data) and outcome.value.name
            datasets.append(
                replace(
                    dataset,
                    name=f"{dataset.name}:noise={noise:g}" if noise and named else dataset.name,
                    noise=noise,
                )
            )
        return self._split(datasets, not plugin.builtin)
