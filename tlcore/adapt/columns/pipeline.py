"""Turn a user's domains into features, the same way at fitting and later. No label is read here."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.utils import _safe_indexing

from tlcore.adapt.columns.ids import name_rows
from tlcore.adapt.columns.schema import Parsed, Schema, learn_schema
from tlcore.adapt.columns.words import WordCounter
from tlcore.adapt.options import Columns
from tlcore.adapt.reading.base import Expected, UserDomain
from tlcore.data.cache import DataError
from tlcore.data.encoders import encode, is_encoder
from tlcore.data.features import extract_features
from tlcore.methods.numerics.domains import Matrix

_KIND_NAMES = {"images": "images", "arrays": "a matrix", "columns": "a table or texts"}


@dataclass
class Features:
    """A domain's rows as `counts` of words, as `values` (a matrix or a DataFrame), or as both."""

    counts: Matrix = None
    values: Any = None

    @property
    def only(self) -> Any:
        """The one part that there is, or these features themselves if there are both."""
        return self.counts if self.values is None else self.values if self.counts is None else self

    def __getitem__(self, rows: np.ndarray) -> "Features":
        return Features(*(None if part is None else _safe_indexing(part, rows) for part in (self.counts, self.values)))


def stacked(parts: Sequence[Features]) -> Features:
    def stack(blocks: list[Any]) -> Any:
        if blocks[0] is None:
            return None
        if isinstance(blocks[0], pd.DataFrame):
            return pd.concat(blocks, ignore_index=True)
        return sp.vstack(list(map(sp.csr_array, blocks)), "csr") if any(map(sp.issparse, blocks)) else np.vstack(blocks)

    return Features(stack([part.counts for part in parts]), stack([part.values for part in parts]))


@dataclass
class Pipeline:
    """Images pass through the `backbone`, tables through the `schema`, and their texts through the `counters`.

    A matrix has `width` columns, and its missing cells take `fill`, the columns' medians.
    """

    kind: str
    backbone: str
    schema: Schema | None = None
    counters: list[Any] = field(default_factory=list)
    width: int | None = None
    fill: Any = None

    @property
    def expected(self) -> Expected:
        return Expected(frozenset(self.schema.features if self.schema else ()), width=self.width)

    @property
    def encodes_sentences(self) -> bool:
        return bool(self.counters) and is_encoder(self.backbone)

    def __call__(self, domain: UserDomain, options: Columns, device: str = "cpu") -> Features:
        """The features of a later domain."""
        self._check(domain)
        if self.schema is None:
            return self._untabled(domain, device)
        parsed = self.schema.parse(domain, options)
        if not domain.named:
            name_rows(domain, options, self.schema.features)
        counts = [counter.transform(texts) for counter, texts in zip(self.counters, parsed.texts, strict=True)]
        return self._tabled(domain, parsed, counts, device)

    def _check(self, domain: UserDomain) -> None:
        if domain.kind != self.kind:
            raise DataError(
                f"{domain.path} holds {_KIND_NAMES[domain.kind]}, but the first source holds {_KIND_NAMES[self.kind]}."
            )
        if self.kind == "arrays" and (width := domain.values.shape[1]) != self.width:
            raise DataError(f"{domain.path} has {width} features, but the first source has {self.width}.")

    def _untabled(self, domain: UserDomain, device: str) -> Features:
        if self.kind == "images":
            return Features(values=extract_features(domain.values, self.backbone, device))
        return Features(values=self._filled(domain, domain.values))

    def _filled(self, domain: UserDomain, X: Matrix) -> Matrix:
        if not (gaps := np.isnan(X.data if sp.issparse(X) else X).sum()):
            return X
        if sp.issparse(X):
            raise DataError(f"{domain.path}: the sparse matrix holds NaN.")
        domain.note(f"{gaps:,} missing cells took their column's median.")
        return np.where(np.isnan(X), self.fill, X)

    def _tabled(self, domain: UserDomain, parsed: Parsed, counts: list[Matrix], device: str) -> Features:
        table = parsed.table
        if self.fill is not None:  # the classifier takes a matrix with no gaps
            return Features(values=self._filled(domain, table.to_numpy(dtype=float)))
        if self.encodes_sentences:
            # Each text is encoded once, so that its copies get the very same vector.
            position, texts = pd.factorize(pd.Series(map(" ".join, zip(*parsed.texts, strict=True))))
            vectors = encode(list(texts), self.backbone, device)[position]
            table = pd.concat([table, pd.DataFrame(vectors).add_prefix("(meaning) ")], axis=1)
        words = sp.csr_array(sp.hstack(counts, "csr")) if counts else None
        return Features(words, table if table.shape[1] else None)


def learn_pipeline(
    domains: Sequence[UserDomain], n_sources: int, options: Columns, backbone: str, device: str
) -> tuple[Pipeline, list[Features]]:
    """The pipeline for these domains, of which the sources come first, and the features of each."""
    first = domains[0]
    pipeline = Pipeline(first.kind, backbone, width=first.values.shape[1] if first.kind == "arrays" else None)
    for domain in domains:
        pipeline._check(domain)
    if first.kind == "columns":
        return pipeline, _learn_tables(pipeline, domains, n_sources, options, device)

    # An image list has checked the options against its own columns, and an array file its ids.
    named = [pair for pair in options.named() if not (first.kind == "arrays" and pair[0] == "--id")]
    if named and not any(domain.kind == "images" and domain.path.is_file() for domain in domains):
        raise DataError(f"{first.path} has no columns, so {named[0][0]} {named[0][1]!r} names nothing.")
    if first.kind == "arrays":
        dense = [domain.values for domain in domains if not sp.issparse(domain.values)]
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # a column with no value
            pipeline.fill = np.nan_to_num(np.nanmedian(np.vstack(dense), axis=0)) if dense else 0
    return pipeline, [pipeline._untabled(domain, device) for domain in domains]


def _learn_tables(
    pipeline: Pipeline, domains: Sequence[UserDomain], n_sources: int, options: Columns, device: str
) -> list[Features]:
    pipeline.schema, parsed = learn_schema(domains, n_sources, options)
    for number, domain in enumerate(domains):
        if not domain.named:  # only the target must have the id that the user names
            name_rows(
                domain, options if number >= n_sources else Columns(ignore=options.ignore), pipeline.schema.features
            )
    bounds = np.cumsum([0, *(len(domain.ids) for domain in domains)])
    counts = []
    for column in zip(*(own.texts for own in parsed), strict=True):
        pipeline.counters.append(WordCounter())
        try:
            counts.append(pipeline.counters[-1].fit_transform(text for texts in column for text in texts))
        except ValueError:
            raise DataError(
                f"{domains[0].path}: a column of text holds no words. Leave it out with --ignore."
            ) from None
    if is_encoder(pipeline.backbone) and not counts:
        raise DataError(f"{pipeline.backbone} reads text, and {domains[0].path} has none. Name its column with --text.")
    return [
        pipeline._tabled(domain, own, [matrix[start:stop] for matrix in counts], device)
        for domain, own, start, stop in zip(domains, parsed, bounds, bounds[1:], strict=False)
    ]
