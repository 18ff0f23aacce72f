"""report.html: one file that works offline."""

from base64 import b64encode
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import bench
from bench import Exhibit, Results

from ._plain_words import has_demands, opening, terms
from ._runs import at_usual_level

# The full table of metrics is folded away, and so is what concerns one dataset of several.
_FOLDED = ("intervals", "dataset-", "together-", "class-coverage-", "depths-")
_LONG = 24  # characters, beyond which a name may break anywhere
_ROOM = 1160  # pixels, in a window of 1,200
_CHARACTER, _PADDING, _LONG_NAME = 8, 10, 130


def _least_width(texts: list[str]) -> int:
    """Of a column whose cells wrap."""
    words = (word for text in texts for word in text.split())
    return _PADDING + max(
        (_LONG_NAME if len(word) > _LONG else _CHARACTER * len(word) for word in words), default=0
    )


def _column_groups(cells: Any) -> list[list[int]]:
    """A table that is too wide is shown in parts, each with the columns that name its rows."""
    widths = [_least_width([name, *cells.column(n)]) for n, name in enumerate(cells.header)]
    keys = [0, 1] if cells.header[:1] == ["model"] and len(widths) > 1 else cells.keys
    groups = [list(keys)]
    for column in range(len(keys), len(widths)):
        if sum(widths[own] for own in groups[-1]) + widths[column] > _ROOM:
            groups.append(list(keys))
        groups[-1].append(column)
    return groups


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
        else:
            main.append(item)
    named = results.manifest["suite"]["reports"]
    leading = [item for item in main if item.cells and item.name in named]
    main = [item for item in main if item not in leading]
    first = ["errors-answered"] * has_demands(results) + ["leaderboard"]
    main.sort(key=lambda item: first.index(item.name) if item.name in first else len(first))

    comparison = results.compare()
    level = at_usual_level(results)
    has_failed = results.table["status"] == "failed"
    text = _template().render(
        manifest=results.manifest,
        opening=opening(results),
        terms=terms(results),
        finding=comparison.finding + (f" That is{level}." if level else ""),
        contradictions=[text for text in comparison.remarks if text.startswith("!")],
        leading=leading,
        main=main,
        folded=folded,
        images=images,
        column_groups=_column_groups,
        long=_LONG,
        failed=int(has_failed.sum()),
    )
    return Exhibit("report.html", text)
