"""A run from start to finish: plan, load, train, decide, score, report."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from ..core.messages import say
from ..data.files.reading import FilePath, as_list
from ..execution.job import Job
from ..execution.places import executors
from ..execution.scheduler import Scheduler
from ..execution.store import Store, cache_folder
from ..plugins.catalogue import Catalogue
from ..plugins.loading import loaded
from ..reporting import folder
from ..reporting.record import Record
from ..reporting.rendering import Rendered
from ..reporting.results import Results
from .collecting import Collect
from .jobs import decision_key, model_key
from .loading import Loader
from .plan import Plan, make_plan
from .publishing import publish
from .recording import Recorder
from .request import Request
from .source import Source
from .trial import trial


def _check_can_travel(request: Request, plan: Plan, catalogue: Catalogue) -> None:
    """Fail now, and not once other methods have been trained."""
    for method in plan.methods:
        model_key(method.model, catalogue)
        if method.decision:
            decision_key(method.decision, catalogue)
    reports = plan.reports if request.out else []
    for plugin in (*plan.metrics.values(), *reports):
        catalogue.hash_of(plugin)


def _compute(
    request: Request, plan: Plan, sources: Sequence[Source], scheduler: Scheduler
) -> Record:
    """Only a run with a result folder draws curves, on each first split, and collects."""
    reporting = bool(request.out)
    splits = [split for source in sources for split in source.splits]
    firsts = [source.first_split for source in sources if reporting and not source.failure]
    trials = {split: trial(split, plan, with_curves=split in firsts) for split in splits}
    collections = []
    if firsts:
        models = {method.model: form.model for method, form in trials[firsts[0]].forms.items()}
        collectors = (report for report in plan.reports if report.collect)
        collections = [Collect(report, firsts[0], tuple(models.items())) for report in collectors]

    jobs: list[Job] = [job for each in trials.values() for job in each.jobs]
    rows = [job for each in trials.values() for job in each.answers.values()]
    recorder = Recorder(plan, scheduler.outcomes([*jobs, *collections], rows))

    for source in sources:
        if source.failure:
            recorder.add_unloaded(source)
        for split in source.splits:
            recorder.add_trial(trials[split])
    for collection in collections:
        recorder.add_collection(collection)
    return recorder.record(sources, request.command)


def _tally(scheduler: Scheduler, store: Store) -> str:
    text = f"{scheduler.computed} tasks computed, {scheduler.reused} taken from the cache"
    if store.damaged:
        text += f"; {store.damaged} damaged cache entries were ignored"
    return text + "."


def execute(request: Request) -> tuple[Results, list[Rendered]]:
    with loaded(as_list(request.plugins)):
        request = request.completed()
        plan = make_plan(request)
        cache = cache_folder(request.cache)
        store = Store(cache, fresh=request.force)
        catalogue = Catalogue()
        _check_can_travel(request, plan, catalogue)
        with executors(catalogue, request.jobs, request.timeout, request.scheduler) as places:
            loader = Loader(request, plan, Scheduler(catalogue, places, store), cache / "data")
            sources = loader.sources()
            store.check_writable()
            if request.out:
                folder.check_writable(Path(request.out))
            scheduler = Scheduler(catalogue, places, store)  # which counts the methods' work alone
            record = _compute(request, plan, sources, scheduler)
            del sources  # the reports can use the data's memory
            say(_tally(scheduler, store))
            if not request.out:
                return Results(record), []
            return publish(record, plan.reports, Path(request.out), scheduler)


def run(
    suite: FilePath | None = None,
    *,
    data: Any = None,
    proba: Any = None,
    logits: Any = None,
    test: Any = None,
    target: str | None = None,
    group: str | None = None,
    drop: Sequence[str] = (),
    labels: FilePath | Sequence[FilePath] = (),
    classes: Sequence[Any] = (),
    no_header: bool = False,
    sheet: str | None = None,
    encoding: str | None = None,
    methods: Sequence[str] | None = None,
    models: Sequence[Any] | None = None,
    plugins: Iterable[FilePath] = (),
    seeds: int | None = None,
    calibration: float | None = None,
    rank_by: str = "u65",
    against: str | None = None,
    out: FilePath | None = None,
    cache: FilePath | None = None,
    data_dir: FilePath | None = None,
    jobs: int = 1,
    scheduler: str | None = None,
    timeout: float | None = None,
    force: bool = False,
    folds: int | None = None,
    sweep: Mapping[str, Any] | None = None,
    apart: bool | None = None,
    time: str | None = None,
    refit: bool | None = None,
    by: Any = None,
    unknown: Any = (),
    costs: Any = None,
    review_cost: float | None = None,
) -> Results:
    """Compare methods. The arguments are the flags of `bench run`: see docs/reference.md.

    `data` also takes a DataFrame, a `bench.Data` or a pair (X, y); `proba` and `logits` a pair
    (values, y); `test` such a pair, a DataFrame, or a list; `sweep` a dict of lists;
    `by` a segment for each row, the test rows last; `costs` a DataFrame or a dict of dicts; and
    `models` scikit-learn classifiers. Reports are made only when `out` is given. A method that
    fails does not raise: see the table's `status` and `reason`.
    """
    results, _ = execute(Request(**locals()))
    results._warn_of_broken_guarantees()
    for problem in results._problems():
        say(problem)
    return results
