"""One split of a data set, in the form that an estimator's `fit` takes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.utils import _safe_indexing

from tlcore.data.corpus import Corpus
from tlcore.study.protocols import Split


@dataclass(frozen=True)
class Task:
    """The rows of one run, with the labels that a method may see and those that score it.

    Attributes
    ----------
    X : array, sparse matrix or DataFrame
        The sources' rows and the target's, unscaled.
    y : ndarray
        Class numbers, with −1 on the rows whose label is hidden.
    sample_domain : ndarray
        0, 1, … for the sources in the task's order, and −1 for the target.
    labelled_target : ndarray of bool
        The target rows whose label the protocol shows. Most protocols show none.
    scored : ndarray of bool
        The rows that a run scores.
    y_true : ndarray
        The class numbers of the scored rows.
    classes : ndarray
        The name of each class number.
    """

    X: Any
    y: np.ndarray
    sample_domain: np.ndarray
    labelled_target: np.ndarray
    scored: np.ndarray
    y_true: np.ndarray
    classes: np.ndarray

    def rows(self, mask: np.ndarray) -> Any:
        """The rows of X that `mask` marks."""
        return _safe_indexing(self.X, np.flatnonzero(mask))


def make_task(corpus: Corpus, split: Split) -> Task:
    X, scored = _safe_indexing(corpus.X, split.rows), split.scored
    return Task(X, split.visible_labels, split.domain.copy(), split.given, scored, split.truth[scored], split.classes)
