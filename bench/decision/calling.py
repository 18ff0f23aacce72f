"""What the engine gives a rule and its helpers."""

from ..core.inputs import Context
from ..core.rows import Rows
from ..plugins.base import Params
from ..plugins.parts import Part
from ..plugins.records import KNOWN, RulePlugin

Rule = Part[RulePlugin]


class Wrapped(str):
    """A wrapper's inner method. It carries what holds for all the wrapper's rows, such as costs."""

    context: Context


def params_on(rule: Rule, rows: Rows) -> Params:
    name = rule.plugin.wraps
    if not name:
        return rule.params
    inner = Wrapped(rule.params[name])
    inner.context = rows.context.common | {"feature_names": None}  # it may be given others
    if rule.plugin.scope == KNOWN:
        inner.context |= {"unknown_labels": None}
    return rule.params | {name: inner}


def inputs_on(rule: Rule, rows: Rows) -> Params:
    plugin = rule.plugin
    plugin.takes.check_serves(rows.evidence, plugin.name)
    rows.context.check_has(plugin.needs, plugin.name)
    inputs = {name: rows.context.offered(name) for name in plugin.offered} | {"seed": rows.seed}
    if "row_inputs" in plugin.needs:
        inputs["row_inputs"] = rows.context.by_row.arguments
    if "uniform" in plugin.needs:
        inputs["uniform"] = rows.uniform
    return inputs
