"""Adapt to a target of texts, by learning which of its own words go with each class."""

from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp, softmax

from tlcore.methods.auto.bayes import WordCounts
from tlcore.methods.auto.plain import HeldOut
from tlcore.methods.auto.shift import unexplained_shift
from tlcore.methods.auto.votes import Linear, Proposal, Rows, Scorer, Vote, calibration, ramp
from tlcore.methods.numerics.domains import Domains, Matrix
from tlcore.methods.numerics.linalg import TINY

_ROUNDS = 12  # of expectation maximisation
_BALANCING_PASSES = 20
# While the class proportions are held, scores of unit spread are multiplied by the first number to give logits. Once
# they are free, raw log-likelihoods are multiplied by the second.
_HELD_SHARPNESS, _FREE_SHARPNESS = 2.2, 4.0
# The same for the plain classifier, when its class proportions are read.
_PLAIN_SHARPNESS = 1.5
# The plain classifier's scores count this much beside the target's own words, where classes are not topics.
_ANCHOR = 0.5
# The bounds of each judgement's ramp: where it is 0, and where it is 1.
_BAYES_LOSS = (0.08, 0.04)  # the accuracy by which naive Bayes trails the plain classifier on held-out rows
_NEW_WORDS = (0.15, 0.4)  # the unexplained shift, over the spread of the class means
_TOPICAL = (0.7, 0.88)  # naive Bayes' held-out accuracy, on a scale from guessing (0) to perfect (1)
_MIX_MOVED = (0.12, 0.2)  # the share of the target that the plain classifier moves between classes
_BETTER_FREE = (0.2, 0.32)  # the likelihood that free proportions gain, over the spread of the source's scores


def _unit_spread(scores: np.ndarray) -> np.ndarray:
    return scores / _spread(scores)


def _spread(scores: np.ndarray) -> float:
    centred = scores - scores.mean(axis=1, keepdims=True)
    return float((centred - centred.mean(axis=0)).std()) or 1.0


def _balancing_bias(logits: np.ndarray, proportions: np.ndarray) -> np.ndarray:
    """What to add to each class's logits so that the mean probabilities are the `proportions` (Sinkhorn's scaling)."""
    bias = -logits.mean(axis=0)
    odds, factors = softmax(logits + bias, axis=1) + TINY, np.ones(len(bias))
    for _ in range(_BALANCING_PASSES):
        factors = len(odds) * proportions / (odds.T @ (1 / (odds @ factors)))
    return bias + np.log(factors)


def _balanced(logits: np.ndarray, proportions: np.ndarray) -> np.ndarray:
    return softmax(logits + _balancing_bias(logits, proportions), axis=1)


@dataclass
class _Texts:
    """The unlabelled texts, the labelled ones' word totals, and the plain classifier as a linear model."""

    X: Matrix
    known: np.ndarray
    plain: np.ndarray

    def counts(self, shares: np.ndarray) -> WordCounts:
        return WordCounts(self.known + self.X.T @ shares)

    def scores(self, coef: np.ndarray) -> np.ndarray:
        return Linear(coef).scores(Rows(None, self.X))

    def with_proportions(self, proportions: np.ndarray, anchor: float, sharpness: float) -> tuple[np.ndarray, Scorer]:
        """Each text's class shares if the classes have these `proportions`, and a scorer that gives about those.

        `sharpness` turns naive Bayes' scores into calibrated logits.
        """
        start = _unit_spread(self.scores(self.plain))
        shares = _balanced(_HELD_SHARPNESS * start, proportions)
        for _ in range(_ROUNDS):
            counts = self.counts(shares)
            own = counts.leaving_out(self.X, shares)
            combined = _unit_spread(_unit_spread(own) + anchor * start)
            shares = _balanced(_HELD_SHARPNESS * combined, proportions)
        coef = counts.as_linear().coef / _spread(own) + anchor * self.plain / _spread(self.scores(self.plain))
        return shares, self._imitating(coef, _balanced(sharpness * _spread(own) * combined, proportions))

    def with_free_proportions(self, shares: np.ndarray, sharpness: float) -> tuple[np.ndarray, Scorer]:
        """The same, going on from `shares` while the texts decide how large each class is."""
        for _ in range(_ROUNDS):
            counts, log_prior = self.counts(shares), _log_proportions(shares)
            own = counts.leaving_out(self.X, shares)
            shares = softmax(_FREE_SHARPNESS * own + log_prior, axis=1)
        logits = sharpness * (own + log_prior / _FREE_SHARPNESS)
        return shares, self._imitating(counts.as_linear().coef, softmax(logits, axis=1))

    def _imitating(self, coef: np.ndarray, shares: np.ndarray) -> Linear:
        """The linear model, scaled and shifted to be as sure as `shares` and to have their class proportions.

        Its weights have counted the very texts that it scores, which would otherwise make it too sure of them.
        """
        coef = coef / _spread(self.scores(coef))
        proportions = np.exp(_log_proportions(shares))
        coef[-1] += _balancing_bias(self.scores(coef), proportions)
        coef *= calibration(self.scores(coef)[None], shares)
        coef[-1] += _balancing_bias(self.scores(coef), proportions)
        return Linear(coef.astype(np.float32))

    def likelihood(self, shares: np.ndarray) -> float:
        """How well the mixture of classes explains a text that it has not counted, on average."""
        joint = _FREE_SHARPNESS * self.counts(shares).log_likelihoods(self.X, shares) + _log_proportions(shares)
        return float(logsumexp(joint, axis=1).mean()) / _FREE_SHARPNESS


