"""A finished adaptation, and what can be measured about it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import cross_val_score

from tlcore.adapt.checking.estimate import with_labels
from tlcore.adapt.checking.overlap import Overlap, overlap
from tlcore.adapt.checking.strays import Likeness
from tlcore.adapt.checking.verdict import Evidence, Verdict, judge, opening
from tlcore.adapt.columns.pipeline import Features
from tlcore.adapt.fitting.classifiers import Labels, stages
from tlcore.adapt.fitting.model import Model
from tlcore.adapt.fitting.screening import shifts
from tlcore.adapt.reading.base import UserDomain
from tlcore.methods.auto.estimate import Estimate, missed_classes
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
    tested: np.ndarray
    tested_confidence: np.ndarray
    #: The fitted AutoTransfer that the estimate comes from. It is the model's own classifier, unless that is another.
    judge: Any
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
        return stages(self.model.classifier)[-1]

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

    @property
    def _last_judge(self) -> Any:
        return stages(self.judge)[-1]

    @property
    def held_out_accuracy(self) -> float:
        """The share of labelled rows that the classifier behind `plain` labels rightly when it has not seen them."""
        return self._last_judge.held_out_accuracy_

    @cached_property
    def _judged(self) -> np.ndarray:
        return self.judge.predict_proba(self.parts[-1].only)

    @cached_property
    def estimate(self) -> Estimate:
        """The share of the labels that are probably right: its `accuracy`, from `low` to `high`, all from 0 to 1.

        It needs no target labels, and uses any that there are.
        """
        prior, confidence = self._last_judge.estimate_, self.tested_confidence
        if self.judge is not self.model.classifier:  # another method's confidence is not calibrated
            chances = self._judged
            theirs = np.sum(chances * (self.tested[:, None] == self.judge.classes_), axis=1)
            # Where the two disagree, either may be right, so the interval widens.
            gap = np.mean(chances.max(axis=1) - theirs)
            prior = Estimate.around(max(prior.accuracy - gap, 0), prior.reach + gap)
            confidence = np.full(len(theirs), prior.accuracy)
        labelled, right = self.predictions.index.isin(self.scored.index), self.tested == np.array(self.target.labels)
        return with_labels(prior, confidence, labelled, right, learnt=bool(self.labels.shown.any()))

    @cached_property
    def class_table(self) -> pd.DataFrame:
        """Each class's rows and shares, and the percentage of its labelled rows that are found."""
        judged, classes = self._last_judge, self.judge.classes_
        in_sources = pd.Series(self.labels.y[self.labels.domain >= 0]).value_counts(normalize=True)
        table = {
            "Rows given this label": self.predictions.prediction.value_counts().reindex(classes, fill_value=0),
            "Estimated share (%)": 100 * judged.class_shares_,
            "Share in the sources (%)": 100 * in_sources.reindex(classes, fill_value=0),
            "Found in held-out source rows (%)": 100 * judged.held_out_recall_,
            "Found in labelled target rows (%)": 100 * self.scored.groupby("label").right.mean().reindex(classes),
        }
        return pd.DataFrame(table, index=classes).rename_axis(None).dropna(axis=1, how="all").round(1)

    def _unfound(self) -> list[str]:
        """The classes that the labels miss, by the held-out source rows or by the target's own labels."""
        scored = self.scored
        by_sources = set(self._last_judge.unfound_classes_) - set(scored.label[scored.right])
        if self.judge is not self.model.classifier:  # another method may miss what the judge finds, or the reverse
            by_judge = self.judge.classes_[self._judged.argmax(axis=1)]
            by_sources = {*by_sources, *missed_classes(by_judge, self.tested)} - set(self.tested)
        by_target = set(missed_classes(scored.label.to_numpy(), scored.prediction.to_numpy()))
        if self.labels.shown.any():  # corrections are mistakes by their nature, so only the other rows can tell
            named = self.predictions.prediction.drop(scored.index).value_counts()
            by_target = by_target - set(named.index) if len(named) else set()
        return sorted(map(str, by_sources | by_target))

    @cached_property
    def column_shifts(self) -> pd.Series:
        """How much each column of a table differs between the sources and the target, from 0 to 1. The most first."""
        schema, table = self.model.pipeline.schema, self.features.values
        return (
            pd.Series(dtype=float) if schema is None or table is None else shifts(schema, table, self.labels.domain < 0)
        )

    @cached_property
    def verdict(self) -> Verdict:
        """Whether the labels can be trusted, and why."""
        classifier, texts = self.model.classifier, self.parts[-1].counts
        evidence = Evidence(
            estimate=self.estimate,
            trust=self._last_judge.trust_,
            unfound=self._unfound(),
            stages=stages(classifier),
            predictions=self.predictions,
            changed=int(np.sum(self.plain != classifier.classes_[self.shares.argmax(axis=1)])),
            held_out_accuracy=self.held_out_accuracy,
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
        """What the user should know, a sentence each: the estimate, the verdict, its reasons, and the notes."""
        return [opening(self.estimate), self.verdict.headline, *self.verdict.reasons, *self.notes]
