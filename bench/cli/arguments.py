"""The commands and their arguments. It imports little, so that `--help` is quick."""

import argparse
from dataclasses import replace
from typing import Any, NoReturn

from ..core.inputs import BY_ROW, FLAGGED
from ..core.libraries import __version__
from ..core.messages import abridged
from ..data.files.reading import READING
from ..experiment.options import EXECUTION, OPTIONS, STUDY
from ..plugins.option_fields import Option
from ..plugins.parts import pieces, read_value
from .scaffold import TEMPLATES

SPLITTING = ("calibration", "cross", "stratify")  # the flags of `calibrate --data`
_OF_LABELS = ("target", "label_files")
_OF_ALL_ROWS = tuple(name for name in FLAGGED if name not in BY_ROW)
_OPTION = {one.key: one for one in OPTIONS}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        super().error(abridged(message))


class _Once(argparse.Action):
    """A flag that says what to read. A second value must not silently replace the first."""

    def __call__(self, parser: Any, namespace: Any, value: Any, flag: str | None = None) -> None:
        if getattr(namespace, self.dest) not in (None, value):
            parser.error(f"{flag} is given twice, and takes one value.")
        setattr(namespace, self.dest, value)


def _axis(text: str) -> tuple[str, list[Any]]:
    name, equals, values = text.partition("=")
    texts = [piece.strip() for piece in pieces(values, ",")]
    if not (equals and all(texts)):
        raise argparse.ArgumentTypeError(f"write NAME=V,V,..., as noise=0,0.2, and not {text!r}")
    return name.strip(), list(map(read_value, texts))


def _add_flag(parser: Any, option: Option, dest: str | None = None) -> None:
    """One that is not given is None."""
    settings: dict[str, Any] = {"metavar": option.metavar, "type": option.form}
    if option.form is bool:
        settings = {"action": "store_true", "default": None}
    elif option.form in (tuple, dict):
        settings |= {
            "nargs": "+",
            "action": "extend",
            "type": str if option.form is tuple else _axis,
        }
    elif option.reads or option in READING:
        settings["action"] = _Once
    parser.add_argument(
        f"--{option.flag}", dest=dest or option.argument, help=option.help, **settings
    )


def _add_flags(parser: Any, *keys: str) -> None:
    for key in keys:
        _add_flag(parser, _OPTION[key])


def _add_reading(parser: argparse.ArgumentParser, *more: str) -> None:
    """Of a command that makes no split."""
    keys = (one.key for one in READING if one.key not in ("time", *_OF_LABELS, *_OF_ALL_ROWS))
    _add_flags(parser.add_argument_group("reading files"), *keys, *more)


def _add_rows(parser: Any, form: type = str) -> None:
    """Where the rows come from: one file or, as a tuple, several that are pooled."""
    table = replace(_OPTION["datasets"], help="a table of features, for a model")
    for option in (_OPTION["proba"], _OPTION["logits"], table):
        _add_flag(parser, replace(option, form=form))


def _add_trust(parser: argparse.ArgumentParser) -> None:
    types = "types that a saved model may hold beyond the usual ones, if you trust the file"
    parser.add_argument("--trust", nargs="+", action="extend", metavar="TYPE", help=types)


def _add_history(parser: argparse.ArgumentParser) -> None:
    carried = "carry the checks from batch to batch in this file, so that false alarms stay rare"
    parser.add_argument("--history", action=_Once, metavar="FILE", help=carried)


def _add_run(run: argparse.ArgumentParser) -> None:
    suite = "one that `bench list` shows, or a TOML file; any other flag replaces its key"
    run.add_argument("--suite", metavar="NAME|FILE", help=suite)
    groups = {"the study": STUDY, "reading files": READING, "doing the work": EXECUTION}
    for title, options in groups.items():
        _add_flags(run.add_argument_group(title), *(one.key for one in options if one.help))


def _add_report(report: argparse.ArgumentParser) -> None:
    report.add_argument("folder", metavar="DIR")
    _add_flags(report, "rank_by", "require", "against", "metrics", "by_dataset", "digits")


def _add_new(new: argparse.ArgumentParser) -> None:
    new.add_argument("name", metavar="NAME")
    new.add_argument("--kind", choices=TEMPLATES, default="rule")


