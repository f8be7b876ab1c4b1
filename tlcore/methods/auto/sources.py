"""Label-free judgements of the sources: which to trust, and how much each has to say about the target."""

import itertools
from dataclasses import replace

import numpy as np

from tlcore.methods.auto.shift import SEARCHED_ROWS
from tlcore.methods.auto.votes import ramp
from tlcore.methods.numerics.domains import Domains
from tlcore.methods.numerics.linalg import class_means, neighbours
from tlcore.methods.numerics.scaling import unit_rows

# A source has no weight if its agreement is the first share of the best source's, and its full weight from the second.
_TRUSTED_SHARE = (0.15, 0.3)
# Agreement says nothing if even the best is only the first number above chance, and counts in full from the second.
_TELLING_AGREEMENT = (0.05, 0.12)
# A target row names this many source rows as its neighbours.
_NAMED_NEIGHBOURS = 5
# A row of the furthest source weighs at least this, beside one of the nearest.
_LIGHTEST_ROW = 1 / 6


def _agreement(a: Domains, b: Domains) -> float:
    """How far above chance a's class means label b, on the classes that both hold; NaN if too few."""
    shared = np.intersect1d(a.y, b.y)
    if len(shared) < 2:
        return np.nan
    b = b.take(np.isin(b.y, shared))
    ours, theirs = (class_means(side.X, side.y, side.n_classes)[shared] for side in (a, b))
    # Each side is centred on its own class means, which takes out a shift between them.
    directions = unit_rows(ours - ours.mean(axis=0)).T
    similarity = b.X @ directions - theirs.mean(axis=0) @ directions
    guess = shared[similarity.argmax(axis=1)]
    recalls = [np.mean(guess[b.y == label] == label) for label in shared]
    return float(np.mean(recalls) - 1 / len(shared))


def source_trust(data: Domains) -> np.ndarray:
    """From 0 to 1 for each source: whether its labels agree with those of the other labelled domains."""
    groups = [data.take(data.labelled & (data.domain == domain)) for domain in (*data.sources, -1)]
    table = np.full((len(groups),) * 2, np.nan)
    for i, j in itertools.permutations(range(len(groups)), 2):
        table[i, j] = _agreement(groups[i], groups[j])
    scores = np.ma.masked_invalid(table + table.T).mean(axis=1)[:-1]
    best = scores.filled(0).max()
    if not (telling := ramp(best, *_TELLING_AGREEMENT)):
        return np.ones(len(scores))
    return np.array([1 - telling * (1 - ramp(score / best, *_TRUSTED_SHARE)) for score in scores.filled(best)])


def aligned(data: Domains) -> Domains:
    """Remove each source's offset from the pooled class means, whatever classes it holds."""
    X, means = data.X.copy(), class_means(data.X[data.source], data.y[data.source], data.n_classes)
    for rows in (data.domain == source for source in data.sources):
        X[rows] -= (X[rows] - means[data.y[rows]]).mean(axis=0)
    return replace(data, X=X)


def nearness_weights(data: Domains, rng: np.random.RandomState) -> np.ndarray:
    """Row weights of mean one, by which a source's total follows its share of the target's nearest neighbours."""
    weights = np.ones(len(data.y))
    if len(data.sources) > 1:
        source, target = (unit_rows(X - X.mean(axis=0)) for X in (data.X[data.source], data.X[data.target]))
        origin = np.searchsorted(data.sources, data.domain[data.source])
        sample = target[rng.permutation(len(target))[:SEARCHED_ROWS]]
        nearest = neighbours(sample, source, _NAMED_NEIGHBOURS)[1]
        times_named = np.bincount(origin[nearest].ravel(), minlength=len(data.sources))
        rates = (times_named + 1) / np.bincount(origin)
        rows = np.maximum(rates / rates.max(), _LIGHTEST_ROW)[origin]
        weights[data.source] = rows / rows.mean()
    return weights
