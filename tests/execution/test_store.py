from pathlib import Path

import pytest
from samples import SMALL, contents, write

import bench


def untimed(files):
    timed = ("timings", "manifest", "report")
    return {name: files[name] for name in files if not name.startswith(timed)}


@pytest.mark.slow
def test_damaged_cache_entries_are_recomputed(cli, no_figures):
    cli(*SMALL, "ndc", "lac")
    before, entries = untimed(contents("out")), sorted(Path("cache/store").iterdir())
    whole = [entry.read_bytes() for entry in entries]
    damages = [
        lambda b: b[: len(b) // 2],
        lambda b: b"",
        lambda b: b[:150] + bytes(40) + b[190:],
        lambda b: whole[0],
    ]
    for number, entry in enumerate(entries):
        entry.write_bytes(damages[number % 4](whole[number]))
    assert "damaged cache entries" in cli(*SMALL, "ndc", "lac").stderr
    assert untimed(contents("out")) == before


def test_cache_shows_and_clears_only_its_own_files(cli):
    bench.run(data="iris", methods=["nbc/argmax"], jobs=0)
    write("cache/store/notes.txt", "mine")
    assert "3 entries" in cli("cache").stdout  # the split, the model and the rule
    cli("cache", "clear")
    assert [path.name for path in Path("cache/store").iterdir()] == ["notes.txt"]
