"""Find a source whose labels contradict those of the others."""

import itertools

import numpy as np

from tlcore.methods.auto.scorers import ramp
from tlcore.methods.numerics.domains import Domains
from tlcore.methods.numerics.linalg import class_means
from tlcore.methods.numerics.scaling import unit_rows

# A source has no weight if its agreement is the first share of the best source's, and its full weight from the second.
_TRUSTED_SHARE = (0.15, 0.3)
# Agreement says nothing if even the best is only the first number above chance, and counts in full from the second.
_TELLING_AGREEMENT = (0.05, 0.12)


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
