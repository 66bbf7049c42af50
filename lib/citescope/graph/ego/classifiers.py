"""The scikit-learn classifiers that distinguish merged authors from single ones."""

from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler


def create_logistic_regression() -> Pipeline:
    """Return a logistic regression on standardised features, each clipped to its range in the training data."""
    return make_pipeline(MinMaxScaler(clip=True), StandardScaler(), LogisticRegression(solver="newton-cholesky"))


def create_naive_bayes() -> Pipeline:
    return make_pipeline(GaussianNB())
