"""The modules under which earlier releases pickled their classes, and where those now are."""

import sys
from importlib import import_module
from types import ModuleType
from typing import Any

_MOVED = {
    "bench.evidence": {"Masses": "core.evidence:Masses"},
    "bench.predictor": {"Predictor": "decision.predictor:Predictor"},
    "bench.training": {
        "Checkpoint": "learning.training:Checkpoint",
        "Model": "learning.training:Model",
        "Preparation": "learning.preparation:Preparation",
        "Trained": "learning.training:Trained",
        "from_template": "learning.training:from_template",
        "no_progress": "learning.training:no_progress",
    },
}


class _MovedModule(ModuleType):
    """Imports a class only when a pickle asks for it, as most need scikit-learn."""

    def __getattr__(self, name: str) -> Any:
        places = _MOVED[self.__name__]
        if name not in places:
            raise AttributeError(f"module {self.__name__!r} has no attribute {name!r}")
        module, _, new_name = places[name].partition(":")
        return getattr(import_module(f"bench.{module}"), new_name)


def install() -> None:
    for name in _MOVED:
        sys.modules[name] = _MovedModule(name)
