"""The probabilities that real models gave on public test sets, as their authors published them."""

import io
from pathlib import Path
from typing import Any

import numpy as np

import bench

from ._download import Published

GITHUB = "https://raw.githubusercontent.com"
# Each is a repository, a commit and a folder.
_NETCAL = (
    "EFS-OpenSource/calibration-framework/2a3db8d7cb2a557f3b563c98ce00954f43dfe927"
    "/examples/classification/records"
)
_CLEANLAB = "cleanlab/label-errors/6d5d6b31a13216290afc40e5c6319399c4d15c06"
_CONFORMAL_LLM = "bhaweshiitk/ConformalLLM/5419c301b7aeb5c76684e0de0e401ac0258ea0ff"
FILES = {  # the folder and the SHA-256
    "densenet-bc-100-cifar-100.npz": (
        f"{_NETCAL}/cifar100",
        "6b8c33de93bdf1ae7de335f485c73c9f7198b359f85de6b1f21066a7e7c6379e",
    ),
    "wideresnet-16-4-cifar-10.npz": (
        f"{_NETCAL}/cifar10",
        "ce2bafe1fa22e8da7b132cb45556b5d154bd50bbec5d91913bba2e04fbd76182",
    ),
    "20news_test_set_pyx.npy": (
        f"{_CLEANLAB}/cross_validated_predicted_probabilities",
        "aa3669c77dd6d8c35a450879f168f6ef862c594dd9f443a61151a4a6ee57c5f9",
    ),
    "20news_test_set_original_labels.npy": (
        f"{_CLEANLAB}/original_test_labels",
        "079079c382f23c63d6af73102ac89d68c1141ab32f03b0d8fd6565c83c862616",
    ),
    "llm_probs_gpt.zip": (
        _CONFORMAL_LLM,
        "83f2898e50d3cb99aef35b0e0f21f86c3328ecf2cb3678a5274ef5f743b13f9b",
    ),
}


def _load(name: str, data_dir: Path | None, cache_dir: Path) -> Any:
    folder, sha256 = FILES[name]
    mirror = f"{GITHUB}/{folder}"
    how = f"Put {mirror}/{name} in a folder, and give that as --data-dir."
    file = Published(name, sha256, [mirror], "the published outputs", how)
    content = file.read(data_dir, cache_dir / "outputs")
    return np.load(io.BytesIO(content))


@bench.dataset(gives="proba")
def cifar_100_densenet(data_dir: Path | None, cache_dir: Path) -> bench.Data:
    """A DenseNet-BC-100 on the 10,000 test images of CIFAR-100 (Krizhevsky 2009)."""
    arrays = _load("densenet-bc-100-cifar-100.npz", data_dir, cache_dir)
    return bench.Data(arrays["predictions"], arrays["ground_truth"], name="cifar-100")


@bench.dataset(gives="proba")
def cifar_10_wideresnet(data_dir: Path | None, cache_dir: Path) -> bench.Data:
    """A WideResNet-16-4 on the 10,000 test images of CIFAR-10 (Krizhevsky 2009)."""
    arrays = _load("wideresnet-16-4-cifar-10.npz", data_dir, cache_dir)
    return bench.Data(arrays["predictions"], arrays["ground_truth"], name="cifar-10")


@bench.dataset(gives="proba")
def newsgroups(data_dir: Path | None, cache_dir: Path) -> bench.Data:
    """A model's cross-validated outputs on the 7,532 test posts of 20 Newsgroups (Lang 1995)."""
    proba = _load("20news_test_set_pyx.npy", data_dir, cache_dir)
    labels = _load("20news_test_set_original_labels.npy", data_dir, cache_dir)
    return bench.Data(proba, labels, name="20news")


@bench.dataset(gives="proba")
def mmlu_llama(data_dir: Path | None, cache_dir: Path) -> bench.Data:
    """LLaMA-13B, averaged over ten prompts, on 2,886 questions of MMLU (Hendrycks et al. 2021)."""
    arrays = _load("llm_probs_gpt.zip", data_dir, cache_dir)
    subjects = sorted(name.removesuffix("_scores") for name in arrays if name.endswith("_scores"))
    proba = np.concatenate([arrays[f"{subject}_scores"].mean(axis=0) for subject in subjects])
    answers = np.concatenate([arrays[f"{subject}_targets"] for subject in subjects])
    segments = [Path(one).name for one in subjects for _ in arrays[f"{one}_targets"]]
    classes = np.array(list("ABCD"))
    return bench.Data(
        proba, classes[answers], classes=classes.tolist(), name="mmlu", segments=segments
    )
