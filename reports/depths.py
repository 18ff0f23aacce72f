"""How high in a hierarchy of classes each method answers."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

import bench
from bench import Exhibit, Hierarchy, Results

from ._runs import at_usual_level, computed_rows, dataset_files, runs_by_name, tested

_NOTE = (
    "Of the methods whose every set is a class, a group or all classes. A group's depth is its "
    "number of steps below the top. answers is the share of test rows, wrong the share of those "
    "answers that lack the truth, and errors their share of all the method's errors."
)


def _by_depth(results: Results, runs: pd.DataFrame, parents: Hierarchy) -> pd.DataFrame | None:
    """One method's, over all its splits; or None, if some set is no node."""
    nodes, misses = [], []
    for _, sets, hit in tested(results, runs):
        nodes.append(parents.node_of(sets))
        misses.append(~hit)
    node, is_wrong = np.concatenate(nodes), pd.Series(np.concatenate(misses))
    if (node < 0).any():
        return None
    below_all = parents.depths.max() + 1
    depth = np.where(node < len(parents.paths), below_all, parents.depths[node])
    by_depth = is_wrong.groupby(depth)
    shares = {
        "answers": by_depth.size() / len(node),
        "wrong": by_depth.mean(),
        "errors": by_depth.sum() / max(1, is_wrong.sum()),
    }
    names = {0: "all classes", below_all: "a class"}
    return pd.DataFrame(shares)[::-1].rename(lambda at: names.get(at, f"a group at depth {at}"))


@bench.report
def depths(results: Results) -> Iterator[Exhibit]:
    """The share of answers and of errors at each depth, for classes that have parents."""
    results = results.at()
    files = dataset_files(results)
    for dataset in computed_rows(results)["dataset"].unique():
        parents = results.parents(dataset)
        if parents is None:
            continue
        methods = runs_by_name(results, dataset)
        tables = {name: _by_depth(results, runs, parents) for name, runs in methods.items()}
        if all(table is None for table in tables.values()):
            continue
        table = pd.concat(tables, names=["method", "answer"]).reset_index()
        file = f"depths-{files[dataset]}" if len(files) > 1 else "depths"
        title = f"Answers and errors at each depth of {dataset}{at_usual_level(results)}"
        yield Exhibit(file, table, title, _NOTE, show=len(files) == 1, brief=(table, _NOTE))
