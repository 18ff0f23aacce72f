"""Random numbers that belong to a row, so that its set does not depend on its batch."""

import numpy as np

from bench import Array

_BLOCK_CELLS = 1 << 14  # so that a block stays in the processor's cache


def _scramble(bits: Array) -> Array:
    """The finaliser of SplitMix64 (Steele, Lea and Flood 2014)."""
    bits = bits ^ (bits >> 30)
    bits *= np.uint64(0xBF58476D1CE4E5B9)
    bits ^= bits >> 27
    bits *= np.uint64(0x94D049BB133111EB)
    bits ^= bits >> 31
    return np.asarray(bits)


def _cell_hash_sums(proba: Array, salts: Array) -> Array:
    # Adding 0 turns −0.0 into 0.0. Single precision hides the last digits, in which a model's
    # output can vary with the batch.
    rounded = (proba + 0.0).astype(np.float32)
    bits = rounded.view(np.uint32).astype(np.uint64)
    return np.asarray(np.einsum("nk->n", _scramble(bits + salts)))


def uniform(proba: Array, seed: int) -> Array:
    """One number in [0, 1) for each row, (n, 1), hashed from the seed and the row.

    Equal rows get equal numbers.
    """
    salts = np.random.SeedSequence(seed).generate_state(proba.shape[1], np.uint64)
    blocks = np.array_split(proba, 1 + proba.size // _BLOCK_CELLS)
    sums = np.concatenate([_cell_hash_sums(block, salts) for block in blocks])
    row_hashes = _scramble(sums[:, None])
    return np.asarray((row_hashes >> 11) / 2.0**53)  # the 53 bits that a float can hold
