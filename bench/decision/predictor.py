"""A rule that is ready to use: its sets, its promise, and saving it."""

import inspect
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ..core.arrays import Array
from ..core.atomic import atomic_file
from ..core.calibration import Calibration
from ..core.errors import InputError, MethodError, listed
from ..core.hashing import hash_bytes
from ..core.inputs import BY_ROW, Context, paired_inputs, taking
from ..core.json_values import mapped
from ..core.labels import UNLABELLED, cells_by_name, encode_partly
from ..core.messages import html_lines, printable
from ..core.pairing import paired
from ..core.rows import Rows
from ..core.values import is_frame
from ..plugins.base import Params, argument_names
from ..plugins.parts import Part
from ..plugins.records import ConformalPlugin, RulePlugin
from ..scoring.metrics import Predictions
from ..scoring.promise import CLASS, COVERAGE, NO_PROMISE, SEGMENT, Promise, guaranteed_coverage
from . import old_rules, rule_file, rules
from .answers import Options
from .calling import Rule
from .conformal_rules import ConformalRule
from .drift import Tops
from .monitoring import Checkup, Monitor
from .rule_file import SavedRule

if TYPE_CHECKING:
    import pandas as pd

NO_SOURCE = "unknown"


class NoPValues(InputError):
    """A rule keeps no calibration scores."""


