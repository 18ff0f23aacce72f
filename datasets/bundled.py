"""The UCI tables that come with scikit-learn, and so need no network."""

from sklearn import datasets as bundled

import bench


def _data(name: str) -> bench.Data:
    table = getattr(bundled, f"load_{name}")()
    return bench.Data(table.data, table.target_names[table.target], classes=table.target_names)


@bench.dataset
def iris() -> bench.Data:
    """Fisher's irises: 150 rows, 3 classes."""
    return _data("iris")


@bench.dataset
def wine() -> bench.Data:
    """Forina's wines: 178 rows, 3 classes."""
    return _data("wine")


@bench.dataset
def digits() -> bench.Data:
    """Alpaydin and Kaynak's handwritten digits: 1,797 rows, 10 classes."""
    return _data("digits")


@bench.dataset
def breast_cancer() -> bench.Data:
    """Wolberg, Street and Mangasarian's Wisconsin diagnoses: 569 rows, 2 classes."""
    return _data("breast_cancer")
