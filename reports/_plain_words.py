"""What the page says to a reader who knows none of the field's terms."""

from typing import Any

import pandas as pd

from bench import Results

from ._runs import Entry, entry_names, good_rows

_MOST_DESCRIBED = 4
_COLUMNS = {
    "#": "The place in the ranking. * could be the best, + is on the Pareto front, and ! has a "
    "broken promise.",
    "guarantee": "What the method promises, if new rows are drawn like the calibration rows. A "
    "bare figure is the share of sets that hold the true class, which sets no limit on errors "
    "among single answers. It promises nothing for one row, and nothing once the data drifts. A "
    "level that is only aimed at has no proof behind it.",
    "mean rank": "The method's place on each dataset, averaged. Lower is better.",
    "95%": "The range in which the score's true value probably lies.",
    "vs": "The difference from another method on the same rows, with its range. argmax always "
    "answers with the model's most likely class, so its acc is top-1 accuracy.",
}


def triage(results: Results) -> pd.DataFrame:
    """Each method's shares of all rows, as means over its runs: answered, wrong, several, empty.

    `options` is the mean size of the sets with several classes.
    """
    results = results.at()
    answered, right, size = map(results.scores, ("determinacy", "acc", "size"))
    runs = results.table[["model", "method"]].assign(
        answered=answered,
        wrong=answered - right,
        empty=results.scores("empty"),
        options=size - answered,
    )
    means = runs.loc[good_rows(results).index].groupby(["model", "method"]).mean()
    means["several"] = (1 - means["answered"] - means["empty"]).round(12)
    means["options"] /= means["several"].where(means["several"] > 0)
    return means


def _percent(share: float) -> str:
    """Never rounded to none or all."""
    digits = 1
    while 0 < share < 1 and round(100 * share, digits) in (0, 100) and digits < 6:
        digits += 1
    return f"{100 * share:.{digits}f}".removesuffix(".0") + "%"


def _sentence(shares: Any) -> str:
    text = "no row gets one answer"
    if shares["answered"]:
        error = _percent(shares["wrong"] / shares["answered"])
        answered = _percent(shares["answered"])
        text = f"{answered} of rows get one answer, and {error} of those are wrong"
    if shares["empty"]:
        text += f"; {_percent(shares['empty'])} get none"
    if shares["several"] > 0:
        text += f"; the rest get {shares['options']:.1f} options each"
    return text + "."


def _extras(results: Results, entry: Entry) -> str:
    rows = good_rows(results)
    own = rows[(rows["model"] == entry[0]) & (rows["method"] == entry[1])]
    metrics = results.manifest["metrics"]
    built_in = [name for name, facts in metrics.items() if not facts["plugin"]]
    means = own[built_in].astype(float).mean().dropna()
    text = ""
    if "cost" in means:
        text += f" A row costs {means['cost']:.4g} on average."
    if "unknown.answered" in means:
        share = _percent(means["unknown.answered"])
        text += f" Of the rows that fit no class, {share} get one answer all the same."
    return text


def opening(results: Results) -> list[tuple[str, str]]:
    """The leading methods, each with what it does to the test rows."""
    shares = triage(results)
    names = [(entry, name) for entry, name in entry_names(results).items() if entry in shares.index]
    return [
        (name, _sentence(shares.loc[entry]) + _extras(results, entry))
        for entry, name in names[:_MOST_DESCRIBED]
    ]


def terms(results: Results) -> dict[str, str]:
    """Each column, metric and part of a method, with its meaning."""
    return _COLUMNS | dict(results.manifest["glossary"])
