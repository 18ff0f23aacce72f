"""Regenerate the published scores of the suites `outputs` and `tables`: `make published`."""

import argparse
import shlex
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np

import bench
from bench.core.hashing import hash_file
from bench.experiment.joining import PUBLISHED_FOLDER
from bench.experiment.options import EXECUTION
from bench.reporting import stored
from bench.reporting.record import Record
from bench.scoring.result_rows import Row

SUITES = ("outputs", "tables")
_SCORE_DIGITS = 13  # enough for a tie with a row that is computed again
_CHANGE_DIGITS = 6


def _scores_alone(row: Row) -> Row:
    """The labels are not ours to ship, and without them the sets are of no use."""
    changes = row.changes and {
        name: np.round(row.changes[name], _CHANGE_DIGITS).tolist() for name in row.scores
    }
    scores = {name: round(score, _SCORE_DIGITS) for name, score in row.scores.items()}
    return replace(row, scores=scores, changes=changes, sets=None, top=None, row_scores={})


def write(record: Record, folder: Path, command: str) -> None:
    """As a result folder with no sets, labels or times, and no path of this machine."""
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / stored.PREDICTIONS
    rows = list(map(_scores_alone, record.rows))
    stored.write_predictions(replace(record, rows=rows, truths={}), path, zipfile.ZIP_LZMA)
    suite = {**record.manifest.suite, **{one.key: one.default for one in EXECUTION}}
    files = {path.name: hash_file(path)}
    manifest = replace(record.manifest, suite=suite, command=command, files=files)
    (folder / stored.MANIFEST).write_bytes(stored.manifest_file(manifest))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", default=SUITES, help="by default, both")
    parser.add_argument("--data-dir", help="a folder with their files, in place of downloads")
    arguments = parser.parse_args()
    for suite in arguments.suites:
        results = bench.run(suite, data_dir=arguments.data_dir, out=Path("results", suite))
        if (results.table["status"] == "failed").any() or results.manifest["failures"]:
            raise SystemExit(f"Some of {suite} failed, so it is not published.")
        command = shlex.join(["python", "-m", "bench", "run", "--suite", suite])
        write(results._record, PUBLISHED_FOLDER / suite, command)
        print(results)


if __name__ == "__main__":
    main()
