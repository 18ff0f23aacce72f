"""Rules that earlier releases saved or pickled, as today's."""

from typing import Any

import numpy as np

from ..core.inputs import Context
from ..plugins.base import Params
from ..scoring.promise import COVERAGE, Promise
from .conformal_rules import Fitted

_FIRST = [
    *("method", "rule", "params", "classes", "guarantee"),
    *("calibration", "details", "learned", "seed", "source"),
]
_THIRD = ["promised", "made", "note", "unknown", "sizes", "costs", "features"]
FIELDS = {1: _FIRST, 2: _FIRST, 3: _FIRST + _THIRD}  # those that the checksum covers, by version

_CONFORMAL = "lac class-conditional clustered aps raps saps top-k-conformal conformal"


def _learned(builtin: str | None, learned: Any) -> Any:
    """A built-in conformal rule kept its threshold, and not the scores that gave it."""
    if builtin not in _CONFORMAL.split():
        return learned
    chosen = dict(learned) if builtin == "raps" else None
    threshold = chosen.pop("threshold") if chosen else learned
    return Fitted(learned=chosen, threshold=threshold, calibration=None)


def _inputs(classes: list[Any], unknown: Any, costs: Any, features: Any) -> Params:
    inputs: Params = {"classes": classes, "unknown_labels": list(unknown or ()) or None}
    inputs["feature_names"] = features
    if costs:
        inputs |= {"costs": np.array(costs["table"]), "review_cost": costs["review"]}
    return dict(Context(inputs))


def _promised(promised: Any, guarantee: float | None) -> Params | None:
    """The first rules had only the coverage that was guaranteed."""
    if promised or guarantee is None:
        return dict(promised) if promised else None
    return {"metric": COVERAGE, "level": guarantee}


def upgraded_file(stored: Params) -> Params:
    """The fields of a rule of version 1, 2 or 3."""
    old: Params = dict.fromkeys(_THIRD) | stored
    inputs = _inputs(old["classes"], old.pop("unknown"), old.pop("costs"), old.pop("features"))
    learned = _learned(None if old["source"] else old["rule"], old["learned"])
    promised = _promised(old["promised"], old.pop("guarantee"))
    return old | {
        "inputs": inputs,
        "learned": learned,
        "promised": promised,
        "entries": None,
        "tops": None,
    }


def upgraded_pickle(state: Params) -> Params:
    """The attributes of a `Predictor` from before version 0.2."""
    old: Params = dict.fromkeys(["made", "note", "_promise", "_sizes"]) | state
    costs = old.pop("_costs", None)
    unknown, features = old.pop("unknown", ()), old.pop("_features", None)
    inputs = _inputs(old["classes"], unknown, vars(costs) if costs else None, features)
    learned = _learned(old["_rule"].name if old["_rule"].builtin else None, old["_learned"])
    promised = _promised(old["_promise"] and vars(old["_promise"]), old.pop("guarantee"))
    old["_promise"] = Promise.from_json(promised)
    return old | {"_context": Context(inputs), "_learned": learned, "_entries": None, "_tops": None}
