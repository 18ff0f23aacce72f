"""The command line, less the figures of every run. Drawing takes most of a small run's time."""

import sys

from bench.cli import main
from bench.plugins import registry

FIGURES = ("scores", "coverage-size", "class-coverage", "together", "critical-difference")


def forget_figures():
    registry.available("report")
    for name in (*FIGURES, "intervals"):
        del registry._plugins["report", name]


if __name__ == "__main__":
    forget_figures()
    sys.exit(main(sys.argv[1:]))
