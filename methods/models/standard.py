"""scikit-learn's classifiers.

Further parameters go to the classifier, as in `forest:min_samples_leaf=5`.
"""

from typing import Any

from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import bench


def _standardised(classifier: Any) -> Any:
    return make_pipeline(StandardScaler(), classifier)


@bench.model
def nbc(**params: Any) -> Any:
    """Gaussian naive Bayes."""
    return GaussianNB().set_params(**params)


@bench.model
def knn(**params: Any) -> Any:
    """k nearest neighbours, on standardised features."""
    classifier = KNeighborsClassifier()
    return _standardised(classifier.set_params(**params))


@bench.model
def cart(seed: int, **params: Any) -> Any:
    """A decision tree."""
    return DecisionTreeClassifier(random_state=seed).set_params(**params)


@bench.model(gives="members")
def forest(seed: int, **params: Any) -> Any:
    """A random forest."""
    return RandomForestClassifier(random_state=seed).set_params(**params)


@bench.model
def lda(**params: Any) -> Any:
    """Linear discriminant analysis."""
    return LinearDiscriminantAnalysis().set_params(**params)


@bench.model
def svm(seed: int, **params: Any) -> Any:
    """An RBF support vector machine with Platt scaling, on standardised features."""
    classifier = SVC(random_state=seed)
    return _standardised(classifier.set_params(**params))


@bench.model
def mlp(seed: int, **params: Any) -> Any:
    """A perceptron with one hidden layer, on standardised features."""
    classifier = MLPClassifier(max_iter=500, random_state=seed)
    return _standardised(classifier.set_params(**params))


@bench.model
def logistic(seed: int, **params: Any) -> Any:
    """Multinomial logistic regression, on standardised features."""
    classifier = LogisticRegression(max_iter=1000, random_state=seed)
    return _standardised(classifier.set_params(**params))
