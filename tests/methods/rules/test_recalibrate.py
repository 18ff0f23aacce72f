import numpy as np
import pytest
from samples import probabilities
from scipy.optimize import minimize
from scipy.special import softmax

import bench

TRUE, Y = probabilities(3000, 3)
BENT = softmax(3 * np.log(TRUE) + [2, 0, -2], axis=1)


def test_it_finds_the_most_probable_temperature_and_biases():
    proba, y = BENT[:60].clip(min=1e-9), Y[:60]
    proba /= proba.sum(axis=1, keepdims=True)

    def mended(x):
        return softmax(np.log(proba + 1e-12) / x[0] + x[1:], axis=1)

    def loss(x):
        return x[1:] @ x[1:] / 2 - np.log(mended(x)[np.arange(60), y]).sum()

    best = minimize(loss, [1, 0, 0, 0], method="Nelder-Mead", tol=1e-10).x
    bench.calibrate("recalibrate:rule=ndc", proba, y).save("rule.json")
    rule = bench.load("rule.json")
    assert [rule._learned["temperature"], *rule._learned["bias"]] == pytest.approx(best, abs=1e-3)
    assert np.array_equal(rule.predict_set(proba), bench.decide("ndc", mended(best)))


@pytest.mark.parametrize("least", [0, 1e-4])
def test_it_undoes_a_bias_also_among_zeros(least):
    proba = np.where(least > BENT, 0, BENT)
    proba /= proba.sum(axis=1, keepdims=True)
    tops = bench.calibrate("recalibrate:rule=argmax", proba, Y).predict_set(proba).argmax(axis=1)
    assert (tops == TRUE.argmax(axis=1)).mean() > 0.96 > 0.9 > (proba.argmax(axis=1) == tops).mean()


def test_a_guarantee_rests_on_rows_that_did_not_fit_the_biases():
    rule = bench.calibrate("recalibrate:rule=(lac:epsilon=0.1)", BENT[:300], Y[:300])
    assert rule.guarantee == 0.9
    assert rule.p_values(BENT).min() == pytest.approx(1 / 201)


def test_its_gains_on_real_models(reference):
    options = {"data_dir": reference / "outputs", "calibration": 0.5, "resamples": 0, "jobs": 0}
    data = ["pathmnist-resnet", "agnews-gpt2"]
    table = bench.run(data=data, methods=["ndc+exact", "recalibrate"], **options).table
    gains = table.groupby("dataset", sort=False)["u65"].diff().dropna()
    assert gains.tolist() == pytest.approx([0.028, 0.17], abs=0.008)


def test_with_a_floor_it_is_the_most_probable_too():
    proba, y = probabilities(300, 3, kind="coarse")
    learned = bench.calibrate("recalibrate", proba, y)._learned

    def loss(x):
        scaled = proba ** (1 / x[0]) * np.exp(x[1:])
        of_truth = scaled[np.arange(300), y] / scaled.sum(axis=1)
        mixed = (1 - learned["floor"]) * of_truth + learned["floor"] / 3
        return x[1:] @ x[1:] / 2 - np.log(mixed).sum()

    best = minimize(loss, [1, 0, 0, 0], method="Nelder-Mead", tol=1e-10).x
    assert [learned["temperature"], *learned["bias"]] == pytest.approx(best, abs=1e-3)
