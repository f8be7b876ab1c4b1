"""SAMME, and selection from a fixed pool of classifiers: Steps 2 to 13 of MultiDTNN's Table 1."""

import itertools
from typing import NamedTuple

import numpy as np

from tlcore.methods.numerics.linalg import TINY, ridge

#: The weight of a voter that has earned none, so that a vote of such voters alone is still defined.
LEAST_WEIGHT = 1e-9
# Reweighting leaves a classifier's error at chance, give or take this.
_ROUNDING = 1e-12


class Pick(NamedTuple):
    """A classifier's place in the pool, its weight and its weighted error, after any negation."""

    member: int
    alpha: float
    error: float
    negated: bool


def samme_step(wrong: np.ndarray, weights: np.ndarray, n_classes: int) -> tuple[float, np.ndarray]:
    """A classifier's weight α, and the rows' next weights.

    No error in n rows counts as half a row's, so α stays finite and flawless members weigh alike.
    """
    error = float(weights @ wrong) or 0.5 / (len(wrong) + 1)
    alpha = float(np.log(max(1 - error, TINY) / error) + np.log(n_classes - 1))
    # Shrinking the right rows equals raising the wrong ones, and cannot overflow.
    weights = weights * np.exp(max(alpha, 0) * (wrong - 1.0))
    return alpha, weights / weights.sum()


def select(
    predictions: np.ndarray, labels: np.ndarray, weights: np.ndarray, n_classes: int, *, reweigh: bool = True
) -> list[Pick]:
    """Boost over `predictions` (members × rows), picking each member at most once.

    With two classes a member worse than chance is negated. With more it is left out, and so is one
    that was no better than chance before any reweighting.
    """
    wrong, weights = predictions != labels, weights / weights.sum()
    chance = 1 - 1 / n_classes
    first_errors = wrong @ weights
    pool = [m for m, error in enumerate(first_errors) if n_classes == 2 or error < chance]
    picks = []
    while pool:
        errors = wrong[pool] @ weights  # Step 5
        negated = (errors > 0.5) & (n_classes == 2)  # Step 6
        errors = np.where(negated, 1 - errors, errors)  # Step 7
        best = int(errors.argmin())  # Step 9
        if errors[best] >= chance - _ROUNDING:
            break
        member = pool.pop(best)  # Step 10
        alpha, next_weights = samme_step(wrong[member] ^ negated[best], weights, n_classes)  # Step 11
        weights = next_weights if reweigh else weights  # Step 12
        picks.append(Pick(member, alpha, float(errors[best]), bool(negated[best])))
    return picks or [Pick(int(first_errors.argmin()), 1.0, float(first_errors.min()), False)]


def agreement_weights(probabilities: np.ndarray) -> np.ndarray:
    """Weigh each voter (voters × rows × classes) by how far above chance it agrees with the others."""
    votes, chance = probabilities.argmax(axis=2), 1 / probabilities.shape[2]
    weights = np.full(len(votes), LEAST_WEIGHT)
    for a, b in itertools.combinations(range(len(votes)), 2):
        weights[[a, b]] += max((votes[a] == votes[b]).mean() - chance, 0)
    return weights / weights.sum()


def select_on_target(predictions: np.ndarray, by_source: np.ndarray, labels: np.ndarray) -> list[Pick]:
    """`select` on the labelled target rows or, with none, on the sources' consensus weighted by confidence.

    `by_source` holds each source's class probabilities on the target rows; `labels` is −1 where unknown.
    """
    known, n_classes = labels >= 0, by_source.shape[2]
    if known.any():
        return select(predictions[:, known], labels[known], np.ones(known.sum()), n_classes)
    consensus = np.tensordot(agreement_weights(by_source), by_source, 1)
    # Where one of two voters differs from their consensus, the other agrees with it by construction. Stressing the
    # better voter's errors would therefore make the worse one look flawless, and give it the larger weight.
    reweigh = len(predictions) > 2
    return select(predictions, consensus.argmax(axis=1), consensus.max(axis=1), n_classes, reweigh=reweigh)


def equal_picks(count: int) -> list[Pick]:
    """Every member with one weight, for when there is nothing to select on."""
    return [Pick(member, 1.0, float("nan"), False) for member in range(count)]


def weighted_moments(X: np.ndarray, Y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """[XᵀWX, XᵀWY]. Moments of disjoint rows add."""
    return (X.T * weights) @ np.hstack([X, Y])


def weak_learner(moments: np.ndarray, penalty: float) -> np.ndarray:
    """The coefficients of the ridge classifier with these `weighted_moments`."""
    return ridge(moments[:, : len(moments)], moments[:, len(moments) :], penalty)


def hard_vote(X: np.ndarray, learners: list[np.ndarray], alphas: list[float]) -> np.ndarray:
    """Each class's share of the α-weighted votes of linear classifiers."""
    shares = np.zeros((len(X), learners[0].shape[1]))
    for coef, alpha in zip(learners, alphas, strict=True):
        shares[np.arange(len(X)), (X @ coef).argmax(axis=1)] += alpha
    return shares / sum(alphas)
