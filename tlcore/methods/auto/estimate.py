"""How many of the target's labels are probably right, said without seeing any true one."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import softmax

from tlcore.methods.auto.plain import HeldOut
from tlcore.methods.auto.scorers import ramp
from tlcore.methods.auto.shares import balancing_bias

# A classifier that has learnt from its own labels is too sure of them. Its opinion counts for at most this share, and
# only as far as classes can be told apart at all: for nothing at the first held-out accuracy, and fully at the second.
_OWN_OPINION, _CLEAR_CLASSES = 0.5, (0.6, 0.95)
# This share of the labels is taken to be wrong for reasons that the rows do not show, such as changed definitions.
_UNSEEN_ERRORS = 0.02
# The interval reaches the first number to each side, and further by the second number times the signs of doubt.
_LEAST_REACH, _REACH_BY_DOUBT = 0.055, 0.7
# A class is not found if fewer than this share of its rows are. That is judged from at least this many rows.
_FOUND_SHARE, _FEWEST_ROWS = 0.2, 3
# Labels are sound from this estimate and this lower end of its interval, and untrustworthy below the third number.
_SOUND, _SOUND_AT_WORST, _UNTRUSTWORTHY = 0.8, 0.7, 0.6
# From this trust in the target's structure, labels are self-taught, and can be sure and wrong together. They are sound
# only from this lower end.
_SELF_TAUGHT, _SOUND_IF_SELF_TAUGHT = 0.5, 0.82


class Estimate(NamedTuple):
    """The share of labels that are probably right, and an interval meant to hold the true share eight times in ten."""

    accuracy: float
    low: float
    high: float

    @classmethod
    def around(cls, accuracy: float, reach: float) -> "Estimate":
        return cls(float(accuracy), float(max(accuracy - reach, 0)), float(min(accuracy + reach, 1)))

    @property
    def reach(self) -> float:
        return max(self.high - self.accuracy, self.accuracy - self.low)

    def level(self, *, finds_every_class: bool = True, trust: float = 0) -> str:
        """The verdict on the labels: "sound", "doubtful" or "untrustworthy". `trust` is AutoTransfer's."""
        if self.accuracy < _UNTRUSTWORTHY:
            return "untrustworthy"
        at_worst = _SOUND_IF_SELF_TAUGHT if trust > _SELF_TAUGHT else _SOUND_AT_WORST
        return "sound" if self.accuracy >= _SOUND and self.low >= at_worst and finds_every_class else "doubtful"


def estimate_accuracy(plain: np.ndarray, adapted: np.ndarray, trust: float, held_out: HeldOut) -> Estimate:
    """From the scores of the `plain` and the `adapted` classifier on the target's unlabelled rows.

    The plain classifier, told the estimated class shares, gives each adapted label a probability. Their mean is a
    cautious opinion, and the adapted classifier's mean confidence a bold one.
    """
    beliefs, tested = softmax(adapted, axis=1), len(held_out.truth)
    told = softmax(plain + balancing_bias(plain, beliefs.mean(axis=0) + 1e-9), axis=1)
    cautious, bold = np.mean(told[np.arange(len(told)), beliefs.argmax(axis=1)]), np.mean(beliefs.max(axis=1))
    at_home = np.nan_to_num(held_out.accuracy())
    added = _OWN_OPINION * trust * ramp(at_home, *_CLEAR_CLASSES) * (bold - cautious)
    accuracy = (cautious + added) * (1 - _UNSEEN_ERRORS)

    # Doubt grows with what rests on the bold opinion, and with the confidence that the plain classifier loses abroad.
    doubt = max(added, at_home - softmax(plain, axis=1).max(axis=1).mean(), 0)
    sampling = np.sqrt(accuracy * (1 - accuracy) / len(plain) + 1 / (4 * tested + 1))
    return Estimate.around(accuracy, np.hypot(_LEAST_REACH + _REACH_BY_DOUBT * doubt, sampling))


def sharpness_for(scores: np.ndarray, accuracy: float) -> float:
    """The factor of the scores at which their mean confidence is the `accuracy`. It changes no label."""

    def gap(log_factor: float) -> float:
        return abs(softmax(np.exp(log_factor) * scores, axis=1).max(axis=1).mean() - accuracy)

    return float(np.exp(minimize_scalar(gap, bounds=(-4, 1), options={"xatol": 1e-7}).x))


def missed_classes(truth: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """The classes in `truth` of whose rows hardly any are `predicted` rightly."""
    classes, position, sizes = np.unique(truth, return_inverse=True, return_counts=True)
    return classes[(sizes >= _FEWEST_ROWS) & (np.bincount(position, truth == predicted) < _FOUND_SHARE * sizes)]


def unfound_classes(held_out: HeldOut, source_shares: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """The class numbers that are hardly ever `predicted`, not because the target lacks them, but for want of skill."""
    missed = missed_classes(held_out.truth, held_out.scores.argmax(axis=1)).astype(int)
    shares = np.bincount(predicted, minlength=len(source_shares)) / len(predicted)
    return missed[shares[missed] < _FOUND_SHARE * source_shares[missed]]
