"""Examples 3.1 and 3.2 of Imoussaten (2023): Tables 1 and 2, and Figs. 1 and 2."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

import bench
from bench import Array, Exhibit, Masses

from ._style import COLOURS, DASHES, drawing, handles_of, legend_below, panels

PROBABILITIES = {
    "x1": (0.333, 0.333, 0.333),
    "x2": (1, 0, 0),
    "x3": (0.5, 0.5, 0),
    "x4": (0.5, 0.4, 0.1),
}
MASSES = {
    "m1": (0.5, 0.5, 0),
    "m2": (0.7, 0.2, 0.1),
    "m3": (0.5, 0.2, 0.3),
    "m4": (0.3, 0.3, 0.4),
    "m5": (0.2, 0, 0.8),
    "m6": (0.7, 0.3, 0),
}
PAPER_THRESHOLDS = {"x4": (0.5, 2.65)}

Sets = Mapping[str, Sequence[int]]  # which classes each holds, by its name

_NESTED_SETS: Sets = {
    "{θ1}": (1, 0, 0),
    "{θ1, θ2}": (1, 1, 0),
    "{θ1, θ2, θ3}": (1, 1, 1),
}
_PAIR_SETS: Sets = {
    "{θ1}": (1, 0),
    "{θ2}": (0, 1),
    "{θ1, θ2}": (1, 1),
}


def _f_beta(members: Array, focal: Array, beta: Array) -> Array:
    """The utility of one set (K,) against each focal set (F, K), for each β: (betas, F)."""
    beta_squared = beta[:, None] ** 2
    overlap = focal @ members
    denominator = beta_squared * focal.sum(axis=1) + members.sum()
    return np.asarray((1 + beta_squared) * overlap / denominator)


def _utility_figure(
    names: list[str],
    masses: Masses,
    options: Sets,
    thresholds: Array,
    columns: int,
) -> Any:
    """Eq. 14 for each row and each candidate set.

    Probabilities are masses on single classes, which gives Eq. 8.
    """
    beta = np.linspace(0, 4, 201)
    size = (8.4 / columns, 2.5)
    figure, axes = panels(len(names), columns, size, margin=0.3, sharex=True, sharey=True)
    for row, panel in enumerate(axes):
        mass = masses.mass[row]
        for option, colour, dash in zip(options, COLOURS, DASHES, strict=False):
            members = np.array(options[option])
            expected = _f_beta(members, masses.focal, beta) @ mass
            panel.plot(beta, expected, dash, color=colour, label=option)
        marks = thresholds[row]
        is_visible = (marks > 0) & np.isfinite(marks)
        panel.vlines(marks[is_visible], 0, 1, color="0.3", linewidth=0.8)
        values = ", ".join(f"{value:.3g}" for value in mass)
        panel.set(title=f"{names[row]} = ({values})", xlabel="β", ylabel="expected utility")
        panel.label_outer()
    legend_below(figure, handles_of(axes[0]), len(options))
    return figure


def _table1(proba: Array, thresholds: Array) -> Exhibit:
    samples = pd.Index(list(PROBABILITIES), name="sample")
    table = pd.DataFrame(proba, index=samples, columns=["θ1", "θ2", "θ3"])
    table[["β1 (Eq. 10)", "β2 (Eq. 13)"]] = thresholds
    table[["paper β1", "paper β2"]] = pd.DataFrame(PAPER_THRESHOLDS).T.reindex(samples)
    title = "Table 1: the paper's probabilities, and where ndc's set grows"
    note = "The set grows to two classes above β1, and to three above β2; inf means never."
    return Exhibit("table1", table, title, note, show=True)


def _table2(mass: Array, thresholds: Array) -> Exhibit:
    names = pd.Index(list(MASSES), name="mass")
    table = pd.DataFrame(mass, index=names, columns=["θ1", "θ2", "θ12"])
    table[["β3 (Eq. 16)"]] = thresholds
    title = "Table 2: the paper's masses, and where eclair's set grows"
    note = "Above β3, both classes are predicted."
    return Exhibit("table2", table, title, note, show=True)


@bench.report(always=False)
def worked_examples() -> Iterator[Exhibit]:
    """Tables 1 and 2 with their thresholds, and Figs. 1 and 2."""
    proba = np.array(list(PROBABILITIES.values()))
    ndc_betas = bench.breakpoints("ndc", proba)
    yield _table1(proba, ndc_betas)

    mass = np.array(list(MASSES.values()))
    on_pair = Masses(list(_PAIR_SETS.values()), mass)
    eclair_betas = bench.breakpoints("eclair", on_pair)
    yield _table2(mass, eclair_betas)

    on_singles = Masses(np.eye(3), proba)
    note = "The highest line is the prediction. A vertical line marks a threshold."
    with drawing():
        figure = _utility_figure(list(PROBABILITIES), on_singles, _NESTED_SETS, ndc_betas, 2)
        yield Exhibit("fig1", figure, "Fig. 1: ndc's expected utility against β", note)
        figure = _utility_figure(list(MASSES), on_pair, _PAIR_SETS, eclair_betas, 3)
        yield Exhibit("fig2", figure, "Fig. 2: eclair's expected utility against β", note)
