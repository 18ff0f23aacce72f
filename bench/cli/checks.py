"""Testing a plugin against its contract. The built-in plugins pass the same checks."""

import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from ..core.errors import MethodError, NotApplicable, explain
from ..core.evidence import Array, Evidence, Masses, checked, to_arrays
from ..data.splits import Dataset
from ..decision import predictor
from ..decision.decision import parse_decision
from ..decision.tuning import Tuning
from ..experiment.runner import Request, execute
from ..learning.models import parse_model
from ..learning.training import Trained
from ..plugins.plugin import Plugin
from ..scoring.metrics import outcome, row_scores

Checks = Iterator[tuple[str, Callable[[], object]]]
_ROWS = 200


def _require(condition: object, explanation: str) -> None:
    if not condition:
        raise MethodError(explanation)


def _sample(kind: str, n_classes: int = 4, case: str = "plain") -> tuple[Evidence, Array]:
    rng = np.random.default_rng(0)
    width = n_classes + 2 * (kind == "masses")
    values = rng.dirichlet(np.full(width, 0.5), _ROWS)
    if case == "ties":
        values = rng.integers(1, 3, values.shape).astype(float)
    elif case == "zeros":
        values[values < np.minimum(values.max(axis=1, keepdims=True), rng.random((_ROWS, 1)))] = 0
    values /= values.sum(axis=1, keepdims=True)
    y = np.minimum((values.cumsum(axis=1) < rng.random((_ROWS, 1))).sum(axis=1), n_classes - 1)
    if kind == "masses":
        return Masses(np.vstack([np.eye(n_classes), np.arange(n_classes) < 2, np.ones(n_classes)]), values), y
    return checked(kind, {"proba": values, "scores": 1 - values, "sets": values > 0.2}[kind]), y


def _decision_checks(text: str) -> Checks:
    decision = parse_decision(text)
    kind = decision.rule.plugin.takes

    def fitted(n_classes: int = 4, case: str = "plain") -> tuple[predictor.Predictor, Evidence]:
        evidence, y = _sample(kind, n_classes, case)
        return predictor.fit(decision, evidence, y, list(range(n_classes)), 0), evidence

    def sets(n_classes: int = 4, case: str = "plain") -> Array:
        rule, evidence = fitted(n_classes, case)
        return rule.predict_set(evidence)

    def on_its_own() -> None:
        rule, evidence = fitted()
        rows = np.arange(_ROWS)[::-17]
        alone = np.concatenate([rule.predict_set(evidence[row : row + 1]) for row in rows])
        _require(
            np.array_equal(alone, rule.predict_set(evidence)[rows]),
            "A row's set changes with the rows around it. "
            "Reduce along axis=1 only, and learn anything else with learn=.",
        )

    yield "shape and type", sets
    yield "untouched inputs", partial(_untouched, sets)
    yield "repeatability", partial(_repeatable, sets)
    yield "ties", partial(sets, case="ties")
    yield "zeros", partial(sets, case="zeros")
    yield "two classes", partial(sets, n_classes=2)
    yield "each row on its own", on_its_own


def _untouched(work: Callable[[], object]) -> None:
    try:
        work()
    except ValueError as error:
        _require(
            "read-only" not in str(error),
            f"It writes into its input, which all methods share. Work on a copy. {explain(error)}",
        )
        raise


def _repeatable(work: Callable[[], Any]) -> None:
    same = np.array_equal(work(), work(), equal_nan=True)
    _require(
        same, "Two calls on the same input gave different results. Draw random numbers from the seed that it is given."
    )


def _rule_checks(rule: Plugin) -> Checks:
    yield from _decision_checks(rule.name)
    if rule.entry:
        yield "entry values", lambda: Tuning(parse_decision(rule.name), *_sample(rule.takes), 0).curve("size")


def _tuner_checks(tuner: Plugin) -> Checks:
    yield from _decision_checks(f"ndc+{tuner.name}")


def _model_checks(plugin: Plugin) -> Checks:
    def evidence(n_classes: int = 3, change: Callable[[Array], Array] = np.asarray, absent: int = 0) -> Array:
        model = parse_model(plugin.name, base=parse_model("logistic"))
        y = np.arange(90) % n_classes
        X = change(np.random.default_rng(0).normal(y[:, None], 1, (90, 4)))
        trained = Trained(model, X[:60], y[:60] + absent, n_classes + absent, seed=0)
        return np.hstack([to_arrays(kind, trained.evidence(kind, X[60:]))[kind] for kind in model.gives])

    yield "shape and type", evidence
    yield "untouched inputs", partial(_untouched, evidence)
    yield "repeatability", partial(_repeatable, evidence)
    yield "ties", partial(evidence, change=np.sign)
    yield "zeros", partial(evidence, change=lambda X: X * [1, 1, 0, 0])
    yield "two classes", partial(evidence, n_classes=2)
    yield "a class with no rows", partial(evidence, absent=1)


def _metric_checks(metric: Plugin) -> Checks:
    def scores(n_classes: int = 4, share: float = 0.4) -> Array:
        rng = np.random.default_rng(0)
        y, top = rng.integers(n_classes, size=(2, _ROWS))
        values = row_scores(metric, outcome(y, rng.random((_ROWS, n_classes)) < share, top))
        _require(not np.isinf(values).any(), "A row's score is infinite. Allow for empty sets; NaN leaves a row out.")
        return values

    yield "shape and type", scores
    yield "untouched inputs", partial(_untouched, scores)
    yield "repeatability", partial(_repeatable, scores)
    yield "empty sets", partial(scores, share=0)
    yield "two classes", partial(scores, n_classes=2)


def _dataset_checks(plugin: Plugin) -> Checks:
    def checksum() -> str:
        with TemporaryDirectory() as scratch:
            data = plugin(params=plugin.resolve({}), seed=0, data_dir=None, cache_dir=Path(scratch))
        return Dataset.checked(data, plugin.name).checksum

    yield "shape and type", checksum
    yield "repeatability", partial(_repeatable, lambda: list(checksum().encode()))


def _report_checks(report: Plugin) -> Checks:
    def renders() -> None:
        with TemporaryDirectory() as scratch:
            suite = Path(scratch, "check.toml")
            suite.write_text(f'datasets = ["iris"]\nmodels = ["nbc"]\nreports = ["{report.name}"]')
            request = Request(suite, methods=["argmax", "ndc"], out=Path(scratch, "out"), cache=scratch, jobs=0)
            failures = execute(request)[0].manifest["failures"]
        for what in (f"report {report.name}", f"collection for {report.name}"):
            _require(what not in failures, failures.get(what, ""))

    yield "renders", renders


_CHECKS = {
    "rule": _rule_checks,
    "tuner": _tuner_checks,
    "model": _model_checks,
    "metric": _metric_checks,
    "dataset": _dataset_checks,
    "report": _report_checks,
}


def check(plugin: Plugin) -> Iterator[tuple[str, str, str]]:
    """Each check's name, its verdict ("ok", "FAILED" or "not applicable"), and why."""
    for name, run in _CHECKS[plugin.kind](plugin):
        try:
            # A NaN from 0/0 compares as False, and so would silently empty a set.
            with (
                warnings.catch_warnings(action="ignore"),
                np.errstate(invalid="raise" if plugin.kind == "rule" else "ignore"),
            ):
                run()
        except NotApplicable as error:
            yield name, "not applicable", str(error)
        except (Exception, SystemExit) as error:
            yield name, "FAILED", explain(error)
        else:
            yield name, "ok", ""
