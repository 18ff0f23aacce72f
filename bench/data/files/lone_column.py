"""One column of probabilities or logits, for two classes."""

import re
from collections.abc import Sequence
from shlex import quote

import numpy as np

from ...core.errors import InputError, listed
from ...core.matrices import HAIR
from ...core.names import lacking, loose_key, words
from .candidates import Candidates

FEW_ROWS = 20
_PAIRS = [("0", "1"), ("-1", "1"), ("false", "true"), ("no", "yes"), ("negative", "positive")]


def check_is_of_one_class(
    candidates: Candidates, column: str, classes: Sequence[str], positive: Sequence[str]
) -> None:
    """Refuse what is no probability of one fixed class. `positive` has that class, if known."""
    source, values = candidates.table.source, candidates.values([column])
    keep = f"--keep {quote(column)}"
    if np.isin(values, (0, 1)).all():
        raise InputError(
            f"{source}: {column!r} holds only 0 and 1, so it is an answer and no probability. "
            f"Give the model's probabilities; or, if these are they, {keep}."
        )
    if candidates.kind == "logits":
        if len(values) >= FEW_ROWS and (np.abs(values - 0.5) <= 0.5 + HAIR).all():
            raise InputError(
                f"{source}: {column!r} lies between 0 and 1, as a probability does. Give the file "
                f"as --proba; or, if it is a logit, {keep}."
            )
    elif values.min() >= 0.5:
        for answers in candidates.with_answers(classes):
            if lacking(set(candidates.answers(answers)), positive):
                raise InputError(
                    f"{source}: {column!r} is never below one half, so it seems to be the "
                    f"confidence in the predicted class, {answers!r}. If so, give --classes "
                    f"{quote(answers)} {quote(column)}. If it is of one fixed class, {keep}."
                )


def negative_and_positive(column: str, classes: Sequence[str]) -> list[str] | None:
    """Of two classes, the one that a column is for comes second: `p_not_a` is for the other."""
    for name in sorted(classes, key=len, reverse=True):
        ending = rf"(?:^p|^|[\W_])(no[nt]?[\W_]?)?{re.escape(words(name))}\W*$"
        if found := re.search(ending, words(column)) or re.search(ending, loose_key(column)):
            in_order = [*(other for other in classes if other != name), name]
            return in_order[::-1] if found[1] else in_order
    by_key = {loose_key(name): name for name in classes}
    return next(
        ([by_key[key] for key in pair] for pair in _PAIRS if by_key.keys() == set(pair)), None
    )


def lone_classes(
    candidates: Candidates, column: str, classes: list[str], are_in_order: bool, is_trusted: bool
) -> list[str]:
    """The negative class and the positive."""
    source = candidates.table.source
    candidates.table.check_header()
    if len(classes) != 2:
        raise InputError(
            f"{source} has the one column {column!r}, which serves only for two classes, not for "
            f"{listed(classes)}. Give a column for each, or --classes NEGATIVE POSITIVE."
        )
    name = "" if candidates.by_place else column
    in_order = classes if are_in_order else negative_and_positive(name, classes)
    if not is_trusted:
        check_is_of_one_class(candidates, column, classes, in_order[1:] if in_order else [])
    if in_order is None:
        raise InputError(
            f"{source} has one column, which could be the probability of either of "
            f"{listed(classes)}. Give --classes NEGATIVE POSITIVE."
        )
    candidates.table.remarks.append(f"{column!r} is for the class {in_order[1]!r}")
    return in_order
