"""The loop at the heart of AutoTransfer: guess the target's labels, count the classes' shares, and guess again.

With the plain classifier as its only evidence, this is the method of Saerens, Latinne and Decaestecker (2002).
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax

from tlcore.methods.auto.plain import pooled
from tlcore.methods.auto.scorers import Rows, Scorer
from tlcore.methods.numerics.domains import Domains
from tlcore.methods.numerics.linalg import TINY

ROUNDS = 12
# The sources' shares count as this fraction of the target's rows, plus this many rows. Without that pull, the slightest
# bias of a weak classifier grows from round to round, until one class has every row.
_PULL, _PULL_ROWS = 0.4, 10
_BALANCING_PASSES = 50
# A share of zero becomes this, so that it has a logarithm.
_LEAST_SHARE = 1e-9


def by_class(parameter: str, given: Any, classes: np.ndarray, unnamed: float = 0) -> np.ndarray:
    """A user's numbers, one for each of the `classes`, scaled to add up to one.

    >>> by_class("class_shares", {"b": 30, "a": 10}, np.array(["a", "b", "c"])).round(3).tolist()
    [0.25, 0.75, 0.0]
    """
    if isinstance(given, Mapping | pd.Series):
        # A study's records spell every key as text.
        by_name, names = {str(name): share for name, share in given.items()}, list(map(str, classes))
        if unknown := sorted(by_name.keys() - set(names)):
            raise ValueError(f"{parameter} names {unknown[0]!r}, which is no class. The classes are {names}.")
        given = [by_name.get(name, unnamed) for name in names]
    shares = pd.to_numeric(np.ravel(given), errors="coerce").astype(float)
    if len(shares) != len(classes) or not (np.isfinite(shares).all() and shares.min() >= 0 and shares.any()):
        raise ValueError(
            f"{parameter} needs a number of 0 or more for each of the {len(classes)} classes, and not all 0; "
            f"got {given!r}."
        )
    return np.maximum(shares / shares.sum(), _LEAST_SHARE)


def balancing_bias(scores: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """What to add to each class's scores so that the mean probabilities are the `shares` (Sinkhorn's scaling)."""
    bias = -scores.mean(axis=0)
    odds, factors = softmax(scores + bias, axis=1) + TINY, np.ones(len(bias))
    for _ in range(_BALANCING_PASSES):
        factors = len(odds) * shares / (odds.T @ (1 / (odds @ factors)))
    return bias + np.log(factors)


@dataclass
class Evidence:
    """How well each target row fits each class, whatever the classes' shares. Here, by the plain classifier alone.

    Subclasses add what the target's own rows say once they have labels, and weigh that by the `trust`. A shift biases
    the plain classifier. `centring` is how far, from 0 to 1, to move it towards giving the sources' shares.
    """

    plain: Scorer
    rows: Rows
    plain_scores: np.ndarray
    source_shares: np.ndarray
    trust: float = 0.0
    centring: float = 0.0

    def __post_init__(self) -> None:
        to_source_shares = balancing_bias(self.plain_scores, self.source_shares) if self.centring else 0
        self.plain_bias = self.centring * to_source_shares - np.log(self.source_shares)
        self.likelihoods = self.plain_scores + self.plain_bias

    def start(self) -> np.ndarray:
        """The first guess: each row's probability of each class."""
        return softmax(self.likelihoods + np.log(self.source_shares), axis=1)

    def scores(self, beliefs: np.ndarray, shares: np.ndarray, step: int) -> np.ndarray:
        """Log-likelihoods of the target's rows, given the present guess."""
        return self.likelihoods

    def scorer(self, beliefs: np.ndarray, bias: np.ndarray) -> Scorer:
        """A classifier of any row, which gives about the last `scores` plus the `bias`."""
        return pooled([self.plain], np.ones(1), self.plain_bias + bias)


def with_known_labels(beliefs: np.ndarray, target: Domains) -> np.ndarray:
    return np.where(target.labelled[:, None], target.one_hot, beliefs)


def label_target(evidence: Evidence, target: Domains, given_shares: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """Each target row's score for each class, and the bias that the classes' shares have added to the evidence."""
    beliefs, pull = evidence.start(), _PULL * len(target.y) + _PULL_ROWS
    for step in range(ROUNDS):
        beliefs = with_known_labels(beliefs, target)
        estimated = (beliefs.sum(axis=0) + pull * evidence.source_shares) / (len(beliefs) + pull)
        likelihoods = evidence.scores(beliefs, estimated if given_shares is None else given_shares, step)
        bias = np.log(estimated) if given_shares is None else balancing_bias(likelihoods, given_shares)
        beliefs = softmax(likelihoods + bias, axis=1)
    return likelihoods + bias, bias
