"""A rule with its parameters chosen: decide, calibrate, save and load."""

import inspect
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from ..core.arrays import Array
from ..core.errors import InputError
from ..core.evidence import Evidence, Kind
from ..core.hashing import hash_bytes
from ..core.labels import (
    by_name,
    class_list,
    encode,
    named_columns,
    warn_if_near_chance,
    warn_of_idle_columns,
)
from ..core.messages import warn
from ..core.rows import Context, LabelledRows, Rows
from ..plugins import registry
from ..plugins.base import Params
from ..plugins.parts import Part, parse_part, part_name, split_model, split_tuner
from ..plugins.records import RulePlugin
from ..scoring.metrics import Predictions
from . import rule_file, rules
from .decision import Decision, parse_decision, wrapping
from .rule_file import SavedRule
from .tuning import tune

_NO_SOURCE = "unknown"


@dataclass(frozen=True, eq=False)
class Predictor(rules.Calibrated):
    """A calibrated rule, as `bench.calibrate` and `bench.load` give it.

    method: the method string.
    params: the rule's parameters, the chosen ones included.
    classes: what each column of the sets means.
    guarantee: the coverage that is guaranteed on rows drawn like the calibration rows, or None.
    calibration: the number of calibration `rows`, and the `coverage` and mean `size` on them.
    details: what the tuner noted.
    """

    method: str
    params: Params
    classes: list[Any]
    guarantee: float | None
    calibration: Params
    details: Params
    _rule: RulePlugin = field(repr=False)
    _learned: Any = field(repr=False)
    _seed: int = field(repr=False)

    def predict_set(
        self, evidence: Any, *, by: ArrayLike | None = None, features: ArrayLike | None = None
    ) -> Array:
        """The sets, bool (n, K). A DataFrame's columns are matched to `classes` by name.

        `by` has each row's segment, and `features` its features, for a rule that needs them.
        """
        values = self._rule.takes.shaped(by_name(evidence, self.classes))
        n_rows, n_columns = values.shape
        if n_columns != len(self.classes):
            raise InputError(
                f"This rule was calibrated on {len(self.classes)} classes, not {n_columns}."
            )
        rule = Part(self._rule, self.params)
        context = Context.of(n_rows, self.classes, by, features)
        return rules.check_and_apply(rule, values, self._seed, self._learned, context)

    def _saved(self) -> SavedRule:
        return SavedRule(
            method=self.method,
            rule=self._rule.name,
            params=self.params,
            classes=self.classes,
            guarantee=self.guarantee,
            calibration=self.calibration,
            details=self.details,
            learned=rule_file.mapped(self._learned, Predictor, Predictor._saved),
            seed=self._seed,
            source=_source_hash(self._rule),
        )

    def save(self, path: str | PathLike[str]) -> None:
        """Write a small JSON file, from which `bench.load` gives the same sets."""
        rule_file.write(Path(path), self._saved())


def sets_of(rule: Predictor, rows: Rows) -> Array:
    return rule.predict_set(rows.evidence, by=rows.context.segments, features=rows.context.features)


def _source_hash(rule: RulePlugin) -> str | None:
    """Of a user's rule. A built-in rule has none, as it keeps its meaning in every release."""
    if rule.builtin:
        return None
    try:
        return hash_bytes(inspect.getsource(rule.function).encode())
    except OSError:  # it was typed at a prompt
        return _NO_SOURCE


def _rule_of(saved: SavedRule, path: Path) -> RulePlugin:
    """The user's rule or the built-in one, whichever was saved, even if they share their name."""
    advice = "If it is a plugin's rule, import the plugin or give --plugin."
    try:
        rule = registry.find(RulePlugin, saved.rule)
    except InputError as error:
        raise InputError(f"{path}: {error} {advice}") from None
    if saved.source and rule.builtin:
        raise InputError(f"{path} was not saved from the built-in {rule.name}. {advice}")
    built_in = registry.builtins(RulePlugin).get(rule.name, rule)
    if saved.source is None and rule is not built_in:
        warn(f"{path} seems to be of the built-in {rule.name}, which is used here, and not yours.")
        return built_in
    if saved.source not in (None, _NO_SOURCE, _source_hash(rule)):
        warn(
            f"The rule {rule.name} has changed since {path} was saved, so its sets may differ. "
            "Calibrate it again."
        )
    return rule


