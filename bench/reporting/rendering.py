"""Calling a report, and turning its exhibits into files."""

import io
import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..core.arrays import Arrays, pack_json, unpack_json
from ..core.errors import MethodError
from ..core.messages import one_line, printable
from ..plugins.records import ReportPlugin
from . import stored
from .exhibit import TEXT_STAYS_TEXT, Exhibit, exhibits_of
from .formats.cells import Cells
from .formats.latex import as_latex
from .formats.markup import as_markdown, markdown_text
from .formats.spreadsheet import as_csv
from .formats.text import as_text, wrapped
from .record import Manifest
from .results import Results
from .wording import Wording

_NO_DATES: dict[str, Any] = {"png": {}, "pdf": {"CreationDate": None}}
_TAKEN = (Path(stored.TABLE).stem, stored.TABLE, stored.MANIFEST, stored.PREDICTIONS)


@dataclass(frozen=True)
class Rendered:
    """An exhibit as files. A table also has `cells`, and a plain text has `text`."""

    name: str
    title: str
    note: str
    show: bool
    cells: Cells | None = None
    brief: Cells | None = None
    text: str | None = None
    files: dict[str, bytes] = field(default_factory=dict)

    def for_terminal(self, width: int) -> str:
        if self.brief:
            return as_text(self.brief, width, shorten=True)
        if self.cells:
            return as_text(self.cells, width)
        lines = printable(self.text or "").splitlines()
        return "\n".join(wrapped(line, width) for line in lines)


def _figure_files(name: str, figure: Any) -> dict[str, bytes]:
    files = {}
    for suffix, metadata in _NO_DATES.items():
        stream = io.BytesIO()
        figure.savefig(stream, format=suffix, dpi=130, metadata=metadata)
        figure.set_layout_engine("none")  # laid out once, which is most of the cost
        files[f"{name}.{suffix}"] = stream.getvalue()
    return files


def _with_index_shown(table: Any) -> pd.DataFrame:
    """An index that only numbers the rows is left out."""
    is_numbering = table.index.names == [None] and table.index.dtype.kind == "i"
    return table if is_numbering and isinstance(table, pd.DataFrame) else table.reset_index()


def _as_table(exhibit: Exhibit, manifest: Manifest) -> Rendered:
    caveats, wording = manifest.notes, Wording.of(manifest)

    def cells_of(table: Any, note: str) -> Cells:
        notes = [*note.splitlines(), *caveats]
        digits = manifest.suite["digits"]
        return wording.table(Cells.of(_with_index_shown(table), exhibit.title, notes, digits))

    bold = [(int(row), int(column)) for row, column in exhibit.bold]
    cells = replace(cells_of(exhibit.content, exhibit.note), bold=bold, footer=exhibit.footer)
    brief = cells_of(*exhibit.brief) if exhibit.brief else None
    for_paper = replace(brief, notes=cells.notes) if brief else cells
    facts = [one_line(printable(caveat)).partition(". ")[0] for caveat in caveats]
    data = _with_index_shown(exhibit.content) if exhibit.data is None else exhibit.data
    if caveats:
        data = data.assign(caveat=" ".join(caveats))
    name, legend = exhibit.name, [one_line(exhibit.legend), *facts]
    files = {
        f"{name}.csv": as_csv(data),
        f"{name}.md": as_markdown(cells).encode(),
        f"{name}.tex": as_latex(for_paper, name, legend, wording.latex).encode(),
    }
    title = wording.heading(exhibit.title)
    return Rendered(name, title, exhibit.note, exhibit.show, cells, brief, files=files)


def _render(exhibit: Exhibit, manifest: Manifest) -> Rendered:
    name, content = exhibit.name, exhibit.content
    if not re.fullmatch(r"\w[\w.-]*", name) or name in _TAKEN:
        raise MethodError(f"{name!r} cannot name an exhibit's file.")
    blank = Rendered(name, exhibit.title, exhibit.note, exhibit.show)
    if isinstance(content, pd.DataFrame | pd.Series):
        return _as_table(exhibit, manifest)
    if isinstance(content, str) and Path(name).suffix:
        return replace(blank, files={name: content.encode()})
    if isinstance(content, str):
        markdown = markdown_text(content) + "\n"
        return replace(blank, text=content, files={f"{name}.md": markdown.encode()})
    if hasattr(content, "savefig"):
        Wording.of(manifest).relabel(content)
        return replace(blank, files=_figure_files(name, content))
    raise MethodError(f"A report gives DataFrames, figures or texts, not {type(content).__name__}.")


def render(report: ReportPlugin, results: Results, others: Sequence[Rendered]) -> list[Rendered]:
    import matplotlib

    record = results._record
    with matplotlib.rc_context(TEXT_STAYS_TEXT):
        exhibits = exhibits_of(report, results, record.collected.get(report.name, {}), others)
        return [_render(exhibit, record.manifest) for exhibit in exhibits]


def files_of(rendered: Sequence[Rendered]) -> dict[str, bytes]:
    files: dict[str, bytes] = {}
    for item in rendered:
        files |= item.files
    return files


def pack_rendered(rendered: Sequence[Rendered]) -> Arrays:
    index = [asdict(item) | {"files": list(item.files)} for item in rendered]
    arrays = {"index": pack_json(index)}
    for name, content in files_of(rendered).items():
        arrays[name] = np.frombuffer(content, np.uint8)
    return arrays


def unpack_rendered(arrays: Arrays) -> list[Rendered]:
    rendered = []
    for item in unpack_json(arrays["index"]):
        for table in ("cells", "brief"):
            item[table] = Cells(**item[table]) if item[table] else None
        item["files"] = {name: arrays[name].tobytes() for name in item["files"]}
        rendered.append(Rendered(**item))
    return rendered
