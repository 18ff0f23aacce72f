"""A method: a model with a decision."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

from .core.errors import InputError, listed
from .core.evidence import MASSES, SETS, Kind
from .core.messages import say
from .decision.decision import AS_GIVEN, Decision, parse_decision
from .learning.model import Model
from .learning.parsing import NeedsBase, parse_model
from .plugins import registry
from .plugins.parts import Part as Part  # old pickles look for it here
from .plugins.parts import part_name, split_model
from .plugins.records import MetricPlugin, ModelPlugin, RulePlugin
from .scoring.metrics import find_metric

# The model that gives a kind of evidence over a base model that does not.
_GIVEN_OVER_BASE = {MASSES: "relabel"}


@dataclass(frozen=True)
class Method:
    """A row of the leaderboard. A model that gives sets needs no decision."""

    model: Model
    decision: Decision | None

    @property
    def text(self) -> str:
        return self.decision.text if self.decision else self.model.text

    @property
    def deciding(self) -> Decision:
        """What makes its sets."""
        return self.decision or AS_GIVEN

    @property
    def kind(self) -> Kind:
        """The evidence that it takes from its model."""
        return self.deciding.rule.plugin.takes

    @property
    def needs_calibration(self) -> bool:
        return bool(self.model.alternatives or self.deciding.needs_calibration)

    @property
    def judge(self) -> MetricPlugin | None:
        """The metric that chooses among the model's alternatives: the tuner's, or else u65."""
        if not self.model.alternatives:
            return None
        return self.deciding.metric or find_metric("u65")


def check_cross(n_folds: Any, methods: Iterable[Method]) -> None:
    """0 or None stands for calibration rows that are held out."""
    if n_folds and not (isinstance(n_folds, Integral) and int(n_folds) > 1):
        raise InputError(f"cross must be a number of folds from 2 up, not {n_folds!r}.")
    needy = [method.text for method in methods if method.deciding.uses_folds]
    if needy and not n_folds:
        raise InputError(
            f"{needy[0]} needs a model for each fold of the training rows. Give --cross 5, or "
            "cross=5 in Python."
        )


def _paired(model: Model, decision: Decision) -> Method:
    rule = decision.rule.plugin
    if rule.takes not in model.gives:
        models = registry.available(ModelPlugin).values()
        able = [other.name for other in models if rule.takes in other.gives]
        given = " or ".join(model.plugin.evidence_in_words)
        raise InputError(
            f"{rule.name} takes {rule.takes.noun}, but {model.text} gives {given}. "
            f"Write MODEL/{decision.text}, with one of: {listed(able)}."
        )
    return Method(model, decision)


def _stands_alone(name: str) -> bool:
    """Whether a name with no model before it is that of a model that gives sets."""
    model = registry.get(ModelPlugin, name)
    if model is None or SETS not in model.gives:
        return False
    rule = registry.get(RulePlugin, name)
    return rule is None or (rule.builtin and not model.builtin)


def _giving(kind: Kind, base: Model) -> Model:
    if kind in base.gives or kind not in _GIVEN_OVER_BASE or not base.learns:
        return base
    return parse_model(_GIVEN_OVER_BASE[kind], base)


def _able(decision: Decision, models: list[Model]) -> list[Model]:
    """Those that give what the rule takes, if any does."""
    kind = decision.rule.plugin.takes
    able = [model for model in models if kind in model.gives]
    unable = [model.text for model in models if model not in able]
    if able and unable:
        say(f"{decision.text} takes {kind.noun}, so it does not run on {listed(unable)}.")
    return able or models


def _named_models(text: str, bases: Sequence[Model]) -> list[Model]:
    try:
        return [parse_model(text)]
    except NeedsBase:
        return [parse_model(text, base) for base in bases]


def sparing(methods: Iterable[Method]) -> dict[Method, Method]:
    """Each method, with a model that gives no bulky evidence that none of them takes."""
    methods = list(methods)
    taken = {(model, method.kind) for method in methods for model in method.model.candidates}

    def spare(model: Model) -> Model:
        unused = [kind for kind in model.gives if kind.is_bulky and (model, kind) not in taken]
        return replace(
            model,
            spared=() if model.alternatives else tuple(unused),
            alternatives=tuple(map(spare, model.alternatives)),
        )

    return {method: Method(spare(method.model), method.decision) for method in methods}


def expand(text: str, bases: Sequence[Model]) -> list[Method]:
    """The methods that a string stands for: one, or one for each base model."""
    model_text, rest = split_model(text)
    if model_text is None and _stands_alone(part_name(rest)):
        return [Method(model, None) for model in _named_models(rest, bases)]
    decision = parse_decision(rest)
    if model_text is None:
        models = _able(decision, [_giving(decision.rule.plugin.takes, base) for base in bases])
    else:
        models = _named_models(model_text, bases)
    return [_paired(model, decision) for model in models]
