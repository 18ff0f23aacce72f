"""The model's part of a method string, parsed and checked."""

import importlib
import importlib.util
import inspect
import math
from dataclasses import replace
from itertools import product

from ..core.errors import InputError, explain, install_hint
from ..core.evidence import PROBA
from ..plugins import registry
from ..plugins.base import Params
from ..plugins.parts import (
    Part,
    alternatives,
    parse_part,
    pieces,
    read_value,
    split_part,
    with_settings,
    with_texts,
)
from ..plugins.records import ModelPlugin
from .model import Model, from_estimator
from .training import build
from .users_estimators import follows_protocol

_OVER_AN_EMBEDDING = "linear-head"
_BASE = "base"
_MOST_ALTERNATIVES = 1000


class NeedsBase(InputError):
    """A model that is built over another was given none."""


def lacks_library(plugin: ModelPlugin) -> bool:
    return plugin.requires is not None and importlib.util.find_spec(plugin.requires) is None


def _imported(path: str, params: Params, text: str) -> Model:
    from sklearn.base import ClassifierMixin

    module, _, name = path.rpartition(".")
    try:
        found = getattr(importlib.import_module(module), name)
        is_class = inspect.isclass(found)
        if not (is_class and (issubclass(found, ClassifierMixin) or follows_protocol(found))):
            raise TypeError("it is not a scikit-learn classifier")
        return from_estimator(found(**params), text)
    except (ImportError, AttributeError, TypeError, ValueError) as error:
        raise InputError(f"Cannot use {path} as a model: {error}.") from error


def _naming_base(text: str, base: Model) -> str:
    """A model's text, extended by the settings that would have named this base."""
    base_name, _, settings = base.text.partition(":")
    text = with_settings(text, [(_BASE, base_name)])
    for setting in filter(None, pieces(settings, ",")):
        text += f",{_BASE}.{setting}"
    return text


def _over_base(text: str, plugin: ModelPlugin, given: Params, base: Model | None) -> Model:
    own: Params = {}
    of_base: Params = {}
    for key, value in given.items():
        if key.startswith(f"{_BASE}."):
            of_base[key.removeprefix(f"{_BASE}.")] = value
        else:
            own[key] = value
    if _BASE in own:
        base_text = with_settings(str(own.pop(_BASE)), of_base.items())
        base = _one_setting(base_text, None)
    elif base and not of_base:
        text = _naming_base(text, base)
    else:
        raise NeedsBase(f"{plugin.name} needs a base model. Write {plugin.name}:base=NAME.")
    if not base.learns:
        raise InputError(f"{plugin.name} needs features. These rows hold only probabilities.")
    if PROBA not in base.gives:
        raise InputError(
            f"{plugin.name} needs a base model that gives probabilities, "
            f"which {base.text} does not."
        )
    part = Part(plugin, plugin.resolve(own))
    if plugin.on_embedding and base.plugin.embeds:
        linear = registry.builtins(ModelPlugin)[_OVER_AN_EMBEDDING]
        head = Model(linear.name, Part(linear, linear.resolve({})))
        return Model(text, part, base=head, embedder=base)
    return Model(text, part, base=base, takes_frames=base.takes_frames)


def _one_setting(text: str, base: Model | None) -> Model:
    name, given = parse_part(text)
    if "." in name and not registry.get(ModelPlugin, name):
        return _imported(name, given, text)
    plugin = registry.find(ModelPlugin, name)
    if lacks_library(plugin):
        library = str(plugin.requires)
        raise InputError(f"The model {name} needs {library}. {install_hint(library)}")
    if _BASE in plugin.inputs:
        return _over_base(text, plugin, given, base)
    return Model(text, Part(plugin, plugin.resolve(given)))


def _values_listed(model_name: str, key: str, value: str) -> list[str]:
    """In a user's plugin, a text with no limits may well hold a bar, as a pattern does."""
    values = alternatives(value)
    plugin = registry.get(ModelPlugin, model_name)
    if plugin and not (plugin.builtin or key in plugin.limits or key.partition(".")[0] == _BASE):
        is_text = any(
            isinstance(item, str) for item in (plugin.defaults.get(key), *map(read_value, values))
        )
        if is_text:
            return [value]
    if "" in values:
        raise InputError(f"{model_name}'s {key} has an empty alternative: {value!r}.")
    return values


def _each_setting(text: str) -> list[str]:
    """The text once for each choice among its alternatives."""
    name, given = split_part(text)
    choices = [_values_listed(name, key, value) for key, value in given.items()]
    count = math.prod(map(len, choices))
    if count > _MOST_ALTERNATIVES:
        raise InputError(
            f"{name} is given {count:,} settings. The limit is {_MOST_ALTERNATIVES:,}."
        )
    if count == 1:
        return [text]
    return [with_texts(name, zip(given, values, strict=True)) for values in product(*choices)]


def parse_model(text: str, base: Model | None = None) -> Model:
    """Parse `name[:k=v,...]`, in which a value may list alternatives, as in `s=1|2`.

    A model over another takes `base=NAME` and `base.k=v`, or else the `base` that is given here.
    """
    bases = base.candidates if base else (None,)
    settings = _each_setting(text)
    models = [_one_setting(setting, inner) for setting in settings for inner in bases]
    first, *others = dict.fromkeys(models)
    if not others:
        return first
    if base and first.text != settings[0]:
        text = _naming_base(text, base)
    return replace(first, text=text, alternatives=(first, *others))


def _validate(model: Model) -> None:
    from sklearn.pipeline import Pipeline

    estimator = build(model)
    if isinstance(estimator, Pipeline):
        estimator = estimator[-1]
    if hasattr(estimator, "_parameter_constraints"):
        estimator._validate_params()


def check_parameters(model: Model) -> None:
    """Have scikit-learn check the parameters that are passed on to it, before any training."""
    for link in model.chain():
        passes_them_on = link.plugin.builtin and link.plugin.open_ended and link.part.params
        if not (link.is_users or passes_them_on):
            continue
        try:
            _validate(link)
        except (TypeError, ValueError) as error:
            raise InputError(
                f"The model {link.text} has a bad parameter. {explain(error)}"
            ) from error
