"""Examples 3.1 and 3.2 of Imoussaten (2023): Tables 1 and 2 with their thresholds, and Figs. 1 and 2."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

import bench
from bench import Array, Exhibit

from ._style import COLOURS, DASHES, drawing, legend_below, panels

PROBABILITIES = {"x1": (0.333, 0.333, 0.333), "x2": (1, 0, 0), "x3": (0.5, 0.5, 0), "x4": (0.5, 0.4, 0.1)}
MASSES = {
    "m1": (0.5, 0.5, 0),
    "m2": (0.7, 0.2, 0.1),
    "m3": (0.5, 0.2, 0.3),
    "m4": (0.3, 0.3, 0.4),
    "m5": (0.2, 0, 0.8),
    "m6": (0.7, 0.3, 0),
}
PAPER_THRESHOLDS = {"x4": (0.5, 2.65)}
_PAIR = np.array([[1, 0], [0, 1], [1, 1]])


def _utility_figure(
    names: list[str], masses: bench.Masses, options: dict[str, Array], thresholds: Array, columns: int
) -> Any:
    """Eq. 14 for each row and each candidate set. Probabilities are masses on single classes, which gives Eq. 8."""
    beta = np.linspace(0, 4, 201)[:, None]
    figure, axes = panels(len(names), columns, (8.4 / columns, 2.5), margin=0.3, sharex=True, sharey=True)
    for panel, name, mass, marks in zip(axes, names, masses.mass, thresholds, strict=True):
        for (option, members), colour, dash in zip(options.items(), COLOURS, DASHES, strict=False):
            f_beta = (1 + beta**2) * (masses.focal @ members) / (beta**2 * masses.focal.sum(axis=1) + members.sum())
            panel.plot(beta, f_beta @ mass, dash, color=colour, label=option)
        panel.vlines(marks[(marks > 0) & np.isfinite(marks)], 0, 1, color="0.3", linewidth=0.8)
        panel.set(title=f"{name} = ({', '.join(f'{m:.3g}' for m in mass)})", xlabel="β", ylabel="expected utility")
        panel.label_outer()
    legend_below(figure, axes[0].get_legend_handles_labels()[0], len(options))
    return figure


@bench.report(always=False)
def worked_examples() -> Iterator[Exhibit]:
    """Tables 1 and 2 with their thresholds, and Figs. 1 and 2."""
    table = pd.DataFrame(PROBABILITIES, index=["θ1", "θ2", "θ3"], dtype=float).T.rename_axis("sample")
    proba = table.to_numpy()
    table[["β1 (Eq. 10)", "β2 (Eq. 13)"]] = growth = bench.breakpoints("ndc", proba)
    table[["paper β1", "paper β2"]] = pd.DataFrame(PAPER_THRESHOLDS).T.reindex(table.index)
    note = "The set grows to two classes above β1, and to three above β2; inf means never."
    yield Exhibit("table1", table, "Table 1: the paper's probabilities, and where ndc's set grows", note, show=True)

    table = pd.DataFrame(MASSES, index=["θ1", "θ2", "θ12"], dtype=float).T.rename_axis("mass")
    masses = bench.Masses(_PAIR, table.to_numpy())
    table[["β3 (Eq. 16)"]] = roots = bench.breakpoints("eclair", masses)
    yield Exhibit(
        "table2",
        table,
        "Table 2: the paper's masses, and where eclair's set grows",
        "Above β3, both classes are predicted.",
        show=True,
    )

    note = "The highest line is the prediction. A vertical line marks a threshold."
    with drawing():
        nested = dict(zip(("{θ1}", "{θ1, θ2}", "{θ1, θ2, θ3}"), np.tri(3), strict=True))
        figure = _utility_figure(list(PROBABILITIES), bench.Masses(np.eye(3), proba), nested, growth, 2)
        yield Exhibit("fig1", figure, "Fig. 1: ndc's expected utility against β", note)
        figure = _utility_figure(
            list(MASSES), masses, dict(zip(("{θ1}", "{θ2}", "{θ1, θ2}"), _PAIR, strict=True)), roots, 3
        )
        yield Exhibit("fig2", figure, "Fig. 2: eclair's expected utility against β", note)
