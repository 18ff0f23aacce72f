"""Compare set-valued classifiers fairly, and ship the one you choose.

The names in `__all__` are the public API. Every submodule is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .analysis import breakpoints, curve
from .data import Data
from .errors import InputError, NotApplicable
from .evidence import Array, Masses
from .exhibit import Exhibit
from .metrics import score
from .plugins.decorators import dataset, metric, model, report, rule, tuner
from .predictor import Predictor, calibrate, decide, load
from .tuning import Tuning
from .version import __version__ as __version__

if TYPE_CHECKING:
    from .estimator import CautiousClassifier, scorer
    from .files.features import read_data
    from .results import Results
    from .runner import run

__all__ = [
    "Array",
    "CautiousClassifier",
    "Data",
    "Exhibit",
    "InputError",
    "Masses",
    "NotApplicable",
    "Predictor",
    "Results",
    "Tuning",
    "breakpoints",
    "calibrate",
    "curve",
    "dataset",
    "decide",
    "load",
    "metric",
    "model",
    "read_data",
    "report",
    "rule",
    "run",
    "score",
    "scorer",
    "tuner",
]

# These need pandas or scikit-learn, which a shipped rule should not wait for.
_DEFERRED = {
    "CautiousClassifier": ".estimator",
    "scorer": ".estimator",
    "read_data": ".files.features",
    "Results": ".results",
    "run": ".runner",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _DEFERRED:
            raise AttributeError(f"module 'bench' has no attribute {name!r}")
        return getattr(import_module(_DEFERRED[name], __name__), name)

    def __dir__() -> list[str]:
        return sorted(__all__)
