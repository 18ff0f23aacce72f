"""What a rule promises of new rows."""

from dataclasses import dataclass

COVERAGE = "impr.acc"
SINGLE_ACCURACY = "single.acc"
PROMISABLE = (COVERAGE, SINGLE_ACCURACY, "determinacy")
NO_PROMISE = "Its scores are only estimated: this method gives no guarantee."


def _percent(share: float) -> str:
    return f"{100 * share:.6g}%"


@dataclass(frozen=True)
class Promise:
    """A metric is at least `level`: with that `confidence`, or else on average."""

    metric: str
    level: float
    confidence: float | None = None

    @property
    def claim(self) -> str:
        rest = _percent(1 - self.level)
        if self.metric == COVERAGE:
            return f"The set holds the true class on at least {_percent(self.level)} of rows"
        if self.metric == SINGLE_ACCURACY:
            return f"At most {rest} of the single answers are wrong"
        return f"At most {rest} of rows go to review"

    def __str__(self) -> str:
        sure = f"with {_percent(self.confidence)} confidence" if self.confidence else "on average"
        words = (
            f"{self.claim}. That is guaranteed {sure}, for rows drawn like the calibration rows."
        )
        if self.metric == COVERAGE:
            words += " It sets no limit on errors among the single answers."
        return words
