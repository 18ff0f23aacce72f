"""A run from start to finish: plan, load, train, decide, score, report."""

import importlib.util
import re
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from joblib import cpu_count

from ..core.errors import InputError, install_hint
from ..core.messages import say
from ..data.files.outputs import outputs_dataset
from ..execution.executors import Executor, InProcess, LocalPool
from ..execution.progress import Progress
from ..execution.scheduler import Scheduler
from ..execution.store import Store, cache_folder
from ..plugins import registry
from ..plugins.limits import checked_value
from ..reporting import folder
from ..reporting.rendering import Rendered
from ..reporting.results import Results
from ..scoring.metrics import find_metric
from .collecting import collection_job
from .loading import Columns, Loader, Source
from .pipeline import Fingerprints, SplitRun
from .plan import Plan, make_plan
from .publishing import publish
from .recording import Recorder
from .suite import Suite, read_suite

Place = str | PathLike[str]


@dataclass(frozen=True)
class Request:
    """The arguments of `run`, and the command that was typed, if one was."""

    suite: Place | None = None
    data: Any = None
    proba: Any = None
    logits: Any = None
    test: Place | None = None
    target: str | None = None
    group: str | None = None
    drop: Sequence[str] = ()
    methods: Sequence[str] | None = None
    models: Sequence[Any] | None = None
    plugins: Iterable[Place] = ()
    seeds: int | None = None
    calibration: float | None = None
    rank_by: str = "u65"
    against: str | None = None
    out: Place | None = None
    cache: Place | None = None
    data_dir: Place | None = None
    jobs: int = 1
    scheduler: str | None = None
    timeout: float | None = None
    force: bool = False
    command: str | None = None


def _as_list(value: Any) -> list[Any]:
    return [value] if isinstance(value, str | PathLike) else list(value)


def _suite(request: Request) -> Suite:
    given = [name for name in ("data", "proba", "logits") if getattr(request, name) is not None]
    if len(given) > 1 or not (given or request.suite):
        raise InputError("Say what to run on: a suite, or one of data, proba and logits.")
    data = request.data
    if isinstance(data, tuple) and not isinstance(data[0], str | PathLike):
        data = [data]  # a pair (X, y)
    source = getattr(request, given[0]) if given else None
    first = source[0] if isinstance(source, list) and source else source
    name = Path(first).stem if isinstance(first, str | PathLike) else "run"
    suite = read_suite(request.suite) if request.suite else Suite(name)
    changes = {key: getattr(request, key) for key in ("methods", "models", "seeds", "calibration")}
    suite = suite.with_values(datasets=data, reports=[] if given else None, **changes)
    if not (suite.datasets or given):
        raise InputError(
            f"The suite {suite.name} lists no datasets. Add `datasets = [...]`, or give data."
        )
    return suite


def default_out(request: Request) -> Path:
    return Path("results", re.sub(r"[^\w.-]+", "-", _suite(request).name).strip(".") or "run")


def _executors(request: Request, stack: ExitStack) -> tuple[Executor, Executor]:
    """Where models and rules run, and where strangers' other plugins do, which is always this machine."""
    jobs = checked_value("jobs", request.jobs, 1, "[-1, 4096]")
    timeout = checked_value("timeout", request.timeout, None, "(0, 1e9]")
    if jobs == 0 and (timeout or request.scheduler):
        raise InputError(
            "With jobs 0 all runs in this process, so there can be no timeout or scheduler."
        )
    local = LocalPool(cpu_count() if jobs < 0 else jobs, timeout) if jobs else InProcess()
    stack.enter_context(closing(local))
    if not request.scheduler:
        return local, local
    if importlib.util.find_spec("distributed") is None:
        raise InputError(f"A scheduler needs Dask. {install_hint('dask')}")
    from ..execution.cluster import Cluster

    return stack.enter_context(closing(Cluster(request.scheduler, timeout))), local