def _add_score(score: argparse.ArgumentParser) -> None:
    forms = "a 0/1 column per class, or one column such as a|b"
    source = score.add_mutually_exclusive_group(required=True)
    source.add_argument("--sets", action=_Once, metavar="FILE", help=forms)
    _add_rows(source)
    rule = "hold this saved rule to its promise; the exit status is 1 if the rows contradict it"
    score.add_argument("--rule", action=_Once, metavar="RULE|MODEL", help=rule)
    wrong = "write the rows whose set lacks the truth, as CSV or Parquet"
    score.add_argument("--mistakes", metavar="FILE", help=wrong)
    _add_history(score)
    _add_trust(score)
    _add_reading(score, *_OF_LABELS, *_OF_ALL_ROWS)


def _add_calibrate(calibrate: argparse.ArgumentParser) -> None:
    _add_rows(calibrate.add_mutually_exclusive_group(required=True), form=tuple)
    _add_flags(calibrate.add_argument_group("with --data"), *SPLITTING)
    _add_reading(calibrate, *_OF_LABELS, *_OF_ALL_ROWS)
    examples = "such as ndc+exact or lac:epsilon=0.05; with --data, forest/lac"
    calibrate.add_argument("--method", action=_Once, required=True, metavar="SPEC", help=examples)
    calibrate.add_argument(
        "--save", required=True, metavar="FILE", help="the rule or the model to write"
    )
    calibrate.add_argument("--note", metavar="TEXT", help="to keep in it, such as its model's name")


def _add_predict(predict: argparse.ArgumentParser) -> None:
    predict.add_argument("rule", metavar="RULE|MODEL")
    _add_rows(predict.add_mutually_exclusive_group(required=True))
    _add_reading(predict)
    target = "the CSV or Parquet file to write (default: CSV on standard output)"
    predict.add_argument("--out", metavar="FILE", help=target)
    names = (
        "add the columns `set`, as a|b with the likeliest first, `answer` and, with parents, `node`"
    )
    predict.add_argument("--names", action="store_true", help=names)
    why = "add those, and each option's probability and p-value"
    predict.add_argument("--explain", action="store_true", help=why)
    _add_history(predict)
    _add_trust(predict)


def _add_update(update: argparse.ArgumentParser) -> None:
    update.add_argument("rule", metavar="RULE|MODEL")
    _add_rows(update.add_mutually_exclusive_group(required=True))
    served = "what `predict` wrote for these rows, if the rule has been updated since"
    update.add_argument("--sets", action=_Once, metavar="FILE", help=served)
    update.add_argument("--save", required=True, metavar="FILE", help="where to write the new one")
    _add_trust(update)
    _add_reading(update, *_OF_LABELS)


def _add_cache_actions(cache: argparse.ArgumentParser) -> None:
    cache.add_argument("action", nargs="?", choices=["show", "clear"], default="show")
    _add_flags(cache, "cache")


def parser() -> argparse.ArgumentParser:
    """Each command's `handler` names the module and the function that carry it out."""
    purpose = "Compare set-valued classifiers, and ship the one you choose."
    root = _Parser("bench", description=purpose)
    root.add_argument("--version", action="version", version=f"cautious-bench {__version__}")
    commands = root.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, handler: str, help: str, plugins: bool = True) -> Any:
        # An abbreviation would stop working once a later flag shared its first letters.
        sub = commands.add_parser(name, help=help, description=help, allow_abbrev=False)
        sub.set_defaults(handler=handler, plugin_files=[])
        if plugins:
            _add_flag(sub, _OPTION["plugins"], dest="plugin_files")
        return sub

    compare = "compare methods on a suite, on tables, or on a model's outputs"
    _add_run(command("run", "comparing.run", compare, plugins=False))
    command("list", "extending.list_plugins", "show what is registered, with parameters")
    _add_report(command("report", "comparing.report", "render a finished run's reports again"))
    _add_new(command("new", "extending.new", "write a plugin file that works", plugins=False))
    check = command("check", "extending.check", "test plugins against the contract", plugins=False)
    check.add_argument("files", nargs="+", metavar="FILE")
    _add_score(command("score", "scoring.score", "score sets, or check a saved rule's promise"))
    fit = "fit a rule to a model's outputs, or train a model and its rule on a table; and save it"
    _add_calibrate(command("calibrate", "shipping.calibrate", fit))
    _add_predict(
        command("predict", "shipping.predict", "answer new rows with a saved rule or model")
    )
    adapt = "let a saved rule, such as online or label-shift, learn from new rows"
    _add_update(command("update", "shipping.update", adapt))
    show = "show the store's size, or clear it"
    _add_cache_actions(command("cache", "comparing.cache", show, plugins=False))
    return root
