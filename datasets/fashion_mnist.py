"""Fashion-MNIST (Xiao, Rasul and Vollgraf 2017; Zalando Research, MIT licence)."""

import gzip
import hashlib
import http.client
import os
import uuid
import warnings
import zlib
from pathlib import Path
from urllib.request import urlopen

import numpy as np
from rich.console import Console
from rich.progress import wrap_file

import bench
from bench import Array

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
_MOST_BYTES = 48_000_000
_BLOCK_BYTES = 1 << 16
_IMAGES_HEADER_BYTES = 16
_LABELS_HEADER_BYTES = 8
_HOW = (
    "On Debian or Ubuntu, run `apt-get install dataset-fashion-mnist`. Elsewhere, put the four .gz "
    "files from data/fashion in github.com/zalandoresearch/fashion-mnist in a folder, and give it "
    "as --data-dir."
)


def _verified(path: Path, name: str, zipped: bool) -> bytes | None:
    """The file's decompressed bytes, if they are those of the official file `name`."""
    try:
        with gzip.open(path) if zipped else path.open("rb") as stream:
            content = stream.read(_MOST_BYTES)
    except (OSError, EOFError, zlib.error):
        return None
    digest = hashlib.sha256(content).hexdigest()
    return content if digest == SHA256[name] else None


def _fetch(url: str, path: Path, description: str) -> None:
    """Copy a URL to a file, with a progress bar. It stops where no official file could be."""
    with urlopen(url, timeout=30) as response:
        total = int(response.headers.get("Content-Length") or _MOST_BYTES)
        console = Console(stderr=True)
        reading = wrap_file(response, total, description=description, console=console)
        with reading as source, path.open("wb") as target:
            while target.tell() < _MOST_BYTES:
                block = source.read(_BLOCK_BYTES)
                if not block:
                    break
                target.write(block)


def _download(name: str, folder: Path) -> bytes:
    """The file takes its name only once it is verified, so a cut download leaves nothing behind."""
    partial = folder / f".{uuid.uuid4().hex}.partial"
    faults = []
    for mirror in MIRRORS:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            _fetch(f"{mirror}/{name}.gz", partial, description=name)
            content = _verified(partial, name, zipped=True)
            if content:
                os.replace(partial, folder / f"{name}.gz")
                return content
            faults.append(f"{mirror}: the file is cut short or fails its checksum")
        except (OSError, http.client.HTTPException) as error:
            faults.append(f"{mirror}: {error}")
        finally:
            if partial.exists():
                partial.unlink()
    reasons = "; ".join(faults)
    raise bench.InputError(
        f"Fashion-MNIST's {name}.gz is not at hand, and downloading failed ({reasons}). {_HOW}"
    )


def read_file(name: str, data_dir: Path | None, cache: Path) -> bytes:
    """An official file's bytes: from --data-dir, the cache, Debian's package, or a download."""
    for folder in (data_dir, cache, DEBIAN):
        if folder is None:
            continue
        for path in (folder / f"{name}.gz", folder / name):
            if not path.is_file():
                continue
            content = _verified(path, name, zipped=path.suffix == ".gz")
            if content:
                return content
            fault = (
                f"{path} fails its checksum: it is damaged, or is not Fashion-MNIST "
                "(MNIST has the same file names)."
            )
            if folder == data_dir:
                raise bench.InputError(f"{fault} {_HOW}")
            warnings.warn(f"{fault} Looking for another copy.", stacklevel=2)
    return _download(name, cache)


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
