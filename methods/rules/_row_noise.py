"""Random numbers that belong to a row, so that its set does not depend on the batch that it arrives in."""

import numpy as np

from bench import Array


def _scramble(bits: Array) -> Array:
    """The finaliser of SplitMix64 (Steele, Lea and Flood 2014)."""
    bits = (bits ^ (bits >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> 27)) * np.uint64(0x94D049BB133111EB)
    return np.asarray(bits ^ (bits >> 31))


def uniform(proba: Array, seed: int) -> Array:
    """One number in [0, 1) for each row, (n, 1), hashed from the seed and the row. Equal rows get equal numbers."""
    # Single precision hides the last digits, in which a model's output can vary with the batch.
    bits = (proba + 0.0).astype(np.float32).view(np.uint32).astype(np.uint64)
    salt = np.random.SeedSequence(seed).generate_state(proba.shape[1], np.uint64)
    return np.asarray((_scramble(_scramble(bits + salt).sum(axis=1, keepdims=True)) >> 11) / 2.0**53)
