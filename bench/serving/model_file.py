"""The saved model: a zip file that holds no pickle.

model.json says how to read a table, rule.json is a saved rule, and model.skops has the trained
models in the format of skops, which builds only objects of the types that it is told to trust.
"""

import inspect
import json
import zipfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

from ..core.atomic import atomic_file
from ..core.errors import InputError, explain, listed, raise_if_out_of_memory
from ..core.json_values import read_infinities, spell_infinities
from ..core.libraries import __version__, library_version
from ..core.messages import warn
from ..plugins import registry
from ..plugins.base import Params

FORMAT = "cautious-bench model"
VERSION = 1

_ABOUT, _RULE, _TRAINED = "model.json", "rule.json", "model.skops"
_LIBRARIES = ("sklearn", "numpy", "scipy", "skops")
_MOST_BYTES = 1 << 33
_BUILTIN_MODELS = "bench.builtin.methods.models."
# What the built-in models hold, beside their own classes and what skops trusts by itself.
_TRUSTED = {
    "bench.learning.preparation.Filling",
    "bench.learning.preparation.Preparation",
    "bench.learning.training.Trained",
    "bench.learning.training.no_progress",
    "numpy.dtype",
    "sklearn.calibration._CalibratedClassifier",
    "sklearn.calibration._SigmoidCalibration",
    "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor",
    "sklearn.metrics._dist_metrics.EuclideanDistance64",
    "sklearn.metrics._dist_metrics.ManhattanDistance64",
    "sklearn.neighbors._ball_tree.BallTree",
    "sklearn.neighbors._kd_tree.KDTree",
    "sklearn.neural_network._stochastic_optimizers.AdamOptimizer",
    "sklearn.neural_network._stochastic_optimizers.SGDOptimizer",
    "sklearn.tree._tree.Tree",
}


@dataclass(frozen=True)
class Contents:
    """about: JSON values. rule: the bytes of a saved rule, if there is one."""

    about: Params
    rule: bytes | None
    trained: Any


def _is_a_models_class(name: str) -> bool:
    """Whether it is defined beside a built-in model, or beside a plugin that the user loaded."""
    module, _, own_name = name.rpartition(".")
    of_plugins = {plugin.function.__module__ for plugin in registry.users_plugins().values()}
    if not (module.startswith(_BUILTIN_MODELS) or module in of_plugins):
        return False
    found = getattr(import_module(module), own_name, None)
    return inspect.isclass(found) and found.__module__ == module


def _strangers(types: Collection[str]) -> list[str]:
    return [name for name in types if not (name in _TRUSTED or _is_a_models_class(name))]


def write(path: Path, contents: Contents) -> None:
    import skops.io

    try:
        trained = skops.io.dumps(contents.trained)
    except Exception as error:  # skops has many ways to refuse an object
        raise_if_out_of_memory(error)
        raise InputError(
            f"This model cannot be saved without a pickle ({explain(error)}). Choose another, or "
            "serve it yourself and calibrate a rule on its outputs, with --proba."
        ) from error
    if strangers := _strangers(skops.io.get_untrusted_types(data=trained)):
        warn(f"{path} will open only with --trust {' '.join(strangers)}")
    about = {
        "format": FORMAT,
        "version": VERSION,
        "written_by": __version__,
        "libraries": {name: library_version(name) for name in _LIBRARIES},
        **contents.about,
    }
    with atomic_file(path) as stream, zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(_ABOUT, json.dumps(spell_infinities(about), indent=2, ensure_ascii=False))
        if contents.rule:
            archive.writestr(_RULE, contents.rule)
        archive.writestr(_TRAINED, trained)


@contextmanager
def blamed(path: Path) -> Iterator[None]:
    """Whatever a file's content trips up is that file's fault."""
    try:
        yield
    except (InputError, Warning):
        raise
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from error
    except Exception as error:
        raise_if_out_of_memory(error)
        raise InputError(
            f"{path} is damaged, is no saved model, or needs other libraries ({explain(error)}). "
            "`bench calibrate --data` makes it again."
        ) from error


def _check_is_readable(path: Path, about: Params) -> None:
    if about["format"] != FORMAT:
        raise ValueError("it is another program's")
    if about["version"] > VERSION:
        raise InputError(
            f"{path} has format version {about['version']}, newer than this release's {VERSION}. "
            "Upgrade cautious-bench."
        )
    changes = [
        f"{name} {about['libraries'][name]} (here {library_version(name)})"
        for name in _LIBRARIES
        if about["libraries"][name] != library_version(name)
    ]
    if changes:
        warn(f"{path} was saved with other libraries: {listed(changes)}.")


def read(path: Path, trust: Collection[str]) -> Contents:
    import skops.io

    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > _MOST_BYTES:
            raise ValueError("it is far too large")
        about = read_infinities(json.loads(archive.read(_ABOUT)))
        _check_is_readable(path, about)
        rule = archive.read(_RULE) if _RULE in archive.namelist() else None
        trained = archive.read(_TRAINED)
    types = skops.io.get_untrusted_types(data=trained)
    if strangers := [name for name in _strangers(types) if name not in trust]:
        raise InputError(
            f"{path} holds objects that could run code: {listed(strangers)}. If they are a "
            "plugin's, give it with --plugin, unchanged. If you trust them and the file, name them "
            "with --trust, or trust= in Python."
        )
    return Contents(about, rule, skops.io.loads(trained, trusted=types))
