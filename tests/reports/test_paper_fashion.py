"""The tables and figures of the paper's section 4.2, on images whose probabilities are known."""

import numpy as np
import oracles
import pytest
from runs import publish, scored_by_hand, texts
from samples import probabilities, write

pytestmark = pytest.mark.slow

SUITE = """
    datasets = ["stored"]
    models = ["leading"]
    methods = [
        "argmax", "ndc+threshold:p=0.55,size=best", "ndc+threshold:p=0.7,size=best", "ndc+grid",
        "ndc+exact", "lac:epsilon=0.05", "nn-ratio/conformal:epsilon=0.01",
        "nn-ratio/conformal:epsilon=0.05",
    ]
    reports = ["table3", "table4", "beta-figures", "gallery"]
    seeds = 2
    calibration = 0.5
"""
K = 7
PROBA, Y = probabilities(200, K, seed=1)
GRID = np.linspace(0, 3, 15)


def images(proba):
    return np.pad(proba, ((0, 0), (0, 28 * 28 - K)))


@pytest.fixture(scope="module")
def paper(tmp_path_factory):
    folder = tmp_path_factory.mktemp("paper")
    proba, y = probabilities(300, K)
    np.savez(folder / "stored.npz", X=images(proba), y=y, X_test=images(PROBA), y_test=Y)
    return publish(folder, suite=write(folder / "suite.toml", SUITE), data_dir=folder)


@pytest.fixture(scope="module")
def calibration(paper):
    features, y = paper.rows("calibration")
    return features[:, :K], y


@pytest.mark.parametrize(("p", "published"), [(0.55, [1.379, 0.9241]), (0.7, [1.339, 0.9245])])
def test_table_3_chooses_on_calibration_rows_and_its_oracle_on_test_rows(
    paper, calibration, p, published
):
    candidates = oracles.threshold_betas(calibration[0], p)
    chosen = oracles.best_beta(candidates, *calibration)
    oracle = oracles.best_beta(candidates, PROBA, Y)
    row = paper.table("table3").set_index("tuner").loc[f"p={p}"]
    assert row["beta"] == pytest.approx(chosen)
    assert row["u65"] == pytest.approx(oracles.u65(Y, oracles.ndc(PROBA, chosen)))
    assert row["oracle beta"] == pytest.approx(oracle)
    assert row["oracle u65"] == pytest.approx(oracles.u65(Y, oracles.ndc(PROBA, oracle)))
    assert [row[f"size {size}"] for size in range(2, K + 1)] == pytest.approx(candidates)
    assert row[["paper beta", "paper u65"]].tolist() == published


def test_table_3_ends_with_the_grid_search(paper, calibration):
    chosen = oracles.best_beta(GRID, *calibration)
    u65 = oracles.u65(Y, oracles.ndc(PROBA, chosen))
    shown = paper.cells("table3")
    assert shown["tuner"].tolist() == ["p=0.55", "p=0.7", "grid"]
    found = shown.loc[2, ["β", "paper β", "u65", "paper u65", "oracle u65"]].tolist()
    assert found == [f"{chosen:.4f}", "0.8570", f"{u65:.4f}", "0.9244", ""]


def test_table_4_puts_our_means_beside_the_papers(paper):
    metrics = ["acc", "u50", "u65", "u80", "impr.acc"]
    ours = scored_by_hand(paper.results).groupby("method")[metrics].mean()
    expected = [
        ["ours, nn-ratio/conformal", 0.05, *ours.loc["conformal:epsilon=0.05"]],
        ["the paper's", 0.05, 0.6785, 0.792, 0.83, 0.868, 0.947],
        ["ours, nn-ratio/conformal", 0.01, *ours.loc["conformal:epsilon=0.01"]],
        ["the paper's", 0.01, 0.4817, 0.6642, 0.729, 0.7945, 0.9888],
        ["ours, leading/lac", 0.05, *ours.loc["lac:epsilon=0.05"]],
    ]
    written = paper.table("table4")[["source", "epsilon", *metrics]]
    assert written.to_numpy().tolist() == [pytest.approx(row) for row in expected]


def lines_by_label(figure):
    return {line.get_label(): line for line in figure.axes[0].lines}


def test_fig_8_draws_u65_against_beta(paper, calibration):
    lines = lines_by_label(paper.figure("fig8"))
    for label, (proba, y) in {"calibration rows": calibration, "test rows": (PROBA, Y)}.items():
        starts, heights = lines[label].get_xydata().T
        assert lines[label].get_drawstyle() == "steps-post"
        for beta in np.linspace(0.05, 2.95, 12):
            expected = oracles.u65(y, oracles.ndc(proba, beta))
            assert heights[starts < beta][-1] == pytest.approx(expected)


def test_fig_8_marks_each_tuners_choice(paper, calibration):
    proba, y = calibration
    lines = lines_by_label(paper.figure("fig8"))
    tried = {"grid": GRID, "threshold:p=0.7,size=best": oracles.threshold_betas(proba, 0.7)}
    for label, betas in tried.items():
        beta = oracles.best_beta(betas, proba, y)
        expected = [beta, oracles.u65(y, oracles.ndc(proba, beta))]
        assert lines[label].get_xydata().tolist() == [pytest.approx(expected)]
    peak = max(lines["calibration rows"].get_ydata())
    assert lines["exact"].get_ydata()[0] == pytest.approx(peak)


def test_figs_10_to_17_count_the_sets_of_each_size(paper, calibration):
    panels = paper.figure("figs10-17").axes
    thresholds = [0.55, 0.6, 0.65, 0.7, 0.75, 0.8, 0.85, 0.9]
    for number, panel, p in zip(range(10, 18), panels, thresholds, strict=True):
        betas = oracles.threshold_betas(calibration[0], p)[:4]
        names = [f"β = {beta:.3f} (size {size})" for size, beta in enumerate(betas, start=2)]
        assert panel.get_title() == f"Fig. {number}: p = {p}"
        assert texts(panel.get_legend().get_texts()) == names
        assert texts(panel.get_xticklabels()) == ["2", "3", "4", "5", "6+"]
        for bars, beta in zip(panel.containers, betas, strict=True):
            sizes = oracles.ndc(PROBA, beta).sum(axis=1)
            expected = [*(np.sum(sizes == size) for size in range(2, 6)), np.sum(sizes >= 6)]
            assert [bar.get_height() for bar in bars] == pytest.approx(expected)


def test_the_gallery_shows_the_first_images_of_each_kind_with_their_sets(paper):
    sets = paper.results.sets("leading", "ndc+exact")
    hit, size = sets[np.arange(len(Y)), Y], sets.sum(axis=1)
    kinds = {
        "one class": hit & (size == 1),
        "two classes": hit & (size == 2),
        "more": hit & (size > 2),
        "missed": ~hit,
    }
    lines = np.reshape(paper.figure("gallery").axes, (4, 8))
    for line, (kind, matches) in zip(lines, kinds.items(), strict=True):
        rows = np.flatnonzero(matches)[:8]
        assert line[0].get_ylabel() == kind
        for panel, row in zip([panel for panel in line if panel.images], rows, strict=True):
            members = [str(label) for label in np.flatnonzero(sets[row])]
            if len(members) > 4:
                members[3:] = [f"and {len(members) - 3} more"]
            assert np.array_equal(panel.images[0].get_array().ravel(), images(PROBA)[row])
            assert panel.get_title() == str(Y[row])
            assert panel.get_xlabel().splitlines() == members
