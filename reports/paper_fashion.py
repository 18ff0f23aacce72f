"""The figures of section 4.2 of Imoussaten (2023)."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

import bench
from bench import Array, Exhibit, Results

from ._paper import first_probabilities, tuned_ndc
from ._style import COLOURS, drawing, label, legend_below, looks, panels

THRESHOLDS = (0.55, 0.6, 0.65, 0.7, 0.75, 0.8, 0.85, 0.9)
_GALLERY_POOL, _GALLERY_ROW = 4000, 8


def _fig8(results: Results, collected: Mapping[str, Array]) -> Exhibit:
    chosen = tuned_ndc(results, collected)
    curves = {
        "calibration rows": bench.curve("ndc", collected["calibration"], collected["y_calibration"], metrics="u65"),
        "test rows": bench.curve("ndc", collected["test"], results.labels(), metrics="u65"),
    }
    end = max(3, 1.05 * chosen["beta"].max())
    figure, (panel,) = panels(1, 1, (8.4, 4), margin=0.3 + 0.07 * len(chosen))
    for (name, curve), colour, dash in zip(curves.items(), ("black", "0.55"), ("-", "--"), strict=True):
        curve = curve[curve["from"] <= end]
        panel.step(curve["from"], curve["u65"], dash, where="post", color=colour, linewidth=1, label=name)
    tuned_on = curves["calibration rows"]
    for row, style in zip(chosen.itertuples(), looks(), strict=False):
        height = tuned_on["u65"].iloc[np.searchsorted(tuned_on["to"], row.beta)]
        panel.plot(
            row.beta,
            height,
            **style,
            linestyle="",
            markersize=8,
            markeredgecolor="white",
            label=label(row.method[4:], 32),
        )
    panel.set(xlim=(-0.03, end), xlabel="β", ylabel="u65")
    legend_below(figure, panel.get_legend_handles_labels()[0], 3)
    note = "Both curves are exact, and of the first seed. Each tuner saw only the calibration rows."
    return Exhibit("fig8", figure, f"Fig. 8: u65 of ndc against β, on {collected['model']}", note)


def _size_counts(collected: Mapping[str, Array]) -> pd.DataFrame:
    records = []
    for p in THRESHOLDS:
        rule = bench.calibrate(f"ndc+threshold:p={p}", collected["calibration"], collected["y_calibration"])
        for aim, beta in enumerate(rule.details.get("candidates", [])[:4], start=2):
            counts = np.bincount(bench.decide("ndc", collected["test"], beta=beta).sum(axis=1).clip(max=6), minlength=7)
            records += [(p, aim, beta, "6+" if size == 6 else str(size), counts[size]) for size in range(2, 7)]
    return pd.DataFrame(records, columns=["p", "aim", "beta", "set size", "test rows"])


def _figs10_to_17(seaborn: Any, collected: Mapping[str, Array]) -> Exhibit:
    counts = _size_counts(collected)
    figure, axes = panels(len(THRESHOLDS), 4, (2.6, 2.7), sharey=True)
    for number, (panel, p) in enumerate(zip(axes, THRESHOLDS, strict=True), start=10):
        panel.set_title(f"Fig. {number}: p = {p:g}")
        if (rows := counts[counts["p"] == p]).size:
            names = [f"β = {beta:.3f} (size {aim})" for aim, beta in rows[["aim", "beta"]].itertuples(index=False)]
            colours = COLOURS[: rows["aim"].nunique()]
            seaborn.barplot(rows, x="set size", y="test rows", hue=names, palette=colours, errorbar=None, ax=panel)
            panel.set(yscale="symlog", yticks=[0, 1, 10, 100, 1000], yticklabels=["0", "1", "10", "100", "1000"])
            panel.set_ylim(0, 10 * max(counts["test rows"].max(), 100))
            panel.legend(fontsize="x-small", frameon=False, handlelength=1, loc="upper right")
    note = (
        "For each threshold p, the β of Eq. 11 for sizes 2 to 5, left to right; "
        "the scale is logarithmic. All other test rows get one class."
    )
    return Exhibit("figs10-17", figure, f"Figs. 10 to 17: how many sets of each size, on {collected['model']}", note)


@bench.report(collect=first_probabilities, always=False)
def beta_figures(results: Results, collected: Mapping[str, Array]) -> Iterator[Exhibit]:
    """Fig. 8, u65 against β, and Figs. 10 to 17, the counts of each set size."""
    with drawing() as seaborn:
        yield _fig8(results, collected)
        yield _figs10_to_17(seaborn, collected)


def _first_images(X: Mapping[str, Any]) -> dict[str, Array]:
    return (
        {"images": np.asarray(X["test"][:_GALLERY_POOL]).reshape(-1, 28, 28)} if X["test"].shape[1] == 28 * 28 else {}
    )


@bench.report(collect=_first_images, always=False)
def gallery(results: Results, collected: Mapping[str, Array]) -> Exhibit:
    """Test images with their predicted sets."""
    rows = results.table[(results.table["status"] == "ok") & (results.table["seed"] == 0)]
    if "images" not in collected or rows.empty:
        raise bench.NotApplicable("it needs 28 × 28 images, and a method that gave sets.")
    model, method = rows[["model", "method"]].values[np.argmax(rows["method"] == "ndc+exact")]
    images, classes = collected["images"], np.array(results.classes())
    sets, y = results.sets(model, method)[: len(images)], results.labels()[: len(images)]
    size, hit = sets.sum(axis=1), sets[np.arange(len(y)), y]
    kinds = {"one class": hit & (size == 1), "two classes": hit & (size == 2), "more": hit & (size > 2), "missed": ~hit}
    with drawing():
        figure, axes = panels(len(kinds) * _GALLERY_ROW, _GALLERY_ROW, (1.2, 1.85))
        for panel in axes:
            panel.set(xticks=[], yticks=[], frame_on=False)
        for line, (kind, matches) in enumerate(kinds.items()):
            axes[line * _GALLERY_ROW].set_ylabel(kind, weight="bold")
            for panel, row in zip(axes[line * _GALLERY_ROW :], np.flatnonzero(matches)[:_GALLERY_ROW], strict=False):
                members = [label(name, 16) for name in classes[sets[row]]]
                panel.imshow(images[row], cmap="gray_r")
                panel.set_title(label(classes[y[row]], 16), weight="bold", size="small")
                panel.set_xlabel(
                    "\n".join(members if len(members) <= 4 else [*members[:3], f"and {len(members) - 3} more"]),
                    size="small",
                )
    note = "The first test images of each kind, with the true class above and the predicted set below."
    return Exhibit("gallery", figure, f"Test images and the sets of {model}/{method}", note)
