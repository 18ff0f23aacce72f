"""The model's part of a method string, and pairing methods with models."""

import importlib
import importlib.util
import inspect
from collections.abc import Iterable
from typing import Any

from sklearn.base import BaseEstimator, ClassifierMixin, clone, is_classifier
from sklearn.pipeline import Pipeline

from ..core.errors import InputError, explain
from ..plugins import registry
from ..plugins.parts import Part, parse_part
from ..plugins.plugin import Plugin
from .training import Model, build, from_template


class _NeedsBase(InputError):
    """A model that is built over another was given none."""


def from_estimator(estimator: Any, text: str | None = None) -> Model:
    """A scikit-learn classifier as a model. The run's seed goes wherever its `random_state` is None."""
    if not (isinstance(estimator, BaseEstimator) and is_classifier(estimator)):
        raise InputError(f"A model is a name or a scikit-learn classifier, not {estimator!r}.")
    name = text or "".join(estimator.__repr__(N_CHAR_MAX=10_000).split()).removesuffix("()")
    part = Part(Plugin("model", type(estimator).__name__, from_template), {"template": clone(estimator)})
    takes_frames = any(isinstance(step, Pipeline) for step in (estimator, *estimator.get_params().values()))
    return Model(name, part, takes_frames=takes_frames)


def _imported(path: str, params: dict[str, Any], text: str) -> Model:
    module, _, name = path.rpartition(".")
    try:
        found = getattr(importlib.import_module(module), name)
        if not (inspect.isclass(found) and issubclass(found, ClassifierMixin)):
            raise TypeError("it is not a scikit-learn classifier")
        return from_estimator(found(**params), text)
    except (ImportError, AttributeError, TypeError, ValueError) as error:
        raise InputError(f"Cannot use {path} as a model: {error}.") from error


def _extended(text: str, pairs: Iterable[str]) -> str:
    return text + ("," if ":" in text else ":") + ",".join(pairs)


def parse_model(text: str, base: Model | None = None) -> Model:
    """Parse `name[:k=v,...]`. A model over another takes `base=NAME` and `base.k=v`, or else the `base` given here."""
    name, given = parse_part(text)
    if "." in name and name not in registry.available("model"):
        return _imported(name, given, text)
    plugin = registry.find("model", name)
    if plugin.requires and importlib.util.find_spec(plugin.requires) is None:
        raise InputError(f"The model {name} needs {plugin.requires}. {install_hint(plugin.requires)}")
    if "base" not in plugin.inputs:
        return Model(text, Part(plugin, plugin.resolve(given)))
    inner = [f"{key.removeprefix('base.')}={given.pop(key)}" for key in list(given) if key.startswith("base.")]
    if "base" in given:
        base_name = str(given.pop("base"))
        base = parse_model(_extended(base_name, inner) if inner else base_name)
    elif base is None or inner:
        raise _NeedsBase(f"{name} needs a base model. Write {name}:base=NAME.")
    else:
        base_name, _, settings = base.text.partition(":")
        text = _extended(text, [f"base={base_name}", *(f"base.{pair}" for pair in settings.split(",") if pair)])
    if "proba" not in base.gives:
        raise InputError(f"{name} needs a base model that gives probabilities, which {base.text} does not.")
    over = parse_model("logistic") if base.part.plugin.embeds else None
    return Model(
        text,
        Part(plugin, plugin.resolve(given)),
        base=over or base,
        embedder=over and base,
        takes_frames=base.takes_frames,
    )


def install_hint(extra: str) -> str:
    return f"Install the extra cautious-bench[{extra}]: in a clone, pip install '.[{extra}]'."


def check_parameters(model: Model) -> None:
    """Have scikit-learn check the parameters that were passed on to it, before any training."""
    for inner in filter(None, (model.base, model.embedder)):
        check_parameters(inner)
    if model.is_users or (model.part.plugin.builtin and model.part.plugin.open_ended):
        try:
            estimator = build(model)
            last = estimator[-1] if isinstance(estimator, Pipeline) else estimator
            if hasattr(last, "_parameter_constraints"):
                last._validate_params()
        except (TypeError, ValueError) as error:
            raise InputError(f"The model {model.text} has a bad parameter. {explain(error)}") from error


def stored_outputs(name: str) -> Model:
    """Stands for the model, trained elsewhere, whose probabilities a user gives."""
    return Model(name, Part(Plugin("model", name, stored_outputs), {}), given=True)
