"""report.html: one file that works offline."""

from base64 import b64encode
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import bench
from bench import Exhibit, Results

from ._plain_words import opening, terms
from ._runs import at_usual_level

# The full table of metrics is folded away, and so is what concerns one dataset of several.
_FOLDED = ("intervals", "dataset-", "together-", "class-coverage-")


def _template() -> Any:
    import jinja2

    path = Path(__file__).with_name("page.html.jinja")
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    return environment.from_string(path.read_text(encoding="utf-8"))


def _images(exhibits: Sequence[Any]) -> dict[str, str]:
    """Each figure's PNG in base 64, by name."""
    images = {}
    for item in exhibits:
        png = item.files.get(f"{item.name}.png")
        if png:
            images[item.name] = b64encode(png).decode()
    return images


@bench.report
def page(results: Results, exhibits: Sequence[Any]) -> Exhibit:
    """One self-contained page: the finding, all tables and figures, and how to reproduce them."""
    images = _images(exhibits)
    main: list[Any] = []
    folded = []
    for item in exhibits:
        if not (item.cells or item.text or item.name in images):
            continue
        if item.name.startswith(_FOLDED) or "-on-" in item.name:
            folded.append(item)
        elif item.name == "leaderboard":
            main.insert(0, item)
        else:
            main.append(item)

    comparison = results.compare()
    level = at_usual_level(results)
    has_failed = results.table["status"] == "failed"
    text = _template().render(
        manifest=results.manifest,
        opening=opening(results),
        terms=terms(results),
        finding=comparison.finding + (f" That is{level}." if level else ""),
        contradictions=[text for text in comparison.remarks if text.startswith("!")],
        main=main,
        folded=folded,
        images=images,
        failed=int(has_failed.sum()),
    )
    return Exhibit("report.html", text)
