import gc
import random
import threading
import warnings
import weakref
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pytest

import bench
from bench.core.hashing import key_of
from bench.execution.cache import Store
from bench.execution.job import Job, Place
from bench.execution.places import executors
from bench.execution.protocol import News, Outcome
from bench.execution.scheduler import Scheduler
from bench.plugins.catalogue import Catalogue


@dataclass(frozen=True)
class Sum(Job):
    """Its own number plus those of its needs. A negative one fails."""

    number: int
    parts: tuple = ()
    built: list = field(default_factory=list, compare=False)

    @property
    def needs(self):
        return self.parts

    def key(self, inputs, catalogue):
        return key_of(self.number, inputs)

    def task(self, inputs):
        self.built.append(self)

        def add(channel):
            assert self.number >= 0, f"minus {-self.number}"
            return {"sum": np.array(self.number + sum(filter(None, inputs)))}

        return add

    def value(self, inputs, result):
        return int(result["sum"])


@dataclass(frozen=True)
class TolerantSum(Sum):
    tolerant = True


@pytest.fixture
def scheduler():
    catalogue = Catalogue()
    with executors(catalogue, jobs=0) as places:
        yield Scheduler(catalogue, places, Store(Path("cache")))


def by_recursion(job):
    """The sum, or None for a failure."""
    parts = [by_recursion(part) for part in job.parts]
    if job.number < 0 or (None in parts and not job.tolerant):
        return None
    return job.number + sum(filter(None, parts))


@pytest.mark.parametrize("seed", range(5))
def test_any_graph_gives_what_recursion_gives_and_is_then_stored(scheduler, seed):
    rng = random.Random(seed)
    built, jobs = [], []
    for number in range(1, 16):
        parts = tuple(rng.choices(jobs, k=rng.randint(0, 2))) if jobs else ()
        sign = rng.choice([1, 1, 1, 1, -1])
        jobs.append(rng.choice([Sum, TolerantSum])(sign * number, parts, built))
    wanted = rng.sample(jobs, 6)
    for _ in range(2):
        outcomes = scheduler.outcomes(wanted)
        assert outcomes.keys() == set(wanted)
        assert [outcomes[job].value for job in wanted] == list(map(by_recursion, wanted))
    succeeded = [job for job in built if job.number > 0]
    assert len(succeeded) == len(set(succeeded))


def test_a_failure_passes_on_with_its_reason_and_builds_nothing(scheduler):
    built = []
    outcome = scheduler.outcome(Sum(1, (Sum(2, (Sum(-3),), built),), built))
    assert (outcome.status, built) == ("failed", [])
    assert "minus 3" in outcome.reason


def test_a_value_is_let_go_before_the_next_branch_begins(scheduler):
    alive = weakref.WeakSet()
    seen = []

    @dataclass(frozen=True, eq=False)
    class Large(Job):
        def task(self, inputs):
            gc.collect(0)
            seen.append(len(alive))
            return lambda _: threading.Event()

        def value(self, inputs, result):
            alive.add(result)
            return result

    @dataclass(frozen=True, eq=False)
    class Small(Job):
        needs: tuple = ()

        def task(self, inputs):
            return lambda _: warnings.warn("mind", stacklevel=1)

    last = Small((Small((Large(),)), Small((Large(),)), Small((Large(),))))
    assert scheduler.outcome(last).warnings == ("mind",) * 4
    assert seen == [0, 0, 0]


class Slow:
    """An executor with room for three tasks, each of which takes a moment."""

    slots = 3
    shares_cores = True

    def __init__(self):
        self.running = []
        self.seen = []

    def start(self, task, terms, post):
        self.running.append(terms.threaded)
        self.seen.append(list(self.running))

        def finish():
            self.running.remove(terms.threaded)
            post(News.DONE, Outcome("ok", task(None)))

        threading.Timer(0.1, finish).start()


def test_equal_keys_share_a_task_and_a_threaded_task_runs_alone():
    @dataclass(frozen=True)
    class Threaded(Sum):
        def threaded(self, inputs):
            return True

    executor = Slow()
    scheduler = Scheduler(Catalogue(), dict.fromkeys(Place, executor), Store(Path("cache")))
    jobs = [Sum(1), TolerantSum(1), Sum(2), Threaded(3), Sum(4)]
    outcomes = scheduler.outcomes(jobs)
    assert [outcomes[job].value for job in jobs] == [1, 1, 2, 3, 4]
    assert (scheduler.computed, scheduler.reused) == (4, 1)
    assert [running for running in executor.seen if any(running)] == [[True]]


@pytest.mark.slow
@pytest.mark.parametrize(
    "counts", [(0, 0), (1, 0), (0.2, 0.5), (5, 2), (-1, 3), (np.nan, 3), (1, np.inf), (1, np.nan)]
)
def test_no_count_of_progress_harms_a_run(counts):
    from sklearn.naive_bayes import GaussianNB

    @bench.model
    def counting(progress):
        progress(*counts)
        return GaussianNB()

    assert bench.run(data="iris", methods=["counting/vacuous"], jobs=0).table["size"].item() == 3
