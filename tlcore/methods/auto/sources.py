"""Label-free judgements of the sources: which to trust, how much, and whether the target differs at all."""

import itertools
from dataclasses import replace

import numpy as np

from tlcore.methods.numerics.domains import Domains
from tlcore.methods.numerics.linalg import class_means, neighbours
from tlcore.methods.numerics.scaling import unit_rows

_LIGHTEST_ROW = 1 / 6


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
    pairs, index = neighbours(rows, rows, 2)[1], np.arange(2 * size)
    other = np.where(pairs[:, 0] == index, pairs[:, 1], pairs[:, 0])
    # With no shift, a row's neighbour is of its own domain half the time. This is three deviations more.
    return bool(np.mean(other // size == index // size) > 0.5 + 1.25 / np.sqrt(size))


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
        nearest = neighbours(target[rng.permutation(len(target))[:1000]], source, 5)[1]
        rates = (np.bincount(origin[nearest].ravel(), minlength=len(data.sources)) + 1) / np.bincount(origin)
        rows = np.maximum(rates / rates.max(), _LIGHTEST_ROW)[origin]
        weights[data.source] = rows / rows.mean()
    return weights
