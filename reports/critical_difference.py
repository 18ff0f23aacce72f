"""The critical-difference diagram (Demšar 2006), with the tests of Benavoli, Corani and Mangili (2016)."""

import numpy as np

import bench
from bench import Array, Exhibit, Results

from ._style import COLOURS, drawing, label, panels


def cliques(alike: Array) -> list[tuple[int, int]]:
    """The longest runs (first, last) of methods, in rank order, in which no pair can be told apart."""
    runs: list[tuple[int, int]] = []
    for first in range(len(alike)):
        last = max(end for end in range(first, len(alike)) if alike[first : end + 1, first : end + 1].all())
        if last > first and (not runs or last > runs[-1][1]):
            runs.append((first, last))
    return runs


def _nemenyi(n_methods: int, n_datasets: int) -> float:
    from scipy.stats import studentized_range

    return float(
        studentized_range.ppf(0.95, n_methods, np.inf) * np.sqrt(n_methods * (n_methods + 1) / 12 / n_datasets)
    )


@bench.report
def critical_difference(results: Results) -> Exhibit | None:
    """Mean ranks over several datasets, with bars that join methods that cannot be told apart."""
    comparison = results.compare()
    if "mean.rank" not in comparison.table or len(comparison.p_values) < 2:
        return None
    ranks = comparison.table["mean.rank"].dropna().sort_values(kind="stable")
    runs = cliques(comparison.p_values.to_numpy()[np.ix_(ranks.index, ranks.index)] > 0.05)
    names = [label(f"{comparison.names[row]} ({rank:.2f})", 44) for row, rank in ranks.items()]
    half, top = (len(ranks) + 1) // 2, 0.4 * len(runs) + 2
    step = 1 + max(name.count("\n") for name in names) * 0.8
    with drawing():
        figure, (panel,) = panels(1, 1, (11, 1 + 0.24 * (top + half * step)))
        sides: list[dict[float, str]] = [{}, {}]
        for place, (rank, name) in enumerate(zip(ranks, names, strict=True)):
            side = int(place >= half)
            depth = top + step * (len(ranks) - 1 - place if side else place)
            panel.plot([rank, rank, (0.5, len(ranks) + 0.5)[side]], [0, depth, depth], color="0.35", linewidth=0.8)
            sides[side][depth] = name
        for level, (first, last) in enumerate(runs):
            panel.plot(ranks.iloc[[first, last]], [1.5 + 0.4 * level] * 2, color=COLOURS[1], linewidth=3, marker="|")
        difference = _nemenyi(len(ranks), len(results.manifest["datasets"]))
        panel.plot([1, min(1 + difference, len(ranks) + 0.5)], [0.6] * 2, color=COLOURS[0], linestyle="--", marker="|")
        panel.annotate(
            f"Nemenyi's critical difference: {difference:.2f}",
            (0.4, 0.6),
            ha="right",
            va="center",
            color=COLOURS[0],
            annotation_clip=False,
        )
        panel.set(xlim=(0.5, len(ranks) + 0.5), xlabel=f"mean rank by {comparison.metric} (1 is best)")
        panel.set_xticks(range(1, len(ranks) + 1, 1 + len(ranks) // 12))
        for axes, labels in zip((panel, panel.twinx()), sides, strict=True):
            axes.set(yticks=list(labels), yticklabels=list(labels.values()), ylim=(top + half * step - 0.5, 0))
            axes.grid(False)
            axes.tick_params(axis="y", length=0)
            axes.spines[["left", "right", "bottom"]].set_visible(False)
        panel.xaxis.set_label_position("top")
        panel.xaxis.tick_top()
    note = (
        "A bar joins methods of which no pair differs by Wilcoxon's test, Holm-corrected, at the 5% level. "
        "The dashed line is for scale: the gap in mean rank that the older test of Nemenyi asks for."
    )
    return Exhibit("critical-difference", figure, "Mean ranks over the datasets", note)
