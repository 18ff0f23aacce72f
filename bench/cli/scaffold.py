"""`bench new`: a plugin file that runs as it is."""

import importlib.util
import keyword
import re
from pathlib import Path

from ..core.atomic import writing_to
from ..core.errors import InputError
from ..plugins import registry
from ..plugins.records import RECORDS, RulePlugin

# Each kind's code, and the arguments of `bench run` that try it.
TEMPLATES = {
    "rule": (
        '''@bench.rule(tune={"margin": (0.0, 1.0)})
def NAME(proba, *, margin=0.2):
    """Keep every class whose probability is within `margin` of the best."""
    # proba is (rows, classes) and read-only. Return bool of the same shape.
    return proba >= proba.max(axis=1, keepdims=True) - margin
''',
        "--methods argmax ndc+exact NAME+grid",
    ),
    "conformal": (
        '''@bench.conformal
def NAME(proba):
    """How far each class falls short of the likeliest."""
    # A lower score enters the set first. The engine adds `epsilon` and the guarantee.
    return proba.max(axis=1, keepdims=True) - proba
''',
        "--methods lac:epsilon=0.1 NAME:epsilon=0.1 NAME+exact",
    ),
    "wrapper": (
        '''def learn(proba, y, rule, seed, row_inputs):
    return bench.calibrate(rule, proba, y, seed=seed, **row_inputs)


@bench.rule(learn=learn, wraps="rule", guarantee="rule", needs=["row_inputs"])
def NAME(proba, learned, row_inputs, *, rule="lac:epsilon=0.1"):
    """Another method's set, and the top class. A larger set keeps the guarantee."""
    sets = learned.predict_set(proba, **row_inputs)
    return sets | (proba == proba.max(axis=1, keepdims=True))
''',
        "--methods lac:epsilon=0.1 NAME 'NAME:rule=(saps:epsilon=0.1)'",
    ),
    "update": (
        '''def learn(proba, y):
    return {"usual": np.median(proba.max(axis=1))}


def update(proba, learned):
    # What it knows next. To learn from labels as they come, name `y` too, and run with --time.
    return {"usual": (learned["usual"] + np.median(proba.max(axis=1))) / 2}


@bench.rule(learn=learn, update=update)
def NAME(proba, learned):
    """The top two classes where the model is less sure than it has lately been, and else one."""
    ordered = np.sort(proba, axis=1)
    is_unsure = ordered[:, -1:] < learned["usual"]
    return proba >= np.where(is_unsure, ordered[:, -2:-1], ordered[:, -1:])
''',
        "--methods argmax NAME --sweep shift=0,1",
    ),
    "segments": (
        '''def learn(proba, y, segments):
    is_right = proba.argmax(axis=1) == y
    return {name: is_right[segments == name].mean() for name in set(segments)}


@bench.rule(learn=learn, needs=["segments"])
def NAME(proba, learned, segments, *, least=0.9):
    """The top class in a segment where it is right often enough, and elsewhere all."""
    sets = proba == proba.max(axis=1, keepdims=True)
    sets[[learned.get(name, 0) < least for name in segments]] = True
    return sets
''',
        "--data YOUR.csv --by COLUMN --methods argmax NAME",
    ),
    "features": (
        '''def learn(proba, y, features):
    return {"low": features.min(axis=0), "high": features.max(axis=0)}


@bench.rule(learn=learn, needs=["features"])
def NAME(proba, learned, features):
    """The top class; or all, for a row outside the range of the calibration rows."""
    is_outside = (features < learned["low"]) | (features > learned["high"])
    return (proba == proba.max(axis=1, keepdims=True)) | is_outside.any(axis=1, keepdims=True)
''',
        "--methods argmax NAME",
    ),
    "members": (
        '''@bench.rule(tune={"share": (0.05, 0.5)})
def NAME(members, *, share=0.2):
    """Each class that so many of an ensemble's members put first."""
    votes = members.proba == members.proba.max(axis=2, keepdims=True)
    return votes.mean(axis=1) >= share
''',
        "--models forest --methods argmax NAME+grid",
    ),
    "model": (
        '''@bench.model
def NAME(seed, *, trees=50):
    """Extremely randomised trees."""
    from sklearn.ensemble import ExtraTreesClassifier

    return ExtraTreesClassifier(trees, random_state=seed)
''',
        "--models nbc NAME",
    ),
    "tuner": (
        '''@bench.tuner
def NAME(tuning, *, metric="u65"):
    """The best of each range's two ends and its middle."""
    ranges = tuning.ranges.items()
    candidates = []
    for share in (0, 0.5, 1):
        candidates.append({name: low + (high - low) * share for name, (low, high) in ranges})
    return tuning.best(candidates, metric)
''',
        "--methods argmax ndc+exact ndc+NAME",
    ),
    "dataset": (
        '''@bench.dataset
def NAME(seed, *, rows=600):
    """Four blobs that overlap."""
    from sklearn.datasets import make_blobs

    return bench.Data(*make_blobs(rows, centers=4, cluster_std=3, random_state=seed))
''',
        "--data NAME",
    ),
    "metric": (
        '''@bench.metric(bounds=(-float("inf"), 1))
def NAME(hit, size, *, price=0.1):
    """1 for holding the true class, less a price for each class in the set."""
    return hit - price * size
''',
        "--rank-by NAME:price=0.2",
    ),
    "report": (
        '''@bench.report
def NAME(results):
    """The mean set size of each method."""
    return results.table.groupby("method")["size"].mean()
''',
        "",
    ),
}


def _check_is_free(name: str, kind: str, path: Path) -> None:
    if name in registry.available(RECORDS.get(kind, RulePlugin)):
        raise InputError(
            f"There is already a plugin of that kind called {name}. Choose another name."
        )
    if path.exists():
        raise InputError(f"{path} already exists. Choose another name.")
    if importlib.util.find_spec(path.stem):
        raise InputError(f"{path} would hide the Python module {path.stem}. Choose another name.")


def write_plugin(name: str, kind: str) -> tuple[Path, str]:
    """Write the file, and give it with a command that tries it."""
    function = Path(name).name.removesuffix(".py").replace("-", "_")
    is_reserved = keyword.iskeyword(function) or function == "bench"
    if is_reserved or not re.fullmatch(r"[A-Za-z]\w*", function):
        raise InputError(
            f"{name!r} cannot name a plugin. Use letters, digits and hyphens, a letter first."
        )
    plugin_name = function.replace("_", "-")
    path = Path(name).with_name(f"{function}.py")
    _check_is_free(plugin_name, kind, path)
    code, arguments = TEMPLATES[kind]
    with writing_to(path), path.open("x", encoding="utf-8") as file:
        imports = "import numpy as np\n\n" * ("np." in code) + "import bench\n\n\n"
        file.write(imports + code.replace("NAME", function))
    arguments = arguments.replace("NAME", plugin_name)
    command = f"python -m bench run --suite simulated --plugin {path} {arguments}"
    return path, command.strip()
