"""One record for each kind of plugin. The decorators say what each option means."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Real
from typing import Any, ClassVar

from ..core.errors import InputError, listed, unknown
from ..core.evidence import KINDS, MEMBERS, PROBA, SCORES, Kind, kind_named
from ..core.inputs import FOR_METRICS, INPUTS
from .base import REQUIRED, Function, Params, Plugin, argument_names
from .limits import Interval, parse_limit
from .parts import parse_part

# This list is closed. A column that is added later gives way to a user's metric of its name.
_RESULT_COLUMN = re.compile(
    r"dataset|model|method|seed|status|guarantee|params|details|reason|baseline|caveat"
    r"|rank|low|high|runs|tied|covers|mean\.rank|vs\..*"
)
# So is this one: the built-in metrics whose meaning the engine relies on.
_MAIN_METRIC = re.compile(r"acc|u[5-9]\d|impr\.acc|size|determinacy")
KNOWN = "known"  # the scope of a wrapper whose promise leaves out the unknown labels
_DATASETS_GIVE = ("features", "proba", "logits")


def _is_range(ends: Any) -> bool:
    if not (isinstance(ends, Sequence) and len(ends) == 2):
        return False
    return all(isinstance(end, Real) for end in ends) and bool(ends[0] < ends[1])


def _check_needs_no_parameter(plugin: Plugin) -> None:
    for name, default in plugin.defaults.items():
        if default is REQUIRED:
            raise InputError(
                f"The {plugin.kind} {plugin.name} asks for {name!r}. "
                f"It can have {listed(plugin.named_inputs)}."
            )


@dataclass(frozen=True, eq=False)
class DatasetPlugin(Plugin):
    kind = "dataset"
    folder = "datasets"
    named_inputs = ("seed", "data_dir", "cache_dir")
    can_need = ("target", "drop", "keep")

    fresh: bool = True
    gives: str = "features"
    cached: bool = False

    def check(self) -> None:
        super().check()
        if self.gives not in _DATASETS_GIVE:
            raise unknown(f"`gives` of the dataset {self.name}", self.gives, _DATASETS_GIVE)

    @property
    def gives_outputs(self) -> bool:
        return self.gives != "features"

    def facts(self) -> list[str]:
        return ["a model's outputs"] if self.gives_outputs else []


@dataclass(frozen=True, eq=False)
class ModelPlugin(Plugin):
    kind = "model"
    folder = "methods/models"
    named_inputs = ("seed", "n_classes", "base", "categorical", "progress", "checkpoint")

    gives: tuple[Kind, ...] = (PROBA,)
    requires: str | None = None
    embeds: bool = False
    on_embedding: bool = False
    threaded: bool = False
    share: Function | None = None
    details: Function | None = None

    @property
    def offered(self) -> tuple[str, ...]:
        return (*super().offered, "shared") if self.share else super().offered

    @classmethod
    def read_options(cls, function: Function, options: Params) -> Params:
        gives = options.get("gives", PROBA.name)
        names = [gives] if isinstance(gives, str) else gives
        kinds = list(map(kind_named, names))
        if MEMBERS in kinds and PROBA not in kinds:  # their mean
            kinds.insert(0, PROBA)
        return super().read_options(function, options) | {"gives": tuple(kinds)}

    def check(self) -> None:
        super().check()
        if self.on_embedding and "base" not in self.inputs:
            raise InputError(f"The model {self.name} has on_embedding, so it must ask for `base`.")
        if self.share and "shared" not in self.inputs:
            raise InputError(f"The model {self.name} has share=..., so it must ask for `shared`.")

    @property
    def evidence_in_words(self) -> list[str]:
        return [kind.noun for kind in self.gives]

    def facts(self) -> list[str]:
        if self.gives == (PROBA,):
            return []
        return ["gives " + " and ".join(self.evidence_in_words)]


@dataclass(frozen=True, eq=False)
class RulePlugin(Plugin):
    kind = "rule"
    folder = "methods/rules"
    placed_arguments = 1
    named_inputs: ClassVar[tuple[str, ...]] = ("learned", "seed")
    can_need = (
        "classes",
        *(one.name for one in INPUTS if one.for_rules),
        "row_inputs",
        "uniform",
        "p_values",
    )
    set_by_use = ("takes",)

    takes: Kind = PROBA
    tune: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    entry: Function | None = None
    shrinks: bool = False
    breakpoints: Function | None = None
    learn: Function | None = None
    guarantee: str | None = None
    rowwise: bool = False
    wraps: str | None = None
    holds_if: Function | None = None
    pools: Function | None = None
    scope: str | None = None
    p_values: Function | None = None
    update: Function | None = None
    long_run: Function | None = None

    @property
    def updates_from_labels(self) -> bool:
        return self.update is not None and "y" in argument_names(self.update)

    @property
    def calibrates(self) -> bool:
        """Whether it learns from calibration rows."""
        return bool(self.learn)

    @property
    def has_entry(self) -> bool:
        return bool(self.entry)

    @property
    def offered(self) -> tuple[str, ...]:
        return (*super().offered, "segments", "features") if self.wraps else super().offered

    @property
    def takes_any(self) -> bool:
        """Whether it takes whatever the method that it wraps does."""
        return bool(self.wraps) and argument_names(self.function)[0] == "evidence"

    @classmethod
    def read_options(cls, function: Function, options: Params) -> Params:
        options = super().read_options(function, options)
        if "takes" in options:
            return options | {"takes": kind_named(options["takes"])}
        first_argument = next(iter(argument_names(function)), "")
        return options | {"takes": KINDS.get(first_argument, PROBA)}

    def check(self) -> None:
        super().check()
        self._check_are_parameters(*self.tune, self.guarantee, self.wraps)
        subject = f"The rule {self.name}"
        for name, ends in self.tune.items():
            if not _is_range(ends):
                raise InputError(
                    f"{subject} must give the range of {name!r} as (low, high), not {ends!r}."
                )
        if self.entry and len(self.tune) != 1:
            raise InputError(
                f"{subject} gives entry values, so it must tune exactly one parameter."
            )
        if "uniform" in self.needs and self.takes not in (PROBA, SCORES):
            raise InputError(f"{subject} takes {self.takes.noun}, so it cannot need uniform.")
        if self.scope not in (None, "all", KNOWN, *["segment"] * ("segments" in self.needs)):
            raise InputError(
                f'{subject} can have the scope "all" or "known", or "segment" if it needs segments.'
            )
        if "p_values" in self.needs and not self.p_values:
            raise InputError(f"{subject} needs p_values, so it must declare p_values=...")
        if self.long_run and not (self.updates_from_labels and self.guarantee):
            raise InputError(
                f"{subject} has long_run, so it needs a guarantee and an update with y."
            )
        if self.update and not (self.learn and "learned" in argument_names(self.update)[1:]):
            raise InputError(f"{subject} needs learn=..., and update(evidence, learned).")
        self._check_learns()

    def _check_learns(self) -> None:
        if ("learned" in self.inputs) != bool(self.learn):
            raise InputError(
                f"The rule {self.name} must have both learn=... and an argument `learned`, "
                "or neither."
            )

    def facts(self) -> list[str]:
        facts = []
        if self.takes is not PROBA:
            facts.append(f"takes {self.takes.noun}")
        if self.needs:
            facts.append(f"needs {listed(self.needs)}")
        if self.tune:
            facts.append(f"tunes {listed(self.tune)}")
        if self.update:
            facts.append(f"updates from {'' if self.updates_from_labels else 'un'}labelled rows")
        return facts

    def is_whole(self, name: str) -> bool:
        """Whether a tunable parameter takes whole numbers only."""
        values = (self.defaults[name], *self.tune[name])
        return all(type(value) is int for value in values)

    def domain(self, name: str) -> Interval:
        """Every legal value of a tunable parameter: its limit, or else its tuning range."""
        interval, _ = parse_limit(self.limits.get(name, ""))
        return interval or Interval(*self.tune[name])


@dataclass(frozen=True, eq=False)
class ConformalPlugin(RulePlugin):
    """A rule whose function gives scores. The engine adds `epsilon`, and makes the sets."""

    decorator = "conformal"
    named_inputs = ("learned", "seed", "calibrating")

    by_class: bool | Function = False
    split_ties: bool = False

    @classmethod
    def options(cls) -> list[str]:
        return ["limits", "needs", "takes", "learn", "by_class", "split_ties"]

    @classmethod
    def read_options(cls, function: Function, options: Params) -> Params:
        return super().read_options(function, options) | {
            "limits": {**options.get("limits", {}), "epsilon": "(0, 1)"},
            "tune": {"epsilon": (0.01, 0.5)},
            "guarantee": None if callable(options.get("by_class")) else "epsilon",
            "shrinks": True,
            "rowwise": True,
        }

    @cached_property
    def defaults(self) -> Params:
        return {"epsilon": 0.05, **super().defaults}

    @cached_property
    def is_by_rank(self) -> bool:
        return argument_names(self.function)[0] == "ranked"

    @property
    def calibrates(self) -> bool:
        return True

    @property
    def has_entry(self) -> bool:
        """What a score learns may change with ε, and then its sets need not be nested."""
        return not self.learn

    def _check_learns(self) -> None:
        if "learned" in self.inputs and not self.learn:
            raise InputError(f"The score {self.name} asks for `learned`, so it needs learn=...")
        if "epsilon" in argument_names(self.function):
            raise InputError(f"The score {self.name} must not name epsilon, which the engine adds.")
        if self.is_by_rank and self.by_class:
            raise InputError(
                f"by_class needs a score for each class, so {self.name} must take proba."
            )


@dataclass(frozen=True, eq=False)
class TunerPlugin(Plugin):
    kind = "tuner"
    folder = "methods/tuners"
    placed_arguments = 1

    trials: Function | None = None
    promise: Function | None = None
    proof_needs_entry: bool = False

    def _check_needs(self) -> None:
        """A tuner's are what it needs of a rule, so they are checked when it is given one."""


