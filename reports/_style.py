"""What the figures share. Colours are safe for colour-blind readers, and never the only cue."""

import textwrap
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import cycle
from typing import Any

import numpy as np

# Okabe and Ito's palette, less its yellow, which is faint on white.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
MARKERS = "osD^vPX<>*h"
DASHES = ("-", "--", "-.", ":")
SHADES = "cividis"


@contextmanager
def drawing() -> Iterator[Any]:
    """seaborn, in the project's style. It is slow to import, so only a figure that is drawn does so."""
    import seaborn

    with seaborn.axes_style("whitegrid", {"font.sans-serif": ["DejaVu Sans"]}), seaborn.plotting_context("paper", 1.05):
        yield seaborn


def panels(
    count: int, columns: int, size: tuple[float, float], margin: float = 0, **shared: Any
) -> tuple[Any, list[Any]]:
    """A figure of `count` panels of that size in inches, with `margin` more height for a legend."""
    from matplotlib.figure import Figure

    columns = min(count, columns)
    rows = -(-count // columns)
    figure = Figure((size[0] * columns, size[1] * rows + margin), layout="constrained")
    axes = list(np.ravel(figure.subplots(rows, columns, squeeze=False, **shared)))
    for spare in axes[count:]:
        spare.remove()
    return figure, axes[:count]


def looks() -> Iterator[dict[str, Any]]:
    """Pairs of colour and marker, 77 before one repeats."""
    return ({"color": colour, "marker": marker} for colour, marker in zip(cycle(COLOURS), cycle(MARKERS)))


def label(text: str, width: int = 48) -> str:
    """A name on lines of limited length, with no control character."""
    return textwrap.fill("".join(c if c.isprintable() else " " for c in text), width, break_on_hyphens=False)


def legend_below(figure: Any, handles: Sequence[Any], columns: int) -> None:
    names = [f" {handle.get_label()}" for handle in handles]  # one that starts with an underscore would be left out
    figure.legend(handles, names, loc="outside lower center", ncols=columns, frameon=False)
