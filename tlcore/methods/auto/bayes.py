"""Multinomial naive Bayes that can score a text as if it had not counted it."""

import numpy as np
import scipy.sparse as sp

from tlcore.methods.auto.votes import Linear

# Added to each word's weight in each class. A text's tf-idf weights have unit length, so this is about two mentions.
_SMOOTHING = 0.2
# So small a share of a text is not worth taking back.
_NEGLIGIBLE_SHARE = 0.02


class WordCounts:
    """Each word's total weight in each class: words × classes. No class is taken to be likelier than another."""

    def __init__(self, totals: np.ndarray) -> None:
        self.totals = totals + _SMOOTHING
        self.log_class_totals = np.log(self.totals.sum(axis=0))

    def as_linear(self) -> Linear:
        log_shares = np.log(self.totals) - self.log_class_totals
        log_shares -= log_shares.mean(axis=1, keepdims=True)
        return Linear(np.vstack([log_shares, np.zeros(log_shares.shape[1])]))

    def log_likelihoods(self, X: sp.csr_array, shares: np.ndarray) -> np.ndarray:
        """Of each row under each class, after taking back the `shares` of it that the classes' totals hold.

        Otherwise a text's rare words would vouch for whatever label it had been given.
        """
        log_totals = np.log(self.totals)
        found = X @ (log_totals - self.log_class_totals)
        for label, own_shares in enumerate(shares.T):
            rows = np.flatnonzero(own_shares > _NEGLIGIBLE_SHARE)
            texts = X[rows]
            own = texts.data * np.repeat(own_shares[rows], np.diff(texts.indptr))
            totals = np.ascontiguousarray(self.totals[:, label]).take(texts.indices)
            texts.data = texts.data * np.log(np.maximum(totals - own, _SMOOTHING) / totals)
            found[rows, label] += texts.sum(axis=1)
        return found

    def leaving_out(self, X: sp.csr_array, shares: np.ndarray) -> np.ndarray:
        """`log_likelihoods`, less each row's mean."""
        found = self.log_likelihoods(X, shares)
        return found - found.mean(axis=1, keepdims=True)
