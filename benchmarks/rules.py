"""The rules, through the public functions."""

import importlib
import warnings
from functools import partial
from io import StringIO

import numpy as np
import optuna
import pandas as pd

import bench
from bench import Array

from .measuring import Work, line, megabytes, sample, seconds


def sample_masses(n_rows: int, n_classes: int, n_focal: int) -> bench.Masses:
    """Masses on each single class, and on random sets of about four classes."""
    rng = np.random.default_rng(0)
    first_members = np.arange(n_focal) % n_classes
    focal = np.eye(n_classes, dtype=bool)[first_members]
    draws = rng.random((n_focal - n_classes, n_classes))
    focal[n_classes:] |= draws < 3 / n_classes
    mass = rng.dirichlet(np.full(n_focal, 0.1), n_rows)
    return bench.Masses(focal, mass)


def ndc_by_sorting(proba: Array, beta: float = 1.0) -> Array:
    order = np.argsort(-proba, axis=1)
    sizes = np.arange(1, proba.shape[1] + 1)
    totals = np.take_along_axis(proba, order, axis=1).cumsum(axis=1)
    utility = totals / (beta**2 + sizes)
    best_size = utility.argmax(axis=1) + 1
    sets = np.empty(proba.shape, dtype=bool)
    np.put_along_axis(sets, order, sizes <= best_size[:, None], axis=1)
    return sets


def eclair_by_enumeration(masses: bench.Masses) -> Array:
    n_classes = masses.shape[1]
    codes = np.arange(1, 1 << n_classes)
    bits = (codes[:, None] >> np.arange(n_classes)) & 1
    subsets = bits.astype(float)
    overlap = masses.focal @ subsets.T
    focal_sizes = masses.focal.sum(axis=1, keepdims=True)
    f_beta = 2 * overlap / (focal_sizes + subsets.sum(axis=1))
    blocks = np.array_split(masses.mass, 100)
    best = [(block @ f_beta).argmax(axis=1) for block in blocks]
    return np.asarray(subsets[np.concatenate(best)], dtype=bool)


def time_ndc(proba: Array, target: str) -> float:
    """Print ndc's line for these probabilities, and give its time."""
    work = partial(bench.decide, "ndc", proba)
    baseline = partial(ndc_by_sorting, proba)
    assert np.array_equal(work(), baseline())
    ours = seconds(work, repeats=30)
    n_rows, n_classes = proba.shape
    line(
        f"ndc, {n_rows:,} × {n_classes:,}",
        ours,
        baseline=seconds(baseline, repeats=3),
        memory=megabytes(work),
        target=target,
    )
    return ours


def ndc() -> None:
    narrow, _ = sample(1_000_000, 10)
    time_ndc(narrow, target="5×")
    wide, _ = sample(50_000, 1000)
    ours = time_ndc(wide, target="25×")

    one_pass = seconds(partial(wide.argmax, axis=1), repeats=9)
    print(f"  that is {ours / one_pass:.1f} argmax passes (aim: 3 or less)")
    work = partial(bench.decide, "ndc", wide.astype(np.float32))
    line("  the same in float32 (the sets take 50 MB)", seconds(work), memory=megabytes(work))


def exact() -> None:
    proba, y = sample(12_000, 10)

    def u65(trial: optuna.Trial) -> float:
        beta = trial.suggest_float("beta", 0, 3)
        sets = ndc_by_sorting(proba, beta)
        hit = sets[np.arange(len(y)), y]
        z = hit / sets.sum(axis=1)
        return float(np.mean(1.6 * z - 0.6 * z**2))

    def search() -> None:
        sampler = optuna.samplers.TPESampler(seed=0)
        study = optuna.create_study(direction="maximize", sampler=sampler)
        study.optimize(u65, n_trials=100)

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    work = partial(bench.calibrate, "ndc+exact", proba, y)
    line(
        "ndc+exact, 12,000 × 10",
        seconds(work, repeats=100),
        baseline=seconds(search, repeats=3),
        memory=megabytes(work),
        target="50×",
    )


def by_mapie(score: str, proba: Array, y: Array) -> None:
    from mapie.classification import SplitConformalClassifier

    stored = importlib.import_module("bench.builtin.methods.rules.by_mapie").stored_classifier(
        proba.shape[1]
    )
    half = len(y) // 2
    mapie = SplitConformalClassifier(stored, 0.95, score, prefit=True, random_state=0)
    with warnings.catch_warnings(action="ignore"):
        mapie.conformalize(proba[:half], y[:half]).predict_set(proba[half:])


def by_us(method: str, proba: Array, y: Array) -> None:
    half = len(y) // 2
    bench.calibrate(method, proba[:half], y[:half]).predict_set(proba[half:])


