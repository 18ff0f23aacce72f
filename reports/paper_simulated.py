"""Section 4.1 of Imoussaten (2023): the strange samples, and Figs. 3 and 4."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

import bench
from bench import Array, Exhibit, Results

from ._paper import finished
from ._style import COLOURS, MARKERS, drawing, handles_of, legend_below, one_panel, panels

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
# Few rows of a pair are unsure, so even a rare set label is kept.
_PAIRWISE = "relabel:rho_share=0.3,min_count=5/eclair+threshold"
_WRONG_SHAPE = "it needs two features and three classes."


def _check_shape(X: Mapping[str, Any], classes: Sequence[Any]) -> None:
    n_features = X["test"].shape[1]
    if n_features != 2 or len(classes) != 3:
        raise bench.NotApplicable(_WRONG_SHAPE)


def _draw_sets(
    seaborn: Any,
    panel: Any,
    X: Array,
    y: Array,
    sets: Array,
    classes: Sequence[str],
) -> None:
    """Colour and shape give the true class. A set is ringed, and an error is crossed."""
    hit = sets[np.arange(len(y)), y]
    size = sets.sum(axis=1)
    is_precise = hit & (size == 1)
    areas = np.where(is_precise, 14, 50)
    for k in np.unique(y):
        rows = y == k
        seaborn.scatterplot(
            x=X[rows, 0],
            y=X[rows, 1],
            s=areas[rows],
            label=f"class {classes[k]}",
            color=COLOURS[k],
            marker=MARKERS[k],
            legend=False,
            ax=panel,
        )
    cautious = X[hit & (size > 1)]
    panel.scatter(
        *cautious.T,
        s=170,
        facecolors="none",
        edgecolors="black",
        label="a set that holds the truth",
    )
    missed = X[~hit]
    panel.scatter(*missed.T, s=110, marker="x", color="black", linewidths=1, label="error")
    panel.set(xlabel="first feature", ylabel="second feature")


def _number_points(panel: Any, X: Array, rows: Array) -> None:
    """Put each row's number on the side that is farthest from all points and other numbers."""
    span = np.ptp(X, axis=0)
    angles = np.linspace(0, 2 * np.pi, 12, endpoint=False)
    ring = np.column_stack([np.cos(angles), np.sin(angles)])
    offsets = ring * (0.06, 0.07) * span
    taken = X
    for row in rows:
        places = X[row] + offsets
        gaps = (places[:, None] - taken) / span
        room = np.linalg.norm(gaps, axis=2).min(axis=1)
        place = places[room.argmax()]
        taken = np.vstack([taken, place])
        panel.annotate(
            str(row + 1),
            xy=X[row],
            xytext=place,
            ha="center",
            va="center",
            arrowprops={"arrowstyle": "-", "color": "0.4"},
        )


def _point_predictions(
    X: Mapping[str, Array],
    y: Mapping[str, Array],
    classes: Sequence[Any],
    seed: int,
) -> dict[str, Any]:
    """The test rows, and the class that each of the nine classifiers gives them, (9, n)."""
    _check_shape(X, classes)
    predicted = []
    for model in PAPER_ACCURACY:
        classifier = bench.CautiousClassifier("argmax", model, random_state=seed)
        classifier.fit(X["train"], y["train"])
        predicted.append(classifier.predict(X["test"]))
    return {"X": X["test"], "predicted": predicted}


def _accuracies(wrong: Array) -> Exhibit:
    """`wrong` is bool (9, n): which classifier misses which test row."""
    columns = {
        "classifier": list(PAPER_ACCURACY),
        "accuracy": 1 - wrong.mean(axis=1),
        "paper accuracy": list(PAPER_ACCURACY.values()),
    }
    n_rows = wrong.shape[1]
    title = "The nine point classifiers"
    note = f"Ours are on the first seed's {n_rows} test rows. The paper drew rows of its own."
    return Exhibit("point-classifiers", pd.DataFrame(columns), title, note, show=True)


def _as_text(members: Array) -> str:
    return "{" + ", ".join(members) + "}"


