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

CLASSES = ("T-shirt/top", "Trouser", "Pullover", "Dress", "Coat", "Sandal", "Shirt", "Sneaker", "Bag", "Ankle boot")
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
_HOW = (
    "On Debian or Ubuntu, run `apt-get install dataset-fashion-mnist`. Elsewhere, put the four .gz files from "
    "data/fashion in github.com/zalandoresearch/fashion-mnist in a folder, and give it as --data-dir."
)


def _verified(path: Path, name: str, zipped: bool) -> bytes | None:
    try:
        with gzip.open(path) if zipped else path.open("rb") as stream:
            content = stream.read(_MOST_BYTES)
    except (OSError, EOFError, zlib.error):
        return None
    return content if hashlib.sha256(content).hexdigest() == SHA256[name] else None


def _download(name: str, folder: Path) -> bytes:
    """The file takes its final name only once it is verified, so a cut download leaves nothing behind."""
    partial, faults = folder / f".{uuid.uuid4().hex}.partial", []
    for mirror in MIRRORS:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            with urlopen(f"{mirror}/{name}.gz", timeout=30) as response:
                total = int(response.headers.get("Content-Length") or _MOST_BYTES)
                reading = wrap_file(response, total, description=name, console=Console(stderr=True))
                with reading as source, partial.open("wb") as target:
                    while target.tell() < _MOST_BYTES and (block := source.read(1 << 16)):
                        target.write(block)
            if content := _verified(partial, name, zipped=True):
                os.replace(partial, folder / f"{name}.gz")
                return content
            faults.append(f"{mirror}: the file is cut short or fails its checksum")
        except (OSError, http.client.HTTPException) as error:
            faults.append(f"{mirror}: {error}")
        finally:
            if partial.exists():
                partial.unlink()
    raise bench.InputError(
        f"Fashion-MNIST's {name}.gz is not at hand, and downloading failed ({'; '.join(faults)}). {_HOW}"
    )


def read_file(name: str, data_dir: Path | None, cache: Path) -> bytes:
    for folder in filter(None, (data_dir, cache, DEBIAN)):
        for path in filter(Path.is_file, (folder / f"{name}.gz", folder / name)):
            if content := _verified(path, name, zipped=path.suffix == ".gz"):
                return content
            fault = (
                f"{path} fails its checksum: it is damaged, or is not Fashion-MNIST (MNIST has the same file names)."
            )
            if folder == data_dir:
                raise bench.InputError(f"{fault} {_HOW}")
            warnings.warn(f"{fault} Looking for another copy.", stacklevel=2)
    return _download(name, cache)


@bench.dataset(limits={"train": "[20, 60000]", "test": "[1, 10000]"})
def fashion_mnist(data_dir: Path | None, cache_dir: Path, *, train: int = 60_000, test: int = 10_000) -> bench.Data:
    """Zalando's 70,000 images of clothes, with the official test set; `train` and `test` take the first rows."""
    parts = []
    for prefix, n_rows in (("train", train), ("t10k", test)):
        images = read_file(f"{prefix}-images-idx3-ubyte", data_dir, cache_dir / "fashion-mnist")
        labels = read_file(f"{prefix}-labels-idx1-ubyte", data_dir, cache_dir / "fashion-mnist")
        parts.append(np.frombuffer(images, np.uint8, offset=16).reshape(-1, 28 * 28)[:n_rows])
        parts.append(np.array(CLASSES)[np.frombuffer(labels, np.uint8, offset=8)[:n_rows]])
    note = None if train + test == 70_000 else f"This is a slice of Fashion-MNIST: {train:,} + {test:,} images."
    return bench.Data(parts[0], parts[1], parts[2], parts[3], classes=CLASSES, note=note)
