"""The probabilities that real models gave on public test sets, as their authors published them."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import bench
from bench import Array

from ._github import located

_IMAGENET_CLASSES = 16
# Krizhevsky's superclasses, with the numbers of their classes.
_CIFAR_GROUPS = {
    "aquatic mammals": (4, 30, 55, 72, 95),
    "fish": (1, 32, 67, 73, 91),
    "flowers": (54, 62, 70, 82, 92),
    "food containers": (9, 10, 16, 28, 61),
    "fruit and vegetables": (0, 51, 53, 57, 83),
    "household electrical devices": (22, 39, 40, 86, 87),
    "household furniture": (5, 20, 25, 84, 94),
    "insects": (6, 7, 14, 18, 24),
    "large carnivores": (3, 42, 43, 88, 97),
    "large man-made outdoor things": (12, 17, 37, 68, 76),
    "large natural outdoor scenes": (23, 33, 49, 60, 71),
    "large omnivores and herbivores": (15, 19, 21, 31, 38),
    "medium-sized mammals": (34, 63, 64, 66, 75),
    "non-insect invertebrates": (26, 45, 77, 79, 99),
    "people": (2, 11, 35, 46, 98),
    "reptiles": (27, 29, 44, 78, 93),
    "small mammals": (36, 50, 65, 74, 80),
    "trees": (47, 52, 56, 59, 96),
    "vehicles 1": (8, 13, 48, 58, 90),
    "vehicles 2": (41, 69, 81, 85, 89),
}


def _arrays(name: str, data_dir: Path | None, cache_dir: Path) -> Any:
    return np.load(located(name, data_dir, cache_dir / "outputs"))


def _table(name: str, data_dir: Path | None, cache_dir: Path) -> pd.DataFrame:
    path = located(name, data_dir, cache_dir / "outputs")
    return pd.read_csv(path, engine="pyarrow")  # whose numbers are exact in every version


def _renormalised(proba: Array) -> Array:
    return np.asarray(proba / proba.sum(axis=1, keepdims=True))


def _cross_validated(name: str, *folders: Any) -> bench.Data:
    proba = _arrays(f"{name}_test_set_pyx.npy", *folders)
    labels = _arrays(f"{name}_test_set_original_labels.npy", *folders)
    return bench.Data(_renormalised(proba), labels, name=name)


def _from_logarithms(folder: str, name: str, *folders: Any) -> bench.Data:
    proba = np.exp(_arrays(f"{folder}/scores.npy", *folders).astype(float))
    return bench.Data(_renormalised(proba), _arrays(f"{folder}/targets.npy", *folders), name=name)


def _intents(name: str, *folders: Any) -> bench.Data:
    """A request that occurs twice is one group."""
    parts = [f"{name}/calibration_predictions.csv", f"{name}/test_predictions.csv"]
    rows = pd.concat([_table(part, *folders) for part in parts])
    classes = _table(f"{name}/labels.csv", *folders).iloc[:, -1].to_numpy(str)
    proba = rows[[f"label_{number}" for number in range(len(classes))]].to_numpy()
    groups = None if rows["text"].is_unique else pd.factorize(rows["text"])[0]
    labels = classes[rows["label"]]
    return bench.Data(proba, labels, classes=classes.tolist(), groups=groups, name=name)


@bench.dataset(gives="proba")
def cifar_100_densenet(data_dir: Path | None, cache_dir: Path) -> bench.Data:
    """A DenseNet-BC-100 on the 10,000 test images of CIFAR-100 (Krizhevsky 2009)."""
    arrays = _arrays("densenet-bc-100-cifar-100.npz", data_dir, cache_dir)
    parents = {number: group for group, numbers in _CIFAR_GROUPS.items() for number in numbers}
    proba, labels = arrays["predictions"], arrays["ground_truth"]
    return bench.Data(proba, labels, name="cifar-100", parents=parents)


@bench.dataset(gives="proba")
def cifar_10_wideresnet(data_dir: Path | None, cache_dir: Path) -> bench.Data:
    """A WideResNet-16-4 on the 10,000 test images of CIFAR-10 (Krizhevsky 2009)."""
    arrays = _arrays("wideresnet-16-4-cifar-10.npz", data_dir, cache_dir)
    return bench.Data(arrays["predictions"], arrays["ground_truth"], name="cifar-10")


@bench.dataset(gives="proba")
def newsgroups(data_dir: Path | None, cache_dir: Path) -> bench.Data:
    """A model's cross-validated outputs on the 7,532 test posts of 20 Newsgroups (Lang 1995)."""
    return _cross_validated("20news", data_dir, cache_dir)


@bench.dataset(gives="proba")
def mnist_cv(data_dir: Path | None, cache_dir: Path) -> bench.Data:
    """A model's cross-validated outputs on the 10,000 test images of MNIST (LeCun et al. 1998)."""
    return _cross_validated("mnist", data_dir, cache_dir)