def _fig3(seaborn: Any, results: Results, ndc: pd.Series, X: Array, strange: Array) -> Exhibit:
    """`ndc` is the row of the results whose sets are drawn."""
    sets = results.sets(ndc["model"], ndc["method"])
    beta = ndc["rule.beta"]
    figure, panel = one_panel(8.4, 5.6)
    _draw_sets(seaborn, panel, X, results.labels(), sets, results.classes())
    _number_points(panel, X, strange)
    panel.set_title(f"β = {beta:.3f} (the paper's: {PAPER_BETA_NDC})")
    legend_below(figure, handles_of(panel), columns=5)
    note = (
        "β is from Eq. 17. Colour and shape give the true class, "
        "and the strange samples are numbered."
    )
    return Exhibit("fig3", figure, f"Fig. 3: the sets of ndc on {ndc['model']}", note)


@bench.report(collect=_point_predictions, always=False)
def strange_samples(results: Results, collected: Mapping[str, Array]) -> Iterator[Exhibit]:
    """Nine point classifiers, the samples that most of them miss, and Fig. 3."""
    if not collected:
        raise bench.NotApplicable(_WRONG_SHAPE)
    y = results.labels()
    classes = np.array(results.classes())
    wrong = collected["predicted"] != y
    yield _accuracies(wrong)

    strange = np.flatnonzero(wrong.mean(axis=0) > 0.5)
    columns = {
        "sample": strange + 1,
        "class": classes[y[strange]],
        "missed by": wrong[:, strange].sum(axis=0),
    }
    table = pd.DataFrame(columns)
    ndc_rows = finished(results).query("method == 'ndc+threshold' and seed == 0 and fold == 0")
    ndc = None if ndc_rows.empty else ndc_rows.iloc[0]
    if ndc is not None:
        sets = results.sets(ndc["model"], ndc["method"])
        table["ndc+threshold"] = [_as_text(classes[members]) for members in sets[strange]]
    title = "Strange samples: those that most of the nine miss"
    yield Exhibit("strange-samples", table, title, show=True)

    if ndc is not None:
        with drawing() as seaborn:
            yield _fig3(seaborn, results, ndc, collected["X"], strange)


def _pair_predictions(
    X: Mapping[str, Array],
    y: Mapping[str, Array],
    classes: Sequence[Any],
    seed: int,
) -> dict[str, Any]:
    """The test rows, and for each pair of classes eclair's sets, (3, n, 3), and its β."""
    _check_shape(X, classes)
    X_known = np.concatenate([X["train"], X["calibration"]])
    y_known = np.concatenate([y["train"], y["calibration"]])
    n_rows = len(y["test"])
    sets = np.zeros((len(PAIRS), n_rows, 3), dtype=bool)
    betas = []
    for number, pair in enumerate(PAIRS):
        rows = np.isin(y_known, pair)
        eclair = bench.CautiousClassifier(_PAIRWISE, "nbc", random_state=seed)
        eclair.fit(X_known[rows], y_known[rows])
        sets[number][:, pair] = eclair.predict_set(X["test"])
        beta = eclair.rule_.params["beta"] if eclair.rule_ else np.nan
        betas.append(beta)
    return {"X": X["test"], "sets": sets, "betas": betas}


@bench.report(collect=_pair_predictions, always=False)
def eclair_pairs(results: Results, collected: Mapping[str, Array]) -> Exhibit:
    """Fig. 4: eclair on the three one-against-one problems."""
    if not collected:
        raise bench.NotApplicable(_WRONG_SHAPE)
    X = collected["X"]
    y = results.labels()
    classes = results.classes()
    handle_by_name = {}
    with drawing() as seaborn:
        figure, axes = panels(3, 3, (3.3, 3.3), margin=0.3, sharex=True, sharey=True)
        for number, (first, second) in enumerate(PAIRS):
            panel = axes[number]
            sets = collected["sets"][number]
            beta = collected["betas"][number]
            rows = np.isin(y, (first, second))
            _draw_sets(seaborn, panel, X[rows], y[rows], sets[rows], classes)
            panel.set_title(
                f"{classes[first]} against {classes[second]}\n"
                f"β = {beta:.3f} (the paper's: {PAPER_BETA_ECLAIR[number]})"
            )
            for handle in handles_of(panel):
                handle_by_name[handle.get_label()] = handle
        handles = [handle_by_name[name] for name in sorted(handle_by_name)]
        legend_below(figure, handles, columns=5)
    note = (
        "relabel over nbc, with β from Eq. 16. "
        "The paper does not specify its relabelling, on which β depends."
    )
    return Exhibit("fig4", figure, "Fig. 4: eclair, one class against another", note)
