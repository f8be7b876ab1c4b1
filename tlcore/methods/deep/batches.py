"""Ways to draw a step's rows."""

from collections.abc import Iterator

import numpy as np

# A class's mean, or a pair of rows of one class, needs at least this many of its rows.
_FEWEST_ROWS_A_CLASS = 2


def shuffled_batches(rows: np.ndarray, size: int, rng: np.random.RandomState) -> Iterator[np.ndarray]:
    """Endless batches of up to `size` rows, reshuffled on each pass."""
    size = min(size, len(rows))
    while True:
        order = rng.permutation(rows)
        if size == 0:
            yield order
        else:
            whole_batches = len(rows) // size
            yield from order[: whole_batches * size].reshape(whole_batches, size)


def batches_of_each_class(
    rows: np.ndarray, labels: np.ndarray, size: int, rng: np.random.RandomState, *, equal: bool = False
) -> Iterator[np.ndarray]:
    """Endless batches of about `size` rows that hold every class, in its own proportion or in `equal` ones.

    `labels` are those of `rows`. Rows are drawn with replacement.
    """
    order = np.argsort(labels, kind="stable")
    _, starts, sizes = np.unique(labels[order], return_index=True, return_counts=True)
    shares = np.full(len(sizes), 1 / len(sizes)) if equal else sizes / len(rows)
    quotas = np.maximum(_FEWEST_ROWS_A_CLASS, np.rint(size * shares).astype(int))
    rows, starts, sizes = rows[order], np.repeat(starts, quotas), np.repeat(sizes, quotas)
    while True:
        yield rows[starts + rng.randint(sizes)]
