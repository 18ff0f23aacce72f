"""A classifier that a user passes in, which need only follow scikit-learn's protocol."""

from collections.abc import Sequence
from copy import deepcopy
from typing import Any

from ..core.errors import NotApplicable
from ..core.evidence import MEMBERS, PROBA, Kind
from ..core.labels import encode

_ANSWERS = ("predict_proba", "decision_function")
_WEIGHTS = ("class_weight", "class_weights")
_GRIDS = ("param_grid", "param_distributions")
_NAMING_COLUMNS = ("categorical_features", "cat_features", "monotonic_cst", "interaction_cst")


def follows_protocol(estimator: Any) -> bool:
    """Of a class or an instance. Only scikit-learn's own are sure to say what they are."""
    from sklearn.base import BaseEstimator, is_classifier

    if isinstance(estimator, BaseEstimator) and is_classifier(estimator):
        return True
    can_learn = hasattr(estimator, "fit") and hasattr(estimator, "get_params")
    return can_learn and any(hasattr(estimator, method) for method in _ANSWERS)


def is_outsider(estimator: Any) -> bool:
    """Whether it is a classifier that inherits nothing from scikit-learn."""
    from sklearn.base import BaseEstimator

    return follows_protocol(estimator) and not isinstance(estimator, BaseEstimator | type)


def unfitted_copy(estimator: Any) -> Any:
    """`clone` refuses an estimator that copies a parameter, as CatBoost's does its cat_features."""
    from sklearn.base import BaseEstimator, clone

    if not isinstance(estimator, BaseEstimator):
        return type(estimator)(**deepcopy(estimator.get_params(deep=False)))
    holds_outsider = any(map(is_outsider, estimator.get_params().values()))
    return deepcopy(estimator) if holds_outsider else clone(estimator)


def text_of(estimator: Any) -> str:
    """Its class and the parameters that were set, the same in every process."""
    from sklearn.base import BaseEstimator

    if isinstance(estimator, BaseEstimator):
        in_full = estimator.__repr__(N_CHAR_MAX=10_000)
    else:
        params = estimator.get_params(deep=False).items()
        settings = ",".join(f"{name}={value!r}" for name, value in params)
        in_full = f"{type(estimator).__name__}({settings})"
    return "".join(in_full.split()).removesuffix("()")


def holds_pipeline(estimator: Any) -> bool:
    """Whether it is one, or is a search or an ensemble over one."""
    from sklearn.pipeline import Pipeline

    steps = (estimator, *estimator.get_params().values())
    return any(isinstance(step, Pipeline) for step in steps)


def kinds_given(estimator: Any) -> tuple[Kind, ...]:
    """A bagging ensemble gives its members too, also at the end of a pipeline or in a search."""
    from sklearn.ensemble import BaggingClassifier, ExtraTreesClassifier, RandomForestClassifier
    from sklearn.frozen import FrozenEstimator
    from sklearn.pipeline import Pipeline

    while isinstance(estimator, Pipeline | FrozenEstimator) or hasattr(estimator, "refit"):
        is_pipeline = isinstance(estimator, Pipeline)
        estimator = estimator[-1] if is_pipeline else getattr(estimator, "estimator", None)
    bagging = BaggingClassifier, ExtraTreesClassifier, RandomForestClassifier
    is_bagged = isinstance(estimator, bagging) or hasattr(estimator, MEMBERS.predict)
    return (PROBA, MEMBERS) if is_bagged else (PROBA,)


def weights_argument(estimator: Any) -> str | None:
    """The name under which its `fit` takes rows' weights, if it does."""
    from sklearn.pipeline import Pipeline
    from sklearn.utils.validation import has_fit_parameter

    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        inner = weights_argument(last)
        return inner and f"{name}__{inner}"
    if hasattr(estimator, "refit") and hasattr(estimator, "estimator"):
        return weights_argument(estimator.estimator)
    return "sample_weight" if has_fit_parameter(estimator, "sample_weight") else None


def groups_argument(estimator: Any) -> str | None:
    """The name under which its `fit` takes rows' groups, if it is a search that splits by them."""
    from sklearn.pipeline import Pipeline

    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        inner = groups_argument(last)
        return inner and f"{name}__{inner}"
    splitter = type(getattr(estimator, "cv", None))
    return "groups" if "Group" in splitter.__name__ else None


def names_columns(estimator: Any) -> bool:
    """Whether it refers to its input's columns, and so would be misled if they were moved."""
    return holds_pipeline(estimator) or any(
        key.endswith(_NAMING_COLUMNS) and not isinstance(value, str | None)
        for key, value in estimator.get_params().items()
    )


def _renumbered(key: str, value: Any, classes: Sequence[Any] | None) -> Any:
    """A parameter's value, with any weights of classes in it put under their numbers."""
    if isinstance(value, list | tuple):
        return type(value)(_renumbered(key, item, classes) for item in value)
    if not isinstance(value, dict):
        return value
    if key.endswith(_GRIDS):
        return {name: _renumbered(name, item, classes) for name, item in value.items()}
    if not key.endswith(_WEIGHTS):
        return value
    if classes is None:
        raise NotApplicable(
            "class_weight names single classes, so it cannot serve a model of set labels."
        )
    numbers = encode(list(value), (len(value), len(classes)), classes)
    return dict(zip(numbers.tolist(), value.values(), strict=True))


def renumber_weights(estimator: Any, classes: Sequence[Any] | None) -> None:
    """A user's `class_weight` names classes as the data does, but the estimator will see 0..K-1."""
    for key, value in estimator.get_params().items():
        if key.endswith(_WEIGHTS + _GRIDS) and isinstance(value, dict | list):
            estimator.set_params(**{key: _renumbered(key, value, classes)})
