"""Tuners that try values, and so work with any rule that has a tunable parameter."""

from itertools import product
from typing import Any

import numpy as np

import bench

_PLATEAU = 1e-9  # trials that score this close to the best are as good


def _evenly_spaced(low: float, high: float, points: int) -> list[float]:
    """Values from low to high. A range of whole numbers gives each whole number at most once."""
    values = np.linspace(low, high, points)
    if isinstance(low, int):
        whole = values.round().astype(int)
        values = np.unique(whole)
    return list(values.tolist())


@bench.tuner(limits={"points": "[2, inf)"}, trials=lambda ranges, points: points ** len(ranges))
def grid(tuning: bench.Tuning, *, points: int = 15, metric: str = "u65") -> dict[str, Any]:
    """The best of evenly spaced values over each parameter's range."""
    names = list(tuning.ranges)
    axes = [_evenly_spaced(low, high, points) for low, high in tuning.ranges.values()]
    candidates = [dict(zip(names, values, strict=True)) for values in product(*axes)]
    return tuning.best(candidates, metric)


@bench.tuner(name="optuna", limits={"trials": "[1, inf)"}, trials=lambda _, trials: trials)
def tpe(tuning: bench.Tuning, *, trials: int = 50, metric: str = "u65") -> dict[str, Any]:
    """The best of the values that optuna's seeded TPE sampler tries (Akiba et al. 2019)."""
    import optuna

    def objective(trial: optuna.Trial) -> float:
        params: dict[str, float] = {}
        for name, (low, high) in tuning.ranges.items():
            if isinstance(low, int):
                params[name] = trial.suggest_int(name, low, int(high))
            else:
                params[name] = trial.suggest_float(name, low, high)
        return tuning.score(params, metric)

    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    try:
        sampler = optuna.samplers.TPESampler(seed=tuning.seed)
        study = optuna.create_study(direction="maximize", sampler=sampler)
        study.optimize(objective, n_trials=trials)
    finally:
        optuna.logging.set_verbosity(verbosity)

    # On a plateau optuna keeps its first trial. Here the smaller sets win, as with every tuner.
    good_enough = study.best_value - _PLATEAU
    plateau = [
        trial.params
        for trial in study.trials
        if trial.value is not None and trial.value >= good_enough
    ]
    return tuning.best(plateau, metric)
