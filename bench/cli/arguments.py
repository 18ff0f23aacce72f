"""The commands and their arguments. It imports little, so that `--help` is quick."""

import argparse
from typing import Any, NoReturn

from ..core.inputs import ARGUMENTS, FLAGGED, LABELS, NUMBER
from ..core.messages import abridged
from ..core.version import __version__
from ..plugins.values import pieces, read_value
from .scaffold import TEMPLATES


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        super().error(abridged(message))


def _many(parser: Any, flag: str, metavar: str, help: str, **options: Any) -> None:
    parser.add_argument(flag, nargs="+", action="extend", metavar=metavar, help=help, **options)


def _add_outputs(parser: Any) -> None:
    parser.add_argument(
        "--proba", metavar="FILE", help="a model's probabilities: a table, an .npy or an .npz"
    )
    parser.add_argument("--logits", metavar="FILE", help="the same, before the softmax")


def _add_reading(parser: argparse.ArgumentParser, labelled: bool = True) -> None:
    flags = parser.add_argument_group("reading files")
    if labelled:
        target = "the column of labels (default: the last)"
        flags.add_argument("--target", metavar="COL", help=target)
        _many(flags, "--labels", "FILE", "labels kept in a file of their own; more for --test")
    for name in FLAGGED:
        one = ARGUMENTS[name]
        flag, form = "--" + name.replace("_", "-"), str(one.flag)
        if form == LABELS and labelled:
            _many(flags, flag, form, one.meaning)
        elif labelled or one.by_row:
            kind = float if form == NUMBER else str
            flags.add_argument(flag, type=kind, metavar=form, help=one.meaning)
    _many(flags, "--classes", "NAME", "the class columns in order, or the classes of unnamed ones")
    _many(flags, "--drop", "COL", "columns to leave out")
    no_header = "the first row is data; columns are then named 1, 2, ..."
    flags.add_argument("--no-header", action="store_true", help=no_header)
    sheet = "a workbook's sheet (default: the first visible one with a table)"
    flags.add_argument("--sheet", metavar="NAME", help=sheet)
    encoding = "of a text file that is not UTF-8, UTF-16 or Windows-1252"
    flags.add_argument("--encoding", metavar="NAME", help=encoding)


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


def _axis(text: str) -> tuple[str, list[Any]]:
    name, equals, values = text.partition("=")
    texts = [piece.strip() for piece in pieces(values, ",")]
    if not (equals and all(texts)):
        raise argparse.ArgumentTypeError(f"write NAME=V,V,..., as noise=0,0.2, and not {text!r}")
    return name.strip(), list(map(read_value, texts))


def _add_study(run: argparse.ArgumentParser) -> None:
    flags = run.add_argument_group("studies")
    folds = "cross-validation; --seeds then counts its repeats"
    flags.add_argument("--folds", type=int, metavar="N", help=folds)
    axes = "noise, noise-all, train, calibration, missing, shift, or PLUGIN.PARAMETER"
    _many(flags, "--sweep", "NAME=V,V", f"an axis: {axes}", type=_axis)
    apart = "move one axis at a time, in place of every combination"
    flags.add_argument("--apart", action="store_true", default=None, help=apart)
    time = "train on the earliest rows, calibrate on the next, and test on the latest"
    flags.add_argument("--time", metavar="COL", help=time)
    refit = "a method that needs no calibration rows trains on them too"
    flags.add_argument("--refit", action="store_true", default=None, help=refit)


def _add_run(run: argparse.ArgumentParser) -> None:
    run.add_argument(
        "--suite", metavar="NAME|FILE", help="one that `bench list` shows, or a TOML file"
    )
    source = run.add_mutually_exclusive_group()
    _many(
        source,
        "--data",
        "FILE",
        "tables (CSV, TSV, xlsx, Parquet, ARFF), or datasets such as iris and openml:41",
    )
    _add_outputs(source)
    _many(run, "--test", "FILE", "fixed test rows, in the form of the first file; each is ranked")
    _add_reading(run)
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
    _add_study(run)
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


