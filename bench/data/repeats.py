"""The warning that test rows repeat other rows."""

import numpy as np
import pandas as pd

from ..core.messages import warn
from .splits import Split


def warn_of_repeats(split: Split) -> None:
    dataset = split.dataset
    has_features = len(split.rows["train"]) > 0
    if not (has_features or dataset.n_test):
        return
    hashes = pd.util.hash_pandas_object(pd.DataFrame(dataset.X), index=False).to_numpy()
    others = hashes[np.concatenate([split.rows["train"], split.rows["calibration"]])]
    is_repeat = np.isin(hashes[split.rows["test"]], others)
    if has_features:
        is_suspect = bool(is_repeat.any())
    else:  # a model's outputs repeat by chance, so only a whole file of repeats says anything
        are_varied = len(np.unique(others)) > len(others) / 2
        is_suspect = are_varied and bool(is_repeat.all())
    if is_suspect:
        warn(
            f"{split.name.dataset}: {is_repeat.sum()} of {len(is_repeat)} test rows repeat a "
            "training or calibration row, which can flatter a result. Remove the duplicates, or "
            "keep them together with --group."
        )
