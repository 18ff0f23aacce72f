"""Compare set-valued classifiers fairly, and ship the one you choose.

The names in `__all__` are the public API. Every submodule is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from . import old_pickles
from .core.arrays import Array
from .core.calibration import Calibration
from .core.errors import InputError, NotApplicable
from .core.hierarchy import Hierarchy
from .core.libraries import __version__ as __version__
from .core.masses import Masses
from .core.members import Members
from .core.ranked import Ranked
from .data.data import Data
from .decision.analysis import breakpoints, curve
from .decision.calibrating import calibrate, decide
from .decision.predictor import Predictor
from .decision.restoring import load
from .decision.tuning import Tuning
from .plugins.decorators import conformal, dataset, metric, model, report, rule, tuner
from .reporting.exhibit import Exhibit
from .scoring.metrics import score

if TYPE_CHECKING:
    from .data.files.features import read_data
    from .estimator import CautiousClassifier
    from .experiment.runner import run
    from .reporting.results import Results
    from .scoring.for_sklearn import scorer
    from .serving.table_model import TableModel

__all__ = [
    "Array",
    "Calibration",
    "CautiousClassifier",
    "Data",
    "Exhibit",
    "Hierarchy",
    "InputError",
    "Masses",
    "Members",
    "NotApplicable",
    "Predictor",
    "Ranked",
    "Results",
    "TableModel",
    "Tuning",
    "breakpoints",
    "calibrate",
    "conformal",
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

old_pickles.install()

# These need pandas or scikit-learn, which a shipped rule should not wait for.
_DEFERRED = {
    "CautiousClassifier": ".estimator",
    "scorer": ".scoring.for_sklearn",
    "read_data": ".data.files.features",
    "Results": ".reporting.results",
    "TableModel": ".serving.table_model",
    "run": ".experiment.runner",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _DEFERRED:
            raise AttributeError(f"module 'bench' has no attribute {name!r}")
        return getattr(import_module(_DEFERRED[name], __name__), name)

    def __dir__() -> list[str]:
        return sorted(__all__)