def _add_report(report: argparse.ArgumentParser) -> None:
    report.add_argument("folder", metavar="DIR")
    _add_ranking(report)
    _many(report, "--metrics", "METRIC", "those that the leaderboard and the sweeps show")
    report.add_argument("--digits", type=int, metavar="N", help="decimals in tables (default: 4)")


def _add_new(new: argparse.ArgumentParser) -> None:
    new.add_argument("name", metavar="NAME")
    new.add_argument("--kind", choices=TEMPLATES, default="rule")


def _add_score(score: argparse.ArgumentParser) -> None:
    forms = "a 0/1 column per class, or one column such as a|b"
    source = score.add_mutually_exclusive_group(required=True)
    source.add_argument("--sets", metavar="FILE", help=forms)
    _add_outputs(source)
    rule = "hold this saved rule to its promise; the exit status is 1 if the rows contradict it"
    score.add_argument("--rule", metavar="RULE.json", help=rule)
    _add_reading(score)


def _add_calibrate(calibrate: argparse.ArgumentParser) -> None:
    _add_outputs(calibrate.add_mutually_exclusive_group(required=True))
    _add_reading(calibrate)
    examples = "such as ndc+exact or lac:epsilon=0.05"
    calibrate.add_argument("--method", required=True, metavar="SPEC", help=examples)
    calibrate.add_argument("--save", required=True, metavar="FILE", help="the JSON file to write")
    calibrate.add_argument("--note", metavar="TEXT", help="to keep in it, such as its model's name")


def _add_predict(predict: argparse.ArgumentParser) -> None:
    predict.add_argument("rule", metavar="RULE.json")
    _add_outputs(predict.add_mutually_exclusive_group(required=True))
    _add_reading(predict, labelled=False)
    target = "the CSV or Parquet file to write (default: CSV on standard output)"
    predict.add_argument("--out", metavar="FILE", help=target)
    names = "add the columns `set`, as a|b or (none), and `answer`, which is empty for a review"
    predict.add_argument("--names", action="store_true", help=names)


def _add_cache_actions(cache: argparse.ArgumentParser) -> None:
    cache.add_argument("action", nargs="?", choices=["show", "clear"], default="show")
    cache.add_argument("--clear", action="store_true", help="the same as `clear`")
    _add_cache(cache)


def parser() -> argparse.ArgumentParser:
    """Each command's `handler` names the module and the function that carry it out."""
    purpose = "Compare set-valued classifiers, and ship the one you choose."
    root = _Parser("bench", description=purpose)
    root.add_argument("--version", action="version", version=f"cautious-bench {__version__}")
    commands = root.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, handler: str, help: str, plugins: bool = True) -> Any:
        # An abbreviation would stop working once a later flag shared its first letters.
        sub = commands.add_parser(name, help=help, description=help, allow_abbrev=False)
        sub.set_defaults(handler=handler, plugins=[])
        if plugins:
            _many(sub, "--plugin", "FILE|DIR", "plugin files, or folders of them", dest="plugins")
        return sub

    compare = "compare methods on a suite, on tables, or on a model's outputs"
    _add_run(command("run", "comparing.run", compare))
    command("list", "extending.list_plugins", "show what is registered, with parameters")
    _add_report(command("report", "comparing.report", "render a finished run's reports again"))
    _add_new(command("new", "extending.new", "write a plugin file that works", plugins=False))
    check = command("check", "extending.check", "test plugins against the contract", plugins=False)
    check.add_argument("files", nargs="+", metavar="FILE")
    _add_score(command("score", "scoring.score", "score sets, or check a saved rule's promise"))
    fit = "fit a rule to a model's outputs, and save it"
    _add_calibrate(command("calibrate", "shipping.calibrate", fit))
    _add_predict(command("predict", "shipping.predict", "apply a saved rule to a model's outputs"))
    show = "show the store's size, or clear it"
    _add_cache_actions(command("cache", "comparing.cache", show, plugins=False))
    return root
