"""One figure of a run's reports, for a notebook."""

import io
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, suppress
from difflib import SequenceMatcher
from functools import partial
from typing import Any

from ..core.arrays import Arrays
from ..core.errors import NotApplicable, unknown
from ..plugins import registry
from ..plugins.records import ReportPlugin
from .exhibit import TEXT_STAYS_TEXT, Exhibit, exhibits_of
from .wording import Wording


def _as_png(figure: Any) -> bytes:
    stream = io.BytesIO()
    figure.savefig(stream, format="png")
    return stream.getvalue()


def _figures(
    reports: Sequence[ReportPlugin], results: Any, collected: Mapping[str, Arrays]
) -> Iterator[Exhibit]:
    for report in reports:
        with suppress(NotApplicable):
            exhibits = exhibits_of(report, results, collected.get(report.name, {}), others=[])
            yield from (exhibit for exhibit in exhibits if hasattr(exhibit.content, "savefig"))


def figure_named(
    name: str, results: Any, report_names: Sequence[str], collected: Mapping[str, Arrays]
) -> Any:
    """A figure is mostly named after its report, so the likeliest reports draw first."""
    import matplotlib

    available = registry.available(ReportPlugin)
    reports = [available[own] for own in report_names if own in available]
    reports = [report for report in reports if not report.gathers]
    reports.sort(key=lambda report: -SequenceMatcher(None, name, report.name).ratio())
    drawn = []
    figures: Any = _figures(reports, results, collected)
    with matplotlib.rc_context(TEXT_STAYS_TEXT), closing(figures):
        for exhibit in figures:
            drawn.append(exhibit.name)
            if exhibit.name == name:
                figure = exhibit.content
                Wording.of(results._record.manifest).relabel(figure)
                figure.draw_without_rendering()  # while users' text is still taken as text
                figure._repr_png_ = partial(_as_png, figure)  # as pyplot does not know of it
                return figure
    raise unknown("figure", name, sorted(drawn))
