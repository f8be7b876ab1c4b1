"""A plain space in which rows can be compared, whatever the method: for likeness, for the picture, and for studies."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import scipy.sparse as sp

from tlcore.adapt.columns.pipeline import Features
from tlcore.methods.numerics.columns import dense
from tlcore.methods.numerics.domains import Matrix
from tlcore.methods.numerics.scaling import Scaler, unit_rows
from tlcore.methods.numerics.tables import TableEncoder

# A word that more than this share of the texts hold says little about any two being alike. Where the counts have more
# filled cells than the second number, such words are left out, since they would be most of the work of comparing.
_COMMON_SHARE, _LARGE_COLLECTION = 0.05, 200_000


class Space:
    """Words become tf-idf weights, images' features get unit length, and a table's columns are standardised.

    The columns named in `dates` are blanked, so that no row is unusual merely for being late.
    """

    dates: Sequence[str] = ()

    def __init__(self, features: Features, *, images: bool, dates: Sequence[str] = ()) -> None:
        self.words = self.encoder = self.scaler = None
        self.dates = dates
        if features.counts is not None:
            n_texts, n_words = features.counts.shape
            holders = np.bincount(features.counts.indices, minlength=n_words)
            self.telling = holders <= (_COMMON_SHARE * n_texts if features.counts.nnz > _LARGE_COLLECTION else n_texts)
            self.telling |= not self.telling.any()
            self.words = Scaler(features.counts[:, self.telling], "counts")
        if isinstance(features.values, pd.DataFrame):
            self.encoder = TableEncoder(self._undated(features.values))
        if features.values is not None and not images:
            has_categories = self.encoder is not None and self.encoder.categories
            self.scaler = Scaler(self._numbers(features), "columns" if has_categories else "auto")

    def _undated(self, table: pd.DataFrame) -> pd.DataFrame:
        return table.assign(**dict.fromkeys(self.dates, 0.0))

    def _numbers(self, features: Features) -> Matrix:
        return features.values if self.encoder is None else self.encoder(self._undated(features.values))

    def __call__(self, features: Features) -> Matrix:
        parts = [] if self.words is None else [self.words(features.counts[:, self.telling])]
        if features.values is not None:
            parts.append((self.scaler or unit_rows)(self._numbers(features)))
        if self.words is None:
            return (parts[0] if self.encoder is None else dense(parts[0])).astype(np.float32)
        return sp.hstack(list(map(sp.csr_array, parts)), "csr", dtype=np.float32)
