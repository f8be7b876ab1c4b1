"""The best classifier that does not adapt: logistic regression, with trees for tables or naive Bayes for words."""

import warnings
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning

from tlcore.methods.auto.bayes import WordCounts
from tlcore.methods.auto.scorers import Linear, Rows, Scorer, calibration
from tlcore.methods.base import class_coefficients
from tlcore.methods.numerics.domains import Domains, Matrix, indicator
from tlcore.methods.numerics.folds import folds, originals
from tlcore.methods.numerics.linalg import TINY
from tlcore.methods.numerics.logistic import logistic_regression

#: Logistic regression's inverse penalty for rows of unit length, for words, and for a table's standardised columns.
C_EMBEDDING, C_WORDS, C_TABLE = 30, 3, 300
# The labelled rows are dealt into this many folds, and folds are held out until they hold this many rows in all.
_FOLDS, _ENOUGH_HELD_OUT = 4, 700
# Each of the two forests has this many trees. A tree sees at most this many rows, and has at most about this many
# leaves, so that a large table does not make a huge model.
_TREES, _ROWS_A_TREE, _MOST_LEAVES = 50, 50_000, 4000
# Added to a forest's probabilities, since a class that no tree names is unlikely but not impossible.
_FOREST_FLOOR = 0.01


def _logistic(data: Domains, weights: np.ndarray, C: float) -> Linear:
    """Logistic regression on rows that hold every class."""
    # With many classes and more words than texts, Newton's method takes a fifth of the time of L-BFGS.
    is_wide_text = data.n_classes > 2 and sp.issparse(data.X) and data.X.shape[1] > len(data.y)
    model = logistic_regression(C, solver="newton-cg" if is_wide_text else "lbfgs", max_iter=300)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return Linear(class_coefficients(model.fit(data.X, data.y, weights), 0.5).astype(float))


def _bayes(data: Domains, weights: np.ndarray) -> Linear:
    members = data.one_hot * weights[:, None]
    model = WordCounts(data.X.T @ members).as_linear()
    model.coef[-1] = np.log(members.sum(axis=0))
    return model