def conformal() -> None:
    """Half the rows calibrate, and the rest get sets."""
    for shape, repeats in (((100_000, 10), 20), ((20_000, 1000), 3)):
        rows = sample(*shape)
        size = "{:,} × {:,}".format(*shape)
        baseline = seconds(partial(by_mapie, "aps", *rows), repeats)
        for method in ("aps", "saps", "raps:penalty=0.01,free=2"):
            ours = seconds(partial(by_us, method, *rows), repeats)
            line(f"{method}, {size}", ours, baseline, target="4× MAPIE's APS")
    rows = sample(100_000, 10)
    ours, baseline = (seconds(partial(work, "lac", *rows), 50) for work in (by_us, by_mapie))
    line("lac, 100,000 × 10", ours, baseline, target="5× MAPIE's LAC")
    proba, _ = sample(20_000, 1000)
    ours, baseline = (seconds(partial(bench.decide, rule, proba)) for rule in ("utility", "ndc"))
    line("utility, 20,000 × 1,000", ours, baseline, target="0.2× ndc")


def p_values() -> None:
    """Both calibrate on 10,000 rows first."""
    from crepes import ConformalClassifier

    proba, y = sample(110_000, 10)
    rule = bench.calibrate("lac", proba[:10_000], y[:10_000])
    theirs = ConformalClassifier().fit(-proba[np.arange(10_000), y[:10_000]])
    work = partial(rule.p_values, proba[10_000:])
    baseline = partial(theirs.predict_p, -proba[10_000:], smoothing=False)
    assert np.allclose(work(), baseline())
    line("p_values, 100,000 × 10", seconds(work), seconds(baseline, 2), target="10× crepes")


def serving() -> None:
    proba, y = sample(2000, 150)
    frame = pd.DataFrame(proba).add_prefix("intent_")
    rule = bench.calibrate("ndc+exact", frame, frame.columns[y])
    of_array = seconds(partial(rule.predict_set, proba[:1]), repeats=2000)
    frames = {"one block": frame, "read_csv": pd.read_csv(StringIO(frame.to_csv(index=False)))}
    for origin, rows in frames.items():
        ours = seconds(partial(rule.predict_set, rows[:1]), repeats=2000)
        name = f"1,000 × a frame's row of 150, {origin}"
        line(name, 1000 * ours, 1000 * of_array, target="0.33× of an array")


def eclair() -> None:
    masses = sample_masses(10_000, 16, 60)
    work = partial(bench.decide, "eclair", masses)
    baseline = partial(eclair_by_enumeration, masses)
    assert np.array_equal(work(), baseline())
    line(
        "eclair, 10,000 × 16, 60 focal sets",
        seconds(work),
        baseline=seconds(baseline, repeats=2),
        memory=megabytes(work),
        target="30×",
    )

    masses = sample_masses(10_000, 100, 300)
    work = partial(bench.decide, "eclair", masses)
    line(
        "eclair, 10,000 × 100, 300 focal sets",
        seconds(work, repeats=2),
        memory=megabytes(work),
        target="under 1 GB",
    )


def growth() -> None:
    def ndc_work(n_rows: int) -> Work:
        proba, _ = sample(n_rows, 10)
        return partial(bench.decide, "ndc", proba)

    def exact_work(n_rows: int) -> Work:
        proba, y = sample(n_rows, 10)
        return partial(bench.calibrate, "ndc+exact", proba, y)

    def eclair_work(n_rows: int) -> Work:
        masses = sample_masses(n_rows, 16, 60)
        return partial(bench.decide, "eclair", masses)

    cases = [
        ("ndc", ndc_work, 200_000),
        ("ndc+exact", exact_work, 12_000),
        ("eclair", eclair_work, 10_000),
    ]
    for method, work_on, n_rows in cases:
        small = work_on(n_rows)
        large = work_on(10 * n_rows)
        time_ratio = seconds(large) / seconds(small)
        memory_ratio = megabytes(large) / megabytes(small)
        name = f"{method}, from {n_rows:,} rows"
        ratios = f"time {time_ratio:.1f}×, memory {memory_ratio:.1f}×"
        print(f"ten times the rows: {name:<28} {ratios} (at most about 12×)")


def online() -> None:
    proba, y = sample(1_005_000, 10)
    rule = bench.calibrate("online:rule=(lac:epsilon=0.1)", proba[:5000], y[:5000])
    ours = seconds(partial(rule.replay, proba[5000:], y[5000:]), repeats=2)
    line("online, 1,000,000 × 10, a row at a time", ours, target="20 s")
