"""A finished adaptation, and what can be measured about it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from sklearn.model_selection import cross_val_score

from tlcore.adapt.classifiers import Labels, TwoStages
from tlcore.adapt.model import Model
from tlcore.adapt.overlap import Overlap, overlap
from tlcore.adapt.pipeline import Features
from tlcore.adapt.readers.base import UserDomain
from tlcore.adapt.strays import Likeness
from tlcore.adapt.verdict import Evidence, Verdict, judge
from tlcore.methods.numerics.domains import Matrix
from tlcore.methods.numerics.linalg import Projection
from tlcore.methods.numerics.logistic import logistic_regression

# The picture and the distance between domains use this many rows of each, in this many singular directions.
_SAMPLE, _DIRECTIONS = 400, 64
# This many rows are offered for checking, of which at most this many are strays.
_ROWS_TO_CHECK, _MOST_STRAYS = 20, 15


@dataclass
class Result:
    """What `adapt` returns.

    Attributes
    ----------
    model : Model
        The fitted model, as saved.
    sources : list of UserDomain
        The sources as they were read, each with its `ids`, `labels` and `notes`.
    target : UserDomain
        The same for the target.
    predictions : DataFrame
        The rows of ``predictions.csv``.
    shares : ndarray
        The probability of each of the classifier's `classes_`, for each target row.
    plain : ndarray
        The target's labels by a classifier that does not adapt.
    held_out_accuracy : float
        That classifier's share of right labels on labelled rows that it has not seen.
    tested : ndarray
        The labels that are scored. They are the predictions, unless target labels were learnt from. Then each
        labelled row's comes from a fit without it.
    """

    model: Model
    sources: list[UserDomain]
    target: UserDomain
    predictions: pd.DataFrame
    shares: np.ndarray
    plain: np.ndarray
    held_out_accuracy: float
    tested: np.ndarray
    #: The features and labels of the fit. `origin` is each row's position in its own domain.
    features: Features
    labels: Labels
    origin: np.ndarray
    likeness: Likeness
    #: The features of each source's rows, those without a label too, and of the target's.
    parts: list[Features]

    @cached_property
    def sample(self) -> np.ndarray:
        """A few hundred rows of each domain, in random order within it; the target's come first."""
        rng, domain = np.random.RandomState(0), self.labels.domain
        return np.concatenate([rng.permutation(np.flatnonzero(domain == d))[:_SAMPLE] for d in np.unique(domain)])

    @cached_property
    def before(self) -> np.ndarray:
        """The sample's scaled features, before any adaptation."""
        assert self.model.examples is not None
        X = self.model.examples.space(self.features[self.sample])
        return Projection(X, _DIRECTIONS)(X)

    def after(self) -> list[Matrix]:
        """The sample as the fitted method represents it: the target's rows, then the sources'."""
        is_target, embed = self.labels.domain[self.sample] < 0, self.model.classifier.embed
        target, sources = (self.features[self.sample[side]].only for side in (is_target, ~is_target))
        return [embed(target), embed(sources, source=True)]

    def _separability(self, source: int) -> float:
        sides = [self.before[self.labels.domain[self.sample] == d] for d in (source, -1)]
        size = min(map(len, sides))
        if size < 6:
            return np.nan
        rows, side = np.vstack([rows[:size] for rows in sides]), np.repeat([0, 1], size)
        return 100 * cross_val_score(logistic_regression(10, max_iter=1000), rows, side, cv=3).mean()

    @cached_property
    def _overlaps(self) -> list[Overlap]:
        pairs = zip(self.sources, self.parts, strict=False)
        return [overlap(source, self.target, own, self.parts[-1], self.model.pipeline.schema) for source, own in pairs]

    @property
    def estimator(self) -> object:
        """The method's own estimator, which has the last word if there are two stages."""
        classifier = self.model.classifier
        return classifier.last if isinstance(classifier, TwoStages) else classifier

    @cached_property
    def source_table(self) -> pd.DataFrame:
        """Each source's rows, weight, distance from the target, and overlap with it."""
        rows = np.bincount(self.labels.domain[self.labels.domain >= 0])
        return pd.DataFrame(
            {
                "Source": [str(source.path) for source in self.sources],
                "Rows": rows,
                "Weight": np.round(getattr(self.estimator, "source_weights_", rows / rows.sum()), 2),
                "Told from the target (%)": np.round([self._separability(s) for s in range(len(rows))], 1),
                "Rows shared with the target": [found.shared.sum() for found in self._overlaps],
            }
        )

    @cached_property
    def _shared(self) -> np.ndarray:
        return np.any([found.shared for found in self._overlaps], axis=0)

    @cached_property
    def scored(self) -> pd.DataFrame:
        """The target rows that have a label. Empty if none of their labels is a class."""
        rows = self.predictions.assign(prediction=self.tested, label=self.target.labels, shared=self._shared)
        rows = rows.assign(right=rows.label == rows.prediction)
        return rows[(rows.label != "") & rows.label.isin(self.model.classifier.classes_).any()]

    @cached_property
    def to_check(self) -> pd.DataFrame:
        """The predictions most worth a look, by their rows. Strays come first, then the least certain and familiar."""
        rows = self.predictions.assign(remoteness=self.likeness.remoteness)
        rows = rows[~self.labels.shown[self.labels.domain < 0]]
        strays = rows[rows.stray].nlargest(_MOST_STRAYS, "remoteness")
        rows = rows.drop(strays.index)
        doubt = np.minimum(rows.confidence.rank(), rows.remoteness.rank(ascending=False).mask(rows.stray, np.inf))
        return pd.concat([strays, rows.loc[doubt.nsmallest(_ROWS_TO_CHECK - len(strays)).index]])

    @cached_property
    def verdict(self) -> Verdict:
        """Whether the labels can be trusted, and why."""
        classifier, known = self.model.classifier, self.labels.y[self.labels.known]
        stages = [classifier.words, classifier.last] if isinstance(classifier, TwoStages) else [classifier]
        texts = self.parts[-1].counts
        evidence = Evidence(
            stages=stages,
            predictions=self.predictions,
            changed=int(np.sum(self.plain != classifier.classes_[self.shares.argmax(axis=1)])),
            held_out_accuracy=self.held_out_accuracy,
            guessing=float(pd.Series(known).value_counts(normalize=True).max()),
            labelled=len(known),
            scored=self.scored,
            target_labels=sorted(set(self.target.labels) - {""}),
            learnt_target_labels=int(self.labels.shown.sum()),
            shared=int(self._shared.sum()),
            coincidences=max(found.coincidences for found in self._overlaps),
            words_a_text=None if texts is None or self.model.pipeline.encodes_sentences else np.median(texts.sum(1)),
        )
        return judge(evidence)

    @property
    def notes(self) -> list[str]:
        """Whatever was guessed or passed over in reading the files."""
        return [note for domain in (*self.sources, self.target) for note in domain.notes]

    def summary(self) -> list[str]:
        """What the user should know, a sentence each: the verdict, its reasons, and the notes."""
        return [self.verdict.headline, *self.verdict.reasons, *self.notes]
