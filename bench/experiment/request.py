"""What a user asked a run to do."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..core.errors import InputError
from ..data.files.reading import FilePath, Reading, is_path
from .suite import Suite, read_suite


def _name_after(source: Any) -> str:
    if isinstance(source, list | tuple) and source:
        source = source[0]
    return Path(source).stem if is_path(source) else "run"


@dataclass(frozen=True)
class Request:
    """The arguments of `run`, and the command that was typed, if one was."""

    suite: FilePath | None = None
    data: Any = None
    proba: Any = None
    logits: Any = None
    test: Any = None
    target: str | None = None
    group: str | None = None
    drop: Sequence[str] = ()
    labels: FilePath | Sequence[FilePath] = ()
    classes: Sequence[Any] = ()
    no_header: bool = False
    sheet: str | None = None
    encoding: str | None = None
    methods: Sequence[str] | None = None
    models: Sequence[Any] | None = None
    plugins: Iterable[FilePath] = ()
    seeds: int | None = None
    calibration: float | None = None
    rank_by: str = "u65"
    against: str | None = None
    out: FilePath | None = None
    cache: FilePath | None = None
    data_dir: FilePath | None = None
    jobs: int = 1
    scheduler: str | None = None
    timeout: float | None = None
    force: bool = False
    command: str | None = None

    def __post_init__(self) -> None:
        if len(self._sources) > 1 or not (self._sources or self.suite):
            raise InputError("Say what to run on: a suite, or one of data, proba and logits.")
        if self.outputs is not None and (self.models or self.group):
            raise InputError(
                "models and group apply to data with features, not to proba or logits."
            )
        if self.data_dir and not Path(self.data_dir).is_dir():
            raise InputError(f"The data folder {self.data_dir} does not exist.")

    @property
    def _sources(self) -> list[Any]:
        return [source for source in (self.data, self.proba, self.logits) if source is not None]

    @property
    def outputs(self) -> Any:
        """A model's probabilities or logits, if the run is on those."""
        return self.proba if self.logits is None else self.logits

    @property
    def reading(self) -> Reading:
        return Reading.of(vars(self))

    def resolved_suite(self) -> Suite:
        """The suite with the other arguments put in. On other data, it loses its reports."""
        suite = read_suite(self.suite) if self.suite else Suite(_name_after(self._sources[0]))
        is_pair = isinstance(self.data, tuple) and not all(map(is_path, self.data[:1]))
        suite = suite.with_values(
            datasets=[self.data] if is_pair else self.data,
            methods=self.methods,
            models=self.models,
            seeds=self.seeds,
            calibration=self.calibration,
            reports=[] if self._sources else None,
        )
        if not (suite.datasets or self._sources):
            raise InputError(
                f"The suite {suite.name} lists no datasets. Add `datasets = [...]`, or give data."
            )
        return suite

    def default_out(self) -> Path:
        name = re.sub(r"[^\w.-]+", "-", self.resolved_suite().name)
        return Path("results", name.strip(".") or "run")
