"""A rule with its parameters chosen: decide, calibrate, save and load."""

import hashlib
import inspect
from collections.abc import Iterable
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from ..core.errors import InputError
from ..core.evidence import KINDS, Array, Evidence, as_matrix, checked
from ..core.labels import by_name, class_list, encode, named_columns
from ..core.messages import warn
from ..plugins import registry
from ..plugins.plugin import Params, Plugin
from ..scoring.metrics import outcome
from . import rule_file, rules
from .decision import Decision, parse_decision
from .tuning import tune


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
    _rule: Plugin = field(repr=False)
    _learned: Any = field(repr=False)
    _seed: int = field(repr=False)

    def predict_set(self, evidence: Any) -> Array:
        """The sets, bool (n, K). A DataFrame's columns are matched to `classes` by name."""
        values = by_name(evidence, self.classes)
        kind = self._rule.takes
        values = checked(kind, values) if kind == "masses" else as_matrix(values, KINDS[kind])
        if values.shape[1] != len(self.classes):
            raise InputError(f"This rule was calibrated on {len(self.classes)} classes, not {values.shape[1]}.")
        return rules.check_and_apply(self._rule, self.params, values, self._learned, self._seed)

    def save(self, path: str | PathLike[str]) -> None:
        """Write a small JSON file, from which `bench.load` gives the same sets."""
        stored = {name: getattr(self, name) for name in ("method", "params", "classes", "guarantee", "calibration")}
        private = {"details": self.details, "rule": self._rule.name, "learned": self._learned, "seed": self._seed}
        rule_file.write(Path(path), stored | private | {"source": _source_hash(self._rule)})


def _source_hash(rule: Plugin) -> str | None:
    """Of a stranger's rule, if it has source. A built-in rule keeps its meaning from release to release."""
    try:
        return None if rule.builtin else hashlib.sha256(inspect.getsource(rule.function).encode()).hexdigest()
    except OSError:
        return None


def load(path: str | PathLike[str]) -> Predictor:
    """Read a rule that `Predictor.save` wrote. A plugin's rule must have been imported first."""
    stored = rule_file.read(Path(path))
    try:
        rule = registry.find("rule", stored.pop("rule"))
    except InputError as error:
        raise InputError(f"{path}: {error} If it is a plugin's rule, import the plugin or give --plugin.") from None
    if stored.pop("source") not in (None, _source_hash(rule)):
        warn(f"The rule {rule.name} has changed since {path} was saved, so its sets may differ. Calibrate it again.")
    stored["params"] = rule.resolve(stored["params"])
    return Predictor(_rule=rule, _learned=stored.pop("learned"), _seed=stored.pop("seed"), **stored)


def decide(rule: str, evidence: Any, /, *, seed: int = 0, **params: Any) -> Array:
    """Apply a rule that needs no calibration, as in `decide("ndc", proba, beta=1)`. Gives bool (n, K)."""
    decision = parse_decision(rule, params)
    if decision.needs_calibration:
        raise InputError(f"{rule} needs calibration rows. Use bench.calibrate({rule!r}, evidence, y).predict_set(...).")
    return rules.check_and_apply(decision.rule.plugin, decision.rule.params, evidence, None, seed)


def labelled(
    decision: Decision, values: Any, y: ArrayLike, classes: Iterable[Any] | None
) -> tuple[Evidence, Array, list[Any]]:
    """A user's calibration rows as checked evidence, labels 0..K-1 and class names."""
    table, names = named_columns(values, classes)
    evidence = checked(decision.rule.plugin.takes, table)
    n_classes = evidence.shape[1]
    if names is not None:
        names = class_list(names, n_classes)
    return evidence, encode(y, evidence.shape, names), names or list(range(n_classes))


def fit(decision: Decision, evidence: Evidence, y: Array, classes: list[Any], seed: int) -> Predictor:
    """Tune and learn, on evidence that is already checked."""
    rule = decision.rule.plugin
    params, details = tune(decision, evidence, y, seed)
    learned = rules.learn(rule, params, evidence, y, seed)
    summary: Params = {"rows": len(y)}
    if len(y):
        seen = outcome(y, rules.apply(rule, params, evidence, learned, seed))
        summary |= {"coverage": float(seen["hit"].mean()), "size": float(seen["size"].mean())}
    return Predictor(decision.text, dict(params), classes, decision.guarantee, summary, details, rule, learned, seed)


def calibrate(
    method: str, evidence: Any, y: ArrayLike, /, *, classes: Iterable[Any] | None = None, seed: int = 0, **params: Any
) -> Predictor:
    """Fit `rule[+tuner]` to calibration rows, which the model must not have been trained on.

    Labels are column numbers, unless `classes` or a DataFrame's columns name the classes.
    """
    decision = parse_decision(method, params)
    return fit(decision, *labelled(decision, evidence, y, classes), seed)
