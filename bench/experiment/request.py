"""What a user asked a run to do."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ..core.errors import InputError, listed
from ..core.labels import repeated
from ..data.files.reading import FilePath, Reading, as_tests, is_path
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
    folds: int | None = None
    sweep: Mapping[str, Any] | None = None
    apart: bool | None = None
    time: str | None = None
    refit: bool | None = None
    by: Any = None
    unknown: Any = ()
    costs: Any = None
    review_cost: float | None = None
    command: str | None = None

    def __post_init__(self) -> None:
        if len(self._sources) > 1 or not (self._sources or self.suite):
            raise InputError("Say what to run on: a suite, or one of data, proba and logits.")
        if self.outputs is not None and self.models:
            raise InputError("models apply to data with features, not to proba or logits.")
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

    @property
    def tests(self) -> list[Any]:
        return as_tests(self.test)

    @property
    def test_names(self) -> list[str]:
        """Each file's stem, or its path if two share that; a number for rows in memory."""
        names = [
            Path(test).stem if is_path(test) else f"test-{number}"
            for number, test in enumerate(self.tests, start=1)
        ]
        shared = repeated(names)
        pairs = zip(self.tests, names, strict=True)
        names = [str(test) if name in shared and is_path(test) else name for test, name in pairs]
        if repeated(names):
            raise InputError(f"The test file {listed(repeated(names))} is listed twice.")
        return names

    def completed(self) -> "Request":
        """With what its suite says of reading the suite's own data."""
        if self._sources:
            return self
        suite = self.resolved_suite()
        return replace(
            self,
            test=self.tests or list(suite.test_files) or None,
            target=self.target or suite.target or None,
            group=self.group or suite.group or None,
            time=self.time or suite.time or None,
            by=(suite.by or None) if self.by is None else self.by,
            drop=self.drop or suite.drop,
        )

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
            folds=self.folds,
            sweep=self.sweep,
            apart=self.apart,
            refit=self.refit,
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
