"""What AutoTransfer's parts have in common: each scores rows, and scores are weighed by how well they predict."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from tlcore.methods.numerics.domains import Matrix

# Calibration pulls each number towards its starting value with about the force of this many rows, so that a handful of
# rightly labelled rows cannot make a classifier certain.
_PRIOR_ROWS = 2
# A scorer that is no better than chance keeps this trace of weight, so that its ranking of the classes survives.
_LEAST_FACTOR = 0.02


class Rows(NamedTuple):
    """The same rows as they were given, which is how trees read them, and scaled."""

    raw: Matrix
    scaled: Matrix


class Scorer(Protocol):
    def scores(self, rows: Rows) -> np.ndarray:
        """Log-probabilities, up to a constant a row."""


@dataclass
class Linear:
    """Scores that are linear in the scaled rows. `coef` has one column a class, with the bias last."""

    coef: np.ndarray

    def scores(self, rows: Rows) -> np.ndarray:
        return rows.scaled.astype(float) @ self.coef[:-1] + self.coef[-1]


def ramp(value: float, zero_at: float, one_at: float) -> float:
    """0 up to the first bound, 1 from the second, and a straight line in between.

    Every judgement is made with such a ramp. With a threshold, one row or another seed could tip a job over.

    >>> ramp(5, 0, 10), ramp(12, 0, 10)
    (0.5, 1.0)
    """
    return float(np.clip((value - zero_at) / (one_at - zero_at), 0, 1))


def calibration(scores: np.ndarray, truth: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A factor for each scorer and a bias for each class, with which the softmax of their sum best predicts `truth`.

    `scores` is scorers × rows × classes, and `truth` holds each row's true probabilities, such as a one-hot label.
    With one scorer, this is bias-corrected temperature scaling (Alexandari et al., 2020).
    """
    count, _, n_classes = scores.shape
    start = np.concatenate([np.full(count, 1 / count), np.zeros(n_classes)])

    def loss_and_slope(numbers: np.ndarray) -> tuple[float, np.ndarray]:
        log_p = log_softmax(np.tensordot(numbers[:count], scores, axes=1) + numbers[count:], axis=1)
        errors, moved = np.exp(log_p) - truth, numbers - start
        slope = np.concatenate([np.tensordot(scores, errors, axes=2), errors.sum(axis=0)])
        return -np.sum(truth * log_p) + _PRIOR_ROWS * moved @ moved, slope + 2 * _PRIOR_ROWS * moved

    bounds = [(_LEAST_FACTOR, None)] * count + [(None, None)] * n_classes
    found = minimize(loss_and_slope, start, jac=True, bounds=bounds).x
    return found[:count], found[count:]
