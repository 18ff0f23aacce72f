"""Section 4.1 of Imoussaten (2023): the strange samples, and Figs. 3 and 4."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

import bench
from bench import Array, Exhibit, Results

from ._paper import finished
from ._style import COLOURS, MARKERS, drawing, legend_below, panels

PAPER_ACCURACY = {
    "nbc": 0.96,
    "knn": 0.96,
    "eknn": 0.9533,
    "cart": 0.96,
    "forest": 0.96,
    "lda": 0.96,
    "svm": 0.9533,
    "mlp": 0.9467,
    "logistic": 0.9467,
}
PAPER_BETA_NDC = 2.677
PAPER_BETA_ECLAIR = (0.519, 0, 0.581)
PAIRS = list(combinations(range(3), 2))


def _check_shape(X: Mapping[str, Any], classes: Sequence[Any]) -> None:
    if X["test"].shape[1] != 2 or len(classes) != 3:
        raise bench.NotApplicable("it needs two features and three classes.")


def _point_predictions(
    X: Mapping[str, Array], y: Mapping[str, Array], classes: Sequence[Any], seed: int
) -> dict[str, Any]:
    _check_shape(X, classes)
    fitted = (
        bench.CautiousClassifier("argmax", name, random_state=seed).fit(X["train"], y["train"])
        for name in PAPER_ACCURACY
    )
    return {"X": X["test"], "predicted": [classifier.predict(X["test"]) for classifier in fitted]}


def _draw_sets(seaborn: Any, panel: Any, X: Array, y: Array, sets: Array, classes: Sequence[str]) -> list[Any]:
    """Colour and shape give the true class. Gives the handles for a legend."""
    hit, size = sets[np.arange(len(y)), y], sets.sum(axis=1)
    for k in np.unique(y):
        look = {"color": COLOURS[k], "marker": MARKERS[k], "legend": False, "ax": panel}
        sizes = np.where(hit & (size == 1), 14, 50)[y == k]
        seaborn.scatterplot(x=X[y == k, 0], y=X[y == k, 1], s=sizes, label=f"class {classes[k]}", **look)
    panel.scatter(
        *X[hit & (size > 1)].T, s=170, facecolors="none", edgecolors="black", label="a set that holds the truth"
    )
    panel.scatter(*X[~hit].T, s=110, marker="x", color="black", linewidths=1, label="error")
    panel.set(xlabel="first feature", ylabel="second feature")
    return list(panel.get_legend_handles_labels()[0])


def _number_points(panel: Any, X: Array, rows: Array) -> None:
    """Put each row's number on the side that is farthest from all points and other numbers."""
    span = np.ptp(X, axis=0)
    angles = np.linspace(0, 2 * np.pi, 12, endpoint=False)
    offsets = np.column_stack([0.06 * np.cos(angles), 0.07 * np.sin(angles)]) * span
    taken = X
    for row in rows:
        places = X[row] + offsets
        room = np.linalg.norm((places[:, None] - taken) / span, axis=2).min(axis=1)
        taken = np.vstack([taken, places[room.argmax()]])
        panel.annotate(
            str(row + 1), X[row], taken[-1], ha="center", va="center", arrowprops={"arrowstyle": "-", "color": "0.4"}
        )


@bench.report(collect=_point_predictions, always=False)
def strange_samples(results: Results, collected: Mapping[str, Array]) -> Iterator[Exhibit]:
    """Nine point classifiers, the samples that most of them miss, and Fig. 3."""
    if not collected:
        raise bench.NotApplicable("it needs two features and three classes.")
    X, y, classes = collected["X"], results.labels(), np.array(results.classes())
    wrong = collected["predicted"] != y
    table = pd.DataFrame(
        {
            "classifier": list(PAPER_ACCURACY),
            "accuracy": 1 - wrong.mean(axis=1),
            "paper accuracy": list(PAPER_ACCURACY.values()),
        }
    )
    note = f"Ours are on the first seed's {len(y)} test rows. The paper drew rows of its own."
    yield Exhibit("point-classifiers", table, "The nine point classifiers", note, show=True)

    strange = np.flatnonzero(wrong.mean(axis=0) > 0.5)
    table = pd.DataFrame({"sample": strange + 1, "class": classes[y[strange]], "missed by": wrong.sum(axis=0)[strange]})
    ndc = finished(results).query("method == 'ndc+threshold' and seed == 0")
    if len(ndc):
        sets = results.sets(ndc["model"].iloc[0], "ndc+threshold")
        table["ndc+threshold"] = [f"{{{', '.join(classes[members])}}}" for members in sets[strange]]
    yield Exhibit("strange-samples", table, "Strange samples: those that most of the nine miss", show=True)
    if len(ndc):
        with drawing() as seaborn:
            figure, (panel,) = panels(1, 1, (8.4, 5.6))
            handles = _draw_sets(seaborn, panel, X, y, sets, list(classes))
            _number_points(panel, X, strange)
            panel.set_title(f"β = {ndc['params'].iloc[0]['beta']:.3f} (the paper's: {PAPER_BETA_NDC})")
            legend_below(figure, handles, 5)
            note = "β is from Eq. 17. Colour and shape give the true class, and the strange samples are numbered."
            yield Exhibit("fig3", figure, f"Fig. 3: the sets of ndc on {ndc['model'].iloc[0]}", note)


def _pair_predictions(
    X: Mapping[str, Array], y: Mapping[str, Array], classes: Sequence[Any], seed: int
) -> dict[str, Any]:
    _check_shape(X, classes)
    known, labels = (np.concatenate([part["train"], part["calibration"]]) for part in (X, y))
    sets, betas = np.zeros((len(PAIRS), len(y["test"]), 3), dtype=bool), []
    for number, pair in enumerate(PAIRS):
        rows = np.isin(labels, pair)
        eclair = bench.CautiousClassifier("eclair+threshold", "nbc", random_state=seed).fit(known[rows], labels[rows])
        sets[number][:, pair] = eclair.predict_set(X["test"])
        betas.append(eclair.rule_.params["beta"] if eclair.rule_ else np.nan)
    return {"X": X["test"], "sets": sets, "betas": betas}


@bench.report(collect=_pair_predictions, always=False)
def eclair_pairs(results: Results, collected: Mapping[str, Array]) -> Exhibit:
    """Fig. 4: eclair on the three one-against-one problems."""
    if not collected:
        raise bench.NotApplicable("it needs two features and three classes.")
    y, classes = results.labels(), results.classes()
    legend: dict[str, Any] = {}
    with drawing() as seaborn:
        figure, axes = panels(3, 3, (3.3, 3.3), margin=0.3, sharex=True, sharey=True)
        for panel, pair, sets, beta, paper in zip(
            axes, PAIRS, collected["sets"], collected["betas"], PAPER_BETA_ECLAIR, strict=True
        ):
            rows = np.isin(y, pair)
            legend |= {
                h.get_label(): h for h in _draw_sets(seaborn, panel, collected["X"][rows], y[rows], sets[rows], classes)
            }
            panel.set_title(f"{classes[pair[0]]} against {classes[pair[1]]}\nβ = {beta:.3f} (the paper's: {paper})")
        legend_below(figure, [legend[name] for name in sorted(legend)], 5)
    note = "relabel over nbc, with β from Eq. 16. The paper does not specify its relabelling, on which β depends."
    return Exhibit("fig4", figure, "Fig. 4: eclair, one class against another", note)
