"""A trial: every method of a run on one split."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

from ..core.evidence import Kind
from ..data.splits import Split
from ..decision.sweep import left_open
from ..execution.job import Job
from ..learning.model import Model
from ..method import Method
from .jobs import Decide, Score, Sweep, TakeSets, TakeTopClass, Train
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


def _answer(trained: Train, method: Method) -> Job:
    return Decide(trained, method.decision) if method.decision else TakeSets(trained)


def _baselines(split: Split, methods: Sequence[Method]) -> dict[Model, Job]:
    """Each model's own top class is its methods' baseline, whether or not argmax is among them."""
    kinds: dict[Model, list[Kind]] = defaultdict(list)
    for method in methods:
        kinds[method.model].append(method.kind)
    return {model: TakeTopClass(Train(split, model), tuple(kinds[model])) for model in kinds}


def _sweeps(split: Split, methods: Sequence[Method]) -> dict[Method, Sweep]:
    sweeps = {}
    for method in methods:
        rule = left_open(method.decision) if method.decision else None
        if rule:
            sweeps[method] = Sweep(Train(split, method.model), rule)
    return sweeps


def trial(split: Split, plan: Plan, with_curves: bool) -> Trial:
    """Train, decide, score."""
    trained = {method: Train(split, method.model) for method in plan.methods}
    answers = {method: _answer(trained[method], method) for method in plan.methods}
    baselines = _baselines(split, plan.methods)
    answered = (*answers.values(), *baselines.values())
    scores = [Score(split, answered, metrics) for metrics in plan.metric_groups]
    sweeps = _sweeps(split, plan.methods) if with_curves else {}
    return Trial(split, answers, baselines, scores, sweeps)
