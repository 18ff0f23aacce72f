"""A method less its model: `rule[:k=v,...][+tuner[:k=v,...]]`, parsed and checked."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from ..core.arrays import Array
from ..core.errors import InputError, listed, unknown
from ..core.evidence import SETS
from ..plugins import registry
from ..plugins.base import Params, Plugin, call_with
from ..plugins.parts import Part, parse_part, split_model, split_tuner
from ..plugins.records import (
    KNOWN,
    ConformalPlugin,
    MetricPlugin,
    ModelPlugin,
    RulePlugin,
    TunerPlugin,
)
from ..scoring.metrics import find_metric
from ..scoring.promise import COVERAGE, PROMISABLE, Promise, guaranteed_coverage

Ranges = Mapping[str, tuple[float, float]]

_MOST_TRIALS = 1_000_000


@dataclass(frozen=True)
class Decision:
    """A rule, and perhaps a tuner. Two decisions with one text are equal.

    ranges: those of the rule's tunable parameters that were not set by hand.
    metric: the one that the tuner names.
    inner: the one that its rule wraps.
    """

    text: str
    rule: Part[RulePlugin] = field(compare=False)
    ranges: Ranges = field(compare=False)
    tuner: Part[TunerPlugin] | None = field(default=None, compare=False)
    metric: MetricPlugin | None = field(default=None, compare=False)
    inner: "Decision | None" = field(default=None, compare=False)

    @property
    def needs(self) -> set[str]:
        """What its rule and any that it wraps must know of rows, and the features for a tuner."""
        of_tuner = {"features"} & set(self.metric.needs if self.metric else ())
        return {*self.rule.plugin.needs, *of_tuner, *(self.inner.needs if self.inner else ())}

    @property
    def uses_folds(self) -> bool:
        """Whether the folds' models answer new rows too, so that its promise holds with them."""
        return "fold_proba" in self.needs

    @property
    def plugins(self) -> list[Plugin]:
        """Its rule and tuner, and those that it wraps."""
        own: list[Plugin] = [part.plugin for part in (self.rule, self.tuner) if part]
        return own + (self.inner.plugins if self.inner else [])

    @property
    def needs_calibration(self) -> bool:
        return bool(self.tuner or self.rule.plugin.calibrates)

    @property
    def fixed_params(self) -> Params:
        """Those of the rule that are not left to a tuner."""
        left_open = self.ranges if self.tuner else ()
        return {name: value for name, value in self.rule.params.items() if name not in left_open}

    @property
    def promise(self) -> Promise | None:
        """Not yet resting on any rows."""
        plugin, params = self.rule.plugin, self.rule.params
        if self.tuner:
            return _promise_of(self.tuner, plugin)
        if self.inner and plugin.guarantee == plugin.wraps:
            promise = _kept_by(plugin, self.inner.promise)
        elif plugin.guarantee or isinstance(plugin, ConformalPlugin):
            level = round(1 - float(params[plugin.guarantee or "epsilon"]), 12)
            promise = Promise(COVERAGE, level, guaranteed=bool(plugin.guarantee))
        else:
            return None
        if promise and plugin.long_run:
            slack = float(call_with(plugin.long_run, {"level": promise.level} | params))
            promise = replace(promise, guaranteed=True, slack=slack)
        if promise and plugin.holds_if and not call_with(plugin.holds_if, params):
            promise = promise.aimed_at()
        return promise

    @property
    def guarantee(self) -> float | None:
        return guaranteed_coverage(self.promise)

    def rule_with(self, chosen: Mapping[str, Any]) -> Part[RulePlugin]:
        """The rule with these parameters, checked, in place of its own."""
        plugin = self.rule.plugin
        return Part(plugin, plugin.resolve({**self.rule.params, **chosen}))


def _as_given(sets: Array) -> Array:
    return sets.copy()


# The decision of a model that gives sets, and of a baseline.
AS_GIVEN = Decision("as given", Part(RulePlugin("as given", _as_given, takes=SETS), {}), {})


def _kept_by(wrapper: RulePlugin, promise: Promise | None) -> Promise | None:
    """Unless the wrapper has a scope, only coverage on average is known to be kept."""
    if promise and wrapper.scope == KNOWN:
        return replace(promise, known_only=True)
    if wrapper.scope or promise is None:
        return promise
    level = wrapper.pools(promise.level) if wrapper.pools else promise.level
    if promise.metric != COVERAGE or level <= 0:
        return None
    return replace(promise, level=round(level, 12), confidence=None)


def _promise_of(tuner: Part[TunerPlugin], rule: RulePlugin) -> Promise | None:
    plugin = tuner.plugin
    if plugin.promise is None:
        return None
    metric, level, confidence = call_with(plugin.promise, tuner.params)
    if metric not in PROMISABLE:
        raise unknown(f"metric for the promise of {plugin.name}", metric, PROMISABLE)
    is_proven = rule.has_entry or not plugin.proof_needs_entry
    return Promise(metric, round(float(level), 12), confidence, guaranteed=is_proven)


def _has_one_threshold(decision: Decision) -> bool:
    plugin, promise = decision.rule.plugin, decision.promise
    if decision.inner:
        return plugin.scope == "all" and _has_one_threshold(decision.inner)
    if not (promise and decision.guarantee) or promise.confidence:
        return False
    return not plugin.by_class if isinstance(plugin, ConformalPlugin) else not plugin.calibrates


