import pickle
import threading
import time
from pathlib import Path

import pytest
from joblib import cpu_count
from samples import plugin

import bench
from bench.experiment import model_jobs

distributed = pytest.importorskip("distributed")

ON_LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
MODELS = """
    import subprocess
    from sklearn.naive_bayes import GaussianNB

    def threads(_):
        return {"threads": int(os.environ["OMP_NUM_THREADS"])}

    @bench.model(threaded=True, details=threads)
    def greedy():
        return GaussianNB()

    @bench.model(details=lambda model: {"steps": model.steps})
    def fragile(checkpoint, *, cache="."):
        saved = checkpoint.load()
        if saved is None:
            checkpoint.save({"weights": np.zeros(500_000), "step": np.array(1)})
            # It reaches the run's cache while the task still runs. Another process looks, as the
            # folder would otherwise count as an input.
            while not subprocess.check_output(["find", cache, "-name", "*.npz", "-size", "+900k"]):
                time.sleep(0.05)
            checkpoint.save({"weights": np.zeros(500_000), "step": np.array(2)})
            os._exit(1)
        model = GaussianNB()
        model.steps = int(saved["step"])
        return model
"""


@pytest.mark.slow
def test_an_adaptive_cluster_starts_keeps_to_its_cores_and_holds_no_checkpoint(monkeypatch, capfd):
    monkeypatch.setattr(model_jobs, "_THREADED_CELLS", 0)
    options = {"data": "iris", "plugins": [plugin("models.py", MODELS)], "timeout": 60}
    fragile = f"fragile:cache=({Path('cache').resolve()})"
    with distributed.LocalCluster(n_workers=0, threads_per_worker=1, **ON_LOOPBACK) as cluster:
        cluster.adapt(minimum=0, maximum=1, interval="100ms", wait_count=600)
        options |= {"scheduler": cluster.scheduler_address, "methods": ["argmax"]}
        first = bench.run(models=["greedy", fragile], **options)
        assert "has no workers" in capfd.readouterr().err
        assert first.table["status"].tolist() == ["ok", "failed"]
        assert first.settings["model.threads"][0] == 1
        assert bench.run(models=[fragile], **options).settings["model.steps"].tolist() == [2]
        events = cluster.scheduler.get_events()
        ours = [events[topic] for topic in events if topic.startswith("bench-")]
        assert ours and len(pickle.dumps(ours)) < 10_000


def test_a_threaded_task_has_a_workers_cores_to_itself():
    from bench.execution.on_cluster import _Cores

    cores, in_use, most = _Cores(3), [], []

    def work(count):
        with cores.taken(count):
            in_use.append(count)
            most.append(sum(in_use))
            time.sleep(0.01)
            in_use.remove(count)

    threads = [threading.Thread(target=work, args=(count,)) for count in (1, 3, 1, 3, 1, 1) * 3]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert (len(most), max(most)) == (18, 3)


@pytest.mark.slow
def test_a_threaded_model_gets_all_threads_of_its_worker(monkeypatch):
    monkeypatch.setattr(model_jobs, "_THREADED_CELLS", 0)
    with distributed.LocalCluster(n_workers=1, threads_per_worker=2, **ON_LOOPBACK) as cluster:
        results = bench.run(
            data="iris",
            methods=["greedy/argmax"],
            plugins=[plugin("models.py", MODELS)],
            scheduler=cluster.scheduler_address,
        )
    assert results.settings["model.threads"][0] == min(2, cpu_count(only_physical_cores=True))
