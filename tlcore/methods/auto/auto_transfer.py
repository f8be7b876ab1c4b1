"""One classifier with nothing to tune, which estimates the target's mix of classes and adapts to it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.random import RandomState
from scipy.special import softmax
from sklearn.utils import check_random_state

from tlcore.methods.auto import geometry, plain
from tlcore.methods.auto.estimate import Estimate, estimate_accuracy, sharpness_for, unfound_classes
from tlcore.methods.auto.explanation import explain
from tlcore.methods.auto.plain import HeldOut
from tlcore.methods.auto.scorers import Rows, ramp
from tlcore.methods.auto.shares import Evidence, by_class, label_target, with_known_labels
from tlcore.methods.auto.shift import unexplained_shift
from tlcore.methods.auto.sources import source_trust
from tlcore.methods.auto.words import WordEvidence, judge_words
from tlcore.methods.base import Scoring, TransferClassifier
from tlcore.methods.numerics.domains import Domains, Matrix
from tlcore.methods.numerics.folds import sample_of_every_class
from tlcore.methods.numerics.linalg import Projection
from tlcore.methods.numerics.scaling import Scaler, holds_counts
from tlcore.methods.settings import choice, estimator

# A target of the first size has no structure to learn from, and one of the second has enough. Above the third, a
# sample of it is fitted.
_ENOUGH_TARGET_ROWS, _MOST_TARGET_ROWS = (10, 50), 10_000
# Input with at least this many columns holds words if it is counts, or if it is never negative and at most this share
# of it is filled, as tf-idf weights are.
_FEWEST_WORDS, _FILLED_BY_WORDS = 100, 1 / 8
# Trees are grown on up to this many columns. Wider input is an embedding, on which they are slow and add nothing.
_WIDEST_FOR_TREES = 1024
# A labelled target row counts as up to this many source rows, while the target's labels are the fewer.
_TARGET_LABEL_WEIGHT = 5
# Balancing treats a class as at least this common, so that one which the target lacks does not get its rows.
_RAREST_BALANCED_SHARE = 0.002


def _holds_words(X: Matrix) -> bool:
    if X.shape[1] < _FEWEST_WORDS:
        return False
    values, totals = X.data if sp.issparse(X) else X, X.sum(axis=0)
    few_filled = np.count_nonzero(values) <= _FILLED_BY_WORDS * X.shape[0] * X.shape[1]
    # A column that outweighs all the others is no word, but a measurement beside one-hot categories.
    return (few_filled and values.min(initial=0) >= 0 and 2 * totals.max() < totals.sum()) or holds_counts(X)


@estimator
class AutoTransfer(TransferClassifier):
    r"""The best plain classifier for the data, adapted to the target's own mix of classes and to its structure.

    .. math:: p(c \mid x) \propto \frac{\pi_c}{\pi^\text{source}_c}\; p_\text{plain}(c \mid x)\; q(x \mid c)^t

    The plain classifier is logistic regression, with trees for tables and naive Bayes for words, weighed and calibrated
    on held-out source rows. It labels the target. From those labels come the target's class shares :math:`\pi` and a
    model :math:`q` of its classes, which give better labels, and so on. For texts, :math:`q` counts the target's words.
    For embeddings, it follows the clusters. The trust :math:`t`, from 0 to 1, is 0 for most tables, whose classes form
    no clusters. A source whose labels contradict the others' is left out.

    Parameters
    ----------
    class_shares : mapping or sequence, optional
        The target's share of each class, if you know them: by class, or in the order of `classes_`. They are scaled
        to add up to one, and a class that is not named has none. By default they are estimated.
    class_weight : "balanced" or mapping, optional
        "balanced" labels rows as if all classes were equally common. It finds more of a rare class, at the price of
        more false alarms and a lower accuracy. A mapping gives the named classes weights of your own.
    strategy : {"auto", "centred", "uncentred", "source-only"}
        "centred" takes the target's class shares for the sources'. "uncentred" never moves the target towards the
        sources. "source-only" is the plain classifier.
    screen_sources : bool
        Whether a source that contradicts the others loses its weight.
    without : {None, "structure", "trust", "examples", "means", "neighbours", "whitening"}
        A part to leave out, to see what it is worth: all of :math:`q`; the check that sets :math:`t`, which is then 1;
        or one of the four parts of :math:`q` for clusters.

    Attributes
    ----------
    class_shares_ : ndarray
        The target's share of each of the `classes_`.
    estimate_ : Estimate
        The `accuracy` that the target's unlabelled rows probably get, from `low` to `high`. All are from 0 to 1.
    unfound_classes_ : ndarray
        The classes that it hardly ever names, and would miss if they were there.
    strategy_ : str
        "source-only" if it did not adapt, "centred" if it moved the target most of the way, and else "uncentred".
    trust_ : float
        :math:`t` above.
    explanation_ : list of str
        What was chosen and why, in sentences.
    held_out_accuracy_ : float
        The share of held-out labelled rows that the plain classifier labels rightly. Copies of a row are held out
        together. NaN if each class has one row.
    held_out_recall_ : ndarray
        The same for each class.
    sources_ : ndarray
        Each source's `sample_domain` value.
    source_weights_ : ndarray
        Each source's share of the weight.

    Examples
    --------
    >>> from tlcore import AutoTransfer
    >>> X = [[0, 1], [1, 0], [0.2, 0.9], [0.9, 0.3]]
    >>> model = AutoTransfer().fit(X, [0, 1, -1, -1], sample_domain=[0, 0, -1, -1])
    >>> model.predict(X[2:]).tolist(), model.class_shares_.round(1).tolist()
    ([0, 1], [0.5, 0.5])
    """

    behaviour = 4

    class_shares: Any = None
    class_weight: Any = None
    strategy: str = choice("auto", "centred", "uncentred", "source-only")
    screen_sources: bool = choice(True, False)
    without: str | None = choice(None, "structure", "trust", "examples", "means", "neighbours", "whitening")

    def _fit_scaling(self, data: Domains) -> Domains:
        kind = self._scaling
        if kind == "auto" and _holds_words(data.X):
            kind = "counts"
        self.scaler_ = Scaler(data.X, kind)
        self._reads_words = kind == "counts" and data.X.min() >= 0
        return data

    def _scale(self, X: Matrix) -> Matrix:
        return X  # trees read the rows as they are, so scaling waits until `_rows`

    def _rows(self, X: Matrix) -> Rows:
        return Rows(X, self.scaler_(X))

    def _fit(self, data: Domains) -> None:
        rng = check_random_state(0 if self.random_state is None else self.random_state)
        given_shares = None if self.class_shares is None else by_class("class_shares", self.class_shares, self.classes_)
        self.sources_ = data.sources
        raw, data = data.X, replace(data, X=self.scaler_(data.X))
        weights = self._row_weights(data)
        kept = data.labelled & (weights > 0)
        kept[rng.permutation(np.flatnonzero(~data.labelled))[:_MOST_TARGET_ROWS]] = True
        raw, data, weights = raw[kept], data.take(kept), weights[kept]

        held_out = self._fit_plain(data.take(data.labelled), raw[data.labelled], weights[data.labelled], rng)
        source_shares = weights @ data.one_hot / weights[data.labelled].sum()
        rows = Rows(raw[data.target], data.X[data.target])
        scores = self.plain_.scores(rows) if data.target.any() else held_out.scores
        evidence = Evidence(self.plain_, rows, scores, source_shares)
        self.scorer_, self.class_shares_, self.strategy_ = self.plain_, source_shares, "source-only"
        if self.strategy != "source-only" and data.target.any():
            given_shares = source_shares if self.strategy == "centred" and given_shares is None else given_shares
            evidence = self._with_structure(evidence, data, weights, held_out.margin(), given_shares is not None, rng)
            scores = self._adapt(evidence, data.take(data.target), given_shares)
        elif self.strategy != "source-only" and given_shares is not None:  # the target is still to come
            self.scorer_ = plain.pooled([self.plain_], np.ones(1), np.log(given_shares / source_shares))
            self.class_shares_ = given_shares
        self.trust_, self.decision_bias_ = evidence.trust, np.log(self._class_weights())
        self._judge_labels(evidence, scores, data.y[data.target] < 0, held_out)
        self.explanation_ = explain(self, source_shares, self._partner, self._doubted_sources)

    def _adapt(self, evidence: Evidence, target: Domains, given_shares: np.ndarray | None) -> np.ndarray:
        """Label the target, keep the classifier that results, and return the rows' scores."""
        scores, bias = label_target(evidence, target, given_shares)
        beliefs = softmax(scores, axis=1)
        self.scorer_ = evidence.scorer(beliefs, bias)
        self.class_shares_ = with_known_labels(beliefs, target).mean(axis=0)
        self.strategy_ = "centred" if self.strategy == "centred" or evidence.centring > 1 / 2 else "uncentred"
        return scores

    def _row_weights(self, data: Domains) -> np.ndarray:
        weights, labelled_target = np.ones(len(data.y)), data.target & data.labelled
        if labelled_target.any():
            weights[labelled_target] = np.clip(data.source.sum() / labelled_target.sum(), 1, _TARGET_LABEL_WEIGHT)
        if self.screen_sources and len(self.sources_) > 1:
            weights[data.source] = source_trust(data)[np.searchsorted(self.sources_, data.domain[data.source])]
            weights[data.labelled & ~np.isin(data.y, data.y[weights > 0])] = 1  # no class may vanish with a source
        totals = np.array([weights[data.domain == source].sum() for source in self.sources_])
        self.source_weights_, self._doubted_sources = totals / totals.sum(), len(set(data.domain[weights < 1 / 2]))
        return weights

    @property
    def _partner(self) -> str | None:
        return "naive Bayes" if self._reads_words else "trees" if self.n_features_in_ <= _WIDEST_FOR_TREES else None

    def _fit_plain(self, known: Domains, raw: Matrix, weights: np.ndarray, rng: RandomState) -> HeldOut:
        wideness = self.scaler_.row_power
        C = plain.C_WORDS if self._reads_words else plain.C_TABLE ** (1 - wideness) * plain.C_EMBEDDING**wideness
        self.plain_, held_out = plain.fit_plain(known, raw, weights, C=C, partner=self._partner, rng=rng)
        self.held_out_accuracy_, self.held_out_recall_ = held_out.accuracy(), held_out.recall()
        return held_out

    def _with_structure(
        self, start: Evidence, data: Domains, weights: np.ndarray, margin: float, shares_known: bool, rng: RandomState
    ) -> Evidence:
        """The plain classifier's evidence, with that of the target's words or clusters as far as it is trusted."""
        shift = unexplained_shift(data, weights)
        if self._reads_words:
            trust, centring = judge_words(shift, margin)
        else:
            trust, centring = geometry.judge_clusters(shift, margin, data, self.scaler_.row_power)
        enough = ramp(np.sum(~data.labelled), *_ENOUGH_TARGET_ROWS) * (self.without != "structure")
        trust = enough * (1.0 if self.without == "trust" else trust)
        if not trust:
            return start
        centring = 0.0 if self.strategy == "uncentred" else trust if shares_known else enough * centring
        common = (start.plain, start.rows, start.plain_scores, start.source_shares, trust, centring)
        if self._reads_words:
            return WordEvidence(*common)
        labelled = np.flatnonzero(data.labelled)
        examples = labelled[sample_of_every_class(data.y[labelled], geometry.MOST_EXAMPLES, rng)]
        known = data.take(examples)
        projection = Projection(data.X[np.append(examples, np.flatnonzero(data.target))], geometry.WIDTH)
        return geometry.ClusterEvidence(
            *common,
            projection=projection,
            known=replace(known, X=projection(known.X)),
            target=projection(start.rows.scaled),
            by_neighbours=geometry.neighbours_weight(margin, data.n_classes),
            without=self.without,
        )

    def _class_weights(self) -> np.ndarray:
        if self.class_weight is None:
            return np.ones(len(self.classes_))
        if isinstance(self.class_weight, Mapping):
            return by_class("class_weight", self.class_weight, self.classes_, unnamed=1)
        if self.class_weight != "balanced":
            raise ValueError(f"class_weight must be None, 'balanced' or a mapping; got {self.class_weight!r}.")
        return 1 / (self.class_shares_ + _RAREST_BALANCED_SHARE)

    def _judge_labels(self, evidence: Evidence, scores: np.ndarray, hidden: np.ndarray, held_out: HeldOut) -> None:
        """Estimate the accuracy on the `hidden` target rows, and make the probabilities agree with the estimate."""
        self.sharpness_ = 1.0
        if not len(scores):  # there is no target, and no row could be held out
            self.estimate_, self.unfound_classes_ = Estimate(1 / len(self.classes_), 0.0, 1.0), self.classes_[:0]
            return
        judged = hidden if hidden.any() else slice(None)
        scores = scores[judged]
        estimate = estimate_accuracy(evidence.plain_scores[judged], scores, self.trust_, held_out)
        if self.strategy_ != "source-only":
            if self._reads_words:  # the loop left each text out, and the classifier that is kept cannot
                scores = self.scorer_.scores(evidence.rows)[judged]
            self.sharpness_ = sharpness_for(scores, estimate.accuracy)
        chances = softmax(self.sharpness_ * scores, axis=1)
        labels = (scores + self.decision_bias_).argmax(axis=1)
        cost_of_balancing = np.mean(chances.max(axis=1) - chances[np.arange(len(labels)), labels])
        self.estimate_ = Estimate.around(max(estimate.accuracy - cost_of_balancing, 0), estimate.reach)
        self.unfound_classes_ = self.classes_[unfound_classes(held_out, evidence.source_shares, labels)]

    def _scores(self, X: Matrix) -> np.ndarray:
        return self.sharpness_ * (self.scorer_.scores(self._rows(X)) + self.decision_bias_)

    def predict_plain_proba(self, X: Any) -> np.ndarray:
        """The class probabilities that the plain classifier gives, without any adaptation."""
        return softmax(self._by_blocks(lambda block: self.plain_.scores(self._rows(block)), X), axis=1)

    def _embed(self, X: Matrix, target: bool = True) -> np.ndarray:
        rows = self._rows(X)
        return self.scorer_.embed(rows, target) if hasattr(self.scorer_, "embed") else self.scorer_.scores(rows)

    def _embed_source(self, X: Matrix) -> np.ndarray:
        return self._embed(X, target=False)

    def tolerances(self) -> dict[str, float]:
        in_points = ("accuracy", "plain", "calibration_error", "estimate", "shares_error")
        return dict.fromkeys(in_points, 2.0) | {"trust": 0.25, "weights": 0.02, "unfound": 1}

    def extra_scores(self, scoring: Scoring) -> dict[str, Any]:
        """What it chose and what it said of itself, beside the plain classifier's accuracy. Errors are in points."""
        chances = self.predict_proba(scoring.X)
        true_shares = np.mean(scoring.truth[:, None] == self.classes_, axis=0)
        return {
            "trust": round(self.trust_, 2),
            "weights": self.source_weights_.round(3).tolist(),
            "plain": scoring.accuracy(self.classes_[self.predict_plain_proba(scoring.X).argmax(axis=1)]),
            "calibration_error": scoring.calibration_error(self.classes_[chances.argmax(axis=1)], chances.max(axis=1)),
            "estimate": [round(100 * share, 1) for share in self.estimate_],
            "unfound": len(self.unfound_classes_),
            "shares_error": round(50 * float(abs(self.class_shares_ - true_shares).sum()), 1),
        }
