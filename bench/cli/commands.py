"""What each command does. Results go to standard output, and everything else to standard error."""

import inspect
import shlex
import shutil
import sys
from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from ..core.atomic import atomic_file, writing_to
from ..core.errors import InputError, MethodError, explain, listed
from ..core.evidence import PROBA
from ..core.labels import class_key
from ..core.messages import printable, say
from ..core.rows import LabelledRows
from ..data.files.outputs import Outputs, read_outputs
from ..decision import predictor
from ..decision.decision import parse_decision
from ..execution.executors import InProcess
from ..execution.store import Store, cache_folder
from ..experiment.publishing import publish
from ..experiment.runner import Request, default_out, execute
from ..experiment.suite import builtin_suites, read_suite
from ..plugins import registry
from ..plugins.base import Plugin
from ..plugins.records import (
    RECORDS,
    ReportPlugin,
)
from ..reporting.rendering import Rendered
from ..reporting.results import Results
from ..reporting.tables import as_csv
from ..scoring.metrics import all_metrics, score
from . import checks
from .scaffold import write_plugin


def _show(results: Results, rendered: Sequence[Rendered], out: Path) -> int:
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else 80
    for problem in (problems := results._problems()):
        say(f"error: {problem}")
    print("\n\n\n".join(item.for_terminal(width) for item in rendered if item.show), flush=True)
    say(f"\nSaved in {out}. Open report.html there.")
    return 1 if problems else 0


def run(arguments: Namespace) -> int:
    request = Request(
        **{name: value for name, value in vars(arguments).items() if value is not None}
    )
    out = Path(request.out or default_out(request))
    return _show(*execute(replace(request, out=out)), out)


def report(arguments: Namespace) -> int:
    out = Path(arguments.folder)
    results = Results.load(out)
    results.manifest |= {
        key: value for key in ("rank_by", "against") if (value := getattr(arguments, key))
    }
    results.compare()  # a wrong metric or method is bad input, and not a failed report
    available = registry.available(ReportPlugin)
    names = dict.fromkeys(
        [
            *results.manifest["reports"],
            *(name for name, plugin in available.items() if plugin.always),
        ]
    )
    if absent := [name for name in names if name not in available]:
        say(
            f"These reports' plugins are not loaded, so their files stay as they are: {listed(absent)}."
        )
    _show(
        results,
        publish(
            results,
            [available[name] for name in names if name in available],
            out,
            InProcess(),
            None,
        ),
        out,
    )
    return int(any(f"report {name}" in results.manifest["failures"] for name in available))


def _signature(plugin: Plugin) -> str:
    params = [
        f"{name}={'?' if value is inspect.Parameter.empty else value}"
        for name, value in plugin.defaults.items()
    ]
    params += ["..."] * plugin.open_ended
    return plugin.name + (":" + ",".join(params) if params else "")


def list_plugins(arguments: Namespace) -> int:
    print("suites")
    for name in builtin_suites():
        print(f"  {name:<38} {read_suite(name).description}")
    for kind in RECORDS:
        print(f"\n{kind}s")
        for _, plugin in sorted(
            (all_metrics() if kind == "metric" else registry.available(RECORDS[kind])).items()
        ):
            facts = plugin.facts()
            print(
                printable(
                    f"  {_signature(plugin):<38} {plugin.summary}"
                    + (f" [{'; '.join(facts)}]" if facts else "")
                )
            )
    return 0


def new(arguments: Namespace) -> int:
    path, command = write_plugin(arguments.name, arguments.kind)
    print(
        f"Wrote {path}. Test it, and then compare it:\n\n  python -m bench check {path}\n  {command}"
    )
    return 0


def check(arguments: Namespace) -> int:
    failed = 0
    with registry.loaded(arguments.files) as plugins:
        for plugin in plugins:
            print(f"{plugin.kind} {plugin.name}")
            for name, verdict, why in checks.check(plugin):
                print(printable(f"  {verdict:<7} {name}" + (f": {why}" if why else "")))
                failed += verdict == "FAILED"
    print(f"{failed} checks failed." if failed else "All checks passed.")
    return 1 if failed else 0