@dataclass(frozen=True, eq=False)
class MetricPlugin(Plugin):
    kind = "metric"
    folder = "methods/metrics"
    named_inputs = ("y", "sets", "hit", "size", "top", "n_classes")
    can_need = ("classes", "unknown", *(one.name for one in INPUTS if one.flag), *FOR_METRICS)
    set_by_use = ("name",)

    higher: bool = True
    combine: Function | None = None
    bounds: tuple[float, float] = (-math.inf, math.inf)
    always: bool = True
    grouped: bool = False
    lowest: bool = False
    rowwise: bool = True
    counterweight: str | None = None

    @property
    def needs_more_than_sets(self) -> bool:
        """Whether it needs what no result folder keeps."""
        return not set(self.needs).isdisjoint(FOR_METRICS)

    @cached_property
    def params(self) -> Params:
        """Its name holds those that were set, as in near-miss:reach=2."""
        _, given = parse_part(self.name)
        return self.resolve(given)

    def check(self) -> None:
        super().check()
        replaces_main = not self.builtin and _MAIN_METRIC.fullmatch(self.name)
        if replaces_main or _RESULT_COLUMN.fullmatch(self.name):
            raise InputError(
                f"{self.name!r} is already a column of the results. Give the metric another name."
            )
        if not _is_range(self.bounds):
            raise InputError(
                f"The metric {self.name} must give its bounds as (low, high), not {self.bounds!r}."
            )
        if self.grouped and not self.combine:
            raise InputError(f"The metric {self.name} is grouped, so it needs combine=...")
        if self.always:
            _check_needs_no_parameter(self)


@dataclass(frozen=True, eq=False)
class ReportPlugin(Plugin):
    kind = "report"
    folder = "reports"
    named_inputs = ("results", "collected", "exhibits")

    collect: Function | None = None
    always: bool = True

    @property
    def gathers(self) -> bool:
        """Whether it shows the exhibits of the other reports, and so comes after them."""
        return "exhibits" in self.inputs

    def check(self) -> None:
        super().check()
        _check_needs_no_parameter(self)


RECORDS: dict[str, type[Plugin]] = {
    record.kind: record
    for record in (DatasetPlugin, ModelPlugin, RulePlugin, TunerPlugin, MetricPlugin, ReportPlugin)
}
