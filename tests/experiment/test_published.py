"""The published scores are what the code gives today. If they are not, run `make published`."""

import numpy as np
import pytest
import sklearn
from sklearn.datasets import load_wine

import bench
from bench.experiment.joining import PUBLISHED_FOLDER
from bench.experiment.suite import resolve

pytestmark = pytest.mark.slow

KEY = ["dataset", "model", "method", "seed"]


def published(suite):
    return bench.Results.load(PUBLISHED_FOLDER / suite)


def assert_as_published(results, stored):
    metrics = list(stored.manifest["metrics"])
    again = results.table.set_index(KEY)
    before = stored.table.set_index(KEY).loc[again.index]
    assert again["status"].tolist() == before["status"].tolist()
    assert np.allclose(again[metrics], before[metrics], rtol=0, atol=1e-9, equal_nan=True)


@pytest.mark.parametrize("suite", ["outputs", "tables"])
def test_they_are_of_the_suite_as_it_stands_and_small(suite):
    manifest, asked = published(suite).manifest, resolve(suite, {}).recorded()
    keys = ["datasets", "methods", "seeds", "folds", "cross", "calibration", "test", "resamples"]
    assert [manifest["suite"][key] for key in keys] == [asked[key] for key in keys]
    assert manifest["command"] == f"python -m bench run --suite {suite}"
    assert not any(manifest["suite"][key] for key in ("out", "cache", "data_dir"))
    assert sum(file.stat().st_size for file in (PUBLISHED_FOLDER / suite).iterdir()) < 1e6


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_every_method_of_tables_is_regenerated_on_wine():
    """scikit-learn ships the same rows, so this needs no download."""
    stored = published("tables")
    if stored.manifest["versions"]["sklearn"] != sklearn.__version__:
        pytest.skip("the published forests are of another version of scikit-learn")
    wine = bench.Data(*load_wine(return_X_y=True), name="wine")
    assert_as_published(bench.run("tables", data=wine, seeds=1, resamples=0, jobs=0), stored)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_every_method_of_outputs_is_regenerated_on_three_models(reference):
    data = ["imagenet-16h-vgg", "mmlu-llama", "atis-bert"]
    results = bench.run(
        "outputs", data=data, data_dir=reference / "outputs", seeds=1, resamples=0, jobs=0
    )
    assert_as_published(results, published("outputs"))


@pytest.mark.parametrize(
    ("suite", "data"), [("outputs", ["sst2-gpt2", "nba-forecasts"]), ("tables", ["ucipp:glass"])]
)
def test_a_new_rule_joins_them(suite, data, reference):
    options = {"data_dir": reference / suite, "with_": "published", "jobs": 0}
    table = bench.run(suite, data=data, methods=["top-k"], **options).compare().table
    assert len(table) == 1 + len(published(suite).manifest["suite"]["methods"])
    assert table.query("not stored")["method"].tolist() == ["top-k"]
