"""The UCI tables that come with scikit-learn, and so need no network."""

from typing import Any

import bench


def _data(table: Any) -> bench.Data:
    classes = table.target_names
    labels = classes[table.target]
    return bench.Data(table.data, labels, classes=classes)


@bench.dataset
def iris() -> bench.Data:
    """Fisher's irises: 150 rows, 3 classes."""
    from sklearn.datasets import load_iris

    return _data(load_iris())


@bench.dataset
def wine() -> bench.Data:
    """Forina's wines: 178 rows, 3 classes."""
    from sklearn.datasets import load_wine

    return _data(load_wine())


@bench.dataset
def digits() -> bench.Data:
    """Alpaydin and Kaynak's handwritten digits: 1,797 rows, 10 classes."""
    from sklearn.datasets import load_digits

    return _data(load_digits())


@bench.dataset
def breast_cancer() -> bench.Data:
    """Wolberg, Street and Mangasarian's Wisconsin diagnoses: 569 rows, 2 classes."""
    from sklearn.datasets import load_breast_cancer

    return _data(load_breast_cancer())
