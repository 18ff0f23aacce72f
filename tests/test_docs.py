import doctest
import re
import runpy
import shlex
import tomllib
from pathlib import Path

import pytest
from runs import figures_kept
from samples import ROOT, write

PAGES = [
    "docs/tutorial.md",
    "docs/add-a-method.md",
    "docs/own-data.md",
    "docs/ship-a-rule.md",
    "README.md",
    "docs/reference.md",
    "docs/studies.md",
]
SET_UP = re.compile(r"^(make|pip) ", re.MULTILINE)


def commands_in(block):
    """The words after `python -m bench`, for each command of a shell block."""
    for line in block.replace("\\\n", " ").splitlines():
        words = shlex.split(line, comments=True)
        assert words[:3] == ["python", "-m", "bench"]
        yield words[3:]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("page", PAGES)
def test_the_examples_run(page, cli, capfd):
    """A Python block that opens with a file's name is that file. make and pip are left out.

    Commands run in this process, and their figures are drawn but not rendered, as starting
    processes and rendering would take nine tenths of the time.
    """
    text = (ROOT / page).read_text()
    blocks = re.findall(r"^```(python|sh|toml)\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
    assert blocks
    for language, code in blocks:
        if name := re.match(r"# (\w+\.(?:py|toml))\n", code):
            write(name[1], code)
        elif language == "python":
            runpy.run_path(str(write("example.py", code)), run_name="__main__")
            assert "failed" not in capfd.readouterr().err, code
        elif language == "sh" and not SET_UP.search(code):
            for words in commands_in(code):
                with figures_kept():
                    result = cli(*words, *(["--jobs=0"] if words[0] == "run" else []))
                assert result.returncode == 0, f"{words}\n{result.stderr}"
                assert "failed" not in result.stderr, words


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_the_tutorial_prints_what_it_shows():
    text = (ROOT / "docs/tutorial.md").read_text()
    sessions = "\n".join(re.findall(r"^```pycon\n(.*?)^```", text, re.DOTALL | re.MULTILINE))
    examples = doctest.DocTestParser().get_doctest(sessions, {}, "tutorial", None, None)
    failed, attempted = doctest.DocTestRunner().run(examples)
    assert attempted > 30 and not failed
    assert {path.name for path in Path().glob("*.png")} == set(re.findall(r"figures/(.*)\)", text))


def test_links_lead_somewhere():
    pages = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
    links = [
        page.parent / link
        for page in pages
        for link in re.findall(r"\]\((?!https:)([^)#]+)", page.read_text())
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
