"""Multinomial naive Bayes that can score a text as if it had not counted it."""

import numpy as np
import scipy.sparse as sp

from tlcore.methods.auto.scorers import Linear

# Added to each word's weight in a class of average size. A text's tf-idf weights have unit length, so this is about
# two mentions.
_SMOOTHING = 0.2


class WordCounts:
    """Each word's total weight in each class: words × classes. No class is taken to be likelier than another.

    A class is smoothed in proportion to its size. Otherwise every unfamiliar word would speak for the smallest class.
    """

    def __init__(self, totals: np.ndarray) -> None:
        sizes = totals.sum(axis=0) + _SMOOTHING
        self.smoothing = _SMOOTHING * sizes / sizes.mean()
        self.totals = totals + self.smoothing
        self.class_totals = self.totals.sum(axis=0)

    def as_linear(self) -> Linear:
        log_shares = np.log(self.totals / self.class_totals)
        log_shares -= log_shares.mean(axis=1, keepdims=True)
        return Linear(np.vstack([log_shares, np.zeros(log_shares.shape[1])]))

    def leaving_out(self, X: sp.csr_array, shares: np.ndarray) -> np.ndarray:
        """Each text's log-likelihood in each class, after taking back the `shares` of it that the classes hold.

        Otherwise a text's rare words would vouch for whatever label it had been given.
        """
        lengths, words_a_text = X.sum(axis=1)[:, None], np.diff(X.indptr)
        found = -lengths * np.log(self.class_totals - lengths * shares)
        for label, (totals, own_shares) in enumerate(zip(self.totals.T, shares.T, strict=True)):
            others = totals.take(X.indices) - X.data * np.repeat(own_shares, words_a_text)
            terms = X.data * np.log(np.maximum(others, self.smoothing[label]))
            found[:, label] += sp.csr_array((terms, X.indices, X.indptr), X.shape).sum(axis=1)
        return found
