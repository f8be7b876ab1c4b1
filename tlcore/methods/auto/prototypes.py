"""Label a target by class prototypes that start at the source's and move to the target's clusters."""

import numpy as np
import scipy.linalg
import scipy.sparse as sp
from scipy.special import softmax

from tlcore.methods.numerics.domains import Domains, indicator
from tlcore.methods.numerics.linalg import class_means, neighbours
from tlcore.methods.numerics.scaling import unit_rows
from tlcore.methods.shallow.spl import surest

_ROUNDS = 8  # of self-training
_NEIGHBOURS = 8  # of each target row, with which it shares its scores
_SMOOTHING_PASSES = 4  # over that graph
_SHRINKAGE = 0.5  # of the mean within-class variance, added in every direction
_ANCHOR_ROWS = 10  # a source mean counts as this many rows of its target cluster
_TARGET_SHARE = 0.6  # of a prototype; the source's mean is the rest
_SHARPNESS = 20  # turns cosines into logits
_LINEAR_SHARE = 0.3  # of the source classifier's logits
_COLLAPSE_CHARGE = 0.3  # what a labelling loses in coherence for putting all rows in one class


def neighbour_means(Z: np.ndarray) -> sp.csr_array:
    """The matrix that averages over each row and its neighbours, in either direction."""
    index = neighbours(Z, Z, _NEIGHBOURS + 1)[1]
    rows = np.repeat(np.arange(len(Z)), index.shape[1])
    one_way = sp.csr_array((np.ones(index.size), (rows, index.ravel())), shape=(len(Z), len(Z)))
    both_ways = one_way + one_way.T
    return sp.csr_array(sp.diags_array(1 / both_ways.sum(axis=1)) @ both_ways)


class Prototypes:
    """Self-training in the space that whitens the within-class scatter.

    `weights` are the rows'; `shift` is subtracted from target rows. `linear` holds a source
    classifier's weights, with its bias last: it keeps what a class mean cannot express.
    """

    def __init__(self, data: Domains, weights: np.ndarray, shift: np.ndarray, linear: np.ndarray) -> None:
        source, target, C = data.take(data.source), data.take(data.target), data.n_classes
        self.shift, self.linear = shift, linear
        X, labels = target.X - shift, target.y
        members = source.one_hot * weights[data.source, None]
        sizes = members.sum(axis=0) + 1
        labelled = sizes + weights[data.target] @ target.one_hot
        self.log_prior = np.log(labelled / labelled.sum())
        anchors = (members / np.maximum(sizes - 1, 1e-12)).T @ source.X
        residuals = (source.X - anchors[source.y]) * np.sqrt(weights[data.source, None])
        scatter = residuals.T @ residuals
        # A class that only labelled target rows hold is anchored at their mean.
        anchors = np.where(sizes[:, None] > 1, anchors, class_means(X, labels, C))
        self.centre = anchors.mean(axis=0)

        for step in range(_ROUNDS + 1):
            chosen = labels >= 0
            counts = np.bincount(labels[chosen], minlength=C)[:, None]
            means = (counts * class_means(X, labels, C) + _ANCHOR_ROWS * anchors) / (counts + _ANCHOR_ROWS)
            residuals = X[chosen] - means[labels[chosen]]
            self._whiten(scatter + residuals.T @ residuals)
            self.prototypes = _TARGET_SHARE * self.embed(means) + (1 - _TARGET_SHARE) * self.embed(anchors)
            self.rows = self.embed(X)
            if step in {0, _ROUNDS // 2}:
                graph = neighbour_means(self.rows)
            self.smoothed = own = self.rows @ self.prototypes.T
            for _ in range(_SMOOTHING_PASSES):
                self.smoothed = (graph @ self.smoothed + own) / 2
            self.probabilities = softmax(self._combine(X, self.smoothed), axis=1)
            guess, confidence = self.probabilities.argmax(axis=1), self.probabilities.max(axis=1)
            labels = target.completed(surest(guess, confidence, (step + 1) / (_ROUNDS - 1)))

    def _whiten(self, scatter: np.ndarray) -> None:
        identity = np.eye(len(scatter))
        scatter = scatter / (np.trace(scatter) / len(scatter) or 1) + _SHRINKAGE * identity
        self.whitener = scipy.linalg.solve_triangular(np.linalg.cholesky(scatter), identity, lower=True).T

    def embed(self, X: np.ndarray) -> np.ndarray:
        return unit_rows((X - self.centre) @ self.whitener)

    def _combine(self, X: np.ndarray, similarity: np.ndarray) -> np.ndarray:
        logits = X @ self.linear[:-1] + self.linear[-1]
        return _SHARPNESS * similarity + _LINEAR_SHARE * logits + (1 - _LINEAR_SHARE) * self.log_prior

    def scores(self, X: np.ndarray) -> np.ndarray:
        """Half a row's own similarity to the prototypes, and half its fitted neighbours'."""
        X = X - self.shift
        Z = self.embed(X)
        around = self.smoothed[neighbours(Z, self.rows, _NEIGHBOURS + 1)[1]].mean(axis=1)
        return self._combine(X, (Z @ self.prototypes.T + around) / 2)

    def coherence(self, graph: sp.csr_array) -> float:
        """A label-free score: confident labels that neighbours share, less a charge for collapsing.

        A labelling that spreads one real class over several cuts through the graph, and scores low.
        """
        members = indicator(self.probabilities.argmax(axis=1), len(self.log_prior))
        shared = (members * (graph @ members)).sum() / len(members)
        confidence = self.probabilities.max(axis=1).mean()
        concentration = (members.mean(axis=0) ** 2).sum()
        return float(shared + confidence - _COLLAPSE_CHARGE * concentration)
