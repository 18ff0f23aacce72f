"""Random numbers that belong to a row, so that its set does not depend on its batch."""

from functools import lru_cache

import numpy as np

from .arrays import Array, by_column_if_narrow
from .evidence import blocks_of

_CACHED_CELLS = 1 << 15


def _scramble(bits: Array) -> Array:
    """The finaliser of SplitMix64 (Steele, Lea and Flood 2014), in place."""
    shifted = bits >> 30
    bits ^= shifted
    bits *= np.uint64(0xBF58476D1CE4E5B9)
    bits ^= np.right_shift(bits, 27, out=shifted)
    bits *= np.uint64(0x94D049BB133111EB)
    bits ^= np.right_shift(bits, 31, out=shifted)
    return bits


@lru_cache(maxsize=8)
def _salts(seed: int, n_classes: int) -> Array:
    return np.random.SeedSequence(seed).generate_state(n_classes, np.uint64)


def _cell_hash_sums(cells: Array, seed: int) -> Array:
    # Single precision hides the last digits, in which a model's output can vary with the batch.
    rounded = by_column_if_narrow(cells.astype(np.float32))
    rounded += 0  # which turns −0.0 into 0.0
    bits = rounded.view(np.uint32).astype(np.uint64)
    bits += _salts(seed, cells.shape[1])
    return np.asarray(_scramble(bits).sum(axis=1))


def uniform(cells: Array, seed: int) -> Array:
    """One number in [0, 1) for each row, (n, 1), hashed from the seed and the row."""
    sums = np.empty((len(cells), 1), np.uint64)
    for rows in blocks_of(cells, _CACHED_CELLS):
        sums[rows, 0] = _cell_hash_sums(cells[rows], seed)
    return np.asarray((_scramble(sums) >> 11) / 2.0**53)  # the 53 bits that a float can hold
