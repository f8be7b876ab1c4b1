"""Find the target rows that a source holds too, since those flatter any score."""

import hashlib
from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp

from tlcore.adapt.columns import roles
from tlcore.adapt.columns.cells import Cells
from tlcore.adapt.columns.ids import counts_rows
from tlcore.adapt.columns.pipeline import Features
from tlcore.adapt.columns.schema import Schema
from tlcore.adapt.reading.base import UserDomain, find
from tlcore.methods.numerics.columns import dense
from tlcore.methods.numerics.domains import Matrix

# Matches are believed if chance would give fewer than the first number of them, or if they are more than the second
# number times what chance would give, plus one.
_NO_CHANCE, _BEYOND_CHANCE = 0.05, 3
# A matrix with more columns than this is compared by a hash of each row.
_NARROW = 16


class Overlap(NamedTuple):
    """Which target rows are `shared` with a source, and how many others agree with one no more than by chance."""

    shared: np.ndarray
    coincidences: int


def _digests(X: Matrix) -> list[bytes | None]:
    """A hash of each row's values. Empty rows get none."""
    X = sp.csr_array(X, dtype=np.float32).sorted_indices()
    columns, bounds = X.indices.astype(np.int64), zip(X.indptr, X.indptr[1:], strict=False)
    rows = (columns[start:stop].tobytes() + X.data[start:stop].tobytes() for start, stop in bounds)
    return [hashlib.sha1(row).digest() if row else None for row in rows]


def _records(features: Features) -> pd.DataFrame:
    parts = [] if features.counts is None else [pd.DataFrame(_digests(features.counts))]
    if isinstance(features.values, pd.DataFrame):
        parts.append(features.values)
    elif features.values is not None:
        narrow = features.values.shape[1] <= _NARROW
        parts.append(pd.DataFrame(dense(features.values) if narrow else _digests(features.values)))
    return pd.concat(parts, axis=1, ignore_index=True)


def _identifiers(source: UserDomain, target: UserDomain, schema: Schema) -> list[tuple[pd.Series, pd.Series]]:
    """The columns of both that say who or what a row is. One that numbers each file's rows afresh says nothing."""
    pairs = []
    for name in (name for name, role in schema.left_out.items() if role in {roles.ID, roles.NAMES}):
        sides = [Cells(domain, own) for domain in (source, target) if (own := find(list(domain.values), [name]))]
        if len(sides) == 2 and not all(counts_rows(side) and side.text[0] in {"0", "1"} for side in sides):
            pairs.append((sides[0].text, sides[1].text))
    return pairs


def overlap(source: UserDomain, target: UserDomain, ours: Features, theirs: Features, schema: Schema | None) -> Overlap:
    """Rows are the same if all their features and ids agree, and if that is too rare to be chance."""
    records, n = pd.concat([_records(ours), _records(theirs)], ignore_index=True), len(source.ids)
    has_values = records.notna().any(axis=1).to_numpy()
    for pair in _identifiers(source, target, schema) if schema else ():
        records[records.shape[1]] = pd.concat(pair, ignore_index=True)
    codes = pd.DataFrame({name: pd.factorize(cells, use_na_sentinel=False)[0] for name, cells in records.items()})
    hashes = pd.util.hash_pandas_object(codes, index=False)
    matches = hashes[n:].isin(hashes[:n]).to_numpy() & has_values[n:]

    # The chance that two different source rows agree everywhere: as seen, or as the columns suggest one by one.
    def agreeing(values: np.ndarray) -> float:
        counts = np.unique(values, return_counts=True)[1]
        return float(counts @ (counts - 1)) / max(n * (n - 1), 1)

    if not matches.any():
        return Overlap(matches, 0)
    by_columns = np.prod([agreeing(column[:n]) for column in codes.to_numpy().T])
    by_chance = len(matches) * -np.expm1(-n * (by_columns if codes.shape[1] > 1 else 0))
    if codes.shape[1] > 1 or source.kind == "columns":
        by_chance = max(by_chance, len(matches) * hashes[:n].duplicated(keep=False).mean())
    if by_chance < _NO_CHANCE or matches.sum() > _BEYOND_CHANCE * (by_chance + 1):
        return Overlap(matches, 0)
    return Overlap(np.zeros_like(matches), int(matches.sum()))
