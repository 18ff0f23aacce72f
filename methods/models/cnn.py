"""The convolutional network of Imoussaten (2023, Fig. 9)."""

from collections.abc import Callable
from typing import Any

import bench


@bench.model(
    requires="torch",
    embeds=True,
    threaded=True,
    limits={"epochs": "[1, inf)"},
)
def cnn(
    seed: int,
    n_classes: int,
    progress: Callable[[int, int], None],
    checkpoint: Any,
    *,
    epochs: int = 30,
    device: str = "auto",
) -> Any:
    """The paper's CNN for 28 × 28 images with pixels from 0 to 255.

    `device` is cpu, cuda, cuda:N or mps. By default it is a GPU when there is one.
    """
    from ._network import ImageClassifier

    return ImageClassifier(n_classes, epochs, seed, progress, checkpoint, device)
