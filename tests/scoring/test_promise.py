"""Every promise is checked in its own scope, alike in a run and on a saved rule."""

import numpy as np
import pandas as pd
import pytest
from runs import publish
from samples import probabilities
from scipy.stats import binom

import bench

(PROBA, Y), (TEST, TRUTH) = probabilities(4000, 3), probabilities(3000, 3, 1)
SITES = np.where(np.arange(7000) % 25, "north", "south")


def misled(rows):
    """The test rows' probabilities, which point to the wrong classes on these rows."""
    return np.where(rows[:, None], np.roll(TEST, 1, axis=1), TEST)


VAGUE = TEST**0.3 / (TEST**0.3).sum(axis=1, keepdims=True)
CASES = {
    "reject+risk:error=0.15": (misled(np.arange(3000) % 3 == 0), "all rows", "single.acc"),
    "reject+review:share=0.3": (VAGUE, "all rows", "determinacy"),
    "mondrian:rule=(reject+risk:error=0.4)": (
        misled(SITES[4000:] == "south"),
        "segment 'south'",
        "single.acc",
    ),
    "class-conditional:epsilon=0.1": (
        misled((TRUTH == 2) & (np.arange(3000) % 5 == 0)),
        "class '2'",
        "",
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("method", CASES)
def test_a_run_and_the_monitor_mark_the_same_broken_promise(method, cli, tmp_path):
    changed, place, metric = CASES[method]
    options = {"proba": (PROBA, Y), "by": SITES, "methods": [method]}
    assert not bench.run(**options, test=(TEST, TRUTH), jobs=0).table["guarantee.broken"].item()
    with pytest.warns(UserWarning, match="contradict the guarantee") as caught:
        run = publish(tmp_path, **options, test=(changed, TRUTH))
    assert place == "all rows" or place in str(caught[-1].message)
    assert run.table("results")["guarantee.broken"].item()
    assert run.table("results")["promise"].item().startswith(metric or "≥ 0.9")
    assert run.cells("leaderboard")["guarantee"].item().endswith("broken")
    assert bench.Results.load(run.folder).table["guarantee.broken"].item()

    bench.calibrate(method, PROBA, Y, by=SITES[:4000]).save("rule.json")
    for proba, status in ((TEST, 0), (changed, 1)):
        pd.DataFrame(proba).assign(site=SITES[4000:], y=TRUTH).to_csv("new.csv", index=False)
        done = cli("score", "--rule=rule.json", "--proba=new.csv", "--by=site")
        assert done.returncode == status
    assert f"{place}, {metric}" in done.stdout


@pytest.mark.slow
def test_a_broken_promise_does_not_fail_a_run(cli, no_figures):
    for name, proba, y in (("held", PROBA, Y), ("new", misled(TRUTH >= 0), TRUTH)):
        pd.DataFrame(proba).assign(y=y).to_csv(f"{name}.csv", index=False)
    done = cli(
        "run", "--proba=held.csv", "--test=new.csv", "--keep=order", "--methods=lac", "--jobs=0"
    )
    assert done.returncode == 0 and "contradict" in done.stderr


@pytest.mark.parametrize(("n_fewer", "status"), [(0, 0), (1, 1)])
def test_a_promise_with_a_confidence_gets_the_exact_binomial_test(cli, n_fewer, status):
    bench.calibrate("reject+risk:error=0.15", PROBA, Y).save("rule.json")
    n_right = int(binom.ppf(0.001, 9000, 0.85)) - n_fewer
    sets = pd.DataFrame({0: 1, 1: 0, 2: 0, "y": (np.arange(9000) >= n_right) * 1})
    sets.to_csv("sets.csv", index=False)
    assert cli("score", "--rule=rule.json", "--sets=sets.csv").returncode == status


@pytest.mark.slow
def test_a_level_is_only_aimed_at_once_the_rows_have_served_twice():
    methods = ["nbc/lac", "nbc/clustered", "knn:n_neighbors=5|9/lac", "nbc/lac+exact"]
    table = bench.run(data=(PROBA, Y), methods=methods, jobs=0).table
    assert table["promise"].tolist() == ["≥ 0.95", "≥ 0.95 aimed at", "≥ 0.95 aimed at", ""]
    assert table["guarantee"].fillna(0).tolist() == [0.95, 0, 0, 0]


@pytest.mark.filterwarnings("ignore:.*segment")
def test_a_segment_that_was_never_calibrated_breaks_no_promise():
    by = np.r_[np.zeros(4000), np.arange(3000) % 2]
    methods = ["mondrian:rule=(reject+review:share=0.2)"]
    results = bench.run(proba=(PROBA, Y), test=(TEST, TRUTH), by=by, methods=methods, jobs=0)
    assert (
        results.table["determinacy"].item() < 0.5 and not results.table["guarantee.broken"].item()
    )


def test_a_wrapper_with_a_scope_must_learn_a_rule_for_each_segment():
    @bench.rule(learn=lambda proba, y: {"all": 1}, scope="segment", needs=["segments"])
    def odd(proba, learned, segments):
        return proba > 0

    with pytest.raises(RuntimeError, match="under each segment's name"):
        bench.calibrate("odd", PROBA, Y, by=Y % 2 + 5)
