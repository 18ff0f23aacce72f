"""Which class a column's name stands for: `cat`, `CAT`, `p_cat` and `P(cat)` can all be cat."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from ...core.errors import InputError
from ...core.names import NUMBER, lacking, match
from .table import label_name

Affix = tuple[str, str]  # a prefix and a suffix

_PROBES = 8  # so many classes are looked for inside the names, and so many affixes tried


def _as_classes(names: dict[str, str], wanted: Sequence[str]) -> dict[str, str]:
    """A name that matches a wanted class is spelt as that class."""
    own = [label_name(name) for name in names.values()]
    places = match(wanted, own)
    spelt = {place: name for name, place in zip(wanted[::-1], places[::-1], strict=True)}
    return {column: spelt.get(place, own[place]) for place, column in enumerate(names)}


def _within(columns: Sequence[str], affix: Affix) -> dict[str, str]:
    """What stands between the prefix and the suffix, in the columns that have both."""
    pattern = re.compile(f"{re.escape(affix[0])}(.+){re.escape(affix[1])}", re.DOTALL)
    return {column: found[1] for column in columns if (found := pattern.fullmatch(column))}


def _affixes_around(name: str, columns: Sequence[str]) -> Iterator[Affix]:
    with_any_marks = "[ ._-]+".join(map(re.escape, re.split(r"(?<=\w)[ ._-]+(?=\w)", name)))
    as_text = re.compile(f"(?=({with_any_marks}))", re.IGNORECASE)
    as_number = re.compile(r"(?=([+-]?\d+(?:\.\d+)?))")
    value = float(name) if NUMBER.fullmatch(name) else None
    for column in columns:
        spans = {found.span(1) for found in as_text.finditer(column)}
        spans |= {found.span(1) for found in as_number.finditer(column) if float(found[1]) == value}
        for start, end in sorted(spans):
            yield column[:start], column[end:]


def _n_covered(class_of: dict[str, str], wanted: Sequence[str]) -> int:
    return len(wanted) - len(lacking(wanted, list(class_of.values())))


def class_of_columns(
    source: str, columns: Sequence[str], wanted: Sequence[str], refuses: bool = True
) -> dict[str, str]:
    """The columns that are named in the way that gives every wanted class one, with their classes.

    If no way does, it is the one that comes nearest. If several do, it `refuses` or takes one.
    """
    as_written = _as_classes({column: column for column in columns}, wanted)
    if _n_covered(as_written, wanted) == len(wanted):
        return as_written
    probes = sorted(wanted, key=len)[-_PROBES:]  # the longest are inside the fewest other names
    affixes = Counter(affix for name in probes for affix in _affixes_around(name, columns))
    likely = [affix for affix, _ in affixes.most_common(_PROBES)]
    candidates = [as_written, *(_as_classes(_within(columns, affix), wanted) for affix in likely)]
    readings = [one for one in candidates if _n_covered(one, wanted) == len(wanted)]
    if not readings:
        return max(candidates, key=lambda reading: _n_covered(reading, wanted))
    widest = max(readings, key=len)
    for other in readings:
        rivals = [column for column in other if other[column] in wanted and column not in widest]
        if rivals and refuses:
            own = next(column for column in widest if widest[column] == other[rivals[0]])
            raise InputError(
                f"{source}: both {own!r} and {rivals[0]!r} could be the class {widest[own]!r}. "
                "Name the class columns with --classes."
            )
    return widest
