import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from samples import ROOT


@pytest.mark.parametrize(
    "page", ["README.md", "docs/add-a-method.md", "docs/own-data.md", "docs/reference.md"]
)
def test_the_examples_run(page):
    """A Python block that opens with a file's name is that file. make and pip are left out."""
    blocks = re.findall(
        r"^```(python|sh)\n(.*?)^```", (ROOT / page).read_text(), re.DOTALL | re.MULTILINE
    )
    environment = os.environ | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    }
    assert blocks
    for language, code in blocks:
        if name := re.match(r"# (\w+\.py)\n", code):
            Path(name[1]).write_text(code)
        elif not re.search(r"^(make|pip) ", code, re.MULTILINE):
            command = (
                [sys.executable, "-c", code] if language == "python" else ["bash", "-ec", code]
            )
            result = subprocess.run(command, capture_output=True, text=True, env=environment)
            assert result.returncode == 0 and "failed" not in result.stderr, (
                f"{code}\n{result.stderr}"
            )


def test_links_lead_somewhere():
    pages = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
    links = [
        page.parent / link
        for page in pages
        for link in re.findall(r"\]\(([^)#]+)", page.read_text())
    ]
    assert len(links) > 10 and [link for link in links if not link.exists()] == []


def test_the_lowest_constraints_are_the_declared_bounds():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    bounds = (
        re.match(r"([\w-]+).*?>=([\d.]+)", line)
        for line in project["dependencies"] + extras["torch"] + extras["dask"]
    )
    assert (ROOT / "constraints-lowest.txt").read_text().splitlines()[1:] == [
        f"{bound[1]}=={bound[2]}" for bound in bounds
    ]
