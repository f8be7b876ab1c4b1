"""Turn a user's domains into features, the same way at fitting and later."""

import hashlib
import warnings
from collections.abc import Sequence

import numpy as np
import scipy.sparse as sp
from sklearn.feature_extraction.text import CountVectorizer

from tlcore.adapt.readers.delimited import column_key
from tlcore.adapt.readers.domains import UserDomain
from tlcore.data.cache import DataError
from tlcore.data.features import extract_features
from tlcore.methods.numerics.domains import Matrix

# The vocabulary keeps this many of the most frequent words.
_MOST_WORDS = 200_000


def feature_names(source: UserDomain) -> dict[str, str]:
    """A table's columns that hold any number, by key and in the keys' order, so position never matters."""
    names = source.values.dropna(axis=1, how="all") if source.kind == "columns" else ()
    return dict(sorted((column_key(name), name) for name in names))


class Pipeline:
    """Images pass through a backbone, texts become word counts, and missing cells take the median."""

    def __init__(self, sources: Sequence[UserDomain], target: UserDomain, backbone: str) -> None:
        first = sources[0]
        self.kind, self.backbone = first.kind, backbone
        self.columns = dict(sorted(pair for source in sources[::-1] for pair in feature_names(source).items()))
        self.width = first.values.shape[1] if self.kind == "arrays" else None
        for domain in (*sources, target):
            self._check(domain)
        if self.kind == "columns" and not self.columns:
            raise DataError(f"{first.path} has no numeric column. To classify text, name its column with --text.")
        if self.kind == "texts":
            self.counter = CountVectorizer(dtype=np.float32, max_features=_MOST_WORDS)
            try:
                self.counter.fit(text for domain in (*sources, target) for text in domain.values)
            except ValueError:
                raise DataError(f"{first.path} holds no words of two or more letters.") from None
        elif self.kind != "images":
            dense = [X for X in map(self._numbers, (*sources, target)) if not sp.issparse(X)]
            with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # a column with no value
                self.fill = np.nan_to_num(np.nanmedian(np.vstack(dense), axis=0)) if dense else 0

    def _check(self, domain: UserDomain) -> None:
        if domain.kind != self.kind:
            raise DataError(f"{domain.path} holds {domain.kind}, but the first source holds {self.kind}.")
        if self.kind == "arrays" and domain.values.shape[1] != self.width:
            raise DataError(
                f"{domain.path} has {domain.values.shape[1]} features, but the first source has {self.width}."
            )
        if self.kind == "columns":
            present = set(map(column_key, domain.values))
            if missing := [name for key, name in self.columns.items() if key not in present]:
                raise DataError(
                    f"{domain.path} has no numeric column {', '.join(map(repr, missing[:8]))}, which a source has. "
                    "Add it, or leave it out with --ignore."
                )

    def _numbers(self, domain: UserDomain) -> Matrix:
        if self.kind == "arrays":
            return domain.values
        return domain.values.rename(columns=column_key)[list(self.columns)].to_numpy()

    def __call__(self, domain: UserDomain, device: str = "cpu") -> Matrix:
        self._check(domain)
        if self.kind == "images":
            return extract_features(domain.values, self.backbone, device)
        if self.kind == "texts":
            return sp.csr_array(self.counter.transform(domain.values))
        X = self._numbers(domain)
        if self.kind == "columns" and (extra := [n for n in domain.values if column_key(n) not in self.columns]):
            domain.notes.append(
                f"{domain.path}: left out, as no source has values there: {', '.join(map(repr, extra))}."
            )
        if gaps := np.isnan(X.data if sp.issparse(X) else X).sum():
            if sp.issparse(X):
                raise DataError(f"{domain.path}: the sparse matrix holds NaN.")
            domain.notes.append(f"{domain.path}: {gaps:,} missing cells took their column's median.")
            X = np.where(np.isnan(X), self.fill, X)
        return X


def row_digests(X: Matrix) -> list[bytes]:
    """A hash of each row's values, for finding rows that two domains share. Empty rows get none."""
    X = sp.csr_array(X, dtype=np.float32).sorted_indices()
    bounds = zip(X.indptr, X.indptr[1:], strict=False)
    columns = X.indices.astype(np.int64)
    rows = (columns[start:stop].tobytes() + X.data[start:stop].tobytes() for start, stop in bounds)
    return [hashlib.sha1(row).digest() if row else b"" for row in rows]
