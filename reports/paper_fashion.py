"""The figures of section 4.2 of Imoussaten (2023)."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

import bench
from bench import Array, Exhibit, Results

from ._paper import first_probabilities, tuned_ndc
from ._style import COLOURS, drawing, handles_of, label, legend_below, looks, one_panel, panels

THRESHOLDS = (0.55, 0.6, 0.65, 0.7, 0.75, 0.8, 0.85, 0.9)
_MOST_CANDIDATES = 4
_LAST_SIZE = 6  # larger sets are counted with this size
_COUNT_TICKS = [0, 1, 10, 100, 1000]


def _draw_curve(panel: Any, curve: pd.DataFrame, end: float, **look: Any) -> None:
    steps = curve[curve["from"] <= end]
    panel.step(steps["from"], steps["u65"], where="post", linewidth=1, **look)


def _draw_choices(panel: Any, chosen: pd.DataFrame, curve: pd.DataFrame) -> None:
    """A point on the curve at each tuner's β."""
    for row, style in zip(chosen.itertuples(), looks(), strict=False):
        step = np.searchsorted(curve["to"], row.beta)
        tuner = row.method.removeprefix("ndc+")
        panel.plot(
            row.beta,
            curve["u65"].iloc[step],
            **style,
            linestyle="",
            markersize=8,
            markeredgecolor="white",
            label=label(tuner, 32),
        )


def _fig8(results: Results, collected: Mapping[str, Array]) -> Exhibit:
    chosen = tuned_ndc(results, collected)
    y_calibration = collected["y_calibration"]
    on_calibration = bench.curve("ndc", collected["calibration"], y_calibration, metrics="u65")
    on_test = bench.curve("ndc", collected["test"], results.labels(), metrics="u65")
    end = max(3, 1.05 * chosen["beta"].max())

    legend_height = 0.3 + 0.07 * len(chosen)
    figure, panel = one_panel(8.4, 4, margin=legend_height)
    _draw_curve(panel, on_calibration, end, linestyle="-", color="black", label="calibration rows")
    _draw_curve(panel, on_test, end, linestyle="--", color="0.55", label="test rows")
    _draw_choices(panel, chosen, on_calibration)
    panel.set(xlim=(-0.03, end), xlabel="β", ylabel="u65")
    legend_below(figure, handles_of(panel), columns=3)

    title = f"Fig. 8: u65 of ndc against β, on {collected['model']}"
    note = "Both curves are exact, and of the first seed. Each tuner saw only the calibration rows."
    return Exhibit("fig8", figure, title, note)


def _count_sizes(sets: Array) -> dict[str, int]:
    """The number of sets of each size from 2 up."""
    sizes = sets.sum(axis=1)
    counts = {}
    for size in range(2, _LAST_SIZE):
        counts[str(size)] = np.sum(sizes == size)
    counts[f"{_LAST_SIZE}+"] = np.sum(sizes >= _LAST_SIZE)
    return counts


def _size_counts(collected: Mapping[str, Array]) -> pd.DataFrame:
    """The test rows of each set size, for each p and each size that Eq. 11 aims at."""
    proba = collected["calibration"]
    y = collected["y_calibration"]
    records = []
    for p in THRESHOLDS:
        rule = bench.calibrate(f"ndc+threshold:p={p}", proba, y)
        candidates = rule.details.get("candidates", [])
        for aim, beta in enumerate(candidates[:_MOST_CANDIDATES], start=2):
            sets = bench.decide("ndc", collected["test"], beta=beta)
            for size, count in _count_sizes(sets).items():
                records.append((p, aim, beta, size, count))
    return pd.DataFrame(records, columns=["p", "aim", "beta", "set size", "test rows"])


def _draw_counts(seaborn: Any, panel: Any, rows: pd.DataFrame, highest: int) -> None:
    names = [f"β = {row.beta:.3f} (size {row.aim})" for row in rows.itertuples()]
    n_aims = rows["aim"].nunique()
    seaborn.barplot(
        rows,
        x="set size",
        y="test rows",
        hue=names,
        palette=COLOURS[:n_aims],
        errorbar=None,
        ax=panel,
    )
    tick_labels = [str(tick) for tick in _COUNT_TICKS]
    panel.set(yscale="symlog", yticks=_COUNT_TICKS, yticklabels=tick_labels)
    panel.set_ylim(0, 10 * max(highest, 100))  # with room for the legend
    panel.legend(fontsize="x-small", frameon=False, handlelength=1, loc="upper right")


def _figs10_to_17(seaborn: Any, collected: Mapping[str, Array]) -> Exhibit:
    counts = _size_counts(collected)
    highest = counts["test rows"].max()
    figure, axes = panels(len(THRESHOLDS), 4, (2.6, 2.7), sharey=True)
    for place, p in enumerate(THRESHOLDS):
        panel = axes[place]
        panel.set_title(f"Fig. {10 + place}: p = {p:g}")
        rows = counts[counts["p"] == p]
        if not rows.empty:
            _draw_counts(seaborn, panel, rows, highest)
    title = f"Figs. 10 to 17: how many sets of each size, on {collected['model']}"
    note = (
        "For each threshold p, the β of Eq. 11 for sizes 2 to 5, left to right; "
        "the scale is logarithmic. All other test rows get one class."
    )
    return Exhibit("figs10-17", figure, title, note)


@bench.report(collect=first_probabilities, always=False)
def beta_figures(results: Results, collected: Mapping[str, Array]) -> Iterator[Exhibit]:
    """Fig. 8, u65 against β, and Figs. 10 to 17, the counts of each set size."""
    with drawing() as seaborn:
        yield _fig8(results, collected)
        yield _figs10_to_17(seaborn, collected)
