"""The inputs on which estimators are timed. Each is X, y and `sample_domain`, with half the rows as the target."""

from functools import partial
from typing import Any

import numpy as np

from tlcore.data.newsgroups import load_newsgroups

Input = tuple[Any, np.ndarray, np.ndarray]


def _domains(rows: int, rng: np.random.RandomState) -> np.ndarray:
    return rng.choice([0, 1, -1, -1], rows)


def dense(rows: int, columns: int = 64) -> Input:
    """Four overlapping clouds, which each domain moves."""
    rng = np.random.RandomState(0)
    y, domain = rng.randint(4, size=rows), _domains(rows, rng)
    X = rng.normal(size=(4, columns))[y] + rng.normal(size=(3, columns))[domain] + 3 * rng.normal(size=(rows, columns))
    return X.astype(np.float32), y, domain


def table(rows: int) -> Input:
    """Eight skewed columns, each in a unit of its own."""
    X, y, domain = dense(rows, 8)
    return np.exp(X / 4) * 10.0 ** np.arange(8), y, domain


def text(rows: int, classes: int) -> Input:
    """Word counts of 20 Newsgroups. The groups are dealt into classes, and the target has groups of its own."""
    corpus, rng = load_newsgroups(), np.random.RandomState(0)
    chosen = rng.permutation(len(corpus.label))[:rows]
    X, group = corpus.X[chosen], np.unique(corpus.label, return_inverse=True)[1][chosen]
    domain = np.where(group % 2, -1, rng.randint(2, size=rows))
    in_two_posts = np.flatnonzero((X > 0).sum(axis=0) > 1)
    return X[:, in_two_posts], group // 2 % classes, domain


#: Each kind, and its two sizes in rows.
KINDS = {
    "64 dense features": (dense, (5_000, 50_000)),
    "A table of 8 columns": (table, (500, 5_000)),
    "Text of two classes": (partial(text, classes=2), (400, 4_000)),
    "Text of ten classes": (partial(text, classes=10), (400, 4_000)),
}
