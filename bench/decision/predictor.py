"""A rule that is ready to use: its sets, its promise, and saving and loading it."""

import inspect
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from ..core.arrays import Array
from ..core.calibration import Calibration
from ..core.errors import InputError, MethodError
from ..core.hashing import hash_bytes
from ..core.inputs import BY_ROW, Context, paired_inputs, taking
from ..core.json_values import mapped
from ..core.labels import cells_by_name
from ..core.messages import warn
from ..core.rows import Rows
from ..plugins import registry
from ..plugins.base import Params, argument_names
from ..plugins.parts import Part, parse_part, split_tuner
from ..plugins.records import ConformalPlugin, RulePlugin
from ..scoring.promise import CLASS, COVERAGE, NO_PROMISE, SEGMENT, Promise, guaranteed_coverage
from . import old_rules, rule_file, rules
from .calling import Rule
from .conformal_rules import ConformalRule
from .decision import wrapping
from .drift import Tops
from .rule_file import SavedRule

_NO_SOURCE = "unknown"


@dataclass(frozen=True, eq=False)
class Predictor(rules.Calibrated):
    """A calibrated rule, as `bench.calibrate` and `bench.load` give it.

    method: the method string.
    params: the rule's parameters, the chosen ones included.
    classes: what each column of the sets means.
    calibration: the number of calibration `rows`, and the `coverage` and mean `size` on them.
    details: what the tuner noted.
    made: when, in UTC. A rule from before this was recorded has None.
    note: its maker's words, such as which model it belongs to.
    """

    method: str
    params: Params
    classes: list[Any]
    calibration: Params
    details: Params
    made: str | None = field(default=None, kw_only=True)
    note: str | None = field(default=None, kw_only=True)
    _rule: RulePlugin = field(repr=False)
    _learned: Any = field(repr=False)
    _seed: int = field(repr=False)
    _context: Context = field(repr=False)  # what holds for all rows, such as costs
    _promise: Promise | None = field(repr=False)
    _sizes: list[int] | None = field(repr=False)  # calibration rows, by set size
    _tops: Tops | None = field(repr=False)
    _entries: Calibration | None = field(repr=False)  # of the true classes, behind `+coverage`

    def __setstate__(self, state: Params) -> None:
        vars(self).update(state if "_context" in state else old_rules.upgraded_pickle(state))
        vars(self)["_promise"] = _as_resting(self)

    @property
    def unknown(self) -> tuple[Any, ...]:
        """The labels outside the classes that counted as misses."""
        return tuple(self._context.get("unknown_labels", ()))

    @property
    def guarantee(self) -> float | None:
        """The coverage that is guaranteed on rows drawn like the calibration rows, or None."""
        return guaranteed_coverage(self._promise)

    @property
    def promise(self) -> str:
        """What it guarantees of new rows, in words."""
        return str(self._promise or NO_PROMISE)

    def _shaped(self, evidence: Any, logits: bool) -> Any:
        kind = self._rule.takes
        cells = cells_by_name(evidence, self.classes)
        values = kind.shaped(kind.from_logits(cells) if logits else cells)
        if values.shape[1] != len(self.classes):
            raise InputError(
                f"This rule was calibrated on {len(self.classes)} classes, not {values.shape[1]}."
            )
        return values

    def _context_of(self, evidence: Any, inputs: Params) -> Context:
        """That of new rows, whose segments are spelt as at calibration."""
        if not inputs:
            return self._context
        names = self._promise.segments if self._promise else []
        if self._rule.scope == SEGMENT:
            names = list(self._learned)
        knowing = self._context | {"segment_names": names}
        context = knowing.with_rows(len(evidence), paired_inputs(inputs, evidence))
        return context | {"segment_names": None}

    @taking(BY_ROW)
    def predict_set(self, evidence: Any, *, logits: bool = False, **inputs: Any) -> Array:
        """The sets, bool (n, K). A DataFrame's columns are matched to `classes` by name.

        With `logits`, the evidence goes through a softmax. A rule may also need:
        """
        values = self._shaped(evidence, logits)
        context = self._context_of(evidence, inputs)
        rule = Part(self._rule, self.params)
        return rules.check_and_apply(rule, values, self._seed, self._learned, context)

    @taking(BY_ROW)
    def p_values(self, evidence: Any, *, logits: bool = False, **inputs: Any) -> Array:
        """Each class's conformal p-value, (n, K). The set at ε holds those above ε.

        It is (1 + the calibration rows whose true class scores at least as high) / (n + 1). The
        arguments are those of `predict_set`.
        """
        values = self._rule.takes.check(self._shaped(evidence, logits))
        rows = Rows(values, self._seed, context=self._context_of(evidence, inputs))
        rule = Part(self._rule, self.params)
        is_conformal = isinstance(self._rule, ConformalPlugin)
        if is_conformal and self._learned["calibration"] is not None:
            return ConformalRule(rule).p_values(rows, self._learned)
        if self._entries is not None:
            return self._entries.p_values(rules.entry_scores(rule, rows))
        if self._rule.p_values:
            return rules.own_p_values(rule, rows, self._learned)
        if is_conformal or has_entry_scores(rule, self._promise):
            raise InputError(
                f"This {self.method} was saved before version 0.2, without its calibration "
                "scores, so it has no p-values. Calibrate it again."
            )
        raise InputError(
            f"{self.method} has no p-values, as it keeps no calibration scores. Use a conformal "
            "rule, such as lac or aps, or the tuner +coverage."
        )

    def predict_labels(self, evidence: Any, **options: Any) -> list[list[Any]]:
        """As `predict_set`, but a list of classes for each row. An empty set is an empty list."""
        return as_names(self.predict_set(evidence, **options), self.classes)

    def _saved(self, outer: Context) -> SavedRule:
        return SavedRule(
            method=self.method,
            rule=self._rule.name,
            source=_source_hash(self._rule),
            params=self.params,
            classes=self.classes,
            promised=asdict(self._promise) if self._promise else None,
            calibration=self.calibration,
            sizes=self._sizes,
            details=self.details,
            entries=self._entries,
            tops=self._tops,
            seed=self._seed,
            made=self.made,
            note=self.note,
            inputs=self._context.less_shared_with(outer),
            learned=mapped(self._learned, Predictor, lambda inner: inner._saved(self._context)),
        )

    def save(self, path: str | PathLike[str]) -> None:
        """Write a small JSON file, from which `bench.load` gives the same sets."""
        rule_file.write(
            Path(path),
            self._saved(Context({"classes": self.classes})),
            self.promise,
            self.guarantee,
        )


