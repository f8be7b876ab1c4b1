"""Runs that describe the data in place of scoring a method."""

from typing import Any

import numpy as np

from tlcore.data.corpus import Corpus
from tlcore.methods.autoencoders.marginal_filter import MarginalFilter
from tlcore.study.protocols import Split


def census(corpus: Corpus, split: Split) -> dict[str, Any]:
    """The target's rows by class, and its features in all and in use."""
    target = split.domain < 0
    X = corpus.X[split.rows[target]]
    return {
        "classes": np.bincount(split.truth[target]).tolist(),
        "features": X.shape[1],
        "occupied": int(np.count_nonzero((X != 0).sum(axis=0))),
        "shared_rows": len(np.intersect1d(split.rows[target], split.rows[~target])),
    }


def kept_words(corpus: Corpus, split: Split) -> dict[str, Any]:
    """Where the words that the paper's filter keeps occur, and the most frequent kept and dropped."""
    X = corpus.X[split.rows]
    kept = MarginalFilter(min_fraction=0).fit(X, sample_domain=split.domain).support_
    own, shared = (np.asarray(X[split.truth == label].sum(axis=0)) for label in (0, 1))
    kinds = {"shared": (shared > 0) & (own == 0), "both": (shared > 0) & (own > 0), "own": (shared == 0) & (own > 0)}
    order = np.argsort(-(own + shared), kind="stable")
    names = corpus.columns if corpus.columns is not None else np.arange(X.shape[1]).astype(str)
    return {
        "words": {kind: [int((mask & kept).sum()), int(mask.sum())] for kind, mask in kinds.items()},
        "tokens": [[int(counts[kept].sum()), int(counts.sum())] for counts in (own, shared)],
        "kept": names[order[kept[order]][:10]].tolist(),
        "dropped": names[order[~kept[order]][:10]].tolist(),
    }


def feature_sketch(corpus: Corpus, split: Split) -> dict[str, Any]:
    """A few rows' features along a few fixed directions: enough to tell when an extractor drifts."""
    X = corpus.X[split.rows[split.domain < 0]]
    along = X @ np.random.RandomState(0).normal(size=(X.shape[1], 4))
    return {"sketch": (100 * along / np.linalg.norm(along)).round(2).ravel().tolist()}


SKETCH = "feature-sketch"
PROBES = {"census": census, "kept-words": kept_words, SKETCH: feature_sketch}
