"""A trial: every method of a run on one split."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain

from ..core.evidence import Kind
from ..data.splits import Split
from ..decision.sweep import left_open
from ..execution.job import Job
from ..learning.model import Model
from ..method import Method
from .jobs import AfterTraining, Choose, Decide, Score, Sweep, TakeSets, TakeTopClass, Train
from .plan import Plan


@dataclass(frozen=True, eq=False)
class Trial:
    """The jobs whose outcomes are recorded. `sweeps` has the curve that each method lies on."""

    split: Split
    answers: dict[Method, Job]
    baselines: dict[Model, Job]
    scores: list[Score]
    sweeps: dict[Method, Sweep]

    @property
    def jobs(self) -> list[Job]:
        """Model by model, so that each one's evidence can be let go before the next trains."""
        by_model = {model: [job] for model, job in self.baselines.items()}
        for method, job in (*self.answers.items(), *self.sweeps.items()):
            by_model[method.model].append(job)
        return [*chain.from_iterable(by_model.values()), *self.scores]


def _best_setting(split: Split, method: Method, answer: Callable[..., AfterTraining]) -> Job:
    """`answer` on each setting of the method's model, of which the calibration rows choose."""
    trainings = (Train(split, model) for model in method.model.candidates)
    candidates = tuple(answer(trained, judge=method.judge) for trained in trainings)
    return Choose(candidates) if method.judge else candidates[0]


def _answer(split: Split, method: Method) -> Job:
    answer = partial(Decide, decision=method.decision) if method.decision else TakeSets
    return _best_setting(split, method, answer)


def _baselines(split: Split, methods: Sequence[Method]) -> dict[Model, Job]:
    """Each model's own top class is its methods' baseline, whether or not argmax is among them."""
    kinds: dict[Model, list[Kind]] = defaultdict(list)
    for method in methods:
        kinds[method.model].append(method.kind)
    baselines = {}
    for model in kinds:
        top_class = partial(TakeTopClass, kinds=tuple(kinds[model]))
        baselines[model] = _best_setting(split, Method(model, None), top_class)
    return baselines


def _sweeps(split: Split, methods: Sequence[Method]) -> dict[Method, Sweep]:
    sweeps = {}
    for method in methods:
        rule = left_open(method.decision) if method.decision else None
        if rule and not method.model.alternatives:
            sweeps[method] = Sweep(Train(split, method.model), rule)
    return sweeps


def trial(split: Split, plan: Plan, with_curves: bool) -> Trial:
    """Train, decide, score."""
    answers = {method: _answer(split, method) for method in plan.methods}
    baselines = _baselines(split, plan.methods)
    answered = (*answers.values(), *baselines.values())
    scores = [Score(split, answered, metrics) for metrics in plan.metric_groups]
    sweeps = _sweeps(split, plan.methods) if with_curves else {}
    return Trial(split, answers, baselines, scores, sweeps)
