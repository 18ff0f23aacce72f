"""A gallery of test images, such as those of Fashion-MNIST, with their sets."""

from collections.abc import Mapping
from typing import Any

import numpy as np

import bench
from bench import Array, Exhibit, Results

from ._runs import computed_rows
from ._style import drawing, label, panels

_POOL = 4000  # the test images that are kept to choose from
_PER_LINE = 8
_MOST_CAPTION_LINES = 4


def _first_images(X: Mapping[str, Any]) -> dict[str, Array]:
    test = X["test"]
    if test.shape[1] != 28 * 28:
        return {}
    pixels = np.asarray(test[:_POOL])
    return {"images": pixels.reshape(-1, 28, 28)}


def _examples(sets: Array, y: Array) -> dict[str, Array]:
    """The first rows of each kind of outcome."""
    size = sets.sum(axis=1)
    hit = sets[np.arange(len(y)), y]
    kinds = {
        "one class": hit & (size == 1),
        "two classes": hit & (size == 2),
        "more": hit & (size > 2),
        "missed": ~hit,
    }
    return {kind: np.flatnonzero(matches)[:_PER_LINE] for kind, matches in kinds.items()}


def _draw_example(panel: Any, image: Array, truth: str, members: Array) -> None:
    lines = [label(name, 16) for name in members]
    if len(lines) > _MOST_CAPTION_LINES:
        n_named = _MOST_CAPTION_LINES - 1
        lines[n_named:] = [f"and {len(members) - n_named} more"]
    panel.imshow(image, cmap="gray_r")
    panel.set_title(label(truth, 16), weight="bold", size="small")
    panel.set_xlabel("\n".join(lines), size="small")


@bench.report(collect=_first_images, always=False)
def gallery(results: Results, collected: Mapping[str, Array]) -> Exhibit:
    """Test images with their predicted sets."""
    rows = computed_rows(results).query("seed == 0 and fold == 0")
    if "images" not in collected or rows.empty:
        raise bench.NotApplicable("it needs 28 × 28 images, and a method that gave sets.")
    preferred = rows[rows["method"] == "ndc+exact"]
    chosen = rows.iloc[0] if preferred.empty else preferred.iloc[0]
    model = chosen["model"]
    method = chosen["method"]

    images = collected["images"]
    classes = np.array(results.classes())
    sets = results.sets(model, method)[: len(images)]
    y = results.labels()[: len(images)]
    examples = _examples(sets, y)

    with drawing():
        figure, axes = panels(len(examples) * _PER_LINE, _PER_LINE, (1.2, 1.85))
        for panel in axes:
            panel.set(xticks=[], yticks=[], frame_on=False)
        for line, kind in enumerate(examples):
            first = line * _PER_LINE
            axes[first].set_ylabel(kind, weight="bold")
            for place, row in enumerate(examples[kind], start=first):
                truth = classes[y[row]]
                members = classes[sets[row]]
                _draw_example(axes[place], images[row], truth, members)
    title = f"Test images and the sets of {model}/{method}"
    note = (
        "The first test images of each kind, with the true class above and the predicted set below."
    )
    return Exhibit("gallery", figure, title, note)
