"""Multinomial naive Bayes that can score a text as if it had not counted it."""

import numpy as np
import scipy.sparse as sp

from tlcore.methods.auto.votes import Linear

# Added to each word's weight in each class. A text's tf-idf weights have unit length, so this is about two mentions.
_SMOOTHING = 0.2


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
        lengths, found = np.diff(X.indptr), np.empty(shares.shape)
        for label, own_shares in enumerate(shares.T):
            others = np.take(self.totals[:, label], X.indices) - X.data * np.repeat(own_shares, lengths)
            log_shares = np.log(np.maximum(others, _SMOOTHING)) - self.log_class_totals[label]
            found[:, label] = sp.csr_array((X.data * log_shares, X.indices, X.indptr), X.shape).sum(axis=1)
        return found

    def leaving_out(self, X: sp.csr_array, shares: np.ndarray) -> np.ndarray:
        """`log_likelihoods`, less each row's mean."""
        found = self.log_likelihoods(X, shares)
        return found - found.mean(axis=1, keepdims=True)
