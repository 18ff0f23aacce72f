"""The uncertainty of plain tables of scores, for simulations too many to be whole runs."""

from bench.scoring.statistics import Uncertainty
from bench.scoring.units import Units
from bench.scoring.variation import over_repeats, over_units


def on_test_rows(scores, groups=None):
    """`scores` is (rows, methods), or (rows, seeds, methods)."""
    by_seed = scores.reshape(len(scores), -1, scores.shape[-1])
    units = Units.of_scores(by_seed[:, :, None, :, None], groups)
    sources = [over_units(units, lambda sums, counts: (sums / counts)[..., 0])]
    if by_seed.shape[1] > 1:
        sources.append(over_repeats(by_seed.mean(axis=0)))
    return Uncertainty(by_seed.mean(axis=(0, 1)), sources)


def on_seeds(scores, overlap=0):
    return Uncertainty(scores.mean(axis=0), [over_repeats(scores, overlap)])
