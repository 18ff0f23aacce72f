"""The network of Fig. 9 in PyTorch, and its training. docs/paper.md explains the recipe."""

import math
import os
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.lr_scheduler import OneCycleLR

import bench
from bench import Array

BATCH = 128
PEAK_RATE = 6e-3
WEIGHT_DECAY = 0.1
DROPOUT = (0.1, 0.15, 0.25, 0.3)
_OLD_DRIVER = (
    "There is an NVIDIA GPU, but PyTorch cannot use it, so the CNN runs without it. The driver may "
    "be too old for this build of PyTorch."
)
_CUBLAS_WORKSPACE = "CUBLAS_WORKSPACE_CONFIG"


class _Dropout(nn.Dropout):
    """Dropout from one random byte for each unit, so the rate is a multiple of 1/256.

    A CPU draws on one thread, and nn.Dropout's one draw per unit takes a large part of a step.
    """

    def forward(self, input: Tensor) -> Tensor:
        if not self.training:
            return input
        n_words = input.numel() // 8 + 1
        words = torch.empty(n_words, dtype=torch.int64, device=input.device)
        words.random_(-(1 << 63), None)  # over all 64 bits
        random_bytes = words.view(torch.uint8)
        draws = random_bytes.as_strided(input.shape, input.stride())
        cut = round(256 * self.p)
        kept = (draws >= cut).to(input.dtype)
        return input * kept.mul_(256 / (256 - cut))


def network(n_classes: int) -> nn.Sequential:
    """241,546 parameters for ten classes.

    Pooling before ReLU is the same function as after it, with a quarter of the work.
    """
    return nn.Sequential(
        nn.Conv2d(1, 32, 3),
        nn.MaxPool2d(2),
        nn.ReLU(),
        _Dropout(DROPOUT[0]),
        nn.Conv2d(32, 64, 3),
        nn.MaxPool2d(2),
        nn.ReLU(),
        _Dropout(DROPOUT[1]),
        nn.Conv2d(64, 128, 3),
        nn.ReLU(),
        _Dropout(DROPOUT[2]),
        nn.Flatten(),
        nn.Linear(1152, 128),
        nn.ReLU(),
        _Dropout(DROPOUT[3]),
        nn.Linear(128, n_classes),
    )


def _device(name: str) -> torch.device:
    if name == "cpu":  # which must not depend on any driver
        return torch.device(name)
    present = [f"cuda:{number}" for number in range(torch.cuda.device_count())]
    if present and not torch.cuda.is_available():
        warnings.warn(_OLD_DRIVER, stacklevel=2)
        present = []
    if present:
        present.insert(0, "cuda")
    if torch.backends.mps.is_available():
        present.append("mps")
    present.append("cpu")
    if name not in ("auto", *present):
        raise bench.InputError(f"cnn has no device {name!r} here. There is: {', '.join(present)}.")
    return torch.device(present[0] if name == "auto" else name)


def _seed(seed: int, device: torch.device) -> None:
    """`torch.manual_seed` would also change the caller's generators on all other GPUs."""
    torch.default_generator.manual_seed(seed)
    if device.type == "cuda":
        with torch.cuda.device(device):
            torch.cuda.manual_seed(seed)
    elif device.type == "mps":
        torch.mps.manual_seed(seed)


def _layout(device: torch.device) -> torch.memory_format:
    """Channels last is quicker on a CPU. On Apple's GPUs it is reported to be far slower."""
    return torch.channels_last if device.type == "cpu" else torch.contiguous_format


@contextmanager
def _repeatable() -> Iterator[None]:
    """Have a GPU give the same results each time, and then put the caller's settings back."""
    was_deterministic = torch.backends.cudnn.deterministic
    had_workspace = _CUBLAS_WORKSPACE in os.environ
    torch.backends.cudnn.deterministic = True
    os.environ.setdefault(_CUBLAS_WORKSPACE, ":4096:8")
    try:
        yield
    finally:
        torch.backends.cudnn.deterministic = was_deterministic
        if not had_workspace:
            os.environ.pop(_CUBLAS_WORKSPACE, None)


def _images(X: Array, device: torch.device) -> Tensor:
    """Rows of pixels as images, (n, 28, 28, 1)."""
    if X.shape[1] != 28 * 28:
        raise bench.NotApplicable(
            f"cnn takes 28 × 28 images, as 784 columns. These rows have {X.shape[1]}."
        )
    # Apple's GPUs take no float64. Bytes stay bytes, which is a quarter of the memory.
    pixels = torch.tensor(X if X.dtype == np.uint8 else X.astype(np.float32), device=device)
    return pixels.reshape(-1, 28, 28, 1)


def _as_input(images: Tensor) -> Tensor:
    """Floats from 0 to 1, (n, 1, 28, 28), laid out as the device likes."""
    is_last = _layout(images.device) == torch.channels_last
    planes = images.permute(0, 3, 1, 2) if is_last else images.reshape(-1, 1, 28, 28)
    return planes.float() / 255


