"""What an item in a run's list of datasets is: a plugin's name, a file, or rows in memory."""

from os import PathLike
from pathlib import Path
from typing import Any

from ..core.values import is_frame
from ..plugins import registry
from ..plugins.parts import part_name
from ..plugins.records import DatasetPlugin


def _is_file(item: Any) -> bool:
    if not isinstance(item, str):
        return isinstance(item, PathLike)
    name, _, _ = item.partition(":")
    if name in registry.available(DatasetPlugin):
        return False
    return Path(item).exists() or any(mark in name for mark in "./\\")


def is_table(item: Any) -> bool:
    return _is_file(item) or is_frame(item) or hasattr(type(item), "to_pandas")


def plugin_of(item: Any) -> DatasetPlugin | None:
    if not isinstance(item, str) or _is_file(item):
        return None
    return registry.find(DatasetPlugin, part_name(item))


def gives_outputs(item: Any) -> bool:
    """Whether it names a plugin that gives a model's outputs in place of features."""
    plugin = plugin_of(item)
    return plugin is not None and plugin.gives_outputs
