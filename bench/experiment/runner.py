"""A run from start to finish: plan, load, train, decide, score, report."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..core.messages import say
from ..execution.cache import Store, cache_folder
from ..execution.job import Job
from ..execution.places import executors
from ..execution.scheduler import Scheduler
from ..plugins.catalogue import Catalogue
from ..plugins.loading import loaded
from ..plugins.option_fields import FilePath, accepting
from ..reporting import folder
from ..reporting.record import Record
from ..reporting.rendering import Rendered
from ..reporting.results import Results
from .collecting import Collect
from .jobs import decision_key
from .load_data import Loader
from .model_jobs import model_key
from .options import OPTIONS, Options
from .plan import Plan, make_plan
from .publishing import publish
from .recording import Recorder
from .source import Source
from .suite import resolve
from .trial import trial


def _check_can_travel(plan: Plan, catalogue: Catalogue) -> None:
    """Fail now, and not once other methods have been trained."""
    for method in plan.methods:
        model_key(method.model, catalogue)
        if method.decision:
            decision_key(method.decision, catalogue)
    reports = [report for report in plan.reports if plan.execution.out or report.collect]
    for plugin in (*plan.metrics.values(), *reports):
        catalogue.hash_of(plugin)


def _compute(
    plan: Plan, sources: Sequence[Source], scheduler: Scheduler, command: str | None
) -> Record:
    """Curves are drawn on each dataset's first split, and reports collect on the first of all."""
    firsts = [source.first_split for source in sources if not source.failure]
    trials = {
        split: trial(split, source, with_curves=split in firsts)
        for source in sources
        for split in source.splits
    }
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
    return recorder.record(sources, command)


def _tally(scheduler: Scheduler, store: Store) -> str:
    text = f"{scheduler.computed} tasks computed, {scheduler.reused} taken from the cache"
    if store.damaged:
        text += f"; {store.damaged} damaged cache entries were ignored"
    return text + "."


def execute(options: Options, command: str | None = None) -> tuple[Results, list[Rendered]]:
    """`command` is the one that was typed, if one was."""
    how = options.execution
    with loaded(how.plugins):
        plan = make_plan(options)
        cache = cache_folder(how.cache)
        store = Store(cache, fresh=how.force)
        catalogue = Catalogue()
        _check_can_travel(plan, catalogue)
        with executors(catalogue, how.jobs, how.timeout, how.scheduler) as places:
            sources = Loader(plan, Scheduler(catalogue, places, store), cache / "data").sources()
            plan.stored.check_datasets(source.facts for source in sources if not source.failure)
            store.check_writable()
            if how.out:
                folder.check_writable(Path(how.out))
            scheduler = Scheduler(catalogue, places, store)  # which counts the methods' work alone
            record = _compute(plan, sources, scheduler, command)
            del sources  # the reports can use the data's memory
            say(_tally(scheduler, store))
            if not how.out:
                return Results(record), []
            return publish(record, plan.reports, Path(how.out), scheduler)


@accepting(OPTIONS)
def run(suite: FilePath | None = None, **options: Any) -> Results:
    """Compare methods on the same splits.

    Each argument is a flag of `bench run`, and replaces the suite's key. Files are written only if
    there is an `out`. A method that fails does not raise an error: see the table's `status` and
    `reason`.

    Parameters
    ----------
    suite : str or Path, optional
        A built-in suite's name, or a TOML file.

    Returns
    -------
    Results

    Notes
    -----
    Some arguments also take values from memory. `data` takes a DataFrame, a `Data` or a pair (X,
    y). `proba` and `logits` take a pair (values, y). `test` takes such a pair, a DataFrame, or a
    list of those. `sweep` takes a dict of lists, and `by` a segment for each row, with the test
    rows last. `costs` takes a DataFrame or a dict of dicts, and `models` scikit-learn classifiers.

    Examples
    --------
    >>> methods = ["argmax", "lac:epsilon=0.1"]
    >>> results = bench.run(data="wine", models=["nbc"], methods=methods, seeds=2, jobs=0)
    >>> results.table[["method", "seed", "status"]]
                method  seed status
    0           argmax     0     ok
    1  lac:epsilon=0.1     0     ok
    2           argmax     1     ok
    3  lac:epsilon=0.1     1     ok
    """
    results, _ = execute(resolve(suite, options))
    results._warn_of_broken_guarantees()
    for problem in results._problems():
        say(problem)
    return results