def resting(promise: Promise | None, rule: Predictor) -> Promise | None:
    """With its scope, and the calibration rows behind it. A rule may have set some aside."""
    plugin, learned = rule._rule, rule._learned
    if plugin.scope == SEGMENT:
        inners = learned.values() if isinstance(learned, dict) else [None]
        if not all(isinstance(inner, Predictor) for inner in inners):
            raise MethodError(
                f"With scope={plugin.scope!r}, {plugin.name} must learn a dict with a "
                "bench.Predictor under each segment's name, and nothing else."
            )
        own = {name: inner._promise for name, inner in learned.items() if inner._promise}
        rows = tuple(((name, *cell), n) for name in own for cell, n in own[name].rows)
        return next(
            (replace(one, scope=(SEGMENT, *one.scope), rows=rows) for one in own.values()), None
        )
    if promise is None:
        return None
    wrapped: list[Promise | None] = []
    mapped(learned, Predictor, lambda inner: wrapped.append(inner._promise))
    if len(wrapped) == 1 and wrapped[0]:
        return replace(promise, scope=wrapped[0].scope, rows=wrapped[0].rows)
    if not (isinstance(plugin, ConformalPlugin) and learned["calibration"]):
        return promise.resting_on(rule.calibration["rows"])
    if plugin.by_class is not True:
        return promise.resting_on(len(learned["calibration"]))
    counts = enumerate(learned["calibration"].class_counts.tolist())
    return replace(promise, scope=(CLASS,), rows=tuple(((k,), n) for k, n in counts))


def _as_resting(rule: Predictor) -> Promise | None:
    """Before version 0.2, a promise did not hold its rows."""
    return rule._promise if rule._promise and rule._promise.rows else resting(rule._promise, rule)


def as_names(sets: Array, classes: Sequence[Any]) -> list[list[Any]]:
    return [[classes[column] for column in np.flatnonzero(row).tolist()] for row in sets]


def sets_of(rule: Predictor, rows: Rows) -> Array:
    return rule.predict_set(rows.evidence, **rows.context.by_row.arguments)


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


def _restored(saved: SavedRule, path: Path, outer: Context) -> Predictor:
    plugin = _rule_of(saved, path)
    rule_text, _ = split_tuner(saved.method)
    # JSON has no tuples, but the method's text does.
    tuples = {k: value for k, value in parse_part(rule_text)[1].items() if isinstance(value, tuple)}
    rule, _ = wrapping(Part(plugin, plugin.resolve(saved.params | tuples)))
    context = outer.shared_as_in(saved.inputs)
    restored = Predictor(
        method=saved.method,
        params=rule.params,
        classes=saved.classes,
        calibration=saved.calibration,
        details=saved.details,
        _rule=rule.plugin,
        _learned=mapped(saved.learned, SavedRule, partial(_restored, path=path, outer=context)),
        _seed=saved.seed,
        made=saved.made,
        note=saved.note,
        _promise=Promise.from_json(saved.promised),
        _sizes=saved.sizes,
        _entries=saved.entries,
        _tops=saved.tops,
        _context=context,
    )
    return replace(restored, _promise=_as_resting(restored))


def load(path: str | PathLike[str]) -> Predictor:
    """Read a rule that `Predictor.save` wrote. A plugin's rule must have been imported first."""
    file = Path(path)
    with rule_file.blamed(file):
        saved = rule_file.read(file)
        return _restored(saved, file, Context({"classes": saved.classes}))


def has_entry_scores(rule: Rule, promise: Promise | None) -> bool:
    """Whether a tuner promises coverage by counting the entry values of the true classes."""
    entry = rule.plugin.entry
    is_row_by_row = entry and not rule.plugin.calibrates and "y" not in argument_names(entry)
    return bool(is_row_by_row and promise and promise.metric == COVERAGE)
