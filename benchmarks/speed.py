"""Each piece of work beside its baseline, in one run.

`make speed` runs this, and docs/performance.md has the figures.
"""

import argparse
from functools import partial

from . import commands, models, ranking, rules
from .measuring import Work


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help="the parts to run, such as ndc or serving")
    parser.add_argument("--data-dir", help="a folder with the files of uci, tables and outputs")
    arguments = parser.parse_args()
    parts: dict[str, Work] = {
        "ndc": rules.ndc,
        "exact": rules.exact,
        "conformal": rules.conformal,
        "p-values": rules.p_values,
        "serving": rules.serving,
        "online": rules.online,
        "eclair": rules.eclair,
        "growth": rules.growth,
        "eknn": models.eknn,
        "forest": models.forest,
        "cnn": models.cnn,
        "files": commands.files,
        "ranking": ranking.ranking,
        "simulated": commands.simulated,
        "fashion": commands.fashion,
        "memory": commands.memory,
        "published": partial(commands.published, arguments.data_dir),
        "jobs": partial(commands.jobs, arguments.data_dir),
    }
    for name in set(arguments.only) - parts.keys():
        parser.error(f"There is no part {name}. Choose from: {', '.join(parts)}.")
    print(f"{'work':<44} {'ours':>10} {'baseline':>11} {'ratio':>8} {'memory':>8}  target")
    for name in arguments.only or parts:
        parts[name]()


if __name__ == "__main__":
    main()
