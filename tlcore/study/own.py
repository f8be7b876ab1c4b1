"""The user's own labelled domains, as a benchmark."""

import re
from collections.abc import Mapping
from typing import Any

import joblib
import numpy as np
import pandas as pd
import scipy.sparse as sp

from tlcore.data.cache import DataError
from tlcore.data.corpus import Corpus
from tlcore.study.benchmarks import Benchmark, remember


def _features(name: str, X: Any) -> Any:
    X = X if isinstance(X, pd.DataFrame) else sp.csr_array(X) if sp.issparse(X) else np.asarray(X)
    if X.ndim == 0 or X.shape[0] == 0:
        raise DataError(f"The domain {name!r} has no rows.")
    return X


def _labels(name: str, y: Any, n_rows: int) -> np.ndarray:
    y = np.asarray(y, dtype=object)
    if y.shape != (n_rows,):
        raise DataError(f"The domain {name!r} has {n_rows:,} rows, but its labels have the shape {y.shape}.")
    if pd.isna(y).any():
        raise DataError(f"The domain {name!r} lacks a label in row {pd.isna(y).argmax()}. A study scores every row.")
    return y


def _stacked(parts: dict[str, Any]) -> Any:
    """All domains' rows. Tables match their columns by name, and stay a table."""
    (first_name, first), *_ = parts.items()
    tables = all(isinstance(X, pd.DataFrame) for X in parts.values())
    for name, X in parts.items():
        if tables and set(X.columns) != set(first.columns):
            odd = ", ".join(sorted(map(repr, set(X.columns) ^ set(first.columns))))
            raise DataError(f"The domains {first_name!r} and {name!r} do not both have the columns {odd}.")
        if X.shape[1:] != first.shape[1:]:
            raise DataError(f"Rows have the shape {first.shape[1:]} in {first_name!r}, but {X.shape[1:]} in {name!r}.")
    if tables:
        return pd.concat(parts.values(), ignore_index=True)
    if any(map(sp.issparse, parts.values())):
        return sp.vstack([sp.csr_array(X) for X in parts.values()], format="csr")
    return np.concatenate([np.asarray(X) for X in parts.values()])


def own_benchmark(domains: Mapping[str, tuple[Any, Any]], title: str = "own") -> str:
    """Make a benchmark of `domains`, each a pair (X, y). Returns its name: the title, and a hash of the contents."""
    if len(domains) < 2:
        raise DataError(f"A study needs at least two domains; {title} has {len(domains)}.")
    parts, labels = {}, []
    for name, pair in domains.items():
        if not str(name) or "+" in str(name) or "->" in str(name):
            raise DataError(f"Rename the domain {name!r}: a task joins the domains' names with '+' and '->'.")
        if not isinstance(pair, tuple | list) or len(pair) != 2:
            raise DataError(f"The domain {name!r} must be a pair (X, y).")
        parts[str(name)] = X = _features(name, pair[0])
        labels += _labels(name, pair[1], X.shape[0]).tolist()
    if len({isinstance(label, str) for label in labels}) > 1:
        raise DataError("The labels mix text and numbers. Use one type in every domain.")
    corpus = Corpus(_stacked(parts), np.array(labels), np.repeat(list(parts), [X.shape[0] for X in parts.values()]))
    X = corpus.X
    contents = (X.shape, X.data, X.indices, X.indptr) if sp.issparse(X) else X
    identity = joblib.hash((contents, corpus.label, corpus.domain), hash_name="sha1")
    name = f"{re.sub(r'[^A-Za-z0-9]+', '-', title).strip('-') or 'own'}-{identity[:8]}"
    remember(name, Benchmark(title, (), lambda: corpus, {domain: domain for domain in parts}, identity))
    return name
