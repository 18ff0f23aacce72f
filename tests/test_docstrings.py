import doctest
import inspect
import re
from pathlib import Path

import numpy as np
import pytest
from runs import figures_kept
from samples import ROOT

import bench

NAMES = [name for name in bench.__all__ if name != "Array"]  # which is NumPy's type


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", NAMES)
def test_each_public_name_has_an_example_that_runs(name):
    text = inspect.getdoc(getattr(bench, name))
    assert "Examples\n--------" in text
    given = {"bench": bench, "np": np, "Path": Path, "__name__": "__main__"}
    example = doctest.DocTestParser().get_doctest(text, given, name, None, None)
    with figures_kept():
        failed, attempted = doctest.DocTestRunner().run(example)
    assert attempted and not failed


@pytest.mark.parametrize("name", [name for name in NAMES if name.islower()])
def test_each_argument_of_a_function_is_described(name):
    function = getattr(bench, name)
    described = {
        word.strip("* ")
        for line in inspect.getdoc(function).splitlines()
        for word in line.partition(" : ")[0].split(",")
        if not line.startswith(" ")
    }
    assert set(inspect.signature(function).parameters) - {"function", "options"} <= described


def test_the_manual_has_every_public_name():
    listed = re.findall(r"^\.\. auto\w+:: (\w+)", (ROOT / "docs/api.rst").read_text(), re.MULTILINE)
    assert sorted(listed) == NAMES
