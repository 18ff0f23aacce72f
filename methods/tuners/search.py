"""Tuners that try values, and so work with any rule that has a tunable parameter."""

from itertools import product
from typing import Any

import numpy as np

import bench


@bench.tuner(limits={"points": "[2, inf)"})
def grid(tuning: bench.Tuning, *, points: int = 15, metric: str = "u65") -> dict[str, Any]:
    """The best of evenly spaced values over each parameter's range."""
    axes = []
    for low, high in tuning.ranges.values():
        values = np.linspace(low, high, points)
        axes.append((np.unique(values.round().astype(int)) if isinstance(low, int) else values).tolist())
    return tuning.best((dict(zip(tuning.ranges, values, strict=True)) for values in product(*axes)), metric)


@bench.tuner(name="optuna", limits={"trials": "[1, inf)"})
def tpe(tuning: bench.Tuning, *, trials: int = 50, metric: str = "u65") -> dict[str, Any]:
    """The best of the values that optuna's seeded TPE sampler tries (Akiba et al. 2019)."""
    import optuna

    def objective(trial: optuna.Trial) -> float:
        params = {
            name: trial.suggest_int(name, low, int(high))
            if isinstance(low, int)
            else trial.suggest_float(name, low, high)
            for name, (low, high) in tuning.ranges.items()
        }
        return tuning.score(params, metric)

    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    try:
        study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=tuning.seed))
        study.optimize(objective, n_trials=trials)
    finally:
        optuna.logging.set_verbosity(verbosity)
    # On a plateau optuna keeps its first trial. Here the smaller sets win, as with every tuner.
    return tuning.best(
        (t.params for t in study.trials if t.value is not None and t.value >= study.best_value - 1e-9), metric
    )
