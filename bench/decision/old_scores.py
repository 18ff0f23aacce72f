"""The scores on which rules from before format 4 set their thresholds, to the last digit.

Today's are shifted by 1, so that rounding does not tie small probabilities.
"""

from typing import Any

import numpy as np

from ..core.arrays import Array
from ..core.ranked import Ranked
from ..plugins.base import Function


def _lac(proba: Array) -> Array:
    return 1 - proba


def _raps(ranked: Ranked, learned: Any, last_label: str = "included") -> Array:
    penalty, free = (learned["penalty"], learned["free"]) if learned else (0, 0)
    if last_label == "randomized":
        total = ranked.total_before + ranked.uniform * ranked.proba
        return np.asarray(total + penalty * np.maximum(ranked.rank - free, 0))
    return np.asarray(ranked.total_before + penalty * np.maximum(ranked.rank - 1 - free, 0) - 1e-12)


OLD_SCORES: dict[str, Function] = {
    **dict.fromkeys(["lac", "class-conditional", "clustered"], _lac),
    **dict.fromkeys(["aps", "raps"], _raps),
}
