"""Short labels beside points, placed so that none covers another, however close the points are."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bench import Array

_FONT_SIZE = 7
_RADII = np.arange(10, 130, 7)  # in typographic points, as are all lengths here
_ANGLES = np.linspace(0, 2 * np.pi, 24, endpoint=False) + 0.75 * np.pi
_OFFSETS = np.column_stack(
    [np.outer(_RADII, np.cos(_ANGLES)).ravel(), np.outer(_RADII, np.sin(_ANGLES)).ravel()]
)
_MARKER_REACH = np.array([3.5, 3.5])


def _reach(text: str) -> Array:
    """Half the width and the height that a label needs."""
    return np.array([0.33 * _FONT_SIZE * len(text) + 1.5, 0.7 * _FONT_SIZE])


def offsets(points: Array, texts: Sequence[str], frame: Array) -> Array:
    """The nearest free place for each label, (n, 2), from its point in a frame of that size."""
    centres = list(points)
    reaches = [_MARKER_REACH] * len(points)
    chosen = []
    for point, text in zip(points, texts, strict=True):
        reach = _reach(text)
        places = point + _OFFSETS
        gaps = np.abs(places[:, None] - np.array(centres))
        clashes = (gaps < reach + np.array(reaches)).all(axis=2).sum(axis=1)
        is_outside = ((places < reach) | (places > frame - reach)).any(axis=1)
        best = int(np.argmin(clashes + is_outside * len(centres)))
        chosen.append(_OFFSETS[best])
        centres.append(places[best])
        reaches.append(reach)
    return np.array(chosen)


def settle(figure: Any) -> None:
    """Fix the figure's layout, on which the labels' places depend."""
    figure.get_layout_engine().execute(figure)
    figure.set_layout_engine("none")


def draw(panel: Any, places: Array, texts: Sequence[str], colours: Sequence[str]) -> None:
    """Label these places, (n, 2) in the data's units. The figure must be settled."""
    to_points = 72 / panel.figure.dpi
    box = panel.get_window_extent()
    points = (panel.transData.transform(places) - box.p0) * to_points
    shifts = offsets(points, texts, box.size * to_points)
    for place, text, colour, shift in zip(places, texts, colours, shifts, strict=True):
        where = _moved(panel, place, shift)
        panel.plot(*np.transpose([place, where]), color=colour, linewidth=0.4, zorder=1)
        backing = {"facecolor": "white", "edgecolor": "none", "pad": 0.6}
        panel.text(*where, text, size=_FONT_SIZE, ha="center", va="center", bbox=backing)


def _moved(panel: Any, place: Array, shift: Array) -> Array:
    on_page = panel.transData.transform(place) + shift * panel.figure.dpi / 72
    return np.asarray(panel.transData.inverted().transform(on_page))
