"""The network of Fig. 9 in PyTorch, and how it is trained. docs/paper.md gives the reasons for the recipe."""

import ctypes
import math
import os
import platform
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

import bench
from bench import Array

BATCH = 128
PEAK_RATE = 6e-3
WEIGHT_DECAY = 0.1
DROPOUT = (0.1, 0.15, 0.25, 0.3)


class _Dropout(nn.Dropout):
    """Dropout from one random byte for each unit, so the rate is a multiple of 1/256.

    A CPU draws on one thread, and nn.Dropout's one draw per unit takes a large part of a step.
    """

    def forward(self, input: Tensor) -> Tensor:
        if not self.training:
            return input
        words = torch.empty(input.numel() // 8 + 1, dtype=torch.int64, device=input.device).random_(-(1 << 63), None)
        draws, cut = words.view(torch.uint8).as_strided(input.shape, input.stride()), round(256 * self.p)
        return input * (draws >= cut).to(input.dtype).mul_(256 / (256 - cut))


def network(n_classes: int) -> nn.Sequential:
    """241,546 parameters for ten classes. Pooling before ReLU is the same function, with a quarter of the work."""
    return nn.Sequential(
        *(nn.Conv2d(1, 32, 3), nn.MaxPool2d(2), nn.ReLU(), _Dropout(DROPOUT[0])),
        *(nn.Conv2d(32, 64, 3), nn.MaxPool2d(2), nn.ReLU(), _Dropout(DROPOUT[1])),
        *(nn.Conv2d(64, 128, 3), nn.ReLU(), _Dropout(DROPOUT[2]), nn.Flatten()),
        *(nn.Linear(1152, 128), nn.ReLU(), _Dropout(DROPOUT[3])),
        nn.Linear(128, n_classes),
    )


def _keep_freed_memory() -> None:
    """glibc hands each batch's activations back to the system, and faulting them in again can cost half a step."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3
        ctypes.CDLL(None).mallopt(trim_threshold, 256 << 20)
        ctypes.CDLL(None).mallopt(mmap_threshold, 32 << 20)


def _device() -> torch.device:
    if torch.cuda.is_available():
        os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")  # for repeatable results
        torch.backends.cudnn.deterministic = True
        return torch.device("cuda")
    return torch.device("mps" if torch.backends.mps.is_available() else "cpu")


def _images(X: Array, device: torch.device) -> Tensor:
    if X.shape[1] != 28 * 28:
        raise bench.NotApplicable(f"cnn takes 28 × 28 images, as 784 columns. These rows have {X.shape[1]}.")
    return torch.tensor(X, device=device).reshape(-1, 28, 28, 1)


def _as_input(images: Tensor) -> Tensor:
    return images.permute(0, 3, 1, 2).float() / 255


@dataclass
class ImageClassifier:
    n_classes: int
    epochs: int
    seed: int
    progress: Callable[[int, int], None]
    checkpoint: Any

    def fit(self, X: Array, y: Array) -> "ImageClassifier":
        _keep_freed_memory()
        self.device = _device()
        images, labels = _images(X, self.device), torch.tensor(y, dtype=torch.long, device=self.device)
        with torch.random.fork_rng(range(torch.cuda.device_count())):
            torch.manual_seed(self.seed)
            self.net = network(self.n_classes).to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
            self._train(images, labels)
        self.net.eval()
        return self

    def _train(self, images: Tensor, labels: Tensor) -> None:
        steps = math.ceil(len(labels) / BATCH)
        optimiser = torch.optim.AdamW(self.net.parameters(), weight_decay=WEIGHT_DECAY, fused=True)
        total = self.epochs * steps
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, PEAK_RATE, max(total, 10), pct_start=0.2)
        finished = self._resume(optimiser)
        for _ in range(finished * steps):
            optimiser.step()  # with no gradients, this changes nothing
            schedule.step()
        for epoch in range(finished, self.epochs):
            # Each epoch has a seed of its own, so a resumed run draws what an unbroken one would.
            rng = np.random.default_rng([self.seed, epoch])
            torch.manual_seed(int(rng.integers(1 << 62)))
            order = torch.tensor(rng.permutation(len(labels)), device=self.device)
            for step, rows in enumerate(order.split(BATCH), start=epoch * steps + 1):
                optimiser.zero_grad()
                nn.functional.cross_entropy(self.net(_as_input(images[rows])), labels[rows]).backward()
                optimiser.step()
                schedule.step()
                self.progress(step, total)
            self._save(optimiser, epoch + 1)

    def _save(self, optimiser: torch.optim.Optimizer, finished: int) -> None:
        state = {"epochs": torch.tensor(finished)}
        for name, weight in self.net.named_parameters():
            state |= {name: weight} | {f"{name}:{key}": value for key, value in optimiser.state[weight].items()}
        self.checkpoint.save({name: tensor.detach().cpu().numpy().copy() for name, tensor in state.items()})

    def _resume(self, optimiser: torch.optim.Optimizer) -> int:
        """Restore what `_save` stored, and give the number of finished epochs."""
        state = self.checkpoint.load()
        if state is None:
            return 0
        for name, weight in self.net.named_parameters():
            weight.data.copy_(torch.tensor(state[name]))
            optimiser.state[weight]["step"] = torch.tensor(state[f"{name}:step"], device=self.device)
            for key in ("exp_avg", "exp_avg_sq"):  # the fused optimiser needs these laid out as the weight is
                optimiser.state[weight][key] = torch.empty_like(weight.data).copy_(torch.tensor(state[f"{name}:{key}"]))
        return int(state["epochs"])

    @torch.no_grad()
    def _outputs(self, layers: nn.Module, X: Array) -> Tensor:
        return torch.cat([layers(_as_input(batch)).cpu() for batch in _images(X, self.device).split(BATCH)])

    def predict_proba(self, X: Array) -> Array:
        return self._outputs(self.net, X).double().softmax(dim=1).numpy()

    def embed(self, X: Array) -> Array:
        """The 128 features that feed the last layer."""
        return self._outputs(self.net[:-1], X).numpy()