@dataclass(frozen=True, eq=False, repr=False)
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
    _rule: RulePlugin
    _learned: Any
    _seed: int
    _context: Context  # what holds for all rows, such as costs
    _promise: Promise | None
    _sizes: list[int] | None  # calibration rows, by set size
    _tops: Tops | None
    _entries: Calibration | None  # of the true classes, behind `+coverage`

    def __setstate__(self, state: Params) -> None:
        vars(self).update(state if "_context" in state else old_rules.upgraded_pickle(state))
        vars(self)["_promise"] = as_resting(self)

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

    def _facts(self) -> dict[str, str]:
        seen = self.calibration
        calibration = f"{seen['rows']:,} rows"
        if "coverage" in seen:
            calibration += f", with coverage {seen['coverage']:.4f} and size {seen['size']:.4f}"
        facts = {
            "method": self.method,
            "promise": self.promise,
            "parameters": listed(f"{name}={_short(own)}" for name, own in self.params.items()),
            "classes": f"{len(self.classes)} ({listed(self.classes, 6)})",
            "calibration": calibration,
            "made": self.made,
            "note": self.note,
        }
        return {name: fact for name, fact in facts.items() if fact}

    def __repr__(self) -> str:
        return printable("\n".join(f"{name}: {fact}" for name, fact in self._facts().items()))

    def _repr_html_(self) -> str:
        return html_lines(self._facts())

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
        return self._sets(self._shaped(evidence, logits), self._context_of(evidence, inputs))

    def _sets(self, values: Any, context: Context) -> Array:
        rule = Part(self._rule, self.params)
        return rules.check_and_apply(rule, values, self._seed, self._learned, context)

    @taking(BY_ROW)
    def p_values(self, evidence: Any, *, logits: bool = False, **inputs: Any) -> Array:
        """Each class's conformal p-value, (n, K). The set at ε holds those above ε.

        It is (1 + the calibration rows whose true class scores at least as high) / (n + 1). The
        arguments are those of `predict_set`.
        """
        p_values = self._p_values(self._rows(evidence, logits, inputs))
        if p_values is None:
            raise self._lack_of_p_values()
        return p_values

    def _rows(self, evidence: Any, logits: bool, inputs: Params) -> Rows:
        values = self._rule.takes.check(self._shaped(evidence, logits))
        return Rows(values, self._seed, context=self._context_of(evidence, inputs))

    def _p_values(self, rows: Rows) -> Array | None:
        rule = Part(self._rule, self.params)
        if isinstance(self._rule, ConformalPlugin) and self._learned["calibration"] is not None:
            return ConformalRule(rule).p_values(rows, self._learned)
        if self._entries is not None:
            return self._entries.p_values(rules.entry_scores(rule, rows))
        with suppress(NoPValues):  # of the method that it wraps
            return rules.own_p_values(rule, rows, self._learned) if self._rule.p_values else None
        return None

    def _lack_of_p_values(self) -> InputError:
        inner: list[Predictor] = []
        mapped(self._learned, Predictor, inner.append)
        if inner and self._rule.p_values:
            return inner[0]._lack_of_p_values()
        rule = Part(self._rule, self.params)
        if isinstance(self._rule, ConformalPlugin) or has_entry_scores(rule, self._promise):
            return NoPValues(
                f"This {self.method} was saved before version 0.2, without its calibration "
                "scores, so it has no p-values. Calibrate it again."
            )
        return NoPValues(
            f"{self.method} has no p-values, as it keeps no calibration scores. Use a conformal "
            "rule, such as lac or aps, or the tuner +coverage."
        )

    @taking(BY_ROW)
    def predict_labels(
        self, evidence: Any, *, logits: bool = False, **inputs: Any
    ) -> list[list[Any]]:
        """As `predict_set`, but a list of classes for each row, the model's likeliest first.

        An empty set is an empty list.
        """
        values = self._shaped(evidence, logits)
        sets = self._sets(values, self._context_of(evidence, inputs))
        options = Options.of(sets, self._rule.takes, values)
        return options.by_row(options.names(self.classes))

    @taking(BY_ROW)
    def predict_nodes(self, evidence: Any, *, logits: bool = False, **inputs: Any) -> list[Any]:
        """For a rule with `parents`, the class or the group that each set is, or else None."""
        return self._nodes(self.predict_set(evidence, logits=logits, **inputs))

    def _nodes(self, sets: Array) -> list[Any]:
        self._context.check_has(["parents"], "An answer by node")
        parents = self._context.offered("parents")
        return [parents.nodes[node] if node >= 0 else None for node in parents.node_of(sets)]

    @taking(BY_ROW)
    def explain(self, evidence: Any, *, logits: bool = False, **inputs: Any) -> "pd.DataFrame":
        """A line for each option of each row, the likeliest first. An empty set has none.

        The columns are `row` (a frame's index, or else a count from 0), `class`, `rank` (from 1),
        the model's `probability`, and `p-value`, which is NaN for a rule that has none.
        """
        import pandas as pd

        rows, kind = self._rows(evidence, logits, inputs), self._rule.takes
        options = Options.of(
            self.predict_set(evidence, logits=logits, **inputs), kind, rows.evidence
        )
        proba = kind.probabilities(rows.evidence) if kind.has_probabilities else None
        p_values = self._p_values(rows)
        columns = {
            "row": evidence.index[options.rows] if is_frame(evidence) else options.rows,
            "class": options.names(self.classes),
            "rank": options.ranks,
            "probability": np.nan if proba is None else options.cells(proba),
            "p-value": np.nan if p_values is None else options.cells(p_values),
        }
        return pd.DataFrame(columns)

    @property
    def _monitor(self) -> Monitor:
        seen = self.calibration
        is_by_group = bool(seen.get("by_group"))
        kind = self._rule.takes
        return Monitor(self.method, self._promise, kind, self._tops, seen["rows"], is_by_group)

    @taking(BY_ROW)
    def check(
        self, evidence: Any, y: Any = None, *, logits: bool = False, **inputs: Any
    ) -> Checkup:
        """Whether new rows contradict the promise (`.broken`), or have drifted (`.drifted`).

        `y` may be left out, or be None or NaN for some rows. The promise is then checked on the
        labelled rows, which should be a random sample. The result prints its `.table` and verdict.
        """
        values = self._shaped(evidence, logits)
        labels = self._labels(y, evidence, values.shape)
        return self._checkup(values, labels, paired_inputs(inputs, evidence))

    def _labels(self, y: Any, evidence: Any, shape: tuple[int, ...]) -> Array | None:
        if y is None:
            return None
        return encode_partly(paired(y, evidence), shape, self.classes, self.unknown)

    def _checkup(self, values: Any, y: Array | None, inputs: Params) -> Checkup:
        rows = self._rows(values, False, inputs)
        sets = self._sets(values, rows.context)
        labels = np.full(len(sets), UNLABELLED) if y is None or not len(y) else y
        seen = Predictions.of(labels, sets, context=rows.context)
        return self._monitor.checkup(seen, rows.evidence)

    def _saved(self, outer: Context) -> SavedRule:
        return SavedRule(
            method=self.method,
            rule=self._rule.name,
            source=source_hash(self._rule),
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
        content = self._encoded()
        with atomic_file(Path(path)) as stream:
            stream.write(content)

    def _encoded(self) -> bytes:
        saved = self._saved(Context({"classes": self.classes}))
        return rule_file.encoded(saved, self.promise, self.guarantee)


def _short(value: Any) -> str:
    return f"{value:.6g}" if isinstance(value, float) else str(value)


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


def as_resting(rule: Predictor) -> Promise | None:
    """Before version 0.2, a promise did not hold its rows."""
    return rule._promise if rule._promise and rule._promise.rows else resting(rule._promise, rule)


def sets_of(rule: Predictor, rows: Rows) -> Array:
    return rule.predict_set(rows.evidence, **rows.context.by_row.arguments)


def source_hash(rule: RulePlugin) -> str | None:
    """Of a user's rule. A built-in rule has none, as it keeps its meaning in every release."""
    if rule.builtin:
        return None
    try:
        return hash_bytes(inspect.getsource(rule.function).encode())
    except OSError:  # it was typed at a prompt
        return NO_SOURCE


def has_entry_scores(rule: Rule, promise: Promise | None) -> bool:
    """Whether a tuner promises coverage by counting the entry values of the true classes."""
    entry = rule.plugin.entry
    is_row_by_row = entry and not rule.plugin.calibrates and "y" not in argument_names(entry)
    return bool(is_row_by_row and promise and promise.metric == COVERAGE)