def _as_array(tensor: Tensor) -> Array:
    """A copy that later steps of training leave as it is."""
    return tensor.detach().cpu().numpy().copy()


@dataclass
class ImageClassifier:
    n_classes: int
    epochs: int
    seed: int
    progress: Callable[[int, int], None]
    checkpoint: Any
    device_name: str = "auto"

    def fit(self, X: Array, y: Array) -> "ImageClassifier":
        self.device = _device(self.device_name)
        images = _images(X, self.device)
        labels = torch.tensor(y, dtype=torch.long, device=self.device)
        gpus = [self.device] if self.device.type == "cuda" else []  # naming one starts CUDA
        with _repeatable(), torch.random.fork_rng(gpus):
            _seed(self.seed, self.device)
            self.net = network(self.n_classes)
            self.net.to(self.device, memory_format=_layout(self.device))  # type: ignore[call-overload]
            self._train(images, labels)
        self.net.eval()
        return self

    def _train(self, images: Tensor, labels: Tensor) -> None:
        steps_per_epoch = math.ceil(len(labels) / BATCH)
        total_steps = self.epochs * steps_per_epoch
        optimiser = torch.optim.AdamW(self.net.parameters(), weight_decay=WEIGHT_DECAY, fused=True)
        schedule = OneCycleLR(optimiser, PEAK_RATE, max(total_steps, 10), pct_start=0.2)

        finished_epochs = self._resume(optimiser)
        steps_done = finished_epochs * steps_per_epoch
        for _ in range(steps_done):
            optimiser.step()  # with no gradients, this changes nothing
            schedule.step()

        for epoch in range(finished_epochs, self.epochs):
            # Each epoch has a seed of its own, so a resumed run draws what an unbroken one would.
            rng = np.random.default_rng([self.seed, epoch])
            _seed(int(rng.integers(1 << 62)), self.device)
            shuffled = rng.permutation(len(labels))
            order = torch.tensor(shuffled, device=self.device)
            for rows in order.split(BATCH):
                optimiser.zero_grad()
                logits = self.net(_as_input(images[rows]))
                loss = nn.functional.cross_entropy(logits, labels[rows])
                loss.backward()
                optimiser.step()
                schedule.step()
                steps_done += 1
                self.progress(steps_done, total_steps)
            self._save(optimiser, epoch + 1)

    def _save(self, optimiser: torch.optim.Optimizer, finished_epochs: int) -> None:
        state = {"epochs": np.array(finished_epochs)}
        for name, weight in self.net.named_parameters():
            state[name] = _as_array(weight)
            for key, value in optimiser.state[weight].items():
                state[f"{name}:{key}"] = _as_array(value)
        self.checkpoint.save(state)

    def _resume(self, optimiser: torch.optim.Optimizer) -> int:
        """Restore what `_save` stored, and give the number of finished epochs."""
        state = self.checkpoint.load()
        if state is None:
            return 0
        for name, weight in self.net.named_parameters():
            weight.data.copy_(torch.tensor(state[name]))
            restored = optimiser.state[weight]
            restored["step"] = torch.tensor(state[f"{name}:step"], device=self.device)
            for key in ("exp_avg", "exp_avg_sq"):
                saved = torch.tensor(state[f"{name}:{key}"])
                # The fused optimiser needs these laid out in memory as the weight is.
                restored[key] = torch.empty_like(weight.data).copy_(saved)
        return int(state["epochs"])

    def __getstate__(self) -> dict[str, Any]:
        """With its weights as arrays, which a saved model can hold."""
        state = {name: own for name, own in vars(self).items() if name not in ("net", "device")}
        if not hasattr(self, "net"):
            return state
        weights = {name: _as_array(weight) for name, weight in self.net.state_dict().items()}
        return state | {"weights": weights, "checkpoint": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        weights = state.pop("weights", None)
        vars(self).update(state)
        if weights:
            self.device = _device(self.device_name)
            with torch.random.fork_rng([]):
                self.net = network(self.n_classes).eval()
            self.net.load_state_dict({name: torch.tensor(own) for name, own in weights.items()})
            self.net.to(self.device, memory_format=_layout(self.device))  # type: ignore[call-overload]

    def _outputs(self, layers: nn.Module, X: Array) -> Tensor:
        batches = _images(X, self.device).split(BATCH)
        with _repeatable(), torch.no_grad():
            outputs = [layers(_as_input(batch)).cpu() for batch in batches]
        return torch.cat(outputs)

    def predict_proba(self, X: Array) -> Array:
        logits = self._outputs(self.net, X).double()
        return logits.softmax(dim=1).numpy()

    def embed(self, X: Array) -> Array:
        """The 128 features that feed the last layer, (n, 128)."""
        return self._outputs(self.net[:-1], X).numpy()
