"""Testing a plugin against its contract. The built-in plugins pass the same checks."""

import warnings
from collections.abc import Callable, Iterator
from functools import partial, singledispatch
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from ..core.arrays import Array
from ..core.errors import MethodError, NotApplicable, explain
from ..core.evidence import PROBA, Kind
from ..core.inputs import INPUTS, Context
from ..core.rows import LabelledRows, Rows
from ..data.dataset import Dataset
from ..decision import predictor
from ..decision.calibrating import fit_rule
from ..decision.decision import parse_decision
from ..decision.tuning import Tuning
from ..decision.updating import Stream
from ..experiment.runner import execute
from ..experiment.suite import resolve
from ..learning.parsing import parse_model
from ..learning.training import Trained
from ..pipeline import in_own_fold
from ..plugins.base import REQUIRED, Plugin
from ..plugins.parts import with_settings
from ..plugins.records import (
    DatasetPlugin,
    MetricPlugin,
    ModelPlugin,
    ReportPlugin,
    RulePlugin,
    TunerPlugin,
)
from ..reporting.record import collection_label, report_label
from ..scoring.metrics import Predictions, mean_score, row_scores

Checks = Iterator[tuple[str, Callable[[], object]]]
_ROWS = 200
_TO_WRAP = {"proba": "ndc", "masses": "eclair", "members": "maximality", "scores": "conformal"}


def _require(condition: object, explanation: str) -> None:
    if not condition:
        raise MethodError(explanation)


def _leaves_inputs(work: Callable[[], object]) -> None:
    try:
        work()
    except ValueError as error:
        _require(
            "read-only" not in str(error),
            f"It writes into its input, which all methods share. Work on a copy. {explain(error)}",
        )
        raise


def _repeats(work: Callable[[], Any]) -> None:
    _require(
        np.array_equal(work(), work(), equal_nan=True),
        "Two calls on the same input gave different results. "
        "Draw random numbers from the seed that it is given.",
    )


def _basic_checks(work: Callable[[], object]) -> Checks:
    yield "shape and type", work
    yield "untouched inputs", partial(_leaves_inputs, work)
    yield "repeatability", partial(_repeats, work)


def _context(n_classes: int) -> Context:
    rng = np.random.default_rng(1)
    classes = [f"class {number}" for number in range(n_classes)]
    examples = {one.argument: one.example(rng, _ROWS, classes) for one in INPUTS if one.example}
    return Context.of(_ROWS, classes, examples)


def _sample(kind: Kind, n_classes: int = 4, case: str = "plain") -> LabelledRows:
    rng = np.random.default_rng(0)
    weights = rng.dirichlet(np.full(n_classes, 0.5), _ROWS)
    if case == "ties":
        weights = rng.integers(1, 3, weights.shape).astype(float)
    elif case == "zeros":
        floor = np.minimum(weights.max(axis=1, keepdims=True), rng.random((_ROWS, 1)))
        weights[weights < floor] = 0
    proba = weights / weights.sum(axis=1, keepdims=True)
    y = rng.multinomial(1, proba).argmax(axis=1)
    context = _context(n_classes) | {"fold_proba": in_own_fold(proba, np.arange(_ROWS) % 3, 3)}
    return LabelledRows(kind.check(kind.example(proba)), 0, y, context=context)


def _decision_checks(text: str) -> Checks:
    decision = parse_decision(text)

    def fitted(n_classes: int = 4, case: str = "plain") -> tuple[predictor.Predictor, Rows]:
        rows = _sample(decision.rule.plugin.takes, n_classes, case)
        return fit_rule(decision, rows), rows

    def sets(n_classes: int = 4, case: str = "plain") -> Array:
        return predictor.sets_of(*fitted(n_classes, case))

    def decides_rows_alone() -> None:
        rule, rows = fitted()
        places = np.arange(_ROWS)[::-17]
        together = predictor.sets_of(rule, rows)[places]
        each = (
            Rows(rows.evidence[one], 0, context=rows.context.take(one)) for one in places[:, None]
        )
        alone = [predictor.sets_of(rule, row) for row in each]
        _require(
            np.array_equal(np.concatenate(alone), together),
            "A row's set changes with the rows around it. "
            "Reduce along axis=1 only, and learn anything else with learn=.",
        )

    yield from _basic_checks(sets)
    yield "ties", partial(sets, case="ties")
    yield "zeros", partial(sets, case="zeros")
    yield "two classes", partial(sets, n_classes=2)
    yield "each row on its own", decides_rows_alone


