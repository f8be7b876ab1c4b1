"""One classifier with nothing to tune, built to do no harm."""

import itertools
import warnings
from dataclasses import replace

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.utils import check_random_state

from tlcore.methods.base import TransferClassifier
from tlcore.methods.domains import Domains, Matrix
from tlcore.methods.linalg import Projection, class_means, nearest
from tlcore.methods.prototypes import Prototypes, neighbour_means
from tlcore.methods.scaling import unit_rows
from tlcore.methods.settings import choice, estimator

_WIDTH = 256
_FEWEST_TARGET_ROWS = 20
_MOST_TARGET_ROWS = 10_000


def _logistic(data: Domains) -> np.ndarray:
    """Logistic regression on the labelled rows: one column a class, with the bias last."""
    known = data.take(data.labelled)
    coef = np.zeros((data.X.shape[1] + 1, data.n_classes))
    coef[-1] = np.where(known.one_hot.any(axis=0), 0, -30)
    if len(set(known.y)) > 1:
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            model = LogisticRegression(C=30, max_iter=300).fit(known.X, known.y)
        fitted = np.vstack([model.coef_.T, model.intercept_])
        coef[:, model.classes_] = fitted if fitted.shape[1] > 1 else fitted * [-0.5, 0.5]
    return coef


def _agreement(a: Domains, b: Domains) -> float:
    """How far above chance a's class means label b, on the classes that both hold; NaN if too few."""
    shared = np.intersect1d(a.y, b.y)
    if len(shared) < 2:
        return np.nan
    b = b.take(np.isin(b.y, shared))
    ours, theirs = (class_means(side.X, side.y, side.n_classes)[shared] for side in (a, b))
    guess = shared[((b.X - theirs.mean(axis=0)) @ unit_rows(ours - ours.mean(axis=0)).T).argmax(axis=1)]
    return float(np.mean([np.mean(guess[b.y == label] == label) for label in shared]) - 1 / len(shared))


def trusted_sources(data: Domains) -> np.ndarray:
    """The sources that agree with the other labelled domains at least a fifth as well as the best one."""
    groups = [data.take(data.labelled & (data.domain == domain)) for domain in (*data.sources, -1)]
    table = np.full((len(groups),) * 2, np.nan)
    for i, j in itertools.permutations(range(len(groups)), 2):
        table[i, j] = _agreement(groups[i], groups[j])
    scores = np.ma.masked_invalid(table + table.T).mean(axis=1)[:-1]
    best = scores.filled(0).max()
    return data.sources[scores.filled(best) >= best / 5] if best > 0.1 else data.sources


def shifted(data: Domains, rng: np.random.RandomState) -> bool:
    """Whether the target can be told from the sources, by its mean or by its nearest neighbours."""
    source, target = data.X[data.source], data.X[data.target]
    noise = data.X.var(axis=0).sum() * (1 / len(source) + 1 / len(target))
    if np.sum((source.mean(axis=0) - target.mean(axis=0)) ** 2) > 3 * noise:
        return True
    size = min(len(source), len(target), 1000)
    rows = np.vstack([side[rng.permutation(len(side))[:size]] for side in (source, target)])
    pairs, index = nearest(rows, rows, 2)[0], np.arange(2 * size)
    other = np.where(pairs[:, 0] == index, pairs[:, 1], pairs[:, 0])
    # With no shift, a row's neighbour is of its own domain half the time. This is three deviations more.
    return bool(np.mean(other // size == index // size) > 0.5 + 1.25 / np.sqrt(size))


def _align_sources(data: Domains) -> Domains:
    """Remove each source's offset from the pooled class means, whatever classes it holds."""
    X, means = data.X.copy(), class_means(data.X[data.source], data.y[data.source], data.n_classes)
    for rows in (data.domain == source for source in data.sources):
        X[rows] -= (X[rows] - means[data.y[rows]]).mean(axis=0)
    return replace(data, X=X)


@estimator
class AutoTransfer(TransferClassifier):
    r"""Self-training from source prototypes, behind three label-free checks.

    1. A source whose labels contradict the other sources' is dropped.
    2. If the target cannot be told from the sources, the result is logistic regression.
    3. The target is labelled twice: once centred on the source, which removes a shift but assumes
       the source's class proportions, and once as it is. The labelling with the higher score stays:

    .. math:: \text{neighbours that agree} + \text{mean confidence} - 0.3 \sum_c \pi_c^2

    A target of under 20 rows gets logistic regression. One of over 10,000 is sampled for fitting.

    Parameters
    ----------
    strategy : {"auto", "centred", "uncentred", "source-only"}
        Forces the outcome of checks 2 and 3, for ablations.
    screen_sources : bool
        Whether check 1 runs.

    Attributes
    ----------
    strategy_ : str
        What was chosen.
    sources_, source_weights_ : ndarray
        Each source's `sample_domain` value, and its share of the rows that were used.

    Examples
    --------
    >>> X = [[0, 1], [1, 0], [0.2, 0.9], [0.9, 0.3]]
    >>> AutoTransfer().fit(X, [0, 1, -1, -1], sample_domain=[0, 0, -1, -1]).predict(X[2:]).tolist()
    [0, 1]
    """

    stochastic = False

    strategy: str = choice("auto", "centred", "uncentred", "source-only")
    screen_sources: bool = choice(True, False)

    def _fit(self, data: Domains) -> None:
        rng = check_random_state(0 if self.random_state is None else self.random_state)
        self.projection_ = Projection(data.X, _WIDTH)
        small = replace(data, X=self.projection_(data.X))
        self.sources_ = data.sources
        kept = np.isin(data.domain, trusted_sources(small) if self.screen_sources else data.sources)
        self.source_weights_ = np.array([np.mean(data.domain[kept] == source) for source in data.sources])
        kept |= data.target & data.labelled
        kept[rng.permutation(np.flatnonzero(data.target))[:_MOST_TARGET_ROWS]] = True
        data, small = data.take(kept), _align_sources(small.take(kept))

        adapt = self.strategy != "source-only" and data.target.sum() >= _FEWEST_TARGET_ROWS
        if adapt and self.strategy == "auto":
            adapt = shifted(small, rng)
        if not adapt:
            self.strategy_, self.coef_ = "source-only", _logistic(data)
            return
        target, linear = small.X[small.target], _logistic(small)
        gap = target.mean(axis=0) - small.X[small.source].mean(axis=0)
        shifts = {"uncentred": 0 * gap, "centred": gap}
        fits = {
            name: Prototypes(small, shifts[name], linear)
            for name in shifts
            if self.strategy in {name, "auto"}
        }
        graph = neighbour_means(unit_rows(target - target.mean(axis=0)))
        self.strategy_ = max(fits, key=lambda name: fits[name].coherence(graph))
        self.prototypes_ = fits[self.strategy_]

    def _scores(self, X: Matrix) -> np.ndarray:
        if self.strategy_ == "source-only":
            return X @ self.coef_[:-1] + self.coef_[-1]
        return self.prototypes_.scores(self.projection_(X))