@contextmanager
def _running_plugins() -> Iterator[None]:
    """A plugin's output must not mix with results, and its exception is a failed method."""
    try:
        with redirect_stdout(sys.stderr):
            yield
    except (InputError, MethodError):
        raise
    except (Exception, SystemExit) as error:
        raise MethodError(f"The method failed. {explain(error)}") from error


def score_sets(arguments: Namespace) -> int:
    outputs = read_outputs(arguments.sets, "sets", arguments.target, arguments.drop)
    with _running_plugins():
        scores = score(outputs.y, outputs.values)
    for name, value in scores.items():
        print(f"{name:<20} {'-' if pd.isna(value) else f'{value:.4f}'}")
    return 0


def _outputs(arguments: Namespace, **options: Any) -> Outputs:
    kind = "logits" if arguments.logits else "proba"
    return read_outputs(getattr(arguments, kind), kind, **options)


def _refuse_to_overwrite(target: str | None, *inputs: str | None) -> None:
    if (
        target
        and Path(target).exists()
        and any(Path(target).samefile(path) for path in inputs if path and Path(path).exists())
    ):
        raise InputError(f"{target} is one of the inputs. Write to another file.")


def _check_takes_probabilities(rule: Plugin) -> None:
    if rule.takes is not PROBA:
        raise InputError(
            f"{rule.name} takes {rule.takes.noun}, and a file holds probabilities. Use it from Python."
        )


def calibrate(arguments: Namespace) -> int:
    _check_takes_probabilities(parse_decision(arguments.method).rule.plugin)
    _refuse_to_overwrite(arguments.save, arguments.proba, arguments.logits)
    outputs = _outputs(arguments, target=arguments.target, drop=arguments.drop)
    with _running_plugins():
        rule = predictor.fit(
            parse_decision(arguments.method),
            LabelledRows(outputs.values, 0, outputs.y),
            outputs.classes,
        )
    rule.save(arguments.save)
    seen = rule.calibration
    print(
        printable(
            f"{rule.method}: {listed(f'{name}={value}' for name, value in rule.params.items()) or 'no parameters'}"
        )
    )
    print(
        f"On the {seen['rows']:,} calibration rows: coverage {seen['coverage']:.4f}, mean size {seen['size']:.4f}."
    )
    promise = f"Coverage of at least {rule.guarantee} is guaranteed, on average, for rows drawn like these."
    print(
        "That coverage is only estimated: this method gives no guarantee."
        if rule.guarantee is None
        else promise
    )
    say(f"Saved {arguments.save}.")
    return 0


def predict(arguments: Namespace) -> int:
    _refuse_to_overwrite(arguments.out, arguments.proba, arguments.logits, arguments.rule)
    rule = predictor.load(arguments.rule)
    _check_takes_probabilities(rule._rule)
    outputs = _outputs(
        arguments, classes=[class_key(name) for name in rule.classes], labelled=False
    )
    with _running_plugins():
        sets = pd.DataFrame(
            rule.predict_set(outputs.values).astype("int8"), columns=outputs.classes
        )
    content = as_csv(pd.concat([sets, outputs.others], axis=1))
    if arguments.out:
        with atomic_file(Path(arguments.out)) as stream:
            stream.write(content)
    else:
        print(printable(content.decode()), end="")
    return 0


def cache(arguments: Namespace) -> int:
    store = Store(cache_folder(arguments.cache))
    files = store.files()
    amount = f"{len(files):,} entries, {sum(file.stat().st_size for file in files) / 1e6:,.1f} MB"
    if arguments.clear or arguments.action == "clear":
        with writing_to(store.folder):
            for file in files:
                file.unlink(missing_ok=True)
        amount = f"removed {amount}"
    print(printable(f"{store.folder}: {amount}"))
    return 0


_COMMANDS: dict[str, Callable[[Namespace], int]] = {
    "run": run,
    "list": list_plugins,
    "report": report,
    "new": new,
    "check": check,
    "score": score_sets,
    "calibrate": calibrate,
    "predict": predict,
    "cache": cache,
}


def dispatch(arguments: Namespace, words: Sequence[str]) -> int:
    given = vars(arguments)
    name, plugins = given.pop("command"), given.pop("plugins", [])
    typed = shlex.join(["python", "-m", "bench", *words])
    with registry.loaded(plugins):
        return _COMMANDS[name](Namespace(**given, command=typed))
