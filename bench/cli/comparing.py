"""The commands that compare methods: run, report and cache."""

import shutil
import sys
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ..core.atomic import writing_to
from ..core.errors import InputError, listed
from ..core.messages import printable, say
from ..core.names import repeated
from ..execution.cache import Store, cache_folder
from ..execution.places import executors
from ..execution.scheduler import Scheduler
from ..experiment.options import STUDY
from ..experiment.plan import with_usual_reports
from ..experiment.publishing import publish
from ..experiment.runner import execute
from ..experiment.suite import resolve
from ..plugins import registry
from ..plugins.catalogue import Catalogue
from ..plugins.option_fields import checked_values
from ..plugins.records import ReportPlugin
from ..reporting.record import report_label
from ..reporting.rendering import Rendered
from ..reporting.results import Results
from ..reporting.stored import read_record


def _show(results: Results, rendered: Sequence[Rendered], out: Path) -> None:
    results._warn_of_broken_guarantees()
    for problem in results._problems():
        say(f"error: {problem}")
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else 80
    shown = [item.for_terminal(width) for item in rendered if item.show]
    print("\n\n\n".join(shown), flush=True)
    say(f"\nSaved in {out}. Open report.html there.")


def run(arguments: Namespace) -> int:
    given = dict(vars(arguments))
    if arguments.sweep:
        twice = repeated(name for name, _ in arguments.sweep)
        if twice:
            raise InputError(f"--sweep names {listed(twice)} twice. Write NAME=V,V,... once.")
        given["sweep"] = dict(arguments.sweep)
    options = resolve(arguments.suite, given)
    out = Path(options.execution.out or options.study.default_out)
    execution = replace(options.execution, out=str(out))
    results, rendered = execute(replace(options, execution=execution), arguments.command)
    _show(results, rendered, out)
    return 1 if results._problems() else 0


def _reports_at_hand(names: Sequence[str]) -> list[ReportPlugin]:
    available = registry.available(ReportPlugin)
    absent = [name for name in names if name not in available]
    if absent:
        say(
            "These reports' plugins are not loaded, so their files stay as they are: "
            f"{listed(absent)}."
        )
    return with_usual_reports([available[name] for name in names if name in available])


def report(arguments: Namespace) -> int:
    out = Path(arguments.folder)
    record = read_record(out)
    look = checked_values(STUDY, vars(arguments))
    record = record.with_manifest(
        suite={**record.manifest.suite, **look},
        rank_by=arguments.rank_by or record.manifest.rank_by,
        against=arguments.against or record.manifest.against,
    )
    Results(record).compare()  # a wrong metric or method is bad input, and not a failed report
    reports = _reports_at_hand(record.manifest.reports)
    catalogue = Catalogue()
    with executors(catalogue, jobs=0) as places:
        scheduler = Scheduler(catalogue, places, store=None)
        results, rendered = publish(record, reports, out, scheduler, keep_others=True)
    _show(results, rendered, out)
    failures = results.manifest["failures"]
    return 1 if any(report_label(plugin.name) in failures for plugin in reports) else 0


def cache(arguments: Namespace) -> int:
    store = Store(cache_folder(arguments.cache))
    files = store.files()
    megabytes = sum(file.stat().st_size for file in files) / 1e6
    amount = f"{len(files):,} entries, {megabytes:,.1f} MB"
    if arguments.action == "clear":
        with writing_to(store.folder):
            for file in files:
                file.unlink(missing_ok=True)
        amount = f"removed {amount}"
    print(printable(f"{store.folder}: {amount}"))
    return 0
