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
from ..core.errors import InputError, MethodError, NotApplicable, listed
from ..core.evidence import SETS
from ..core.hashing import content_hash, hash_bytes
from ..core.inputs import BY_ROW, Context, paired_inputs, taking
from ..core.json_values import mapped
from ..core.labels import UNLABELLED, as_labels, cells_by_name, encode, encode_partly
from ..core.messages import html_lines, printable, warn
from ..core.pairing import paired
from ..core.rows import Rows
from ..core.values import is_frame
from ..plugins.base import Params, argument_names
from ..plugins.limits import checked_value
from ..plugins.parts import Part
from ..plugins.records import ConformalPlugin, RulePlugin
from ..scoring.metrics import Predictions
from ..scoring.promise import CLASS, COVERAGE, NO_PROMISE, SEGMENT, Promise, guaranteed_coverage
from . import old_rules, rule_file, rules, updating
from .answers import Options
from .calling import Rule
from .conformal_rules import ConformalRule
from .drift import Tops, tops_of
from .history import is_recognisable
from .monitoring import Checkup, Earlier, Monitor
from .rule_file import SavedRule
from .updating import Stream

if TYPE_CHECKING:
    import pandas as pd

NO_SOURCE = "unknown"


class NoPValues(InputError):
    """A rule keeps no calibration scores."""


