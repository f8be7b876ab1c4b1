"""A task's rows in the form that `fit` takes, and summaries of them, which let the book build with no data."""

from collections.abc import Callable
from dataclasses import astuple, dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.utils import _safe_indexing

from tlcore.data.cache import fingerprint
from tlcore.data.corpus import Corpus
from tlcore.methods.autoencoders.marginal_filter import MarginalFilter
from tlcore.study.benchmarks import benchmark, data_identity, load, task_domains
from tlcore.study.protocols import STUDY_BEHAVIOUR, Split, make_split

# How many of the most frequent kept and dropped features are named.
_NAMED_FEATURES = 10
# A sketch holds the features along this many fixed directions.
_DIRECTIONS = 4


@dataclass(frozen=True)
class Task:
    """The rows of one run, with the labels that a method may see and those that score it.

    Attributes
    ----------
    X : array, sparse matrix or DataFrame
        The sources' rows, then the target's in random order. They are not scaled.
    y : ndarray
        Class numbers, with −1 on the rows whose label is hidden.
    sample_domain : ndarray
        1, 2, … for the sources in the task's order, and −1 for the target. No source is 0, since skada's reverse
        validation swaps the domains by negating them.
    labelled_target : ndarray of bool
        The target rows whose label the protocol shows. Most protocols show none.
    scored : ndarray of bool
        The rows that a run scores.
    y_true : ndarray
        The class numbers of the scored rows.
    classes : ndarray
        The name of each class number.
    """

    X: Any
    y: np.ndarray
    sample_domain: np.ndarray
    labelled_target: np.ndarray
    scored: np.ndarray
    y_true: np.ndarray
    classes: np.ndarray

    def rows(self, mask: np.ndarray) -> Any:
        """The rows of X that `mask` marks."""
        return _safe_indexing(self.X, np.flatnonzero(mask))


def make_task(corpus: Corpus, split: Split) -> Task:
    X, scored = _safe_indexing(corpus.X, split.rows), split.scored
    if isinstance(X, pd.DataFrame):  # its index would tell where each row stood before the shuffle
        X = X.reset_index(drop=True)
    domain = np.where(split.domain < 0, -1, split.domain + 1)
    return Task(X, split.visible_labels, domain, split.given, scored, split.truth[scored], split.classes)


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
    """Where the words that `MarginalFilter` keeps occur, and the most frequent kept and dropped.

    Each pair of counts is those kept, then all.
    """
    X = corpus.X[split.rows]
    kept = MarginalFilter(min_fraction=0).fit(X, sample_domain=split.domain).support_
    own, shared = (np.asarray(X[split.truth == label].sum(axis=0)) for label in (0, 1))
    kinds = {"shared": (shared > 0) & (own == 0), "both": (shared > 0) & (own > 0), "own": (shared == 0) & (own > 0)}
    by_frequency = np.argsort(-(own + shared), kind="stable")
    names = corpus.columns if corpus.columns is not None else np.arange(X.shape[1]).astype(str)
    names, is_kept = names[by_frequency], kept[by_frequency]
    return {
        "words": {kind: [int((mask & kept).sum()), int(mask.sum())] for kind, mask in kinds.items()},
        "tokens": [[int(counts[kept].sum()), int(counts.sum())] for counts in (own, shared)],
        "kept": names[is_kept][:_NAMED_FEATURES].tolist(),
        "dropped": names[~is_kept][:_NAMED_FEATURES].tolist(),
    }


def feature_sketch(corpus: Corpus, split: Split) -> dict[str, Any]:
    """A few rows' features along a few fixed directions, in percent of their length: enough to show drift."""
    X = corpus.X[split.rows[split.domain < 0]]
    along = X @ np.random.RandomState(0).normal(size=(X.shape[1], _DIRECTIONS))
    return {"sketch": (100 * along / np.linalg.norm(along)).round(2).ravel().tolist()}


class SummaryKind(NamedTuple):
    """Raise `behaviour` when a change alters what `measure` gives.

    With `few_images`, a handful of images pass through the extractor itself, and its cache is not used.
    """

    measure: Callable[[Corpus, Split], dict[str, Any]]
    behaviour: int = 1
    tolerance: float = 0
    few_images: bool = False


SUMMARY_KINDS = {
    "census": SummaryKind(census),
    "kept-words": SummaryKind(kept_words),
    "feature-sketch": SummaryKind(feature_sketch, tolerance=1, few_images=True),
}


@dataclass(frozen=True)
class Summary:
    """One of the `SUMMARY_KINDS`, applied to a task's split at seed 0."""

    data: str
    protocol: str
    task: str
    kind: str
    backbone: str = ""

    def fields(self) -> dict[str, Any]:
        """What a record holds of it, in the order of the attributes."""
        return dict(zip(("data", "protocol", "task", "instrument", "backbone"), astuple(self), strict=True))

    def key(self) -> str:
        where = [self.data, self.protocol, self.task, data_identity(self.data, self.backbone)]
        return fingerprint([STUDY_BEHAVIOUR, where, self.kind, SUMMARY_KINDS[self.kind].behaviour])

    def measure(self) -> dict[str, Any]:
        kind = SUMMARY_KINDS[self.kind]
        corpus = load(self.data, self.backbone, task_domains(self.task), few=kind.few_images)
        return kind.measure(corpus, make_split(corpus, benchmark(self.data), self.protocol, self.task, 0))