class Forests:
    """A random forest and extremely randomised trees, whose smoother boundaries bear a shift better.

    `out_of_bag` scores each training row by the trees that did not see it.
    """

    def __init__(self, X: Matrix, y: np.ndarray, weights: np.ndarray, n_classes: int, seed: int) -> None:
        self.n_classes = n_classes
        rows = min(len(y), _ROWS_A_TREE)
        leaf = 1 + rows // _MOST_LEAVES
        common = {"bootstrap": True, "oob_score": True, "max_samples": rows, "random_state": seed}
        # Random cuts need more columns to choose from than the usual square root, but not half of a wide table.
        columns = min((X.shape[1] + 1) // 2, int(3 * np.sqrt(X.shape[1])))
        self.models = [
            RandomForestClassifier(_TREES, min_samples_leaf=leaf, **common),
            ExtraTreesClassifier(_TREES, min_samples_leaf=leaf, max_features=columns, **common),
        ]
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # on a tiny table, every tree sees a row
            for model in self.models:
                model.fit(X, y, None if np.ptp(weights) == 0 else weights)
        self.out_of_bag = self._logarithm([vars(model).pop("oob_decision_function_") for model in self.models])

    def _logarithm(self, shares: list[np.ndarray]) -> np.ndarray:
        mean = np.zeros((len(shares[0]), self.n_classes))
        mean[:, self.models[0].classes_] = np.mean(shares, axis=0)
        return np.log(mean + _FOREST_FLOOR)

    def scores(self, rows: Rows) -> np.ndarray:
        return self._logarithm([model.predict_proba(rows.raw) for model in self.models])


@dataclass
class Pool:
    """The weighted sum of several scorers, plus a bias for each class."""

    members: list[Scorer]
    factors: np.ndarray
    bias: np.ndarray | float = 0.0

    def scores(self, rows: Rows) -> np.ndarray:
        return np.tensordot(self.factors, [member.scores(rows) for member in self.members], axes=1) + self.bias


def pooled(members: list[Scorer], factors: np.ndarray, bias: np.ndarray) -> Scorer:
    """A `Pool`, or the one linear model that a sum of linear models is, which takes less room."""
    linear = [member.coef for member in members if isinstance(member, Linear)]
    if len(linear) < len(members):
        return Pool(members, factors, bias)
    coef = np.tensordot(factors, linear, axes=1)
    coef[-1] += bias
    return Linear(coef.astype(np.float32))


@dataclass
class HeldOut:
    """The classes of some labelled rows, and their scores by classifiers that have seen neither them nor a copy."""

    truth: np.ndarray
    #: By the plain classifier, and by its logistic regression alone.
    scores: np.ndarray
    linear_scores: np.ndarray

    def accuracy(self) -> float:
        """The share that the plain classifier labels rightly. NaN if no row could be held out."""
        return float(np.mean(self.scores.argmax(axis=1) == self.truth)) if len(self.truth) else np.nan

    def recall(self) -> np.ndarray:
        """The same for each class."""
        members = indicator(self.truth, self.scores.shape[1])
        with np.errstate(invalid="ignore"):
            return (self.scores.argmax(axis=1) == self.truth) @ members / members.sum(axis=0)

    def margin(self) -> float:
        """How far the rows lie on their own class's side of the linear boundary, in standard deviations.

        One cloud that a rule cuts in two gives 1.3, and two clouds whose centres are four deviations apart give 2.
        """
        if not len(self.truth):
            return 0.0
        own = indicator(self.truth, self.linear_scores.shape[1]) > 0
        margins = self.linear_scores[own] - np.where(own, -np.inf, self.linear_scores).max(axis=1)
        return float(margins.mean() / max(margins.std(), TINY))


def _held_out_folds(y: np.ndarray, original: np.ndarray, rng: np.random.RandomState) -> list[np.ndarray]:
    """Enough folds to hold out in turn. None takes the last rows of a class away from the rest."""
    found: list[np.ndarray] = []
    for fold in folds(y, original, _FOLDS, rng):
        is_the_last = ~np.isin(y[fold], np.delete(y, fold))
        spared = fold[~np.isin(original[fold], original[fold[is_the_last]])]
        if len(spared) and sum(map(len, found)) < _ENOUGH_HELD_OUT:
            found.append(spared)
    return found


def _forests(
    known: Domains, raw: Matrix, weights: np.ndarray, original: np.ndarray, rng: np.random.RandomState
) -> tuple[Forests, np.ndarray]:
    """Forests, and each row's scores by the trees that saw neither it nor a copy. One row stands for its copies."""
    shuffled = rng.permutation(len(original))
    chosen = shuffled[np.unique(original[shuffled], return_index=True)[1]]
    forests = Forests(raw[chosen], known.y[chosen], np.bincount(original, weights), known.n_classes, rng.randint(2**31))
    return forests, vars(forests).pop("out_of_bag")[original]


def fit_plain(
    known: Domains, raw: Matrix, weights: np.ndarray, *, C: float, partner: str | None, rng: np.random.RandomState
) -> tuple[Scorer, HeldOut]:
    """Logistic regression and its `partner`, "trees" or "naive Bayes", weighed and calibrated on held-out rows."""

    def linear_members(rows: np.ndarray) -> list[Scorer]:
        logistic = _logistic(part := known.take(rows), weights[rows], C)
        return [logistic, _bayes(part, weights[rows])] if partner == "naive Bayes" else [logistic]

    everything, original = np.arange(len(known.y)), originals(raw)
    members = linear_members(everything)
    held, unseen = everything[:0], np.zeros((len(members), 0, known.n_classes))
    for fold in _held_out_folds(known.y, original, rng):
        found = [member.scores(Rows(None, known.X[fold])) for member in linear_members(np.delete(everything, fold))]
        held, unseen = np.append(held, fold), np.hstack([unseen, found])
    if partner == "trees":
        forests, out_of_bag = _forests(known, raw, weights, original, rng)
        members, unseen = [*members, forests], np.vstack([unseen, out_of_bag[None, held]])

    factors, bias = calibration(unseen, known.one_hot[held])
    return pooled(members, factors, bias), HeldOut(known.y[held], np.tensordot(factors, unseen, 1) + bias, unseen[0])
