"""Which code is an installed library's, and which is a user's own; and their versions."""

import importlib.metadata
import site
import sys
import sysconfig
from functools import cache
from pathlib import Path

_SITE_FOLDERS = (
    *site.getsitepackages(),
    site.getusersitepackages(),
    sysconfig.get_path("stdlib"),
    str(Path(sys.base_exec_prefix, "DLLs")),  # where Windows keeps the standard extension modules
)
_DISTRIBUTION_OF = {"sklearn": "scikit-learn"}  # saves reading the metadata of all
__version__ = importlib.metadata.version("cautious-bench")


def _top_name(place: str) -> str:
    """The module or package that a path such as numpy/core.py or six.py belongs to."""
    return place.partition("/")[0].partition(".")[0]


@cache
def _installed_in(folder: Path) -> frozenset[str]:
    """The top-level names that the distributions in a folder claim."""
    names: set[str] = set()
    for distribution in importlib.metadata.distributions(path=[str(folder)]):
        if distribution.read_text("SOURCES.txt"):  # left by building a user's own project
            continue
        for listing in ("RECORD", "top_level.txt"):
            lines = (distribution.read_text(listing) or "").splitlines()
            names.update(map(_top_name, lines))
    return frozenset(names - {""})


@cache
def is_library(file: str) -> bool:
    """Whether a file is Python's or a distribution's, even by PYTHONPATH or a .pth file."""
    path = Path(file)
    if any(path.is_relative_to(folder) for folder in _SITE_FOLDERS):
        return True
    # An installer leaves the metadata beside what it installs.
    for child in (path, *path.parents):
        if _top_name(child.name) in _installed_in(child.parent):
            return True
    return False


_distributions_by_package = cache(importlib.metadata.packages_distributions)


@cache
def library_version(package: str) -> str:
    """Of the distributions that give a top-level package. Empty if there are none."""
    try:
        return importlib.metadata.version(_DISTRIBUTION_OF.get(package, package))
    except importlib.metadata.PackageNotFoundError:
        names = _distributions_by_package().get(package, ())
        return " ".join(map(importlib.metadata.version, names))
