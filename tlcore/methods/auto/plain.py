"""The best classifier that does not adapt: logistic regression, with trees for tables or naive Bayes for words."""

import warnings
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning

from tlcore.methods.auto.bayes import WordCounts
from tlcore.methods.auto.votes import Linear, Rows, Scorer, calibration
from tlcore.methods.base import class_coefficients
from tlcore.methods.numerics.domains import Domains, Matrix
from tlcore.methods.numerics.logistic import logistic_regression

#: Logistic regression's inverse penalty for rows of unit length, for words, and for a table's standardised columns.
C_EMBEDDING, C_WORDS, C_TABLE = 30, 3, 300
# The logit of a class with no rows.
_ABSENT_LOGIT = -30
# The labelled rows are dealt into this many folds, and folds are held out until they hold this many rows in all.
_FOLDS, _ENOUGH_HELD_OUT = 4, 700
# Each of the two forests has this many trees. A tree sees at most this many rows, and has at most about this many
# leaves, so that a large table does not make a huge model.
_TREES, _ROWS_A_TREE, _MOST_LEAVES = 60, 50_000, 4000
# Added to a forest's probabilities, since a class that no tree names is unlikely but not impossible.
_FOREST_FLOOR = 0.01


def logistic(data: Domains, weights: np.ndarray, C: float) -> np.ndarray:
    """Logistic regression on the labelled rows: one column a class, with the bias last."""
    known = data.take(data.labelled)
    coef = np.zeros((data.X.shape[1] + 1, data.n_classes))
    coef[-1] = np.where(known.one_hot.any(axis=0), 0, _ABSENT_LOGIT)
    if len(present := np.unique(known.y)) > 2 and sp.issparse(known.X) and known.X.shape[1] > len(known.y):
        # With many classes and more words than texts, the dual problems of one class against the rest are far quicker.
        one = logistic_regression(C, solver="liblinear", dual=True, tol=1e-2, random_state=0)
        for label in present:
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                warnings.simplefilter("ignore", FutureWarning)  # the dual solver stays until scikit-learn 1.14
                one.fit(known.X, known.y == label, weights[data.labelled])
            coef[:, label] = np.append(one.coef_, one.intercept_)
    elif len(present) > 1:
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            model = logistic_regression(C, max_iter=300).fit(known.X, known.y, weights[data.labelled])
        coef[:, model.classes_] = class_coefficients(model, 0.5)
    return coef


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
    """The weighted sum of several scorers."""

    members: list[Scorer]
    factors: np.ndarray

    def scores(self, rows: Rows) -> np.ndarray:
        return np.tensordot(self.factors, [member.scores(rows) for member in self.members], axes=1)


@dataclass
class HeldOut:
    """Labelled rows, by position, as the plain classifier scores them when it has not seen them."""

    rows: np.ndarray
    truth: np.ndarray
    scores: np.ndarray
    #: The scores of each member alone, by its name.
    members: dict[str, np.ndarray]

    def accuracy(self, scores: np.ndarray | None = None) -> float:
        """The share that these scores, or the plain classifier's, label rightly. NaN if no row could be held out."""
        right = (self.scores if scores is None else scores).argmax(axis=1) == self.truth
        return float(right.mean()) if len(right) else np.nan


def _folds(y: np.ndarray) -> list[np.ndarray]:
    """Positions to hold out in turn, each with its share of every class. A class's only row is never held out."""
    shuffled = np.random.RandomState(0).permutation(np.flatnonzero(np.bincount(y)[y] > 1))
    by_class = shuffled[np.argsort(y[shuffled], kind="stable")]
    folds = [by_class[start::_FOLDS] for start in range(min(_FOLDS, len(by_class)))]
    held_before = np.cumsum([0, *map(len, folds)])
    return [fold for fold, count in zip(folds, held_before, strict=False) if count < _ENOUGH_HELD_OUT]


def fit_plain(
    data: Domains, raw: Matrix, weights: np.ndarray, *, C: float, partner: str | None, seed: int
) -> tuple[Scorer, HeldOut]:
    """Logistic regression and its `partner`, "trees" or "naive Bayes", weighed and calibrated on held-out rows."""
    labelled = np.flatnonzero(data.labelled)
    known, weights = data.take(labelled), weights[labelled]
    folds = _folds(known.y)
    held = np.concatenate([np.arange(0), *folds])

    parts = [np.zeros((0, data.n_classes))]
    for fold in folds:
        rest = np.delete(np.arange(len(labelled)), fold)
        parts.append(Linear(logistic(known.take(rest), weights[rest], C)).scores(Rows(None, known.X[fold])))
    members: list[Scorer] = [Linear(logistic(known, weights, C))]
    unseen = {"logistic regression": np.vstack(parts)}
    if partner == "trees":
        forests = Forests(raw[labelled], known.y, weights, data.n_classes, seed)
        members.append(forests)
        unseen[partner] = vars(forests).pop("out_of_bag")[held]
    elif partner == "naive Bayes":
        shares = known.one_hot * weights[:, None]
        counts = WordCounts(known.X.T @ shares)
        members.append(counts.as_linear())
        unseen[partner] = counts.leaving_out(known.X[held], shares[held])

    stacked = np.stack(list(unseen.values()))
    factors = calibration(stacked, known.one_hot[held])
    linear = [member.coef for member in members if isinstance(member, Linear)]
    pool: Scorer = Pool(members, factors)
    if len(linear) == len(members):  # then their sum is one linear model, which takes less room
        pool = Linear(np.tensordot(factors, linear, axes=1).astype(np.float32))
    return pool, HeldOut(labelled[held], known.y[held], np.tensordot(factors, stacked, 1), unseen)
