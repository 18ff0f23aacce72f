"""The command line, less the figures of every run. Drawing takes most of a small run's time."""

import sys

from bench.cli import main
from bench.plugins import registry
from bench.plugins.records import ReportPlugin

FIGURES = ("scores", "coverage-size", "class-coverage", "together", "critical-difference")


def forget_figures():
    registry.available(ReportPlugin)
    for name in (*FIGURES, "errors-answered", "intervals", "runtime", "sweeps"):
        del registry._builtins["report", name]


if __name__ == "__main__":
    forget_figures()
    sys.exit(main(sys.argv[1:]))