@bench.dataset(gives="proba")
def imdb_cv(data_dir: Path | None, cache_dir: Path) -> bench.Data:
    """A model's cross-validated outputs on 25,000 IMDB reviews (Maas et al. 2011)."""
    return _cross_validated("imdb", data_dir, cache_dir)


@bench.dataset(gives="proba")
def mmlu_llama(data_dir: Path | None, cache_dir: Path) -> bench.Data:
    """LLaMA-13B, averaged over ten prompts, on 2,886 questions of MMLU (Hendrycks et al. 2021)."""
    arrays = _arrays("llm_probs_gpt.zip", data_dir, cache_dir)
    subjects = sorted(name.removesuffix("_scores") for name in arrays if name.endswith("_scores"))
    proba = np.concatenate([arrays[f"{subject}_scores"].mean(axis=0) for subject in subjects])
    answers = np.concatenate([arrays[f"{subject}_targets"] for subject in subjects])
    segments = [Path(one).name for one in subjects for _ in arrays[f"{one}_targets"]]
    classes = np.array(list("ABCD"))
    return bench.Data(
        proba, classes[answers], classes=classes.tolist(), name="mmlu", segments=segments
    )


@bench.dataset(gives="proba")
def agnews_gpt2(data_dir: Path | None, cache_dir: Path) -> bench.Data:
    """GPT-2 on the topics of 7,600 articles of AG News (Zhang, Zhao and LeCun 2015)."""
    return _from_logarithms("agnews_gpt2", "agnews", data_dir, cache_dir)


@bench.dataset(gives="proba")
def sst2_gpt2(data_dir: Path | None, cache_dir: Path) -> bench.Data:
    """GPT-2, shown four examples, on the sentiment of 1,821 sentences (Socher et al. 2013)."""
    return _from_logarithms("sst2_gpt2_4shot", "sst2", data_dir, cache_dir)


@bench.dataset(gives="proba")
def iemocap_wav2vec(data_dir: Path | None, cache_dir: Path) -> bench.Data:
    """wav2vec 2 on the emotion in 5,473 utterances of IEMOCAP (Busso et al. 2008)."""
    return _from_logarithms("iemocap_wav2vec_pt", "iemocap", data_dir, cache_dir)


@bench.dataset(gives="proba")
def pathmnist_resnet(data_dir: Path | None, cache_dir: Path) -> bench.Data:
    """A ResNet-50 on 7,180 histology images of PathMNIST (Yang et al. 2023)."""
    return _from_logarithms("pathmnist_resnet50", "pathmnist", data_dir, cache_dir)


@bench.dataset(gives="proba")
def pneumonia_resnet(data_dir: Path | None, cache_dir: Path) -> bench.Data:
    """A ResNet-50 on 624 chest X-rays of PneumoniaMNIST (Yang et al. 2023)."""
    return _from_logarithms("pneumoniamnist_resnet50", "pneumonia", data_dir, cache_dir)


@bench.dataset(gives="proba")
def banking77_bert(data_dir: Path | None, cache_dir: Path) -> bench.Data:
    """BERT on the intents of 5,234 requests to a bank (Casanueva et al. 2020)."""
    return _intents("banking77", data_dir, cache_dir)


@bench.dataset(gives="proba")
def atis_bert(data_dir: Path | None, cache_dir: Path) -> bench.Data:
    """BERT on the intents of 2,349 requests about flights (Hemphill et al. 1990)."""
    return _intents("atis", data_dir, cache_dir)


@bench.dataset(gives="proba")
def mtod_bert(data_dir: Path | None, cache_dir: Path) -> bench.Data:
    """BERT on the intents of 17,330 requests to an assistant (Schuster et al. 2019)."""
    return _intents("mtod", data_dir, cache_dir)


@bench.dataset(gives="proba")
def imagenet_16h_vgg(data_dir: Path | None, cache_dir: Path) -> bench.Data:
    """A VGG-19 on 1,200 noisy images of ImageNet-16H (Steyvers et al. 2022)."""
    rows = _table("vgg19_epoch10_preds.csv", data_dir, cache_dir)
    cells = rows.iloc[:, -_IMAGENET_CLASSES:]
    proba = _renormalised(cells.to_numpy())
    return bench.Data(proba, rows["category"].to_numpy(), classes=list(cells), name="imagenet-16h")


@bench.dataset(gives="proba")
def nba_forecasts(data_dir: Path | None, cache_dir: Path) -> bench.Data:
    """FiveThirtyEight's forecasts of who wins 8,886 basketball games."""
    rows = _table("nba_games.csv", data_dir, cache_dir)
    classes = np.array(["team1", "team2"])
    proba = rows[["prob1", "prob2"]].to_numpy()
    return bench.Data(proba, classes[rows["prob2_outcome"]], classes=classes.tolist(), name="nba")
