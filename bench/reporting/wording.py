"""A suite's `[labels]` for metrics, and those of its labels that have a form in LaTeX."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from .formats.cells import Cells
from .record import Manifest


def label_text(label: str | Mapping[str, str]) -> str:
    """A label is a text, or a table with a `text` and its `latex`."""
    return label if isinstance(label, str) else label["text"]


@dataclass(frozen=True)
class Wording:
    """of_metric: each renamed metric's label. latex: what the user wrote for a label's text."""

    of_metric: Mapping[str, str]
    latex: Mapping[str, str]

    @classmethod
    def of(cls, manifest: Manifest) -> "Wording":
        labels = manifest.suite.get("labels", {})
        return cls(
            {key: label_text(own) for key, own in labels.items() if key in manifest.metrics},
            {own["text"]: own["latex"] for own in labels.values() if not isinstance(own, str)},
        )

    def heading(self, text: str) -> str:
        """With the metrics that it starts with renamed, as in "u65 and size on each dataset"."""
        first, gap, rest = text.partition(" ")
        if rest.startswith("and "):
            rest = "and " + self.heading(rest.removeprefix("and "))
        return self.of_metric.get(first, first) + gap + rest

    def table(self, cells: Cells) -> Cells:
        are_metrics = [name == "metric" for name in cells.header]
        rows = [
            [
                self.heading(cell) if is_metric else cell
                for cell, is_metric in zip(row, are_metrics, strict=True)
            ]
            for row in cells.rows
        ]
        header = list(map(self.heading, cells.header))
        return replace(cells, title=self.heading(cells.title), header=header, rows=rows)

    def relabel(self, figure: Any) -> None:
        for axes in getattr(figure, "axes", ()) if self.of_metric else ():
            for text in (axes.xaxis.label, axes.yaxis.label, axes.title):
                text.set_text(self.heading(text.get_text()))
