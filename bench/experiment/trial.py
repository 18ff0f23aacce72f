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
from .jobs import Baseline, Choose, Decide, ModelOnSplit, Score, Sweep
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
    """With --refit, a method that needs no calibration rows trains on them too."""
    return split if method.needs_calibration else split.refitted or split


def _answer(split: Split, method: Method, decide: Callable[..., Decide] = Decide) -> Job:
    """Each setting of the model gets its own rule, and the calibration rows choose among them."""
    settings = (ModelOnSplit(split, model) for model in method.model.candidates)
    candidates = tuple(decide(on, method.deciding, method.judge) for on in settings)
    return Choose(method, candidates) if method.judge else candidates[0]


def _baseline(split: Split, methods: Sequence[Method]) -> Job | None:
    """The top class of these methods' model, trained on the most rows that any of them uses."""
    kinds = [one.kind for one in methods if one.kind is not SETS]
    if not kinds:
        return None
    least_needy = min(methods, key=lambda method: method.needs_calibration)
    alone = Method(least_needy.model, None)
    return _answer(_rows_for(split, least_needy), alone, partial(Baseline, kind=kinds[-1]))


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
    answers = {method: _answer(_rows_for(split, form), form) for method, form in forms.items()}
    on_model: dict[Model, list[Method]] = defaultdict(list)
    for method, form in forms.items():
        on_model[method.model].append(form)
    baselines = {model: job for model in on_model if (job := _baseline(split, on_model[model]))}
    answered = (*answers.values(), *baselines.values())
    scores = [Score(split, answered, metrics) for metrics in plan.metric_groups]
    sweeps = _sweeps(split, forms) if with_curves else {}
    rescores = {answer: _rescores(answer, split, source) for answer in answered}
    return Trial(split, forms, answers, baselines, scores, sweeps, rescores)
