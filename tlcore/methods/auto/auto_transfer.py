"""One classifier with nothing to tune, which adapts only as far as the evidence supports."""

from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.special import softmax
from sklearn.utils import check_random_state

from tlcore.methods.auto import plain
from tlcore.methods.auto.clusters import Clusters, propose_clusters
from tlcore.methods.auto.sources import source_trust
from tlcore.methods.auto.votes import Linear, Proposal, Rows, Vote, ramp
from tlcore.methods.auto.words import propose_words, suits_words
from tlcore.methods.base import Scoring, TransferClassifier, log_shares
from tlcore.methods.numerics.domains import Domains, Matrix
from tlcore.methods.numerics.scaling import Scaler, holds_counts, wideness
from tlcore.methods.settings import choice, estimator

# A target of the first size is too small to adapt to, and one of the second is large enough. Above the third, a sample
# of it is fitted.
_ENOUGH_TARGET_ROWS, _MOST_TARGET_ROWS = (10, 50), 10_000
# Input with at least this many columns holds words if it is counts, or if it is never negative and at most this share
# of it is filled, as tf-idf weights are.
_FEWEST_WORDS, _FILLED_BY_WORDS = 100, 1 / 8
# Trees are grown on up to this many columns. Wider input is an embedding, on which they are slow and add nothing.
_WIDEST_FOR_TREES = 1024
# A labelled target row counts as up to this many source rows, while the target's labels are the fewer.
_TARGET_LABEL_WEIGHT = 5
_ASSUMPTIONS = {
    "centred": "It takes the target's mix of classes to be like the sources'.",
    "uncentred": "It lets the target have its own mix of classes.",
}


def _holds_words(X: Matrix) -> bool:
    if X.shape[1] < _FEWEST_WORDS:
        return False
    values, totals = X.data if sp.issparse(X) else X, X.sum(axis=0)
    few_filled = np.count_nonzero(values) <= _FILLED_BY_WORDS * X.shape[0] * X.shape[1]
    # A column that outweighs all the others is no word, but a measurement beside one-hot categories.
    return (few_filled and values.min(initial=0) >= 0 and 2 * totals.max() < totals.sum()) or holds_counts(X)


