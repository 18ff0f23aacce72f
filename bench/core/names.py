"""How names are matched: those of labels, class columns, categories, segments and costs."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")
_WHOLE_NUMBER = re.compile(r"([+-]?\d+)\.0*")
_INTEGER = re.compile(r"([+-]?)0*([0-9]+)")
_DIGITS = re.compile(r"-?[0-9]+(\.[0-9]+)?")
_EXACT_UP_TO = 2**53
_LETTERS = re.compile(r"(?!(?i:no|ok)$)[^\W\d]{1,2}")
_PHONETIC = re.compile(r"[a-z][A-Z][a-z]?")  # as the vowel hId beside hid


def spelling(name: object) -> str:
    """A name as it is shown: 1.0 and " 1" are 1, however é or a space is encoded.

    Users' pickled encoders hold categories in this form, so it must not change.
    """
    text = unicodedata.normalize("NFC", str(name))
    text = text.replace("\u00a0", " ").strip()
    whole = _WHOLE_NUMBER.fullmatch(text)
    return whole[1] if whole else text


def loose_key(name: object) -> str:
    """The same in any letter case, width and spacing, and for a number in any spelling."""
    text = spelling(name)
    if integer := _INTEGER.fullmatch(text):
        sign, digits = integer.groups()
        return f"-{digits}" if sign == "-" and digits != "0" else digits
    if not NUMBER.fullmatch(text) or abs(float(text)) >= _EXACT_UP_TO:
        return " ".join(unicodedata.normalize("NFKC", text).casefold().split())
    number = float(text)
    return str(int(number)) if number.is_integer() else repr(number)


def plain_key(name: object) -> str:
    """As `loose_key`, but it keeps apart what may be codes: 0117 and 117, or a and A."""
    text = spelling(name)
    is_code = _DIGITS.fullmatch(text) or _LETTERS.fullmatch(text) or _PHONETIC.fullmatch(text)
    return text if is_code else loose_key(text)


def words(name: object) -> str:
    """As `loose_key`, with a space for each mark that programs write in place of one."""
    return re.sub(r"(?<=[^\W_])[ ._-]+(?=[^\W_])", " ", loose_key(name))


def match(names: Iterable[object], among: Sequence[object], exclusive: bool = True) -> list[int]:
    """The place of each name among the others, or −1 if it could be none of them, or several.

    The strictest comparison that finds it counts, so `Cat` and `cat` stay apart if both are there.
    If `exclusive`, a name that may be a code does not take a place that another name fits better.
    """
    given = list(names)
    places = [-1] * len(given)
    waiting = list(range(len(given)))
    for key in (str, spelling, plain_key, loose_key, words):
        if not waiting:
            break
        found = defaultdict(list)
        for place, name in enumerate(among):
            found[key(name)].append(place)
        taken = set(places) if exclusive and key in (loose_key, words) else set()
        fits = {number: found.get(key(given[number]), []) for number in waiting}
        for number, fit in fits.items():
            if len(fit) == 1 and fit[0] not in taken:
                places[number] = fit[0]
        waiting = [number for number in waiting if not fits[number]]
    return places


def lacking(names: Iterable[object], among: Sequence[object]) -> list[str]:
    """Those that `match` none of the others."""
    given = list(names)
    return [str(name) for name, place in zip(given, match(given, among), strict=True) if place < 0]


def unified(
    names: Sequence[str], counts: Iterable[int], known: Sequence[str] | None = None
) -> list[str]:
    """Each name in its commonest spelling, and a number in its shortest; or as it is `known`."""
    if known:
        places = match(names, known, exclusive=False)
        return [known[at] if at >= 0 else name for name, at in zip(names, places, strict=True)]

    def preference(pair: tuple[str, int]) -> tuple[int, int, str]:
        name, count = pair
        return len(name) if NUMBER.fullmatch(name) else 0, -count, name

    usual: dict[str, str] = {}
    for name, _ in sorted(zip(names, counts, strict=True), key=preference):
        usual.setdefault(plain_key(name), name)
    return [usual[plain_key(name)] for name in names]


def lookalikes(names: Iterable[str]) -> list[list[str]]:
    """Those that `unified` leaves apart, although they could be one."""
    alike = defaultdict(list)
    for name in sorted(set(names)):
        alike[loose_key(name).rstrip(".")].append(name)
    groups = [group for group in alike.values() if len(group) > 1]
    phonetic = [group for group in groups if any(map(_PHONETIC.fullmatch, group))]
    is_a_notation = len(phonetic) > 1
    return [group for group in groups if not (is_a_notation and group in phonetic)]


def repeated(names: Iterable[str]) -> list[str]:
    return [name for name, count in Counter(names).items() if count > 1]
