"""scikit-learn's logistic regression, whose penalty is named differently from version 1.10 on."""

from inspect import signature
from typing import Any

from sklearn.linear_model import LogisticRegression


def logistic_regression(C: float, **options: Any) -> LogisticRegression:
    """The estimator whose penalty on the squared weights is 1 / C."""
    penalty = {"alpha": 1 / C} if "alpha" in signature(LogisticRegression).parameters else {"C": C}
    return LogisticRegression(**penalty, **options)