@estimator
class AutoTransfer(TransferClassifier):
    r"""The best plain classifier for the data, blended with an adapted one as far as label-free evidence supports.

    .. math:: p(c \mid x) = (1 - t)\, p_\text{plain}(c \mid x) + t\, p_\text{adapted}(c \mid x)

    The plain classifier is logistic regression, with trees for tables and naive Bayes for words, weighed and calibrated
    on held-out source rows. The adapted one labels the target, learns from its own labels, and repeats: with naive
    Bayes for words, and otherwise with class prototypes that move to the target's clusters. The trust :math:`t` runs
    from 0 to 1. It needs a real shift, enough target rows, and sources on which that way of labelling works.
    A source whose labels contradict the others' is left out.

    Parameters
    ----------
    strategy : {"auto", "centred", "uncentred", "source-only"}
        Any but "auto" overrides the evidence. "centred" adapts, and takes the target's class proportions for the
        sources'. "uncentred" adapts without that assumption. "source-only" is the plain classifier.
    screen_sources : bool
        Whether a source that contradicts the others loses its weight.

    Attributes
    ----------
    strategy_ : str
        The strategy with the largest share of the vote.
    trust_ : float
        The share of the vote that the adapted classifiers have.
    explanation_ : list of str
        What was chosen and why, in sentences.
    held_out_accuracy_ : float
        The share of held-out labelled rows that the plain classifier labels rightly. NaN if each class has one row.
    sources_ : ndarray
        Each source's `sample_domain` value.
    source_weights_ : ndarray
        Each source's share of the weight.

    Examples
    --------
    >>> from tlcore import AutoTransfer
    >>> X = [[0, 1], [1, 0], [0.2, 0.9], [0.9, 0.3]]
    >>> model = AutoTransfer().fit(X, [0, 1, -1, -1], sample_domain=[0, 0, -1, -1])
    >>> model.predict(X[2:]).tolist(), model.strategy_
    ([0, 1], 'source-only')
    """

    behaviour = 2

    strategy: str = choice("auto", "centred", "uncentred", "source-only")
    screen_sources: bool = choice(True, False)

    def _fit_scaling(self, data: Domains) -> Domains:
        kind = self._scaling
        if kind == "auto" and _holds_words(data.X):
            kind = "counts"
        self.scaler_ = Scaler(data.X, kind)
        return data

    def _scale(self, X: Matrix) -> Matrix:
        return X  # trees read the rows as they are, so scaling waits until `_rows`

    def _rows(self, X: Matrix) -> Rows:
        return Rows(X, self.scaler_(X))

    def _fit(self, data: Domains) -> None:
        seed = check_random_state(0 if self.random_state is None else self.random_state).randint(2**31)
        raw, data = data.X, replace(data, X=self.scaler_(data.X))
        self.sources_ = data.sources
        self.explanation_: list[str] = []
        weights = self._row_weights(data)
        kept = data.labelled & (weights > 0)
        kept[np.random.RandomState(seed).permutation(np.flatnonzero(~data.labelled))[:_MOST_TARGET_ROWS]] = True
        raw, data, weights = raw[kept], data.take(kept), weights[kept]

        words = self.scaler_.kind == "counts" and self.scaler_.row_power == 1 and data.X.min() >= 0
        words = words and (self._scaling == "counts" or raw.shape[1] >= _FEWEST_WORDS)
        width = wideness(self.n_features_in_)
        partner = "naive Bayes" if words else "trees" if self.n_features_in_ <= _WIDEST_FOR_TREES else None
        C = plain.C_WORDS if words else plain.C_TABLE ** (1 - width) * plain.C_EMBEDDING**width
        self.plain_, held_out = plain.fit_plain(data, raw, weights, C=C, partner=partner, seed=seed)
        self.held_out_accuracy_ = held_out.accuracy()

        proposals, adapted_weights = self._proposals(data, weights, held_out, words, width)
        votes = [replace(vote, share=p.trust * vote.share) for p in proposals for vote in p.votes]
        self.trust_ = min(1.0, sum(vote.share for vote in votes))
        self.votes_ = [vote for vote in (Vote("source-only", 1 - self.trust_, self.plain_), *votes) if vote.share > 0]
        leading = max(votes, key=lambda vote: vote.share) if self.trust_ > 1 / 2 else None
        self.strategy_ = leading.strategy if leading else "source-only"

        weights = (1 - self.trust_) * weights + self.trust_ * adapted_weights
        totals = np.array([weights[data.domain == source].sum() for source in self.sources_])
        self.source_weights_ = totals / totals.sum()
        self._explain(list(held_out.members), proposals)

    def _row_weights(self, data: Domains) -> np.ndarray:
        weights, labelled_target = np.ones(len(data.y)), data.target & data.labelled
        if labelled_target.any():
            weights[labelled_target] = np.clip(data.source.sum() / labelled_target.sum(), 1, _TARGET_LABEL_WEIGHT)
        if self.screen_sources and len(self.sources_) > 1:
            trust = source_trust(data)
            weights[data.source] = trust[np.searchsorted(self.sources_, data.domain[data.source])]
            if doubted := int(np.sum(trust < 1 / 2)):
                self.explanation_.append(
                    f"{doubted} of the {len(trust)} sources contradicted the others, and got little or no weight."
                )
        return weights

    def _proposals(
        self, data: Domains, weights: np.ndarray, held_out: plain.HeldOut, words: bool, width: float
    ) -> tuple[list[Proposal], np.ndarray]:
        """Each way to adapt that applies, with its trust, and the rows' weights in the adapted classifiers."""
        unlabelled = int(np.sum(~data.labelled))
        enough = ramp(unlabelled, *_ENOUGH_TARGET_ROWS) if self.strategy == "auto" else float(unlabelled > 1)
        if self.strategy == "source-only":
            return [Proposal(0, ["It was asked not to adapt."], [])], weights
        too_few = [f"{unlabelled} unlabelled target rows say little about a shift."] if enough < 1 else []
        proposals = [Proposal(0, too_few, [])]
        by_words = enough * suits_words(held_out) if words else 0
        if by_words:
            assert isinstance(self.plain_, Linear)
            proposal = propose_words(data, weights, self.plain_.coef, held_out, self.strategy)
            proposals.append(replace(proposal, trust=by_words * proposal.trust))
        if enough > by_words:
            proposal, weights = propose_clusters(data, weights, held_out, width, self.strategy)
            proposals.append(replace(proposal, trust=(enough - by_words) * proposal.trust))
        return proposals, weights

    def _explain(self, members: list[str], proposals: list[Proposal]) -> None:
        base = " with ".join(members)
        if self.trust_ == 0:
            choice = f"It uses a plain classifier, {base}, and does not adapt."
        else:
            choice = f"It starts from {base}, and gives {self.trust_:.0%} of the vote to a classifier that adapts."
        reasons = [reason for proposal in proposals for reason in proposal.reasons]
        assumption = [_ASSUMPTIONS[self.strategy_]] if self.strategy_ in _ASSUMPTIONS else []
        self.explanation_ = [choice, *reasons, *assumption, *self.explanation_]

    def _scores(self, X: Matrix) -> np.ndarray:
        rows = self._rows(X)
        shares = [vote.share * softmax(vote.scorer.scores(rows), axis=1) for vote in self.votes_]
        return log_shares(np.sum(shares, axis=0))

    def predict_plain_proba(self, X: Any) -> np.ndarray:
        """The class probabilities that the plain classifier gives, without any adaptation."""
        return softmax(self._by_blocks(lambda block: self.plain_.scores(self._rows(block)), X), axis=1)

    def _embed(self, X: Matrix, target: bool = True) -> np.ndarray:
        leader = max(self.votes_, key=lambda vote: vote.share).scorer
        return leader.embed(self._rows(X), target) if isinstance(leader, Clusters) else leader.scores(self._rows(X))

    def _embed_source(self, X: Matrix) -> np.ndarray:
        return self._embed(X, target=False)

    def tolerances(self) -> dict[str, float]:
        points = 2.0
        return {"accuracy": points, "plain": points, "calibration_error": points, "trust": 0.25, "weights": 0.02}

    def extra_scores(self, scoring: Scoring) -> dict[str, Any]:
        """The trust, each source's weight, the plain classifier's accuracy, and the calibration error."""
        shares = self.predict_proba(scoring.X)
        return {
            "trust": round(self.trust_, 2),
            "weights": self.source_weights_.round(3).tolist(),
            "plain": scoring.accuracy(self.classes_[self.predict_plain_proba(scoring.X).argmax(axis=1)]),
            "calibration_error": scoring.calibration_error(self.classes_[shares.argmax(axis=1)], shares.max(axis=1)),
        }
