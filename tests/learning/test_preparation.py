import numpy as np
import pandas as pd

import bench


def test_preparation_learns_from_training_rows_alone():
    seen = []

    class Watching:
        def fit(self, X, y):
            return self

        def predict_proba(self, X):
            seen.append(X.tolist())
            return np.full((len(X), 2), 0.5)

    @bench.model
    def watching():
        return Watching()

    training = pd.DataFrame({"t": ["a", "b", "b"], "n": [1, 3, None]})
    fitted = bench.CautiousClassifier("watching/argmax").fit(training, [0, 1, 1])
    fitted.predict(pd.DataFrame({"t": ["new", "b"], "n": [None, 100]}))
    assert seen == [[[2, 0, 0], [100, 0, 1]]]
