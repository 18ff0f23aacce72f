"""report.html: one file that works offline."""

from base64 import b64encode
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import bench
from bench import Exhibit, Results


@bench.report
def page(results: Results, exhibits: Sequence[Any]) -> Exhibit:
    """One self-contained page with the finding, the leaderboard, all tables and figures, and how to reproduce them."""
    import jinja2

    template = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True).from_string(
        Path(__file__).with_name("page.html.jinja").read_text(encoding="utf-8")
    )
    images = {item.name: b64encode(png).decode() for item in exhibits if (png := item.files.get(f"{item.name}.png"))}
    shown = [item for item in exhibits if item.cells or item.text or item.name in images]
    # With several datasets, what concerns only one of them is folded away.
    folded = [item for item in shown if item.name.startswith(("intervals", "dataset-", "together-", "class-coverage-"))]
    main = sorted((item for item in shown if item not in folded), key=lambda item: item.name != "leaderboard")
    text = template.render(
        manifest=results.manifest,
        finding=results.compare().finding,
        main=main,
        folded=folded,
        images=images,
        failed=int((results.table["status"] == "failed").sum()),
    )
    return Exhibit("report.html", text)
