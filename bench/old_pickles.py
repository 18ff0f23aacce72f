"""The modules under which earlier releases pickled their classes, and where those now are."""

import sys
from importlib import import_module
from types import ModuleType
from typing import Any

from .plugins import loading, registry
from .plugins.base import Function, Plugin
from .plugins.records import RECORDS
from .plugins.sources import Snapshot

_MOVED = {
    "bench.core.costs": {"Costs": "old_pickles:Attributes"},
    "bench.decision.promise": {"Promise": "old_pickles:Attributes"},
    "bench.evidence": {"Masses": "core.masses:Masses"},
    "bench.plugins.plugin": {"Plugin": "old_pickles:plugin_from_fields"},
    "bench.predictor": {"Predictor": "decision.predictor:Predictor"},
    "bench.training": {
        "Checkpoint": "learning.training:Checkpoint",
        "Model": "learning.model:Model",
        "Preparation": "learning.preparation:Preparation",
        "Trained": "learning.training:Trained",
        "from_template": "learning.model:from_template",
        "no_progress": "learning.training:no_progress",
    },
}
_PLUGIN_OPTIONS = (
    "limits takes tune entry shrinks breakpoints learn rowwise guarantee needs "
    "gives requires embeds threaded higher combine collect always"
)


class Attributes:
    """Stands for an object whose owner reads its attributes, and keeps them in another form."""


def plugin_from_fields(
    kind: str, name: str, function: Function, snapshot: Snapshot | None, *values: Any
) -> Plugin:
    """A plugin that was pickled with the options of every kind, in order."""
    record = RECORDS[kind]
    of_all_kinds = dict(zip(_PLUGIN_OPTIONS.split(), values, strict=True))
    options = {key: value for key, value in of_all_kinds.items() if key in record.options()}
    if kind != "tuner":  # only those had needs
        options.pop("needs", None)
    return record(name, function, snapshot, **record.read_options(function, options))


class _MovedModule(ModuleType):
    """Imports a class only when a pickle asks for it, as most need scikit-learn."""

    def __getattr__(self, name: str) -> Any:
        places = _MOVED[self.__name__]
        if name not in places:
            raise AttributeError(f"module {self.__name__!r} has no attribute {name!r}")
        module, _, new_name = places[name].partition(":")
        return getattr(import_module(f"bench.{module}"), new_name)


def install() -> None:
    vars(registry)["_restore"] = loading.restore
    for name in _MOVED:
        sys.modules[name] = _MovedModule(name)