def _compute(
    plan: Plan,
    sources: Sequence[Source],
    executor: Executor,
    store: Store,
    recorder: Recorder,
    reporting: bool,
) -> None:
    fingerprints = Fingerprints(plan.methods)
    splits = [split for source in sources for split in source.splits]
    collecting = [report for report in plan.reports if report.collect and reporting and splits]
    with Progress(len(splits) * len(plan.methods)) as progress:
        scheduler = Scheduler(executor, store, progress)
        runs = {
            split: SplitRun(
                split, plan.methods, fingerprints, scheduler, progress.row_done,
                is_first=split.seed == 0 and reporting, keeps_probabilities=bool(collecting) and split is splits[0],
            )
            for split in splits
        }  # fmt: skip
        scheduler.add([job for run in runs.values() for job in run.first_jobs()])
        scheduler.finish()
        scheduler.add([collection_job(report, runs[splits[0]], recorder) for report in collecting])
        scheduler.finish()
    damaged = f"; {store.damaged} damaged cache entries were ignored" if store.damaged else ""
    say(f"{scheduler.computed} tasks computed, {scheduler.reused} taken from the cache{damaged}.")
    for number, source in enumerate(sources):
        if source.failure:
            recorder.add_failed(source)
        for split in source.splits:
            recorder.add(runs[split], number)


def execute(request: Request) -> tuple[Results, list[Rendered]]:
    with ExitStack() as stack:
        stack.enter_context(registry.loaded(_as_list(request.plugins)))
        suite, outputs = (
            _suite(request),
            request.proba if request.logits is None else request.logits,
        )
        if outputs is not None and (request.models or request.group):
            raise InputError(
                "models and group apply to data with features, not to proba or logits."
            )
        has_calibration = suite.calibration > 0 or (
            outputs is not None and request.test is not None
        )
        plan = make_plan(
            suite, outputs is not None, has_calibration, request.rank_by, request.against
        )
        if request.data_dir and not Path(request.data_dir).is_dir():
            raise InputError(f"The data folder {request.data_dir} does not exist.")
        executor, guard = _executors(request, stack)
        columns = Columns(
            request.test, request.target, request.group, tuple(_as_list(request.drop))
        )
        if outputs is not None:
            dataset = outputs_dataset(
                outputs, request.logits is not None, request.test, request.target, columns.drop
            )
            suite, columns = suite.with_values(datasets=[dataset]), Columns()
        cache = cache_folder(request.cache)
        sources = Loader(
            suite, columns, Path(request.data_dir) if request.data_dir else None, cache, guard
        ).sources()
        store = Store(cache, fresh=request.force)
        store.check_writable()
        if request.out:
            folder.check_writable(Path(request.out))

        recorder = Recorder(plan, guard)
        _compute(plan, sources, executor, store, recorder, reporting=bool(request.out))
        settings = {
            "rank_by": find_metric(request.rank_by).name,
            "against": request.against,
            "command": request.command,
        }
        results = recorder.results(sources, settings)
        return results, publish(
            results, plan.reports, Path(request.out), guard, store
        ) if request.out else []


def run(
    suite: Place | None = None,
    *,
    data: Any = None,
    proba: Any = None,
    logits: Any = None,
    test: Place | None = None,
    target: str | None = None,
    group: str | None = None,
    drop: Sequence[str] = (),
    methods: Sequence[str] | None = None,
    models: Sequence[Any] | None = None,
    plugins: Iterable[Place] = (),
    seeds: int | None = None,
    calibration: float | None = None,
    rank_by: str = "u65",
    against: str | None = None,
    out: Place | None = None,
    cache: Place | None = None,
    data_dir: Place | None = None,
    jobs: int = 1,
    scheduler: str | None = None,
    timeout: float | None = None,
    force: bool = False,
) -> Results:
    """Compare methods. The arguments are the flags of `bench run`, which docs/reference.md describes.

    `data` also takes a DataFrame, a `bench.Data` or a pair (X, y); `proba` and `logits` a pair (values, y); and
    `models` scikit-learn classifiers. Reports are made only when `out` is given. A method that fails does not raise:
    see the table's `status` and `reason`.
    """
    results = execute(Request(**locals()))[0]
    for problem in results._problems():
        say(problem)
    return results
