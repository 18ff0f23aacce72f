"""Whether each promise and each interval holds, by simulation through the public functions.

`make validity` runs this, and docs/statistics.md has its tables.
"""

import argparse
import sys

from joblib import Parallel, delayed

from . import intervals, promises, watching


def _print_table(lines: list[list[str]]) -> None:
    heading, *body = lines
    for cells in (heading, ["---"] * len(heading), *body):
        print(f"| {' | '.join(cells)} |")
    print(flush=True)


def _check_promises(n_samples: int) -> bool:
    cases = [(method, design) for method in promises.METHODS for design in promises.DESIGNS]
    found = Parallel(-1)(delayed(promises.simulate)(*case, n_samples) for case in cases)
    of_case = dict(zip(cases, found, strict=True))
    lines = [["method", *promises.DESIGNS]]
    for method in promises.METHODS:
        lines.append([f"`{method}`", *(str(of_case[method, one]) for one in promises.DESIGNS)])
    _print_table(lines)
    return all(one.holds for one in found)


def _check_intervals(n_samples: int) -> bool:
    found = Parallel(-1)(delayed(intervals.simulate)(one, n_samples) for one in intervals.DESIGNS)
    lines = [["design", *intervals.QUANTITIES]]
    for design, each in zip(intervals.DESIGNS, found, strict=True):
        lines.append([design, *map(str, each)])
    _print_table(lines)
    return all(one.holds for each in found for one in each)


def _check_monitor(n_samples: int) -> bool:
    found = Parallel(-1)(delayed(watching.simulate)(one, n_samples) for one in watching.METHODS)
    lines = [["method", *watching.QUANTITIES]]
    for method, each in zip(watching.METHODS, found, strict=True):
        lines.append([f"`{method}`", *each.cells])
    _print_table(lines)
    return all(one.holds for one in found)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="?", choices=["promises", "intervals", "monitor"])
    parser.add_argument("--samples", type=int, default=200, help="for each cell (default: 200)")
    arguments = parser.parse_args()
    checks = {"promises": _check_promises, "intervals": _check_intervals, "monitor": _check_monitor}
    chosen = [arguments.only] if arguments.only else list(checks)
    verdicts = [checks[name](arguments.samples) for name in chosen]
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
