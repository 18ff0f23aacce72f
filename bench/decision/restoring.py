"""A saved rule as a `Predictor` again."""

from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from zipfile import is_zipfile

from ..core.errors import InputError
from ..core.inputs import Context
from ..core.json_values import mapped
from ..core.messages import warn
from ..plugins import registry
from ..plugins.parts import Part, parse_part, split_tuner
from ..plugins.records import RulePlugin
from ..scoring.promise import Promise
from . import rule_file
from .decision import wrapping
from .predictor import NO_SOURCE, Predictor, as_resting, source_hash
from .rule_file import SavedRule


def _rule_of(saved: SavedRule, path: Path) -> RulePlugin:
    """The user's rule or the built-in one, whichever was saved, even if they share their name."""
    advice = "If it is a plugin's rule, import the plugin or give --plugin."
    try:
        rule = registry.find(RulePlugin, saved.rule)
    except InputError as error:
        raise InputError(f"{path}: {error} {advice}") from None
    if saved.source and rule.builtin:
        raise InputError(f"{path} was not saved from the built-in {rule.name}. {advice}")
    built_in = registry.builtins(RulePlugin).get(rule.name, rule)
    if saved.source is None and rule is not built_in:
        warn(f"{path} seems to be of the built-in {rule.name}, which is used here, and not yours.")
        return built_in
    if saved.source not in (None, NO_SOURCE, source_hash(rule)):
        warn(
            f"The rule {rule.name} has changed since {path} was saved, so its sets may differ. "
            "Calibrate it again."
        )
    return rule


def _restored(saved: SavedRule, path: Path, outer: Context) -> Predictor:
    plugin = _rule_of(saved, path)
    rule_text, _ = split_tuner(saved.method)
    # JSON has no tuples, but the method's text does.
    tuples = {k: value for k, value in parse_part(rule_text)[1].items() if isinstance(value, tuple)}
    rule, _ = wrapping(Part(plugin, plugin.resolve(saved.params | tuples)))
    context = outer.shared_as_in(saved.inputs)
    restored = Predictor(
        method=saved.method,
        params=rule.params,
        classes=saved.classes,
        calibration=saved.calibration,
        details=saved.details,
        _rule=rule.plugin,
        _learned=mapped(saved.learned, SavedRule, partial(_restored, path=path, outer=context)),
        _seed=saved.seed,
        made=saved.made,
        note=saved.note,
        _promise=Promise.from_json(saved.promised),
        _sizes=saved.sizes,
        _entries=saved.entries,
        _tops=saved.tops,
        _context=context,
    )
    return replace(restored, _promise=as_resting(restored))


def decoded(content: bytes, path: Path) -> Predictor:
    saved = rule_file.decoded(content, path)
    return _restored(saved, path, Context({"classes": saved.classes}))


def load(path: str | PathLike[str]) -> Predictor:
    """Read a rule that `Predictor.save` or `bench calibrate` wrote.

    Parameters
    ----------
    path : str or Path
        The JSON file. If the rule is a plugin's, import that plugin first.

    Returns
    -------
    Predictor

    Examples
    --------
    >>> proba = [[0.7, 0.2, 0.1], [0.5, 0.4, 0.1], [0.2, 0.7, 0.1], [0.1, 0.3, 0.6]]
    >>> y = ["cat", "dog", "dog", "fox"]
    >>> rule = bench.calibrate("lac:epsilon=0.2", proba, y, classes=["cat", "dog", "fox"])
    >>> rule.save("rule.json")
    >>> bench.load("rule.json").predict_labels([[0.1, 0.1, 0.8]])
    [['fox']]
    """
    file = Path(path)
    if is_zipfile(file):
        raise InputError(f"{file} is no saved rule. bench.TableModel.load opens a saved model.")
    with rule_file.blamed(file):
        return decoded(rule_file.content_of(file), file)