@dataclass(frozen=True, eq=False, repr=False)
class Predictor(rules.Calibrated):
    """A calibrated rule, as `calibrate` and `load` give it. Printing it shows its promise.

    Attributes
    ----------
    method : str
        The method as it was written.
    params : dict
        The rule's parameters, with those that a tuner chose.
    classes : list
        The class of each column of the sets.
    calibration : dict
        The number of calibration `rows`, and the `coverage` and mean `size` on them.
    details : dict
        What the tuner noted.
    made : str or None
        When it was calibrated, in UTC. A rule from version 0.1 may have None.
    note : str or None
        Its maker's words, such as which model it belongs to.

    Examples
    --------
    >>> proba = [[0.7, 0.2, 0.1], [0.5, 0.4, 0.1], [0.2, 0.7, 0.1], [0.1, 0.3, 0.6]]
    >>> y = ["cat", "dog", "dog", "fox"]
    >>> rule = bench.calibrate("lac:epsilon=0.2", proba, y, classes=["cat", "dog", "fox"])
    >>> rule.predict_set([[0.45, 0.5, 0.05]])
    array([[ True,  True, False]])
    >>> rule.explain([[0.45, 0.5, 0.05]])
       row class  rank  probability  p-value
    0    0   dog     1         0.50      0.4
    1    0   cat     2         0.45      0.4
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
        if "updated" in seen:
            calibration += f"; since updated from {seen['updated']:,} rows"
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
        """Answer new rows.

        Parameters
        ----------
        evidence : array or DataFrame
            The model's outputs. A DataFrame's columns are matched to `classes` by name.
        logits : bool
            The evidence is logits, and goes through a softmax.

        Returns
        -------
        array of bool, (rows, classes)
            True where a row's set holds a class.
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
        return Monitor(
            self.method,
            self.made,
            self.classes,
            self._promise,
            self._rule,
            self._tops,
            self.calibration["rows"],
            bool(self.calibration.get("by_group")),
        )

    @taking(BY_ROW)
    def check(
        self,
        evidence: Any,
        y: Any = None,
        *,
        history: Earlier = None,
        logits: bool = False,
        **inputs: Any,
    ) -> Checkup:
        """Check whether new rows contradict the promise, or have drifted from the calibration rows.

        Parameters
        ----------
        evidence, logits
            As in `predict_set`.
        y : array, optional
            The labels. Some may be None or NaN. The promise is checked on the labelled rows, which
            should be a random sample.
        history : path, True or an earlier result's `history`, optional
            For a check that is made again and again. False alarms then stay as rare over all the
            batches as they are on one. Start with a new file, or with True.

        Returns
        -------
        Checkup
            It has the verdicts `broken` and `drifted`, a `table` of intervals, the `findings` in
            sentences, and the `history`.
        """
        values = self._shaped(evidence, logits)
        labels = self._labels(y, evidence, values.shape)
        return self._checkup(values, labels, paired_inputs(inputs, evidence), history)

    def _labels(self, y: Any, evidence: Any, shape: tuple[int, ...]) -> Array | None:
        if y is None:
            return None
        return encode_partly(paired(y, evidence), shape, self.classes, self.unknown)

    def _checkup(self, values: Any, y: Array | None, inputs: Params, history: Earlier) -> Checkup:
        rows = self._rows(values, False, inputs)
        sets = self._sets(values, rows.context)
        labels = np.full(len(sets), UNLABELLED) if y is None or not len(y) else y
        seen = Predictions.of(labels, sets, context=rows.context)
        return self._monitor.checkup(seen, rows.evidence, history)

    def _check_adapts(self) -> None:
        if not self._rule.update:
            raise InputError(
                f"{self.method} cannot be updated. Calibrate it again on recent rows; or wrap a "
                "conformal method, as in online:rule=(lac:epsilon=0.1) or label-shift:rule=(...)."
            )

    @taking(BY_ROW)
    def updated(
        self, evidence: Any, y: Any = None, *, sets: Any = None, logits: bool = False, **inputs: Any
    ) -> "Predictor":
        """Give a new rule that has learnt from these rows. This one stays as it is.

        Parameters
        ----------
        evidence, logits
            As in `predict_set`.
        y : array, optional
            The labels, for a rule such as `online`. `label-shift` needs none.
        sets : array of bool, optional
            The sets that the rows got, if an earlier rule answered them because their labels came
            late. By default they are taken to have got this rule's sets.
        """
        rows = self._rows(evidence, logits, inputs)
        labels = self._labels(y, evidence, rows.evidence.shape)
        return self._updated(rows, labels, self._served(sets, evidence))

    def _served(self, sets: Any, rows: Any) -> Any:
        """A user's sets, in the order of these rows and of `classes`."""
        return None if sets is None else SETS.check(cells_by_name(paired(sets, rows), self.classes))

    def _updated(self, rows: Rows, y: Array | None = None, sets: Any = None) -> "Predictor":
        self._check_adapts()
        if sets is not None and sets.shape != rows.evidence.shape:
            raise InputError(
                f"The sets have shape {sets.shape}, and the rows {rows.evidence.shape}."
            )
        tops = self._tops
        if self._rule.updates_from_labels:
            if y is None or (y == UNLABELLED).all():
                raise InputError(f"{self.method} learns from labels, and these rows have none.")
            labelled = np.flatnonzero(y != UNLABELLED)
            if len(labelled) < len(y):
                warn(f"{len(y) - len(labelled):,} rows have no label, and are left out.")
            rows, y = rows.take(labelled), y[labelled]
            sets = None if sets is None else sets[labelled]
        elif not len(rows):
            raise InputError("There are no rows.")
        else:
            y, tops = None, tops_of(self._rule.takes, rows.evidence)  # drift is now from these
        outputs = self._rule.takes.preference(rows.evidence).round(6)
        batch = content_hash(y, outputs)[:16]
        if batch == self.calibration.get("last_batch") and is_recognisable(outputs):
            warn("The rule was last updated from these very rows, which do not count again.")
            return self
        learned = updating.update(Part(self._rule, self.params), rows, self._learned, y, sets)
        n_rows = self.calibration.get("updated", 0) + len(rows)
        calibration = self.calibration | {"updated": n_rows, "last_batch": batch}
        return replace(self, calibration=calibration, _learned=learned, _tops=tops)

    @taking(BY_ROW)
    def replay(
        self,
        evidence: Any,
        y: Any,
        *,
        times: Any = None,
        delay: int = 0,
        logits: bool = False,
        **inputs: Any,
    ) -> Array:
        """Give the sets that past rows would have got, had the rule been updated as labels came.

        Parameters
        ----------
        evidence, logits
            As in `predict_set`.
        y : array
            The labels.
        times : array, optional
            A number or a date for each row. Rows of one time are answered together. By default they
            come one at a time, in their order.
        delay : int
            So many further times are answered before the labels of a time come.
        """
        self._check_adapts()
        rows = self._rows(evidence, logits, inputs)
        labels = encode(paired(y, evidence), rows.evidence.shape, self.classes, self.unknown)
        times = np.arange(len(rows)) if times is None else as_labels(paired(times, evidence))
        if times.shape != labels.shape or times.dtype.kind not in "iufM" or (times != times).any():
            raise InputError(f"`times` needs a number or a date for each of {len(rows)} rows.")
        stream = Stream(labels, times, checked_value("delay", delay, 0, "[0, inf)"))
        return sets_as_it_adapts(self, rows, stream)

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
    if len(wrapped) == 1 and wrapped[0] and not plugin.update:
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


def sets_as_it_adapts(rule: Predictor, rows: Rows, stream: Stream | None) -> Array:
    """As `sets_of`, but a rule that can be updated is: from these rows, or along their stream."""
    plugin = rule._rule
    if not plugin.update:
        return sets_of(rule, rows)
    rows = rule._rows(rows.evidence, False, rows.context.by_row.arguments)
    if not plugin.updates_from_labels:
        return sets_of(rule._updated(rows), rows)
    if stream is None:
        raise NotApplicable(
            f"{plugin.name} learns from labels as they come, so the rows need an order. Give "
            "--time COL."
        )
    return stream.sets(Part(plugin, rule.params), rows, rule._learned)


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
