"""A rule with its parameters chosen: decide, calibrate, save and load."""

import inspect
from collections.abc import Iterable
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from ..core.arrays import Array
from ..core.errors import InputError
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
from ..core.rows import LabelledRows
from ..plugins import registry
from ..plugins.base import Params
from ..plugins.parts import Part
from ..plugins.records import RulePlugin
from ..scoring.metrics import Predictions
from . import rule_file, rules
from .decision import Decision, parse_decision
from .tuning import tune

_NO_SOURCE = "unknown"


@dataclass(frozen=True, eq=False)
class Predictor:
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

    def predict_set(self, evidence: Any) -> Array:
        """The sets, bool (n, K). A DataFrame's columns are matched to `classes` by name."""
        values = self._rule.takes.shaped(by_name(evidence, self.classes))
        n_columns = values.shape[1]
        if n_columns != len(self.classes):
            raise InputError(
                f"This rule was calibrated on {len(self.classes)} classes, not {n_columns}."
            )
        rule = Part(self._rule, self.params)
        return rules.check_and_apply(rule, values, self._seed, self._learned)

    def save(self, path: str | PathLike[str]) -> None:
        """Write a small JSON file, from which `bench.load` gives the same sets."""
        saved = rule_file.SavedRule(
            method=self.method,
            rule=self._rule.name,
            params=self.params,
            classes=self.classes,
            guarantee=self.guarantee,
            calibration=self.calibration,
            details=self.details,
            learned=self._learned,
            seed=self._seed,
            source=_source_hash(self._rule),
        )
        rule_file.write(Path(path), saved)


def _source_hash(rule: RulePlugin) -> str | None:
    """Of a user's rule. A built-in rule has none, as it keeps its meaning in every release."""
    if rule.builtin:
        return None
    try:
        return hash_bytes(inspect.getsource(rule.function).encode())
    except OSError:  # it was typed at a prompt
        return _NO_SOURCE


def _rule_of(saved: rule_file.SavedRule, path: Path) -> RulePlugin:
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


def load(path: str | PathLike[str]) -> Predictor:
    """Read a rule that `Predictor.save` wrote. A plugin's rule must have been imported first."""
    saved = rule_file.read(Path(path))
    rule = _rule_of(saved, Path(path))
    return Predictor(
        method=saved.method,
        params=rule.resolve(saved.params),
        classes=saved.classes,
        guarantee=saved.guarantee,
        calibration=saved.calibration,
        details=saved.details,
        _rule=rule,
        _learned=saved.learned,
        _seed=saved.seed,
    )


def decide(rule: str, evidence: Any, /, *, seed: int = 0, **params: Any) -> Array:
    """The sets, bool (n, K), of a rule that needs no calibration: `decide("ndc", p, beta=1)`."""
    decision = parse_decision(rule, params)
    if decision.needs_calibration:
        raise InputError(
            f"{rule} needs calibration rows. "
            f"Use bench.calibrate({rule!r}, evidence, y).predict_set(...)."
        )
    return rules.check_and_apply(decision.rule, evidence, seed, learned=None)


def labelled(
    decision: Decision, values: Any, y: ArrayLike, classes: Iterable[Any] | None, seed: int
) -> tuple[LabelledRows, list[Any] | None]:
    """A user's calibration rows, checked, and the names of their classes if they have any."""
    table, names = named_columns(values, classes)
    kind = decision.rule.plugin.takes
    evidence = kind.check(table)
    if names is not None:
        names = class_list(names, evidence.shape[1])
    labels = encode(y, evidence.shape, names)
    if classes is None and not kind.has_probabilities:  # a sum of 1 shows that none is surplus
        warn_of_idle_columns(table, labels, f"The {kind.noun}")
    top = kind.top_class(evidence)
    if top is not None:
        warn_if_near_chance(top, labels, evidence.shape[1], f"The {kind.noun}")
    return LabelledRows(evidence, seed, labels), names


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

    Labels are column numbers, unless `classes` or a DataFrame's columns name the classes.
    """
    decision = parse_decision(method, params)
    rows, names = labelled(decision, evidence, y, classes, seed)
    return fit(decision, rows, names)
