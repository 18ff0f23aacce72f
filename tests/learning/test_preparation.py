import pandas as pd

from bench.training import Preparation


def test_preparation_learns_from_training_rows_alone():
    prepare = Preparation(pd.DataFrame({"t": ["a", "b", "b"], "n": [1, 3, None]}), as_codes=False)
    assert prepare(pd.DataFrame({"t": ["new", "b"], "n": [None, 100]})).tolist() == [
        [2, 0, 0],
        [100, 0, 1],
    ]
