"""scikit-learn's classifiers.

Further parameters go to the classifier, as in `forest:min_samples_leaf=5`.
"""

from typing import Any

import bench


def _standardised(classifier: Any) -> Any:
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    return make_pipeline(StandardScaler(), classifier)


@bench.model
def nbc(**params: Any) -> Any:
    """Gaussian naive Bayes."""
    from sklearn.naive_bayes import GaussianNB

    return GaussianNB().set_params(**params)


@bench.model
def knn(**params: Any) -> Any:
    """k nearest neighbours, on standardised features."""
    from sklearn.neighbors import KNeighborsClassifier

    classifier = KNeighborsClassifier()
    return _standardised(classifier.set_params(**params))


@bench.model
def cart(seed: int, **params: Any) -> Any:
    """A decision tree."""
    from sklearn.tree import DecisionTreeClassifier

    return DecisionTreeClassifier(random_state=seed).set_params(**params)


@bench.model(gives="members")
def forest(seed: int, **params: Any) -> Any:
    """A random forest."""
    from sklearn.ensemble import RandomForestClassifier

    return RandomForestClassifier(random_state=seed).set_params(**params)


@bench.model
def lda(**params: Any) -> Any:
    """Linear discriminant analysis."""
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

    return LinearDiscriminantAnalysis().set_params(**params)


@bench.model
def svm(seed: int, **params: Any) -> Any:
    """An RBF support vector machine with Platt scaling, on standardised features."""
    from sklearn.svm import SVC

    classifier = SVC(random_state=seed)
    return _standardised(classifier.set_params(**params))


@bench.model
def mlp(seed: int, **params: Any) -> Any:
    """A perceptron with one hidden layer, on standardised features."""
    from sklearn.neural_network import MLPClassifier

    classifier = MLPClassifier(max_iter=500, random_state=seed)
    return _standardised(classifier.set_params(**params))


@bench.model
def logistic(seed: int, **params: Any) -> Any:
    """Multinomial logistic regression, on standardised features."""
    from sklearn.linear_model import LogisticRegression

    classifier = LogisticRegression(max_iter=1000, random_state=seed)
    return _standardised(classifier.set_params(**params))
