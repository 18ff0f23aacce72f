"""Exhibits as files."""

import io
import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..core.arrays import Arrays, pack_json, unpack_json
from ..core.errors import MethodError
from ..core.messages import printable
from . import folder
from .exhibit import Exhibit
from .tables import Cells, as_csv, as_latex, as_markdown, as_text, markdown_text, wrapped


@dataclass(frozen=True)
class Rendered:
    """An exhibit as files. A table also has `cells`, and a plain text has `text`."""

    name: str
    title: str
    note: str
    show: bool
    cells: Cells | None = None
    text: str | None = None
    files: dict[str, bytes] = field(default_factory=dict)

    def for_terminal(self, width: int) -> str:
        if self.cells:
            return as_text(self.cells, width)
        return "\n".join(wrapped(line, width) for line in printable(self.text or "").splitlines())


def _figure_files(name: str, figure: Any) -> dict[str, bytes]:
    files = {}
    for suffix, metadata in (("png", {}), ("pdf", {"CreationDate": None})):
        stream = io.BytesIO()
        figure.savefig(stream, format=suffix, dpi=130, metadata=metadata)
        figure.set_layout_engine("none")  # laid out once, which is most of the cost
        files[f"{name}.{suffix}"] = stream.getvalue()
    return files


def _render(exhibit: Exhibit, notes: Sequence[str]) -> Rendered:
    name, content = exhibit.name, exhibit.content
    if not re.fullmatch(r"\w[\w.-]*", name) or name in (
        "results",
        folder.MANIFEST,
        folder.TABLE,
        folder.PREDICTIONS,
    ):
        raise MethodError(f"{name!r} cannot name an exhibit's file.")
    rendered = partial(Rendered, name, exhibit.title, exhibit.note, exhibit.show)
    if isinstance(content, pd.DataFrame | pd.Series):
        named = (
            isinstance(content, pd.Series)
            or content.index.names != [None]
            or content.index.dtype.kind != "i"
        )
        table = content.reset_index() if named else content
        cells = Cells.of(table, exhibit.title, [*exhibit.note.splitlines(), *notes])
        data = table if exhibit.data is None else exhibit.data
        csv = as_csv(data.assign(caveat=" ".join(notes)) if notes else data)
        files = {
            f"{name}.csv": csv,
            f"{name}.md": as_markdown(cells).encode(),
            f"{name}.tex": as_latex(cells).encode(),
        }
        return rendered(cells=cells, files=files)
    if isinstance(content, str) and Path(name).suffix:
        return rendered(files={name: content.encode()})
    if isinstance(content, str):
        return rendered(text=content, files={f"{name}.md": markdown_text(content).encode() + b"\n"})
    if hasattr(content, "savefig"):
        return rendered(files=_figure_files(name, content))
    raise MethodError(f"A report gives DataFrames, figures or texts, not {type(content).__name__}.")


def _files(rendered: Sequence[Rendered]) -> dict[str, bytes]:
    return {name: content for item in rendered for name, content in item.files.items()}


def _to_arrays(rendered: Sequence[Rendered]) -> Arrays:
    files = {name: np.frombuffer(content, np.uint8) for name, content in _files(rendered).items()}
    return {
        "index": pack_json([asdict(item) | {"files": list(item.files)} for item in rendered]),
        **files,
    }


def _from_arrays(arrays: Arrays) -> list[Rendered]:
    return [
        Rendered(
            **item
            | {
                "cells": item["cells"] and Cells(**item["cells"]),
                "files": {n: arrays[n].tobytes() for n in item["files"]},
            }
        )
        for item in unpack_json(arrays["index"])
    ]
