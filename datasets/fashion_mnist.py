"""Fashion-MNIST (Xiao, Rasul and Vollgraf 2017; Zalando Research, MIT licence)."""

from pathlib import Path

import numpy as np

import bench
from bench import Array

from ._download import Published

CLASSES = (
    "T-shirt/top",
    "Trouser",
    "Pullover",
    "Dress",
    "Coat",
    "Sandal",
    "Shirt",
    "Sneaker",
    "Bag",
    "Ankle boot",
)
# Of the decompressed bytes: Debian recompresses the files, and MNIST has the same file names.
SHA256 = {
    "train-images-idx3-ubyte": "c59f468a2f672dc815687fe0f83887768d799fd8a3f3276145d20f83aa44d888",
    "train-labels-idx1-ubyte": "bad3541b69d912435c50bb6ba87bec294ff4f6a2e1246121d8633921760443d9",
    "t10k-images-idx3-ubyte": "5b4141f0afbad91edebe8549f8fcffe087ea10ca49f1dbef5c9a5cd8815ce37b",
    "t10k-labels-idx1-ubyte": "0402a96d92fd2663957122ceb108a494c5af83dab82d92729df917d7dec38c34",
}
DEBIAN = Path("/usr/share/datasets/fashion-mnist")
MIRRORS = (
    "https://raw.githubusercontent.com/zalandoresearch/fashion-mnist/master/data/fashion",
    "http://fashion-mnist.s3-website.eu-central-1.amazonaws.com",
)
_IMAGES_HEADER_BYTES = 16
_LABELS_HEADER_BYTES = 8
_HOW = (
    "On Debian or Ubuntu, run `apt-get install dataset-fashion-mnist`. Elsewhere, put the four .gz "
    "files from data/fashion in github.com/zalandoresearch/fashion-mnist in a folder, and give it "
    "as --data-dir. MNIST has the same file names, and will not do."
)


def read_file(name: str, data_dir: Path | None, cache: Path) -> bytes:
    """An official file's bytes: from --data-dir, the cache, Debian's package, or a download."""
    file = Published(f"{name}.gz", SHA256[name], MIRRORS, "Fashion-MNIST", _HOW)
    return file.find(data_dir, cache, DEBIAN)[1]


def _read_part(prefix: str, n_rows: int, data_dir: Path | None, cache: Path) -> tuple[Array, Array]:
    """The first images of the training or test files, (n, 784), and their class names, (n,)."""
    image_bytes = read_file(f"{prefix}-images-idx3-ubyte", data_dir, cache)
    label_bytes = read_file(f"{prefix}-labels-idx1-ubyte", data_dir, cache)
    pixels = np.frombuffer(image_bytes, np.uint8, offset=_IMAGES_HEADER_BYTES)
    codes = np.frombuffer(label_bytes, np.uint8, offset=_LABELS_HEADER_BYTES)
    images = pixels.reshape(-1, 28 * 28)
    names = np.array(CLASSES)
    return images[:n_rows], names[codes[:n_rows]]


@bench.dataset(limits={"train": "[20, 60000]", "test": "[1, 10000]"})
def fashion_mnist(
    data_dir: Path | None,
    cache_dir: Path,
    *,
    train: int = 60_000,
    test: int = 10_000,
) -> bench.Data:
    """Zalando's 70,000 images of clothes, officially split; `train` and `test` take first rows."""
    cache = cache_dir / "fashion-mnist"
    X, y = _read_part("train", train, data_dir, cache)
    X_test, y_test = _read_part("t10k", test, data_dir, cache)
    note = None
    if train + test != 70_000:
        note = f"This is a slice of Fashion-MNIST: {train:,} + {test:,} images."
    return bench.Data(X, y, X_test, y_test, classes=CLASSES, note=note)
