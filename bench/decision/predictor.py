"""A rule with its parameters chosen: decide, calibrate, save and load."""

import inspect
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, datetime
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..core.arrays import Array
from ..core.costs import Costs
from ..core.errors import InputError
from ..core.hashing import hash_bytes
from ..core.labels import cells_by_name, label_list, named_columns
from ..core.messages import warn
from ..core.rows import Context, LabelledRows, Rows
from ..core.values import admitted
from ..plugins import registry
from ..plugins.base import Params
from ..plugins.parts import Part, parse_part, split_tuner
from ..plugins.records import RulePlugin
from ..scoring.metrics import Predictions
from . import rule_file, rules
from .decision import Decision, wrapping
from .given import from_logits, labelled, parsed
from .promise import COVERAGE, NO_PROMISE, Promise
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
    made: when, in UTC. A rule from before this was recorded has None.
    note: its maker's words, such as which model it belongs to.
    unknown: the labels outside the classes that counted as misses.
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
    # Older pickles lack the rest, and so get these defaults.
    made: str | None = None
    note: str | None = None
    unknown: Sequence[Any] = ()
    _promise: Promise | None = field(default=None, repr=False)
    _sizes: list[int] | None = field(default=None, repr=False)  # calibration rows, by set size
    _costs: Costs | None = field(default=None, repr=False)
    _features: list[str] | None = field(default=None, repr=False)

    @property
    def _promised(self) -> Promise | None:
        if self._promise or self.guarantee is None:
            return self._promise
        return Promise(COVERAGE, self.guarantee)

    @property
    def _segment_rules(self) -> dict[str, "Predictor"]:
        """The rules with a promise that a wrapper has learnt under the names of segments."""
        plugin = self._rule
        keeps_promises = plugin.wraps and plugin.guarantee == plugin.wraps
        if not (keeps_promises and "segments" in plugin.needs and isinstance(self._learned, dict)):
            return {}
        inner = self._learned.items()
        return {name: own for name, own in inner if isinstance(own, Predictor) and own._promised}

    @property
    def promise(self) -> str:
        """What it guarantees of new rows, in words."""
        for own in self._segment_rules.values():
            return f"{own.promise} This is so for each calibrated segment on its own."
        return str(self._promised or NO_PROMISE)

    def _context(self, n_rows: int, by: Any, features: Any) -> Context:
        names = None if features is None else self._features
        if names:
            features = cells_by_name(features, names, "features")
        context = Context.of(n_rows, self.classes, by, features)
        if names and context.features.shape[1] != len(names):
            raise InputError(f"This rule was calibrated on {len(names)} features, and needs those.")
        return replace(context, costs=self._costs) if self._costs else context

    def predict_set(
        self,
        evidence: Any,
        *,
        by: ArrayLike | None = None,
        features: ArrayLike | None = None,
        logits: bool = False,
    ) -> Array:
        """The sets, bool (n, K). A DataFrame's columns are matched to `classes` by name.

        `by` has each row's segment, and `features` its features, for a rule that needs them.
        With `logits`, the evidence goes through a softmax.
        """
        kind = self._rule.takes
        cells = cells_by_name(evidence, self.classes)
        values = kind.shaped(from_logits(kind, cells) if logits else cells)
        n_rows, n_columns = values.shape
        if n_columns != len(self.classes):
            raise InputError(
                f"This rule was calibrated on {len(self.classes)} classes, not {n_columns}."
            )
        rule = Part(self._rule, self.params)
        context = self._context(n_rows, by, features)
        return rules.check_and_apply(rule, values, self._seed, self._learned, context)

    def predict_labels(self, evidence: Any, **options: Any) -> list[list[Any]]:
        """As `predict_set`, but a list of classes for each row. An empty set is an empty list."""
        return as_names(self.predict_set(evidence, **options), self.classes)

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
            promised=asdict(self._promise) if self._promise else None,
            made=self.made,
            note=self.note,
            unknown=list(self.unknown),
            sizes=self._sizes,
            costs=asdict(self._costs) if self._costs else None,
            features=self._features,
        )

    def save(self, path: str | PathLike[str]) -> None:
        """Write a small JSON file, from which `bench.load` gives the same sets."""
        rule_file.write(Path(path), self._saved(), self.promise)


def as_names(sets: Array, classes: Sequence[Any]) -> list[list[Any]]:
    return [[classes[column] for column in np.flatnonzero(row).tolist()] for row in sets]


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
        made=saved.made,
        note=saved.note,
        unknown=tuple(saved.unknown),
        _promise=Promise(**saved.promised) if saved.promised else None,
        _sizes=saved.sizes,
        _costs=Costs.of_rows(**saved.costs) if saved.costs else None,
        _features=saved.features,
    )


def load(path: str | PathLike[str]) -> Predictor:
    """Read a rule that `Predictor.save` wrote. A plugin's rule must have been imported first."""
    file = Path(path)
    with rule_file.blamed(file):
        return _restored(rule_file.read(file), file)


def decide(rule: str, evidence: Any, /, *, seed: int = 0, **params: Any) -> Array:
    """The sets, bool (n, K), of a rule that needs no calibration: `decide("ndc", p, beta=1)`.

    It takes the further arguments of `calibrate`.
    """
    decision, given = parsed(rule, params)
    if decision.needs_calibration:
        raise InputError(
            f"{rule} needs calibration rows. "
            f"Use bench.calibrate({rule!r}, evidence, y).predict_set(...)."
        )
    kind = decision.rule.plugin.takes
    table, names = named_columns(evidence, None)
    values = kind.shaped(from_logits(kind, table) if given.logits else table)
    context = given.context(values.shape, names)
    return rules.check_and_apply(decision.rule, values, seed, None, context)


def fit(decision: Decision, rows: LabelledRows, classes: list[Any] | None = None) -> Predictor:
    """Tune and learn. With no `classes`, they are the column numbers."""
    rule, details = tune(decision, rows)
    if decision.tuner and decision.tuner.plugin.promise and rule.plugin.learn:
        warn(
            f"{decision.text} aims at its level but promises nothing, as {rule.plugin.name} learns "
            "from the same rows. For a promise, use reject or ndc."
        )
    learned = rules.learn(rule, rows)
    summary: Params = {"rows": len(rows)}
    sizes = None
    if len(rows):
        predictions = Predictions.of(rows.y, rules.apply(rule, rows, learned))
        sizes = np.bincount(predictions.size, minlength=2).tolist()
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
        made=datetime.now(UTC).isoformat(timespec="seconds"),
        _promise=decision.promise,
        _sizes=sizes,
        _costs=rows.context.costs,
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

    Labels are column numbers, unless `classes` or a DataFrame's columns name the classes. Any
    argument but these is a parameter of the rule:

    by, features: each row's segment, and its features.
    unknown: labels outside the classes, which count as misses.
    costs, review_cost: a row for each true class and a column for each answer; and a review's cost.
    logits: the evidence is logits. New rows may be either, so `predict_set` must be told too.
    note: any text to keep with the rule, such as which model it belongs to.
    """
    decision, given = parsed(method, params)
    rows, names = labelled(decision, evidence, y, classes, seed, given)
    features = None
    if "features" in decision.needs and given.features is not None:
        places = range(rows.context.features.shape[1])
        features = list(map(str, getattr(admitted(given.features), "columns", places)))
    rule = fit(decision, rows, names)
    return replace(rule, note=given.note, unknown=label_list(given.unknown), _features=features)
