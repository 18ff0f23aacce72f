"""A method: a model with a decision."""

from collections.abc import Sequence
from dataclasses import dataclass

from .core.errors import InputError, listed
from .core.evidence import KINDS
from .decision.decision import Decision, parse_decision
from .learning.models import (
    _NeedsBase,
    parse_model,
)
from .learning.training import Model
from .plugins import registry
from .plugins.parts import Part as Part  # old pickles look for it here
from .plugins.parts import split_model

_MASSES_OVER_BASE = "relabel"


@dataclass(frozen=True)
class Method:
    """A row of the leaderboard. A model that gives sets has no decision."""

    model: Model
    decision: Decision | None

    @property
    def text(self) -> str:
        return self.decision.text if self.decision else self.model.text

    @property
    def kind(self) -> str:
        return self.decision.rule.plugin.takes if self.decision else "sets"


def _with_evidence(model: Model, decision: Decision) -> Method:
    rule = decision.rule.plugin
    if rule.takes not in model.gives:
        able = [name for name, other in registry.available("model").items() if rule.takes in other.gives]
        raise InputError(
            f"{rule.name} takes {KINDS[rule.takes]}, but {model.text} gives "
            f"{' or '.join(KINDS[kind] for kind in model.gives)}. "
            f"Write MODEL/{decision.text}, with one of: {listed(able)}."
        )
    return Method(model, decision)


def expand(text: str, bases: Sequence[Model]) -> list[Method]:
    """The methods that a string stands for: one, or one for each base model."""
    model_text, rest = split_model(text)
    name = rest.partition(":")[0].strip()
    standalone = registry.available("model").get(name)
    if model_text is None and standalone and "sets" in standalone.gives and name not in registry.available("rule"):
        return [Method(parse_model(rest), None)]
    decision = parse_decision(rest)
    if model_text is None:
        needs_masses = decision.rule.plugin.takes == "masses"
        models = [
            parse_model(_MASSES_OVER_BASE, base)
            if needs_masses and "masses" not in base.gives and not base.given
            else base
            for base in bases
        ]
    else:
        try:
            models = [parse_model(model_text)]
        except _NeedsBase:
            models = [parse_model(model_text, base) for base in bases]
    return [_with_evidence(model, decision) for model in models]
