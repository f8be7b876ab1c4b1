"""What AutoTransfer's parts have in common: each scores rows, and has a share of the final vote."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from tlcore.methods.numerics.domains import Matrix

# Calibration pulls each factor towards its starting value with about the force of this many rows, so that a handful of
# rightly labelled rows cannot make a classifier certain.
_PRIOR_ROWS = 2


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


@dataclass
class Vote:
    """A scorer, the `strategy` that it stands for, and its `share` of the final probabilities."""

    strategy: str
    share: float
    scorer: Scorer


@dataclass
class Proposal:
    """Ways to adapt, whose shares add up to one; how far to `trust` them, from 0 to 1; and the `reasons` why."""

    trust: float
    reasons: list[str]
    votes: list[Vote]


def ramp(value: float, zero_at: float, one_at: float) -> float:
    """0 up to the first bound, 1 from the second, and a straight line in between. Either bound may be the higher.

    Every judgement is made with such a ramp. With a threshold, one row or another seed could tip a job over.

    >>> ramp(5, 0, 10), ramp(12, 0, 10), ramp(2, 10, 0)
    (0.5, 1.0, 0.8)
    """
    return float(np.clip((value - zero_at) / (one_at - zero_at), 0, 1))


def calibration(scores: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """A factor for each of several scorers, such that the softmax of the weighted sum best predicts `truth`.

    `scores` is scorers × rows × classes, and `truth` holds each row's true probabilities, such as a one-hot label.
    With one scorer, this is temperature scaling (Guo et al., 2017).
    """
    start = np.full(len(scores), 1 / len(scores))

    def loss_and_slope(factors: np.ndarray) -> tuple[float, np.ndarray]:
        log_p = log_softmax(np.tensordot(factors, scores, axes=1), axis=1)
        loss = -np.sum(truth * log_p) + _PRIOR_ROWS * np.sum((factors - start) ** 2)
        slope = np.tensordot(scores, np.exp(log_p) - truth, axes=2) + 2 * _PRIOR_ROWS * (factors - start)
        return loss, slope

    # A scorer that is no better than chance keeps a trace of weight, so that its ranking of the classes survives.
    bounds = [(0.02, None)] * len(scores)
    return minimize(loss_and_slope, start, jac=True, bounds=bounds).x