def _log_proportions(shares: np.ndarray) -> np.ndarray:
    sizes = shares.sum(axis=0) + 1  # no class is ever ruled out
    return np.log(sizes / sizes.sum())


def suits_words(held_out: HeldOut) -> float:
    """From 0 to 1: whether naive Bayes, on which this way of adapting rests, is about as good as the best."""
    loss = held_out.accuracy() - held_out.accuracy(held_out.members["naive Bayes"])
    return ramp(np.nan_to_num(loss), *_BAYES_LOSS)


def propose_words(data: Domains, weights: np.ndarray, plain: np.ndarray, held_out: HeldOut, strategy: str) -> Proposal:
    """Self-training of naive Bayes, from the labels of the `plain` linear classifier."""
    shift = unexplained_shift(data, weights)
    trust = ramp(shift.size / shift.between_classes, *_NEW_WORDS) if strategy == "auto" else 1.0
    if not trust:
        return Proposal(0, ["The target uses the same words as the sources, whatever its mix of classes."], [])

    known, bayes = data.one_hot * weights[:, None], held_out.members["naive Bayes"]
    texts, proportions = _Texts(data.X[~data.labelled], data.X.T @ known, plain), np.exp(_log_proportions(known))
    (sharpness,) = calibration(bayes[None], data.one_hot[held_out.rows])
    guessing = proportions.max()
    topical = ramp((np.nan_to_num(held_out.accuracy(bayes)) - guessing) / (1 - guessing), *_TOPICAL)
    anchor = _ANCHOR * (1 - topical)
    shares, centred = texts.with_proportions(proportions, anchor, sharpness)
    votes = [Vote("centred", 1.0, centred)]

    # Where classes are topics, the texts themselves can show that the proportions differ. With two classes they
    # cannot: a shifted target looks just like one that holds a single class.
    if strategy == "uncentred" or (strategy == "auto" and topical and data.n_classes > 2):
        free_shares, free = texts.with_free_proportions(shares, sharpness)
        gain = (texts.likelihood(free_shares) - texts.likelihood(shares)) / _spread(bayes) if len(bayes) else 0
        _give(votes, Vote("uncentred", topical * ramp(gain, *_BETTER_FREE) if strategy == "auto" else 1.0, free))
    # Elsewhere, as in sentiment, a shift moves the plain classifier's proportions little. If they have moved far,
    # the mix of classes has changed.
    seen = softmax(_PLAIN_SHARPNESS * _unit_spread(texts.scores(plain)), axis=1).mean(axis=0)
    moved = (1 - topical) * ramp(abs(seen - proportions).sum() / 2, *_MIX_MOVED) if strategy == "auto" else 0

    reasons = ["The target uses other words than the sources, so it learnt which of them go with each class."]
    if moved > 1 / 2:
        reasons = ["The target's mix of classes seems far from the sources', and adapting would assume it the same."]
    return Proposal(trust * (1 - moved), reasons, votes)


def _give(votes: list[Vote], newcomer: Vote) -> None:
    """Add a vote, whose share the others give up in proportion."""
    for vote in votes:
        vote.share *= 1 - newcomer.share
    votes.append(newcomer)
