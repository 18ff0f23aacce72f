"""The commands for those who write plugins: list, new and check."""

from argparse import Namespace

from ..core.messages import printable
from ..experiment.suite import builtin_suites, read_suite
from ..plugins import registry
from ..plugins.base import REQUIRED, Plugin
from ..plugins.limits import UTILITY
from ..plugins.loading import loaded
from ..plugins.records import RECORDS, MetricPlugin
from ..scoring.metrics import all_metrics
from . import checks
from .scaffold import write_plugin


def _signature(plugin: Plugin) -> str:
    settings = []
    for name, default in plugin.defaults.items():
        settings.append(f"{name}={'?' if default is REQUIRED else default}")
    if plugin.open_ended:
        settings.append("...")
    return f"{plugin.name}:{','.join(settings)}" if settings else plugin.name


def _entry(name: str, description: str) -> str:
    return printable(f"  {name:<38} {description}")


def _description(plugin: Plugin) -> str:
    facts = "; ".join(plugin.facts())
    return f"{plugin.summary} [{facts}]" if facts else plugin.summary


def _listed_plugins(record: type[Plugin]) -> list[Plugin]:
    """Of the fifty utilities, only those that are always scored."""
    plugins = registry.available(record)
    if record is MetricPlugin:
        usual = all_metrics()
        unusual = (name for name in plugins if UTILITY.fullmatch(name) and name not in usual)
        plugins = {name: plugins[name] for name in plugins.keys() - set(unusual)}
    return [plugins[name] for name in sorted(plugins)]


def list_plugins(arguments: Namespace) -> int:
    print("suites")
    for name in builtin_suites():
        print(_entry(name, read_suite(name).description))
    for kind, record in RECORDS.items():
        print(f"\n{kind}s")
        for plugin in _listed_plugins(record):
            print(_entry(_signature(plugin), _description(plugin)))
    return 0


def new(arguments: Namespace) -> int:
    path, command = write_plugin(arguments.name, arguments.kind)
    print(f"Wrote {path}. Test it, and then compare it:\n")
    print(f"  python -m bench check {path}")
    print(f"  {command}")
    return 0


def check(arguments: Namespace) -> int:
    n_failed = 0
    with loaded(arguments.files) as plugins:
        for plugin in plugins:
            print(f"{plugin.kind} {plugin.name}")
            for name, verdict, why in checks.check(plugin):
                line = f"  {verdict:<7} {name}"
                print(printable(f"{line}: {why}" if why else line))
                n_failed += verdict == "FAILED"
    print(f"{n_failed} checks failed." if n_failed else "All checks passed.")
    return 1 if n_failed else 0
