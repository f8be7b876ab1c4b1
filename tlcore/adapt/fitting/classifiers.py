"""Choose and fit the classifier of a job. Where rows hold both words and other values, it has two stages."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone

from tlcore.adapt.columns.pipeline import Features
from tlcore.methods import estimator_class
from tlcore.methods.auto.auto_transfer import AutoTransfer
from tlcore.methods.numerics.folds import folds, originals
from tlcore.study.methods import full_params, known_name

# The texts' scores on labelled rows come from this many fits, each without the rows that it scores.
_FOLDS = 4
# Added to a probability before its logarithm becomes a feature, so that one certainty cannot outweigh all else.
_FLOOR = 1e-3


class Labels(NamedTuple):
    """What `fit` may know of each row: its label or "", its `sample_domain`, and whether a target label is shown."""

    y: np.ndarray
    domain: np.ndarray
    shown: np.ndarray

    @property
    def known(self) -> np.ndarray:
        return (self.domain >= 0) | self.shown


def new_classifier(method: str, settings: Mapping[str, Any], seed: int, device: str) -> Any:
    """The unfitted method, with its settings checked."""
    name = known_name(method)
    full_params(name, settings)
    classifier = estimator_class(name)(random_state=seed, **settings)
    return classifier.set_params(device=device) if hasattr(classifier, "device") else classifier


def _fit(classifier: Any, X: Any, labels: Labels) -> Any:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The number of unique classes")  # one example a class is allowed here
        # The job has screened its columns already, and heeds the roles that the user gave.
        return classifier.fit(X, labels.y, labels.domain, labels.shown, screen_columns=False)


def _for_words(classifier: Any) -> Any:
    classifier = clone(classifier)
    return classifier.set_params(scaling="counts") if classifier.scaling == "auto" else classifier


@dataclass
class TwoStages:
    """The first classifier reads the `words`. Its scores join the other columns, which the `last` one reads."""

    words: Any
    last: Any

    @property
    def classes_(self) -> np.ndarray:
        return self.last.classes_

    def joined(self, features: Features, shares: np.ndarray | None = None) -> pd.DataFrame:
        shares = self.words.predict_proba(features.counts) if shares is None else shares
        scores = np.log(shares + _FLOOR)
        columns = pd.DataFrame(scores - scores.mean(axis=1, keepdims=True)).add_prefix("(words) ")
        return pd.concat([features.values.reset_index(drop=True), columns], axis=1)

    def predict_proba(self, features: Features) -> np.ndarray:
        return self.last.predict_proba(self.joined(features))

    def embed(self, features: Features, *, source: bool = False) -> Any:
        return self.last.embed(self.joined(features), source=source)


def stages(classifier: Any) -> list[Any]:
    """The estimators in a fitted classifier. The last one has the last word."""
    return [classifier.words, classifier.last] if isinstance(classifier, TwoStages) else [classifier]


def fit_classifier(classifier: Any, features: Features, labels: Labels) -> Any:
    """A fitted copy of the classifier. Its methods take `Features.only`."""
    if features.values is None:
        return _fit(_for_words(classifier), features.counts, labels)
    if features.counts is None:
        return _fit(clone(classifier), features.values, labels)

    reader = _for_words(classifier if isinstance(classifier, AutoTransfer) else AutoTransfer())
    reader.set_params(class_weight=None)  # only the last stage decides
    both = TwoStages(_fit(clone(reader), features.counts, labels), clone(classifier))
    shares, known = both.words.predict_proba(features.counts), np.flatnonzero(labels.known)
    # On rows that it has learnt from, the first stage is always right, and the last would learn to trust it blindly.
    rng = np.random.RandomState(classifier.random_state)
    for fold in folds(labels.y[known], originals(features.counts[known]), _FOLDS, rng):
        rest = np.delete(known, fold)
        if len(set(labels.y[rest])) > 1:
            as_source = Labels(labels.y[rest], np.zeros(len(rest), int), np.zeros(len(rest), bool))
            plain = clone(reader).set_params(strategy="source-only", class_shares=None)
            partial = _fit(plain, features.counts[rest], as_source)
            found = pd.DataFrame(partial.predict_proba(features.counts[known[fold]]), columns=partial.classes_)
            shares[known[fold]] = found.reindex(columns=both.words.classes_, fill_value=0)
    _fit(both.last, both.joined(features, shares), labels)
    return both
