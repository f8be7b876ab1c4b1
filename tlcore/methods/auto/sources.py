"""Label-free judgements of the sources: which to trust, how much, and whether the target differs at all."""

import itertools
from dataclasses import replace

import numpy as np

from tlcore.methods.numerics.domains import Domains
from tlcore.methods.numerics.linalg import class_means, neighbours
from tlcore.methods.numerics.scaling import unit_rows

# A source is trusted if it agrees at least this share as well as the best. If even the best is less than the
# second number above chance, agreement says nothing and all are trusted.
_TRUSTED_SHARE, _LEAST_AGREEMENT = 1 / 5, 0.1
# The domains' means differ if their squared distance is this many times what sampling alone would give.
_BEYOND_NOISE = 3
# With no shift, a row's neighbour is of its own domain half the time. This, over the root of the rows a domain, is
# three standard deviations more.
_BEYOND_HALF = 1.25
# Neighbours are searched for at most this many rows of a domain. A target row names this many source rows.
_SEARCHED_ROWS, _NAMED_NEIGHBOURS = 1000, 5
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
    similarity = (b.X - theirs.mean(axis=0)) @ unit_rows(ours - ours.mean(axis=0)).T
    guess = shared[similarity.argmax(axis=1)]
    recalls = [np.mean(guess[b.y == label] == label) for label in shared]
    return float(np.mean(recalls) - 1 / len(shared))


def trusted_sources(data: Domains) -> np.ndarray:
    """The sources that agree with the other labelled domains at least a fifth as well as the best one."""
    groups = [data.take(data.labelled & (data.domain == domain)) for domain in (*data.sources, -1)]
    table = np.full((len(groups),) * 2, np.nan)
    for i, j in itertools.permutations(range(len(groups)), 2):
        table[i, j] = _agreement(groups[i], groups[j])
    scores = np.ma.masked_invalid(table + table.T).mean(axis=1)[:-1]
    best = scores.filled(0).max()
    return data.sources[scores.filled(best) >= _TRUSTED_SHARE * best] if best > _LEAST_AGREEMENT else data.sources


def shifted(data: Domains, rng: np.random.RandomState) -> bool:
    """Whether the target can be told from the sources, by its mean or by its nearest neighbours."""
    source, target = data.X[data.source], data.X[data.target]
    noise = data.X.var(axis=0).sum() * (1 / len(source) + 1 / len(target))
    if np.sum((source.mean(axis=0) - target.mean(axis=0)) ** 2) > _BEYOND_NOISE * noise:
        return True
    size = min(len(source), len(target), _SEARCHED_ROWS)
    rows = np.vstack([side[rng.permutation(len(side))[:size]] for side in (source, target)])
    pairs, index = neighbours(rows, rows, 2)[1], np.arange(2 * size)
    other = np.where(pairs[:, 0] == index, pairs[:, 1], pairs[:, 0])
    same_domain = (other < size) == (index < size)
    return bool(same_domain.mean() > 0.5 + _BEYOND_HALF / np.sqrt(size))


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
        sample = target[rng.permutation(len(target))[:_SEARCHED_ROWS]]
        nearest = neighbours(sample, source, _NAMED_NEIGHBOURS)[1]
        times_named = np.bincount(origin[nearest].ravel(), minlength=len(data.sources))
        rates = (times_named + 1) / np.bincount(origin)
        rows = np.maximum(rates / rates.max(), _LIGHTEST_ROW)[origin]
        weights[data.source] = rows / rows.mean()
    return weights
