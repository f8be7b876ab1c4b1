"""Evidence from a target of texts: which of its own words go with each class."""

import numpy as np

from tlcore.methods.auto.bayes import WordCounts
from tlcore.methods.auto.plain import pooled
from tlcore.methods.auto.scorers import Scorer, calibration, ramp
from tlcore.methods.auto.shares import Evidence
from tlcore.methods.auto.shift import Shift

# The target's words count from nothing to fully as the shift grows between these multiples of the classes' distance.
_NEW_WORDS = (0.15, 0.6)
# Between these margins of the held-out rows, classes go from overlapping, as sentiments do, to separate, as topics do.
_TOPICAL_MARGIN = (1.0, 1.5)
# At full trust, the target's words count this many times as much as the plain classifier. Classes that overlap get
# this share of that trust.
_WEIGHT, _TRUST_IF_OVERLAPPING = 4.5, 1 / 3
# New words bias a classifier of topics, since they replace the very words that it relies on. It is centred this far.
_CENTRING_FOR_TOPICS = 0.3


def judge_words(shift: Shift, margin: float) -> tuple[float, float]:
    """The trust and the centring. Both need words that the sources do not have, and are greatest for topics."""
    new, topical = ramp(shift.size / shift.between_classes, *_NEW_WORDS), ramp(margin, *_TOPICAL_MARGIN)
    return new * (topical + (1 - topical) * _TRUST_IF_OVERLAPPING), new * topical * _CENTRING_FOR_TOPICS


class WordEvidence(Evidence):
    """Adds naive Bayes, fitted to the target's texts alone. Each text is scored as if it had not been counted.

    With the sources' texts counted too, one class could win every row just by being the first to hold the new words.
    """

    def scores(self, beliefs: np.ndarray, shares: np.ndarray, step: int) -> np.ndarray:
        texts = self.rows.scaled
        self.counts = WordCounts(texts.T @ beliefs)
        return self.likelihoods + self.trust * _WEIGHT * self.counts.leaving_out(texts, beliefs)

    def scorer(self, beliefs: np.ndarray, bias: np.ndarray) -> Scorer:
        factors = np.array([1, self.trust * _WEIGHT])
        both = pooled([self.plain, self.counts.as_linear()], factors, self.plain_bias + bias)
        # Its weights have counted the very texts that it scores, so it is calibrated to be no surer than the loop was.
        return pooled([both], *calibration(both.scores(self.rows)[None], beliefs))
