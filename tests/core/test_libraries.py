import os
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path
from types import ModuleType

import pytest
from samples import ROOT, write

from bench.core.libraries import is_library
from bench.plugins.sources import is_local

PIPELINE = """
    from sklearn.pipeline import make_pipeline
    from sklearn.naive_bayes import GaussianNB
    from sklearn.preprocessing import StandardScaler
    import sklearn, bench
    from bench.core.libraries import is_library

    assert is_library(sklearn.__file__)  # or else the run would take minutes to fail
    model = make_pipeline(StandardScaler(), GaussianNB())
    print(bench.run(data="iris", models=[model], methods=["vacuous"]).table["size"].item())
"""


def test_only_what_a_distribution_claims_is_a_library(tmp_path):
    write("vendor/thing-1.0.dist-info/RECORD", "thing/core.py,,\nsingle.py,,\n../../bin/thing,,")
    write("vendor/debian-1.0.egg-info/top_level.txt", "packaged")
    write("vendor/mine.egg-info/top_level.txt", "mine")
    write("vendor/mine.egg-info/SOURCES.txt", "mine/rules.py")
    libraries = ["thing/core.py", "thing/deep/er.py", "single.py", "packaged/__init__.py"]
    own = ["helper.py", "things/core.py", "mine/rules.py", "../thing/core.py"]
    found = [is_library(os.path.normpath(tmp_path / "vendor" / name)) for name in libraries + own]
    assert found == [True] * 4 + [False] * 4


@pytest.mark.slow
@pytest.mark.parametrize("route", ["PYTHONPATH", ".pth"])
def test_libraries_may_come_from_outside_the_environment(route):
    venv.create("bare", symlinks=True)
    folders = [str(ROOT), sysconfig.get_path("purelib")]
    environment = dict(os.environ)
    if route == "PYTHONPATH":
        environment["PYTHONPATH"] = os.pathsep.join(folders)
    else:
        site = f"bare/lib/python{sys.version_info.major}.{sys.version_info.minor}/site-packages"
        Path(site, "libraries.pth").write_text("\n".join(folders))
    command = ["bare/bin/python", write("script.py", PIPELINE)]
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.stdout == "3.0\n", result.stderr


def test_a_standard_module_is_never_the_users_wherever_it_lies(tmp_path):
    """In a Windows venv, the extension modules lie outside the standard library's folder."""
    standard, users = ModuleType("_socket"), ModuleType("helper")
    standard.__file__ = users.__file__ = str(tmp_path / "DLLs" / "any.pyd")
    assert is_local(users) and not is_local(standard)
