"""Correct an estimate of the accuracy by whatever labels the target has, be they two or all."""

import numpy as np
from scipy.special import expit, log_expit, logit, softmax
from scipy.stats import rankdata, t

from tlcore.methods.auto.estimate import Estimate

# The interval leaves this share of the probability on each side.
_TAIL = 0.1
# The estimate without labels is believed as a t distribution with these degrees of freedom. Its tails are heavy, so
# that a few labels which contradict it outright can overrule it.
_FREEDOM = 3
# The amounts by which all rows' log-odds of being right may be off.
_OFFSETS = np.linspace(-12, 12, 1201)
# Rows are grouped by their confidence, rounded to so many decimals, and never taken for certain.
_DECIMALS, _SUREST = 2, 0.99
# Rows were chosen for being doubtful if their mean rank by confidence is this many standard errors too low.
_CHOSEN = 2


def _sum_over_rows(function: np.ufunc, confidence: np.ndarray) -> np.ndarray:
    """For each offset, the sum of a function of the rows' log-odds of being right."""
    levels, counts = np.unique(np.clip(confidence, 1 - _SUREST, _SUREST).round(_DECIMALS), return_counts=True)
    return function(logit(levels) + _OFFSETS[:, None]) @ counts


def _chosen_for_doubt(confidence: np.ndarray, rows: np.ndarray) -> bool:
    ranks = rankdata(confidence) / len(confidence)
    return bool(ranks[rows].mean() < ranks.mean() - _CHOSEN * ranks.std() / np.sqrt(rows.sum()))


def with_labels(
    prior: Estimate, confidence: np.ndarray, labelled: np.ndarray, right: np.ndarray, *, learnt: bool
) -> Estimate:
    """The accuracy of all the target's labels, given which of the `labelled` rows the classifier had `right`.

    A row is compared with its own `confidence`, so a mistake on a doubtful row says less than one on a sure row.
    Labels that were `learnt` from are right by definition. If they are the user's corrections of doubtful rows, they
    say nothing about the others.
    """
    if not labelled.any():
        return prior
    unknown, sure = ~labelled, labelled.sum() if learnt else (labelled & right).sum()
    if not unknown.any():
        return Estimate.around(sure / len(labelled), 0)
    judged = unknown if learnt else np.ones_like(unknown)  # the rows that the prior speaks of
    accuracy = _sum_over_rows(expit, confidence[judged]) / judged.sum()
    scale = prior.reach / t.ppf(1 - _TAIL, _FREEDOM)
    belief = t.logpdf(accuracy, _FREEDOM, prior.accuracy, scale) + np.log(np.gradient(accuracy))
    if not (learnt and _chosen_for_doubt(confidence, labelled)):
        belief += _sum_over_rows(log_expit, confidence[labelled & right])
        belief += _sum_over_rows(log_expit, 1 - confidence[labelled & ~right])[::-1]
    overall = (sure + _sum_over_rows(expit, confidence[unknown])) / len(labelled)
    low, middle, high = np.interp([_TAIL, 1 / 2, 1 - _TAIL], np.cumsum(softmax(belief)), overall)
    return Estimate(float(middle), float(low), float(high))
