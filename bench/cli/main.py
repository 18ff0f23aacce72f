"""The command line: its arguments, and how a command ends. It imports little, so that `--help` is quick."""

import argparse
import os
import signal
import sys
import warnings
from collections.abc import Sequence
from typing import Any

from ..core.errors import InputError, MethodError, explain
from ..core.messages import say
from ..core.version import __version__
from ..plugins.records import RECORDS


def _many(parser: Any, flag: str, metavar: str, help: str, **options: Any) -> None:
    parser.add_argument(flag, nargs="+", action="extend", metavar=metavar, help=help, **options)


def _add_outputs(parser: Any) -> None:
    parser.add_argument(
        "--proba", metavar="FILE", help="a model's probabilities: one column per class, or an .npz"
    )
    parser.add_argument("--logits", metavar="FILE", help="the same, before the softmax")


def _add_columns(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--target", metavar="COL", help="the column of labels (default: the last)")
    _many(parser, "--drop", "COL", "columns to leave out", default=[])


def _add_ranking(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--rank-by", metavar="METRIC", help="the metric that orders the leaderboard (default: u65)"
    )
    parser.add_argument(
        "--against", metavar="SPEC", help="a method from which to show each paired difference"
    )


def _add_cache(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--cache",
        metavar="DIR",
        help="the cache folder (default: $BENCH_CACHE, or the user's cache)",
    )


def _add_run(run: argparse.ArgumentParser) -> None:
    run.add_argument(
        "--suite", metavar="NAME|FILE", help="fashion, simulated, tabular, uci, or a TOML file"
    )
    source = run.add_mutually_exclusive_group()
    _many(
        source,
        "--data",
        "FILE",
        "tables (CSV, TSV, xlsx, Parquet, ARFF), or datasets such as iris and openml:41",
    )
    _add_outputs(source)
    run.add_argument(
        "--test", metavar="FILE", help="fixed test rows, in the form of the first file"
    )
    _add_columns(run)
    run.add_argument(
        "--group", metavar="COL", help="a column whose rows must stay together in a split"
    )
    _many(run, "--methods", "SPEC", "[model/]rule[:k=v,...][+tuner], in place of the suite's")
    _many(run, "--models", "SPEC", "the base models, in place of the suite's")
    run.add_argument("--seeds", type=int, metavar="N", help="how many splits")
    run.add_argument(
        "--calibration",
        type=float,
        metavar="SHARE",
        help="of the rows that are not test rows (default: 0.2)",
    )
    _add_ranking(run)
    run.add_argument("--out", metavar="DIR", help="the result folder (default: results/NAME)")
    _add_cache(run)
    run.add_argument("--data-dir", metavar="DIR", help="where datasets look for their files first")
    run.add_argument(
        "--jobs",
        type=int,
        default=1,
        metavar="N",
        help="worker processes; -1: one per core; 0: none",
    )
    run.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")
    run.add_argument("--timeout", type=float, metavar="SECONDS", help="the limit for each task")
    run.add_argument(
        "--force", action="store_true", help="compute everything again, whatever is cached"
    )


def parser() -> argparse.ArgumentParser:
    root = argparse.ArgumentParser(
        "bench", description="Compare set-valued classifiers, and ship the one you choose."
    )
    root.add_argument("--version", action="version", version=f"cautious-bench {__version__}")
    commands = root.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, help: str, plugins: bool = True) -> argparse.ArgumentParser:
        # An abbreviation would stop working once a later flag shared its first letters.
        sub = commands.add_parser(name, help=help, description=help, allow_abbrev=False)
        if plugins:
            _many(
                sub,
                "--plugin",
                "FILE|DIR",
                "plugin files, or folders of them",
                dest="plugins",
                default=[],
            )
        return sub

    _add_run(command("run", "compare methods on a suite, on tables, or on a model's outputs"))
    command("list", "show what is registered, with parameters")

    report = command("report", "render a finished run's reports again")
    report.add_argument("folder", metavar="DIR")
    _add_ranking(report)

    new = command("new", "write a plugin file that works", plugins=False)
    new.add_argument("name", metavar="NAME")
    new.add_argument("--kind", choices=RECORDS, default="rule")

    command("check", "test plugins against the contract", plugins=False).add_argument(
        "files", nargs="+", metavar="FILE"
    )

    score = command("score", "score sets that were made elsewhere")
    score.add_argument(
        "--sets",
        required=True,
        metavar="FILE",
        help="a 0/1 column per class, or one column such as a|b",
    )
    _add_columns(score)

    calibrate = command("calibrate", "fit a rule to a model's outputs, and save it")
    _add_outputs(calibrate.add_mutually_exclusive_group(required=True))
    _add_columns(calibrate)
    calibrate.add_argument(
        "--method", required=True, metavar="SPEC", help="such as ndc+exact or lac:epsilon=0.05"
    )
    calibrate.add_argument("--save", required=True, metavar="FILE", help="the JSON file to write")

    predict = command("predict", "apply a saved rule to a model's outputs")
    predict.add_argument("rule", metavar="RULE.json")
    _add_outputs(predict.add_mutually_exclusive_group(required=True))
    predict.add_argument(
        "--out", metavar="FILE", help="the CSV file to write (default: standard output)"
    )

    cache = command("cache", "show the store's size, or clear it", plugins=False)
    cache.add_argument("action", nargs="?", choices=["show", "clear"], default="show")
    cache.add_argument("--clear", action="store_true", help="the same as `clear`")
    _add_cache(cache)
    return root


class _Terminated(KeyboardInterrupt):
    """SIGTERM, which ends a command as Ctrl-C does."""


def _terminate(*_: object) -> None:
    raise _Terminated


def main(argv: Sequence[str] | None = None) -> int:
    """Exit status: 0 for success, 1 when a method failed, 2 for bad input or usage."""
    words = list(sys.argv[1:] if argv is None else argv)
    arguments = parser().parse_args(words)
    earlier = signal.signal(signal.SIGTERM, _terminate)
    if hasattr(sys.stdout, "reconfigure"):  # a pipe on Windows has no β
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        from . import commands

        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: say(f"warning: {message}")
            status = commands.dispatch(arguments, words)
        sys.stdout.flush()
        return status
    except (InputError, MethodError) as error:
        say(f"error: {error}")
        return 2 if isinstance(error, InputError) else 1
    except KeyboardInterrupt as stop:
        say("Stopped. Finished work is kept, and the same command resumes.")
        return 128 + (signal.SIGTERM if isinstance(stop, _Terminated) else signal.SIGINT)
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except OSError as error:
        say(f"error: {explain(error)}")
        return 2
    finally:
        signal.signal(signal.SIGTERM, earlier)
