"""The comparison that conformal papers make: at one guarantee, whose sets are smallest."""

from collections.abc import Iterator

import pandas as pd

import bench
from bench import Exhibit, Results

from ._runs import at_usual_level

_NOTE = (
    "The mean set size on each dataset, of the methods that guarantee this coverage, in order of "
    "mean rank. * marks those that could be the smallest there, and ! a broken promise."
)


def _is_asked_for(results: Results) -> bool:
    return "sizes" in results.manifest["suite"]["reports"]


def _on_dataset(results: Results, level: float, dataset: str) -> pd.DataFrame:
    """Each method's `size`, `impr.acc` and `rank` there, and the `cell` that shows them."""
    comparison = results.compare("size", dataset=dataset, guarantee=level)
    runs = results.at().table.query("dataset == @dataset")
    coverage = runs.groupby(["model", "method"])["impr.acc"].mean()
    table = comparison.table[["model", "method", "rank", "size", "tied"]]
    table = table.join(coverage, on=["model", "method"])
    digits = min(3, results.manifest["suite"]["digits"])
    return table.assign(name=comparison.names, dataset=dataset, cell=comparison.cells(digits))


def _at_level(results: Results, level: float, name: str) -> Exhibit:
    datasets = [dataset["name"] for dataset in results.manifest["datasets"]]
    long = pd.concat([_on_dataset(results, level, dataset) for dataset in datasets])
    ranks = long.pivot(index="name", columns="dataset", values="rank").astype(float)
    mean_ranks = ranks.mean(axis=1, skipna=False).sort_values(kind="stable")
    cells = long.pivot(index="name", columns="dataset", values="cell")
    table = cells.loc[mean_ranks.index, datasets]
    table.insert(0, "rank", mean_ranks.map("{:.2f}".format).replace("nan", ""))
    table = table.rename_axis(index="method", columns=None)
    data = long[["name", "dataset", "size", "impr.acc", "rank", "tied"]]
    data = data.rename(columns={"name": "method"})
    title = f"Set size at coverage {level:g}{at_usual_level(results)}"
    return Exhibit(
        name,
        table,
        title,
        _NOTE,
        show=_is_asked_for(results),
        data=data,
        brief=(table, _NOTE),
        legend=_NOTE,
    )


@bench.report
def sizes(results: Results) -> Iterator[Exhibit]:
    """The methods that guarantee the same coverage, ranked by set size."""
    levels = sorted(results.at().table["guarantee"].dropna().unique())
    if not levels and _is_asked_for(results):
        raise bench.NotApplicable("no method guarantees a coverage.")
    for level in levels:
        yield _at_level(results, level, f"sizes-{round(100 * level, 9):g}".replace(".", "_"))
