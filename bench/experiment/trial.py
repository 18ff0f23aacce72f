"""A trial: every method of a run on one split."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain

from ..core.evidence import SETS
from ..data.splits import Split
from ..decision.analysis import left_open
from ..execution.job import Job
from ..learning.model import Model
from ..method import Method
from .jobs import Baseline, Choose, Decide, Score, Sweep
from .model_jobs import ModelOnSplit
from .resampling import Recalibrate, Rescore
from .source import Source


@dataclass(frozen=True, eq=False)
class Trial:
    """The jobs whose outcomes are recorded, by the methods as the run names them.

    forms: each method as it is at this split's level.
    sweeps: the curve that each lies on.
    rescores: of each answer or baseline whose scores change with the calibration rows.
    """

    split: Split
    forms: Mapping[Method, Method]
    answers: dict[Method, Job]
    baselines: dict[Model, Job]
    scores: list[Score]
    sweeps: dict[Method, Sweep]
    rescores: dict[Job, list[Rescore]]

    @property
    def jobs(self) -> list[Job]:
        """Model by model, so that each one's evidence can be let go before the next trains."""
        by_model: dict[Model, list[Job]] = defaultdict(list)
        for method, job in (*self.answers.items(), *self.sweeps.items()):
            by_model[method.model] += [job, *self.rescores.get(job, ())]
        for model, job in self.baselines.items():
            by_model[model] += [job, *self.rescores.get(job, ())]
        return [*chain.from_iterable(by_model.values()), *self.scores]


def _rows_for(split: Split, method: Method) -> Split:
    """With --refit, a method that needs no calibration rows trains on them too.

    With --cross, it needs no model for each fold.
    """
    return split if method.needs_calibration else split.refitted or split


def _answer(split: Split, method: Method, decide: Callable[..., Decide]) -> Job:
    """Each setting of the model gets its own rule, and the calibration rows choose among them."""
    settings = (ModelOnSplit(split, model) for model in method.model.candidates)
    candidates = tuple(decide(on, method.deciding, method.judge) for on in settings)
    return Choose(method, candidates) if method.judge else candidates[0]


def _baseline(split: Split, methods: Sequence[Method], keeps_proba: bool) -> Job | None:
    """The top class of these methods' model. It is the same whichever they are."""
    if all(method.kind is SETS for method in methods):
        return None
    alone = Method(methods[0].model, None)
    kind = next(kind for kind in alone.model.candidates[0].gives if kind is not SETS)
    return _answer(
        _rows_for(split, alone), alone, partial(Baseline, kind=kind, keeps_proba=keeps_proba)
    )


def _sweeps(split: Split, forms: Mapping[Method, Method]) -> dict[Method, Sweep]:
    sweeps = {}
    for method, form in forms.items():
        rule = left_open(form.decision) if form.decision else None
        if rule and not form.model.alternatives and _rows_for(split, form) is split:
            sweeps[method] = Sweep(ModelOnSplit(split, form.model), rule)
    return sweeps


def _rescores(answer: Job, split: Split, source: Source) -> list[Rescore]:
    settings = [job for job in (answer, *answer.needs) if isinstance(job, Decide)]
    n_resamples = source.n_resamples(split)
    if not (n_resamples and (settings[0].calibrates or source.reuses_rows)):
        return []
    again = tuple(Recalibrate(one, n_resamples, source.reuses_rows) for one in settings)
    return [Rescore(answer, again, metrics) for metrics in source.plan.resampled_metric_groups]


def trial(split: Split, source: Source, with_curves: bool) -> Trial:
    """Train, decide, score."""
    plan = source.plan
    forms = plan.levels[split.name.level]
    keeps_proba = any("proba" in metric.needs for metric in plan.metrics.values())
    decide = partial(Decide, keeps_proba=keeps_proba, delay=plan.study.delay)
    answers = {
        method: _answer(_rows_for(split, form), form, decide) for method, form in forms.items()
    }
    on_model: dict[Model, list[Method]] = defaultdict(list)
    for method, form in forms.items():
        on_model[method.model].append(form)
    baselines = {
        model: job for model in on_model if (job := _baseline(split, on_model[model], keeps_proba))
    }
    answered = (*answers.values(), *baselines.values())
    stored = tuple(plan.stored.on(split.name))
    scores = [Score(split, answered, metrics, stored) for metrics in plan.metric_groups]
    sweeps = _sweeps(split, forms) if with_curves else {}
    rescores = {answer: _rescores(answer, split, source) for answer in answered}
    return Trial(split, forms, answers, baselines, scores, sweeps, rescores)
