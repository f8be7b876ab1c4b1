"""Measurements of a task's data, stored like runs so that the book builds with no data."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import numpy as np

from tlcore.data.cache import fingerprint
from tlcore.data.corpus import Corpus
from tlcore.methods.autoencoders.marginal_filter import MarginalFilter
from tlcore.study.benchmarks import benchmark, data_identity, load, task_domains
from tlcore.study.grid import STUDY_BEHAVIOUR
from tlcore.study.protocols import Split, make_split

# How many of the most frequent kept and dropped features are named.
_NAMED_FEATURES = 10
# A sketch holds the features along this many fixed directions.
_DIRECTIONS = 4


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


class Instrument(NamedTuple):
    """Raise `behaviour` when a change alters what `measure` gives.

    With `few_images`, a handful of images pass through the extractor itself, and its cache is not used.
    """

    measure: Callable[[Corpus, Split], dict[str, Any]]
    behaviour: int = 1
    tolerance: float = 0
    few_images: bool = False


INSTRUMENTS = {
    "census": Instrument(census),
    "kept-words": Instrument(kept_words),
    "feature-sketch": Instrument(feature_sketch, tolerance=1, few_images=True),
}


@dataclass(frozen=True)
class Probe:
    """One of the `INSTRUMENTS`, applied to a task's split at seed 0."""

    data: str
    protocol: str
    task: str
    instrument: str
    backbone: str = ""

    def fields(self) -> dict[str, Any]:
        return asdict(self)

    def key(self) -> str:
        where = [self.data, self.protocol, self.task, data_identity(self.data, self.backbone)]
        return fingerprint([STUDY_BEHAVIOUR, where, self.instrument, INSTRUMENTS[self.instrument].behaviour])

    def measure(self) -> dict[str, Any]:
        instrument = INSTRUMENTS[self.instrument]
        corpus = load(self.data, self.backbone, task_domains(self.task), few=instrument.few_images)
        return instrument.measure(corpus, make_split(corpus, benchmark(self.data), self.protocol, self.task, 0))