def _restored(saved: SavedRule, path: Path) -> Predictor:
    plugin = _rule_of(saved, path)
    rule_text, _ = split_tuner(saved.method)
    # JSON has no tuples, but the method's text does.
    tuples = {k: value for k, value in parse_part(rule_text)[1].items() if isinstance(value, tuple)}
    rule, _ = wrapping(Part(plugin, plugin.resolve(saved.params | tuples)))
    return Predictor(
        method=saved.method,
        params=rule.params,
        classes=saved.classes,
        guarantee=saved.guarantee,
        calibration=saved.calibration,
        details=saved.details,
        _rule=rule.plugin,
        _learned=rule_file.mapped(saved.learned, SavedRule, partial(_restored, path=path)),
        _seed=saved.seed,
    )


def load(path: str | PathLike[str]) -> Predictor:
    """Read a rule that `Predictor.save` wrote. A plugin's rule must have been imported first."""
    return _restored(rule_file.read(Path(path)), Path(path))


def _parsed(method: str, arguments: Params) -> tuple[Decision, Any, Any]:
    """The decision, `by` and `features`. A rule's own parameter of either name keeps it."""
    _, text = split_model(method)
    plugin = registry.get(RulePlugin, part_name(split_tuner(text)[0]))
    own = plugin.defaults if plugin else ()
    params = dict(arguments)
    by, features = (None if name in own else params.pop(name, None) for name in ("by", "features"))
    return parse_decision(method, params), by, features


def decide(rule: str, evidence: Any, /, *, seed: int = 0, **params: Any) -> Array:
    """The sets, bool (n, K), of a rule that needs no calibration: `decide("ndc", p, beta=1)`.

    It takes `by=` and `features=` as `calibrate` does.
    """
    decision, by, features = _parsed(rule, params)
    if decision.needs_calibration:
        raise InputError(
            f"{rule} needs calibration rows. "
            f"Use bench.calibrate({rule!r}, evidence, y).predict_set(...)."
        )
    values = decision.rule.plugin.takes.shaped(evidence)
    context = Context.of(len(values), None, by, features)
    return rules.check_and_apply(decision.rule, values, seed, None, context)


def labelled(
    decision: Decision,
    values: Any,
    y: ArrayLike,
    classes: Iterable[Any] | None,
    seed: int,
    by: Any,
    features: Any,
) -> tuple[LabelledRows, list[Any] | None]:
    """A user's calibration rows, checked, and the names of their classes if they have any."""
    table, names = named_columns(values, classes)
    kind = decision.rule.plugin.takes
    evidence = kind.check(table)
    if names is not None:
        names = class_list(names, evidence.shape[1])
    labels = encode(y, evidence.shape, names)
    context = Context.of(len(evidence), names, by, features)
    outer = rules.learning_on.get()
    if outer is None:
        _warn_of_doubts(kind, table if classes is None else None, evidence, labels)
    elif names is None and outer.n_classes == evidence.shape[1]:
        context = replace(context, classes=outer.context.classes)
    return LabelledRows(evidence, seed, labels, context=context), names


def _warn_of_doubts(kind: Kind, table: Any, evidence: Evidence, y: Array) -> None:
    if not kind.has_probabilities:  # a sum of 1 shows that no column is surplus
        warn_of_idle_columns(table, y, f"The {kind.noun}")
    top = kind.top_class(evidence)
    if top is not None:
        warn_if_near_chance(top, y, evidence.shape[1], f"The {kind.noun}")


def fit(decision: Decision, rows: LabelledRows, classes: list[Any] | None = None) -> Predictor:
    """Tune and learn. With no `classes`, they are the column numbers."""
    rule, details = tune(decision, rows)
    learned = rules.learn(rule, rows)
    summary: Params = {"rows": len(rows)}
    if len(rows):
        predictions = Predictions.of(rows.y, rules.apply(rule, rows, learned))
        summary["coverage"] = predictions.coverage
        summary["size"] = predictions.mean_size
    return Predictor(
        method=decision.text,
        params=dict(rule.params),
        classes=classes or list(range(rows.n_classes)),
        guarantee=decision.guarantee,
        calibration=summary,
        details=details,
        _rule=rule.plugin,
        _learned=learned,
        _seed=rows.seed,
    )


def calibrate(
    method: str,
    evidence: Any,
    y: ArrayLike,
    /,
    *,
    classes: Iterable[Any] | None = None,
    seed: int = 0,
    **params: Any,
) -> Predictor:
    """Fit `rule[+tuner]` to calibration rows, which the model must not have been trained on.

    Labels are column numbers, unless `classes` or a DataFrame's columns name the classes. `by=` has
    each row's segment, and `features=` its features. Other arguments are the rule's parameters.
    """
    decision, by, features = _parsed(method, params)
    rows, names = labelled(decision, evidence, y, classes, seed, by, features)
    return fit(decision, rows, names)
