"""What the figures share. Colours are safe for colour-blind readers, and never the only cue."""

import math
import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import cycle
from typing import Any

# Okabe and Ito's palette, less its yellow, which is faint on white.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
# For many series: those, and then the darker colours of Paul Tol's schemes.
MANY_COLOURS = (
    *COLOURS,
    *("#882255", "#999933", "#332288", "#44AA99", "#EE3377", "#117733", "#AA4499", "#663333"),
    *("#DDCC77", "#225555", "#CC3311", "#6699CC", "#997700", "#EE99AA", "#666633", "#33BBEE"),
)
MARKERS = "osD^vPX<>*h"
DASHES = ("-", "--", "-.", ":")
SHADES = "cividis"


@contextmanager
def drawing() -> Iterator[Any]:
    """seaborn, in the project's style. It is slow to import, so that waits for a figure."""
    import seaborn

    style = seaborn.axes_style("whitegrid", {"font.sans-serif": ["DejaVu Sans"]})
    with style, seaborn.plotting_context("paper", font_scale=1.05):
        yield seaborn


def panels(
    count: int,
    columns: int,
    size: tuple[float, float],
    margin: float = 0,
    **shared: Any,
) -> tuple[Any, list[Any]]:
    """A figure of `count` panels of that size in inches, with `margin` more height for a legend."""
    from matplotlib.figure import Figure

    columns = min(count, columns)
    rows = math.ceil(count / columns)
    width = size[0] * columns
    height = size[1] * rows + margin
    figure = Figure((width, height), layout="constrained")
    grid = figure.subplots(rows, columns, squeeze=False, **shared)
    axes = list(grid.flat)
    for spare in axes[count:]:
        spare.remove()
    return figure, axes[:count]


def panels_over_legend(count: int, handles: Sequence[Any]) -> tuple[Any, list[Any]]:
    """A page-wide figure, with room for a legend of three columns."""
    n_lines = sum(count_lines(handle.get_label()) for handle in handles)
    columns = min(count, 2 if count <= 4 else 3)
    size = (11.4 / columns, 4.4 if columns < 3 else 3.2)
    return panels(count, columns, size, margin=0.4 + 0.06 * n_lines)


def one_panel(width: float, height: float, margin: float = 0) -> tuple[Any, Any]:
    """A figure and its only panel."""
    figure, axes = panels(1, 1, (width, height), margin)
    return figure, axes[0]


def logarithmic_x(panel: Any, spread: float) -> None:
    """With plain numbers for ticks. `spread` is the largest value over the smallest."""
    from matplotlib.ticker import LogLocator, NullLocator

    panel.set_xscale("log")
    steps = (1,) if spread > 300 else (1, 2, 5) if spread > 3 else (1, 1.5, 2, 3, 5, 7)
    panel.xaxis.set(major_locator=LogLocator(subs=steps), minor_locator=NullLocator())
    panel.xaxis.set_major_formatter("{x:g}")


def looks() -> Iterator[dict[str, Any]]:
    """Pairs of colour and marker, 77 before one repeats."""
    for colour, marker in zip(cycle(COLOURS), cycle(MARKERS)):
        yield {"color": colour, "marker": marker}


def label(text: str, width: int = 48) -> str:
    """A name on lines of limited length, with no control character."""
    printable = "".join(char if char.isprintable() else " " for char in text)
    lines = [""]
    for piece in re.findall(r"[^ ,/+]+[ ,/+]*|[ ,/+]+", printable):  # where a line may break
        if lines[-1] and len(lines[-1] + piece.rstrip()) > width:
            lines.append("")
        lines[-1] += piece
    return "\n".join(textwrap.fill(line, width, break_on_hyphens=False) for line in lines)


def count_lines(text: str) -> int:
    return 1 + text.count("\n")


def most_lines(labels: Iterable[str]) -> int:
    """The number of lines in the tallest label."""
    return max(map(count_lines, labels))


def handles_of(panel: Any) -> list[Any]:
    """What has been drawn on a panel with a label."""
    handles, _ = panel.get_legend_handles_labels()
    return list(handles)


def legend_below(figure: Any, handles: Sequence[Any], columns: int) -> None:
    # Without the space, a name that starts with an underscore would be left out.
    names = [f" {handle.get_label()}" for handle in handles]
    figure.legend(handles, names, loc="outside lower center", ncols=columns, frameon=False)