def _update_checks(text: str) -> Checks:
    decision = parse_decision(text)

    def fitted() -> tuple[predictor.Predictor, LabelledRows]:
        rows = _sample(decision.rule.plugin.takes)
        return fit_rule(decision, rows), rows

    def after_an_update() -> Array:
        rule, rows = fitted()
        return predictor.sets_of(rule._updated(rows.take(slice(50)), rows.y[:50]), rows)

    def along_a_stream() -> Array:
        rule, rows = fitted()
        return predictor.sets_as_it_adapts(
            rule, rows, Stream(rows.y, np.arange(_ROWS) // 3, delay=1)
        )

    yield "an update", partial(_repeats, after_an_update)
    yield "a stream", along_a_stream


@singledispatch
def _checks(plugin: Plugin) -> Checks:
    raise TypeError(f"There are no checks for a {plugin.kind}.")


@_checks.register
def _rule_checks(rule: RulePlugin) -> Checks:
    def exact_curve() -> Array:
        return Tuning(parse_decision(text), _sample(rule.takes)).curve("size")

    text = rule.name
    if rule.wraps and rule.defaults[rule.wraps] is REQUIRED:
        inner = "lac" if rule.update and rule.takes is PROBA else _TO_WRAP.get(rule.takes.name)
        text = with_settings(text, [(rule.wraps, inner)])
    yield from _decision_checks(text)
    if rule.has_entry:
        yield "entry values", exact_curve
    if rule.update:
        yield from _update_checks(text)


@_checks.register
def _tuner_checks(tuner: TunerPlugin) -> Checks:
    yield from _decision_checks(f"ndc+{tuner.name}")


@_checks.register
def _model_checks(plugin: ModelPlugin) -> Checks:
    def evidence(
        n_classes: int = 3, change: Callable[[Array], Array] = np.asarray, n_absent: int = 0
    ) -> Array:
        model = parse_model(plugin.name, base=parse_model("logistic"))
        y = np.arange(90) % n_classes
        X = change(np.random.default_rng(0).normal(y[:, None], 1, (90, 4)))
        trained = Trained(model, X[:60], y[:60] + n_absent, n_classes + n_absent, seed=0)
        columns = []
        for kind in model.gives:
            arrays = kind.to_arrays(trained.evidence(kind, X[60:]))
            columns.append(arrays[kind.name].reshape(30, -1))
        return np.hstack(columns)

    yield from _basic_checks(evidence)
    yield "ties", partial(evidence, change=np.sign)
    yield "zeros", partial(evidence, change=lambda X: X * [1, 1, 0, 0])
    yield "two classes", partial(evidence, n_classes=2)
    yield "a class with no rows", partial(evidence, n_absent=1)


@_checks.register
def _metric_checks(metric: MetricPlugin) -> Checks:
    def scores(n_classes: int = 4, share: float = 0.4) -> Array:
        rng = np.random.default_rng(0)
        y, top = rng.integers(n_classes, size=(2, _ROWS))
        sets = rng.random((_ROWS, n_classes)) < share
        values = np.asarray(row_scores(metric, Predictions.of(y, sets, top, _context(n_classes))))
        _require(
            not np.isinf(values).any(),
            "A row's score is infinite. Allow for empty sets; NaN leaves a row out.",
        )
        return values

    def keeps_its_bounds() -> None:
        low, high = metric.bounds
        value = mean_score(metric, scores())
        _require(not (value < low or value > high), f"It scores {value:g}, outside its bounds.")

    if REQUIRED in metric.defaults.values():
        yield (
            "defaults",
            partial(_require, False, "Give each parameter a default, to be checked at."),
        )
        return
    yield from _basic_checks(scores)
    yield "empty sets", partial(scores, share=0)
    yield "two classes", partial(scores, n_classes=2)
    yield "bounds", keeps_its_bounds


@_checks.register
def _dataset_checks(plugin: DatasetPlugin) -> Checks:
    def checksum() -> list[int]:
        with TemporaryDirectory() as scratch:
            data = plugin(params=plugin.resolve({}), seed=0, data_dir=None, cache_dir=Path(scratch))
        return list(Dataset.checked(data, plugin.name).checksum.encode())

    yield "shape and type", checksum
    yield "repeatability", partial(_repeats, checksum)


@_checks.register
def _report_checks(report: ReportPlugin) -> Checks:
    def renders() -> None:
        with TemporaryDirectory() as scratch:
            suite = Path(scratch, "check.toml")
            suite.write_text(f'datasets = ["iris"]\nmodels = ["nbc"]\nreports = ["{report.name}"]')
            out = Path(scratch, "out")
            options = {"methods": ["argmax", "ndc"], "out": out, "cache": scratch, "jobs": 0}
            results, _ = execute(resolve(suite, options))
        failures = results.manifest["failures"]
        for what in (report_label(report.name), collection_label(report.name)):
            _require(what not in failures, failures.get(what, ""))

    yield "renders", renders


def check(plugin: Plugin) -> Iterator[tuple[str, str, str]]:
    """Each check's name, its verdict ("ok", "FAILED" or "not applicable"), and why."""
    # A NaN from 0/0 compares as False, and so would silently empty a rule's set.
    on_invalid: Any = "raise" if isinstance(plugin, RulePlugin) else "ignore"
    for name, work in _checks(plugin):
        try:
            with warnings.catch_warnings(action="ignore"), np.errstate(invalid=on_invalid):
                work()
        except NotApplicable as error:
            yield name, "not applicable", str(error)
        except (Exception, SystemExit) as error:
            yield name, "FAILED", explain(error)
        else:
            yield name, "ok", ""
