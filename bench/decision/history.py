"""What a monitor carries from batch to batch, so that it may be read as often as one likes.

The promise gets a test martingale. Each batch adds a little to a stake on its failing, and the
stake is then multiplied by the batch's likelihood ratio. The additions total 1, so by Ville's
inequality the stake reaches 1/α with a chance of at most α, ever.
"""

import json
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

import numpy as np

from ..core.arrays import Array
from ..core.atomic import atomic_file
from ..core.calibration import Calibration
from ..core.errors import InputError
from ..scoring.promise import FALSE_ALARMS, Promise

FORMAT = "cautious-bench history"
VERSION = 1

_ODDS = np.array([1.05, 1.1, 1.2, 1.4, 2, 3, 6])  # the factors by which failing may get likelier


def is_recognisable(outputs: Array) -> bool:
    """Whether a batch is too large or too varied for another to equal it by chance."""
    return len(outputs) >= 50 or len(np.unique(outputs)) >= 20


def share_of_look(number: int) -> float:
    """The shares of the looks 1, 2, 3, ... total 1."""
    return 1 / (number * (number + 1))


def _most_failures(promise: Promise, alpha: float) -> Array:
    """Each cell's rate that keeps the promise. One on average allows for unlucky calibration."""
    from scipy.special import betaincinv

    rates = np.full(len(promise.rows), 1 - promise.level)
    for cell, (_, n_rows) in enumerate(promise.rows):
        rank = Calibration.rank(n_rows, promise.level)
        if not promise.confidence and rank <= n_rows:
            rates[cell] = 1 - betaincinv(rank, n_rows + 1 - rank, alpha / len(rates))
    return rates


@dataclass(frozen=True)
class History:
    """rule: the one that is watched, by its method and when it was calibrated.
    batches: a hash of each that was checked.
    n_tested: those of them that had rows which count towards the promise.
    stakes: their logarithms, on all rows and then in each cell of the promise, by factor.
    shortfall, n_rows, largest_batch: for a promise of the long run, the misses beyond its share;
        and the rows that counted, in all and in one batch.
    broken: where and in which batch the promise was first found broken.
    """

    rule: str
    batches: list[str] = field(default_factory=list)
    n_tested: int = 0
    stakes: list[list[float]] = field(default_factory=list)
    shortfall: float = 0.0
    n_rows: int = 0
    largest_batch: int = 0
    broken: list[str] = field(default_factory=list)

    def after(self, promise: Promise, successes: Array, counts: Array) -> "History":
        """With one more batch's counts in each cell of the promise."""
        if not counts.any():
            return self
        if promise.is_long_run:
            count = int(counts.sum())
            return replace(
                self,
                shortfall=self.shortfall + promise.level * count - int(successes.sum()),
                n_rows=self.n_rows + count,
                largest_batch=max(self.largest_batch, count),
            )
        allowed = _most_failures(promise, FALSE_ALARMS / 2)[:, None]
        failures = (counts - successes)[:, None]
        log_ratios = failures * np.log(_ODDS) - counts[:, None] * np.log1p(allowed * (_ODDS - 1))
        log_ratios = np.vstack([log_ratios.sum(axis=0), log_ratios])
        added = np.log(share_of_look(self.n_tested + 1))
        stakes = np.logaddexp(self.stakes or -np.inf, added) + log_ratios
        return replace(self, n_tested=self.n_tested + 1, stakes=stakes.tolist())

    def alarms(self, promise: Promise) -> Array:
        """Bool, for all rows and then each cell. α is shared as in `Promise.check`."""
        if promise.slack is not None:
            in_any_stretch = promise.slack / (1 - promise.level) + 4 * self.largest_batch
            return np.array([self.shortfall > in_any_stretch + 2 * np.sqrt(self.n_rows)])
        if not self.stakes:
            return np.zeros(0, dtype=bool)
        alpha = FALSE_ALARMS if promise.confidence else FALSE_ALARMS / 2
        n_cells = len(promise.rows)
        shares = np.array([0.5, *[0.5 / n_cells] * n_cells] if promise.scope else [1])
        stakes = np.logaddexp.reduce(self.stakes[: len(shares)], axis=1) - np.log(len(_ODDS))
        return np.asarray(stakes >= -np.log(alpha * shares))

    def save(self, path: Path) -> None:
        document = {"format": FORMAT, "version": VERSION, **asdict(self)}
        with atomic_file(path) as stream:
            stream.write(json.dumps(document, ensure_ascii=False).encode() + b"\n")

    @classmethod
    def load(cls, path: Path, rule: str) -> "History":
        """An empty one, if there is no such file yet."""
        if not path.exists():
            return cls(rule)
        try:
            stored = json.loads(path.read_bytes())
            if (stored.pop("format"), stored.pop("version")) != (FORMAT, VERSION):
                raise ValueError("it is of another program, or of a later release")
            return cls(**stored)
        except (OSError, ValueError, TypeError, KeyError, AttributeError) as error:
            raise InputError(
                f"{path} is no history of checks ({error}). Name a new file."
            ) from error