def wrapping(rule: Part[RulePlugin]) -> tuple[Part[RulePlugin], Decision | None]:
    """The rule, taking what the method that it wraps takes, and that method if there is one."""
    plugin = rule.plugin
    if not plugin.wraps:
        return rule, None
    inner = parse_decision(rule.params[plugin.wraps])
    kind = inner.rule.plugin.takes
    if inner.needs_calibration and not plugin.learn:
        raise InputError(f"{plugin.name} learns nothing, so it cannot calibrate {inner.text}.")
    if inner.rule.plugin.update:
        name = inner.rule.plugin.name
        raise InputError(f"Inside {plugin.name}, {name} would never be updated. Use it alone.")
    if plugin.pools and not _has_one_threshold(inner):
        raise InputError(
            f"{plugin.name} needs a method that guarantees coverage on average by one threshold "
            f"for all rows, such as lac:epsilon=0.1, and {inner.text} is none. A wrapper such as "
            f"mondrian can go around {plugin.name}."
        )
    if kind is plugin.takes:
        return rule, inner
    if not plugin.takes_any:
        raise InputError(
            f"{plugin.name} wraps rules on {plugin.takes.noun}, but {inner.text} takes {kind.noun}."
        )
    return Part(replace(plugin, takes=kind), rule.params), inner


def _check_trials(tuner: Part[TunerPlugin], ranges: Ranges) -> None:
    if tuner.plugin.trials is None:
        return
    count = call_with(tuner.plugin.trials, tuner.params, ranges)
    if count > _MOST_TRIALS:
        raise InputError(
            f"{tuner.plugin.name} would try {count:,} values, and the limit is {_MOST_TRIALS:,}."
        )


def _check_pairing(rule: RulePlugin, tuner: TunerPlugin, ranges: Ranges) -> None:
    if not rule.tune:
        raise InputError(
            f"The rule {rule.name} has no parameter to tune, by {tuner.name}, grid or optuna. "
            f"Leave out +{tuner.name}."
        )
    if not ranges:
        raise InputError(
            f"{listed(rule.tune)} is set by hand and also left to {tuner.name}. "
            "Do one or the other."
        )
    if "entry" in tuner.needs and not rule.has_entry:
        raise InputError(
            f"{tuner.name} needs a rule whose sets grow with one parameter and that gives its "
            f"entry values; {rule.name} does not. Use {rule.name}+grid or {rule.name}+optuna."
        )
    lacked = [name for name in tuner.needs if name not in ("entry", *ranges)]
    if lacked:
        raise InputError(
            f"{tuner.name} chooses {listed(lacked)}, which {rule.name} lacks. Use grid or optuna."
        )


def _check_keeps_promise(rule: RulePlugin, tuner: Part[TunerPlugin]) -> None:
    """What a rule learns from the calibration labels would flatter a tuner's count on them.

    One threshold on a fixed score does not: a tuner of coverage only picks its rank.
    """
    promise = _promise_of(tuner, rule)
    if not (promise and promise.guaranteed and rule.calibrates):
        return
    is_one_threshold = isinstance(rule, ConformalPlugin) and rule.has_entry and not rule.by_class
    if is_one_threshold and promise.metric == COVERAGE:
        return
    name = tuner.plugin.name
    others = f"reject+{name} or ndc+{name}"
    if promise.metric == COVERAGE and isinstance(rule, ConformalPlugin):
        others = f"{rule.name}:epsilon={1 - promise.level:g}, or lac+{name}"
    raise InputError(
        f"{rule.name}+{name} could promise nothing, as {rule.name} learns from the same "
        f"calibration rows. Use {others}."
    )


def _find_rule(name: str) -> RulePlugin:
    rule = registry.get(RulePlugin, name)
    if rule:
        return rule
    models = registry.available(ModelPlugin)
    if name in models:
        raise InputError(
            f"{name} is a model, and a rule is needed here. Write, for example, {name}/RULE. "
            "Only a rule can be tuned or wrapped, as in forest/maximality+size."
        )
    standalone = [model.name for model in models.values() if SETS in model.gives]
    raise unknown("rule", name, sorted([*registry.available(RulePlugin), *standalone]))


def _placeholders(rule: RulePlugin, ranges: Ranges) -> Params:
    """Values to hold until the tuner has chosen, for parameters with no number as their default."""
    return {
        name: low
        for name, (low, _) in ranges.items()
        if not isinstance(rule.defaults[name], int | float)
    }


def parse_decision(text: str, overrides: Mapping[str, Any] | None = None) -> Decision:
    """`overrides` are further parameters of the rule."""
    overrides = overrides or {}
    model, text = split_model(text)
    if model is not None:
        raise InputError(
            f"{model!r} is a model, but its output is already given here. Write only {text!r}."
        )
    rule_text, tuner_text = split_tuner(text)
    rule_name, given = parse_part(rule_text)
    twice = given.keys() & overrides.keys()
    if twice:
        raise InputError(f"{listed(twice)} is set both in {text!r} and as an argument.")
    given |= overrides
    rule = _find_rule(rule_name)
    ranges = {name: ends for name, ends in rule.tune.items() if name not in given}
    if tuner_text is None:
        rule_part, inner = wrapping(Part(rule, rule.resolve(given)))
        return Decision(text, rule_part, ranges, inner=inner)

    tuner_name, tuner_given = parse_part(tuner_text)
    plugin = registry.find(TunerPlugin, tuner_name)
    _check_pairing(rule, plugin, ranges)
    tuner = Part(plugin, plugin.resolve(tuner_given))
    rule_part, inner = wrapping(Part(rule, rule.resolve(_placeholders(rule, ranges) | given)))
    _check_trials(tuner, ranges)
    _check_keeps_promise(rule, tuner)
    metric = find_metric(tuner.params["metric"]) if "metric" in tuner.params else None
    return Decision(text, rule_part, ranges, tuner, metric, inner)
