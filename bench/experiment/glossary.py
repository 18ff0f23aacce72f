"""What each name in a run's tables means, from the first line of its plugin's docstring."""

from collections.abc import Iterator

from ..decision.decision import Decision
from ..plugins.base import Plugin
from .plan import Plan


def _parts(decision: Decision | None) -> Iterator[Plugin]:
    while decision:
        yield decision.rule.plugin
        if decision.tuner:
            yield decision.tuner.plugin
        decision = decision.inner


def glossary(plan: Plan) -> dict[str, str]:
    links = (link for model in plan.models for link in model.chain())
    models = [link.plugin for link in links if link.learns and not link.is_users]
    parts = [plugin for method in plan.methods for plugin in _parts(method.decision)]
    terms = {name: metric.summary for name, metric in plan.metrics.items()}
    terms |= {f"{plugin.name} ({plugin.kind})": plugin.summary for plugin in (*parts, *models)}
    return {term: meaning or "Its author gave no description." for term, meaning in terms.items()}
