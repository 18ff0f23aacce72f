"""Which class a column's name stands for: `cat`, `CAT`, `p_cat` and `P(cat)` can all be cat."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from ...core.errors import InputError, listed
from ...core.labels import NUMBER, class_key
from .table import label_name

Affix = tuple[str, str]  # a prefix and a suffix

_PROBES = 8  # so many classes are looked for inside the names, and so many affixes tried
_PAIRS = [("0", "1"), ("-1", "1"), ("false", "true"), ("no", "yes"), ("negative", "positive")]


def _as_classes(names: dict[str, str], wanted: Sequence[str]) -> dict[str, str]:
    """A name that is a wanted class, if need be in another letter case, is spelt as that class."""
    by_key = {class_key(name): name for name in wanted}
    keys = {column: class_key(label_name(name)) for column, name in names.items()}
    claimed = set(keys.values())
    unclaimed = {key.casefold(): name for key, name in by_key.items() if key not in claimed}
    return {
        column: by_key.get(key) or unclaimed.pop(key.casefold(), label_name(names[column]))
        for column, key in keys.items()
    }


def _within(columns: Sequence[str], affix: Affix) -> dict[str, str]:
    """What stands between the prefix and the suffix, in the columns that have both."""
    pattern = re.compile(f"{re.escape(affix[0])}(.+){re.escape(affix[1])}", re.DOTALL)
    matches = {column: pattern.fullmatch(column) for column in columns}
    return {column: match[1] for column, match in matches.items() if match}


def _affixes_around(name: str, columns: Sequence[str]) -> Iterator[Affix]:
    as_text = re.compile(f"(?=({re.escape(name)}))", re.IGNORECASE)
    as_number = re.compile(r"(?=([+-]?\d+(?:\.\d+)?))")
    value = float(name) if is_number(name) else None
    for column in columns:
        spans = {match.span(1) for match in as_text.finditer(column)}
        spans |= {match.span(1) for match in as_number.finditer(column) if float(match[1]) == value}
        for start, end in sorted(spans):
            yield column[:start], column[end:]


def _n_covered(class_of: dict[str, str], wanted: Sequence[str]) -> int:
    return len(set(wanted) & set(class_of.values()))


def class_of_columns(source: str, columns: Sequence[str], wanted: Sequence[str]) -> dict[str, str]:
    """The columns that are named in the way that gives every wanted class one, with their classes.

    If no way does, it is the one that comes nearest.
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
        if rivals:
            own = next(column for column in widest if widest[column] == other[rivals[0]])
            raise InputError(
                f"{source}: both {own!r} and {rivals[0]!r} could be the class {widest[own]!r}. "
                "Name the class columns with --classes."
            )
    return widest


def is_number(name: str) -> bool:
    return bool(NUMBER.fullmatch(name))


def negative_and_positive(source: str, column: str, classes: Sequence[str]) -> list[str]:
    """Of two classes, the one that a lone column is the probability of comes second."""
    named = [
        name
        for name in classes
        if re.search(rf"(?:^p|^|[\W_]){re.escape(name)}\W*$", column, re.IGNORECASE)
    ]
    if named:
        positive = max(named, key=len)
        return [*(name for name in classes if name != positive), positive]
    by_key = {class_key(name).casefold(): name for name in classes}
    for pair in _PAIRS:
        if by_key.keys() == set(pair):
            return [by_key[key] for key in pair]
    raise InputError(
        f"{source} has one column, which could be the probability of either of {listed(classes)}. "
        "Give --classes NEGATIVE POSITIVE."
    )
