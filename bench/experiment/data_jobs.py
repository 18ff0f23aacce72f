"""The jobs that come before any method: calling a dataset plugin, and dividing its rows."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ..core.arrays import Arrays
from ..core.hashing import content_hash, key_of
from ..data import storing
from ..data.dataset import Dataset, as_data
from ..data.dividing import Division, SplitSizes, divisions
from ..execution.job import Job, Place
from ..execution.protocol import Channel, Task
from ..plugins.catalogue import Catalogue
from ..plugins.fingerprint import engine_hash
from ..plugins.parts import Part
from ..plugins.records import DatasetPlugin


def _listing(folder: Path) -> list[tuple[str, int, int]]:
    """What shows that a file in it has changed, or one that it links to."""
    listing = []
    visited = set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        real = Path(parent).resolve()
        if real in visited:
            folders.clear()
        visited.add(real)
        for file in filter(Path.is_file, (Path(parent, name) for name in names)):
            about = file.stat()
            listing.append((f"{file} {file.resolve()}", about.st_size, about.st_mtime_ns))
    return sorted(listing)


def _load(part: Part[DatasetPlugin], offered: dict[str, Any], channel: Channel) -> Any:
    data = part.plugin(params=part.params, **offered)
    return storing.to_arrays(as_data(data, part.plugin.name)) if part.plugin.cached else data


@dataclass(frozen=True, eq=False)
class Load(Job):
    """A plugin may read anything, so its data is stored only if it is declared as `cached`."""

    part: Part[DatasetPlugin]
    offered: dict[str, Any]

    @property
    def place(self) -> Place:
        return Place.THIS_PROCESS if self.part.plugin.builtin else Place.LOCAL_WORKER

    def key(self, inputs: Sequence[Any], catalogue: Catalogue) -> str | None:
        plugin = self.part.plugin
        if not plugin.cached:
            return None
        given = {name: self.offered[name] for name in plugin.inputs}
        files = _listing(given["data_dir"]) if given.get("data_dir") else None
        return key_of("dataset", catalogue.key_of(self.part), given, files)

    def task(self, inputs: Sequence[Any]) -> Task:
        return partial(_load, self.part, self.offered)

    def value(self, inputs: Sequence[Any], result: Any) -> Any:
        return storing.from_arrays(result) if self.part.plugin.cached else result


def _divide(dataset: Dataset, sizes: SplitSizes, seeds: Sequence[int], channel: Channel) -> Arrays:
    n_rows = len(dataset.y)
    by_seed = [
        [division.part_of_row(n_rows) for division in divisions(dataset, sizes, seed)]
        for seed in seeds
    ]
    return {"parts": np.array(by_seed)}


@dataclass(frozen=True, eq=False)
class Divide(Job):
    """Gives each seed's `Division` for each fold.

    It is a job so that a run whose work is all cached need not import scikit-learn.
    """

    dataset: Dataset
    sizes: SplitSizes
    seeds: Sequence[int]
    place = Place.LOCAL_WORKER
    time_limits = 0

    def key(self, inputs: Sequence[Any], catalogue: Catalogue) -> str:
        dataset = self.dataset
        rows = content_hash(dataset.y, dataset.groups, dataset.times, dataset.test_sizes)
        code = engine_hash(DatasetPlugin.kind, builtin=True)
        return key_of("divide", code, rows, self.sizes, list(self.seeds))

    def task(self, inputs: Sequence[Any]) -> Task:
        return partial(_divide, replace(self.dataset, X=None), self.sizes, self.seeds)

    def value(self, inputs: Sequence[Any], result: Arrays) -> dict[int, list[Division]]:
        by_seed = zip(self.seeds, result["parts"], strict=True)
        return {seed: list(map(Division.of, folds)) for seed, folds in by_seed}
