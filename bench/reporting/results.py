"""The results of a run."""

from functools import cached_property, partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..core.arrays import Array, Arrays, pack_json, unpack_json
from ..core.errors import InputError, listed, unknown
from ..scoring.comparison import Comparison, entry_name
from ..scoring.metrics import Predictions, find_metric, row_scores
from ..scoring.ranking import Ranking
from . import folder
from .tables import Cells, as_text


def unpack_sets(packed: Array | None, n_classes: int) -> Array:
    assert packed is not None
    return np.unpackbits(packed, axis=1, count=n_classes).view(bool)


class Results:
    """What `bench.run` returns, and what `Results.load` reads from a result folder.

    table: one row for each dataset, model, method and seed, as in results.csv.
    curves: coverage and mean size on the first seed's test rows, at several values of each rule's parameter.
        Only a run with a result folder has them.
    manifest: the resolved suite, versions, data checksums and notes, as in manifest.json.
    """

    def __init__(
        self,
        manifest: dict[str, Any],
        rows: list[dict[str, Any]],
        curves: list[dict[str, Any]],
        arrays: Arrays,
    ) -> None:
        self.manifest = manifest
        self._arrays = {**arrays, "rows": pack_json(rows), "curves": pack_json(curves)}
        self._rows = pd.DataFrame(rows).astype(
            dict.fromkeys([*manifest["metrics"], "guarantee"], float)
        )
        self._metrics = dict(manifest["metrics"])
        self._comparisons: dict[tuple[Any, ...], Comparison] = {}
        self.curves = pd.DataFrame(
            curves, columns=["dataset", "model", "rule", "value", "size", "impr.acc"]
        )
        self.table = (
            self._rows[~self._rows["baseline"]].drop(columns="baseline").reset_index(drop=True)
        )

    @classmethod
    def load(cls, path: str | PathLike[str]) -> "Results":
        """Read a result folder. It needs no cache, plugin or data."""
        manifest, arrays = folder.read(Path(path))
        return cls(manifest, unpack_json(arrays["rows"]), unpack_json(arrays["curves"]), arrays)

    @cached_property
    def _datasets(self) -> dict[str, tuple[int, dict[str, Any]]]:
        return {
            dataset["name"]: (number, dataset)
            for number, dataset in enumerate(self.manifest["datasets"])
        }

    def _dataset(self, name: str | None) -> tuple[int, dict[str, Any]]:
        name = next(iter(self._datasets)) if name is None else name
        if name not in self._datasets:
            raise unknown("dataset", name, self._datasets)
        return self._datasets[name]

    def classes(self, dataset: str | None = None) -> list[str]:
        """What each column of the sets means. Here and below, `dataset` is the first by default."""
        return list(self._dataset(dataset)[1]["classes"])

    def labels(self, dataset: str | None = None, seed: int = 0) -> Array:
        """The test rows' true classes, as column numbers."""
        key = f"labels.{self._dataset(dataset)[0]}.{seed}"
        if key not in self._arrays:
            raise InputError(f"The run has no test rows for seed {seed}.")
        return self._arrays[key].copy()

    def sets(self, model: str, method: str, dataset: str | None = None, seed: int = 0) -> Array:
        """A method's sets on the test rows, bool (n, K)."""
        name = self._dataset(dataset)[1]["name"]
        wanted = {"dataset": name, "model": model, "method": method, "seed": seed, "status": "ok"}
        found = self._rows.index[
            np.logical_and.reduce([self._rows[key] == value for key, value in wanted.items()])
        ]
        if not len(found):
            raise InputError(f"The run has no sets of {model}/{method} on {name}, seed {seed}.")
        return unpack_sets(self._arrays[f"sets.{found[0]}"], len(self.classes(name)))

    def _row_scores(self, index: int, metric: str) -> Array | None:
        if self._metrics[metric]["plugin"]:
            return self._arrays.get(f"scores.{metric}.{index}")
        dataset, seed = self._rows.loc[index, ["dataset", "seed"]]
        sets = unpack_sets(self._arrays[f"sets.{index}"], len(self.classes(dataset)))
        return row_scores(
            find_metric(metric),
            Predictions.of(self.labels(dataset, seed), sets, self._arrays.get(f"top.{index}")),
        )

    def _add_metric(self, name: str) -> None:
        """A uNN that the run did not score follows from those that it did: all are linear in NN."""
        if name not in self._metrics:
            if not name[1:].isdigit():
                raise unknown("metric", name, self._metrics)
            self._rows[name] = (
                self._rows["u50"]
                + (self._rows["u80"] - self._rows["u50"]) * (int(name[1:]) - 50) / 30
            )
            self._metrics[name] = {"higher": True, "plugin": False}

    def compare(
        self, rank_by: str | None = None, against: str | None = None, dataset: str | None = None
    ) -> Comparison:
        """The leaderboard with its statistics: `.table`, `.finding`, `.method` and `.p_values`.

        `rank_by` and `against` default to the run's own. With no `dataset`, it is over all of them.
        """
        metric, rival = (
            (rank_by or self.manifest["rank_by"]).replace("_", "-"),
            against or self.manifest["against"],
        )
        if (metric, rival, dataset) not in self._comparisons:
            self._add_metric(metric)
            self._comparisons[metric, rival, dataset] = self._ranking(metric, dataset).comparison(
                rival
            )
        return self._comparisons[metric, rival, dataset]

    def _ranking(self, metric: str, dataset: str | None) -> Ranking:
        chosen = list(self._datasets.values()) if dataset is None else [self._dataset(dataset)]
        datasets = [about for _, about in chosen]
        rows = self._rows[self._rows["dataset"].isin([about["name"] for about in datasets])]
        groups = self._arrays.get(f"groups.{chosen[0][0]}.0")
        row_scores = partial(self._row_scores, metric=metric)
        return Ranking(rows, datasets, self._metrics, metric, row_scores, groups)

    def leaderboard(
        self, rank_by: str | None = None, against: str | None = None, dataset: str | None = None
    ) -> pd.DataFrame:
        """One row for each method, best first, with intervals and paired differences."""
        return self.compare(rank_by, against, dataset).table.copy()

    def intervals(self, dataset: str | None = None) -> pd.DataFrame:
        """Every metric's `mean`, `low` and `high` for each method. They are NaN where a run has no value."""
        metrics = self.manifest["metrics"]
        tables = {
            name: self._ranking(name, dataset).intervals().set_index(["model", "method"])
            for name in metrics
        }
        return pd.concat(
            {name: table.sort_index() for name, table in tables.items()}, names=["metric"]
        ).reset_index()

    def _problems(self) -> list[str]:
        """A line for each thing that failed."""
        failed = self.table[self.table["status"] == "failed"].groupby(
            ["model", "method", "reason"], sort=False
        )
        rows = [
            f"{entry_name(model, method)} failed on {listed(group['dataset'].unique(), 3)}: {reason}"
            for (model, method, reason), group in failed
        ]
        return rows + [
            f"The {what} failed: {reason}" for what, reason in self.manifest["failures"].items()
        ]

    def _shown(self) -> Cells:
        comparison = self.compare()
        return Cells.of(
            comparison.display,
            comparison.finding,
            [comparison.method, *comparison.remarks, *self.manifest["notes"]],
        )

    def __repr__(self) -> str:
        return as_text(self._shown(), 80)

    def _repr_html_(self) -> str:
        return self._shown().html()
