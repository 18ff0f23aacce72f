"""What the page says to a reader who knows none of the field's terms."""

from typing import Any

import pandas as pd

from bench import Results

from ._classes import coverage_by_class, far_behind
from ._runs import Entry, computed_rows, entry_names, good_rows

_MOST_DESCRIBED = 4
_MOST_OTHERS = 2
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


def _class_left_behind(results: Results, entry: Entry) -> str:
    """The worst, on the first dataset that has one."""
    rows = computed_rows(results)
    own = rows[(rows["model"] == entry[0]) & (rows["method"] == entry[1])]
    for dataset, runs in own.groupby("dataset", sort=False):
        behind = far_behind(coverage_by_class(results.at(), runs))
        if behind.empty:
            continue
        worst = behind.iloc[0]
        where = f"On {dataset}, the" if len(results.manifest["datasets"]) > 1 else "The"
        more = f" {len(behind) - 1} more are far behind too." if len(behind) > 1 else ""
        return (
            f" {where} class {results.classes(dataset)[behind.index[0]]} is covered on only "
            f"{_percent(worst['coverage'])} of its {worst['rows']:,.0f} rows, against "
            f"{_percent(worst['rest'])} for the rest.{more}"
        )
    return ""


def has_demands(results: Results) -> bool:
    """Whether the run has promises or requirements."""
    return bool(results.compare().required or len(results.promises()))


def _keepers(results: Results) -> dict[Entry, str]:
    """Their promises. The best method for each promise comes before the second for any."""
    kept = results.promises().query("kept")
    turn = kept.groupby(["words", "guaranteed"]).cumcount()
    kept = kept.assign(turn=turn).sort_values(["guaranteed", "turn"], ascending=[False, True])
    return {
        (one.model, one.method): f" It {'promises' if one.guaranteed else 'aims at'} this: "
        f"{one.words[0].lower()}{one.words[1:]}."
        for one in kept.itertuples()
    }


def _sections(results: Results) -> dict[str, list[Entry]]:
    """Those that answer the run's question come first."""
    comparison = results.compare()
    table = comparison.table
    entries = list(zip(table["model"], table["method"], strict=True))
    ranked = entries[: table["rank"].count()]
    keepers = list(_keepers(results))
    if comparison.required:
        bounds = " or ".join(map(str, comparison.required))
        heading, leading = f"The methods that are not shown to miss {bounds}", ranked
    elif has_demands(results):
        heading, leading = "The methods that keep their promise", keepers
    else:
        return {"In the leaderboard's order": entries[:_MOST_DESCRIBED]}
    n_shown = max(_MOST_DESCRIBED, results.promises()["words"].nunique())
    others = [entry for entry in entries if entry not in leading]
    rest = {"The best of the others": others[:_MOST_OTHERS]} if others else {}
    return {heading: leading[:n_shown], **rest}


def opening(results: Results) -> dict[str, list[tuple[str, str]]]:
    """Under each heading, some methods with what they do to the test rows."""
    shares, names, promises = triage(results), entry_names(results), _keepers(results)

    def described(entry: Entry) -> tuple[str, str]:
        words = _sentence(shares.loc[entry]) + promises.get(entry, "") + _extras(results, entry)
        return names[entry], words + _class_left_behind(results, entry)

    return {
        heading: [described(entry) for entry in entries if entry in shares.index]
        for heading, entries in _sections(results).items()
    }


def terms(results: Results) -> dict[str, str]:
    """Each column, metric and part of a method, with its meaning."""
    return _COLUMNS | dict(results.manifest["glossary"])
