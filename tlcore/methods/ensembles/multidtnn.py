"""The multi-source deep transfer neural network (Li, Wu, Xue and Gao, 2019)."""

import math
from dataclasses import fields
from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.utils import check_random_state

from tlcore.methods.base import Scoring, log_shares
from tlcore.methods.deep.jpda import JPDA, JPDASettings
from tlcore.methods.ensembles import boosting
from tlcore.methods.numerics.domains import Domains, Matrix, indicator
from tlcore.methods.settings import choice, estimator
from tlcore.methods.trainer import steps_on_labels

# A hard vote keeps this trace of the probabilities, which breaks ties and ranks the rows by confidence.
_TIE_BREAK = 1e-6


class Member(JPDA):
    """One source's network. Target labels steer its pseudo-labels but stay out of its label loss,
    where they would hide the errors that selection measures."""

    def _labelled_target(self, data: Domains) -> np.ndarray:
        return np.arange(0)


@estimator
class MultiDTNN(JPDASettings):
    r"""One `JPDA` network a source, selected and weighted by boosting on the target.

    .. math:: \alpha_t = \ln\frac{1 - \varepsilon_t}{\varepsilon_t} + \ln(C - 1), \qquad
        f(x) = \arg\max_c \sum_t \alpha_t\, h_t(c \mid x)

    The error ε is measured on the labelled target rows or, with none, against the networks' consensus.
    A consensus needs three sources to outvote a misleading one, and with two the rows are not reweighted.
    `max_iter` is for each network.

    Parameters
    ----------
    selection : bool
        If False, all networks get one weight.
    vote : {"auto", "soft", "hard"}
        Add probabilities, or each network's best class. "auto" is hard for two classes, which gives
        the paper's predictions, and soft for more, where two hard voters would reduce to the stronger.

    Attributes
    ----------
    sources_ : ndarray
        Each source's `sample_domain` value.
    source_weights_ : ndarray
        Each source's share of the vote.
    members_ : list of JPDA
        Each source's fitted network.
    picks_ : list
        The selection's rounds: member, α, weighted error, and whether it was negated.
    history_ : list of dict
        The networks' histories, each entry with its ``source``.

    Examples
    --------
    >>> from tlcore import MultiDTNN
    >>> X = [[0, 1], [1, 0], [0.2, 0.9], [0.9, 0.3]]
    >>> model = MultiDTNN(max_iter=50, random_state=0).fit(X, [0, 1, -1, -1], sample_domain=[0, 0, -1, -1])
    >>> model.predict(X[2:]).tolist()
    [0, 1]
    """

    behaviour = 4

    selection: bool = choice(True, False)
    vote: str = choice("auto", "soft", "hard")

    def _fit(self, data: Domains) -> None:
        self.sources_ = data.sources
        settings = {field.name: getattr(self, field.name) for field in fields(JPDASettings)}
        seeds = check_random_state(self.random_state).randint(2**31, size=len(self.sources_))
        self.members_ = [Member(**settings | {"random_state": seed}) for seed in seeds]
        self.history_: list[dict] = []
        for source, member in zip(self.sources_, self.members_, strict=True):  # Step 1
            self._share_input_handling(member)
            member._fit(data.take((data.domain == source) | data.target))
            self.history_ += [entry | {"source": int(source)} for entry in member.history_]
        self.n_iter_ = max(member.n_iter_ for member in self.members_)

        self.picks_ = boosting.equal_picks(len(self.members_))
        if self.selection and data.target.any() and len(self.members_) > 1:  # Steps 2 to 12
            votes = self._votes(data.X[data.target])
            self.picks_ = boosting.select_on_target(votes.argmax(axis=2), votes, data.y[data.target])
        alphas = np.zeros(len(self.members_))
        for pick in self.picks_:
            alphas[pick.member] = pick.alpha
        self.source_weights_ = alphas / alphas.sum()

    def _share_input_handling(self, member: Member) -> None:
        """Let a member check, scale and name things as the ensemble does, so that it can predict by itself."""
        for name in ("classes_", "encoder_", "scaler_", "n_features_in_", "feature_names_in_"):
            if hasattr(self, name):
                setattr(member, name, getattr(self, name))

    def member_probabilities(self, X: Matrix) -> np.ndarray:
        """Each network's class probabilities: sources × rows × classes."""
        return self._by_blocks(lambda block: self._votes(block).swapaxes(0, 1), X).swapaxes(0, 1)

    def _votes(self, X: Matrix) -> np.ndarray:
        return softmax([member._scores(X) for member in self.members_], axis=2)

    def _scores(self, X: Matrix) -> np.ndarray:  # Step 13
        votes, n_classes = self._votes(X), len(self.classes_)
        if self.vote == "hard" or (self.vote == "auto" and n_classes == 2):
            votes = np.stack([indicator(vote.argmax(axis=1), n_classes) for vote in votes]) + _TIE_BREAK * votes
        total = np.zeros_like(votes[0])
        for pick in self.picks_:
            # Only a member of two classes is ever negated, which swaps its two columns.
            total += pick.alpha * (np.fliplr(votes[pick.member]) if pick.negated else votes[pick.member])
        return log_shares(total)

    def tolerances(self) -> dict[str, float]:
        # A single round's labels, taken at a high learning rate, move more than the final ones.
        points = super().tolerances()["accuracy"]
        along_the_way = {"curves": 15, "changed": 15, "rounds": self._most_rounds}
        return {"accuracy": points, "members": points, "equal_vote": points, "weights": 0.15} | along_the_way

    @property
    def _most_rounds(self) -> int:
        return math.ceil((self.max_iter - steps_on_labels(self.max_iter)) / self.round_steps)

    def extra_scores(self, scoring: Scoring) -> dict[str, Any]:
        """Each network's weight and accuracy, an equal vote's accuracy, and each network's way through the rounds.

        A network that stops before the last round keeps its last values, so that its curves have a fixed length.
        """
        votes = self.member_probabilities(scoring.X)
        rounds = [[entry for entry in member.history_ if "labels" in entry] for member in self.members_]
        taken = [len(own) - 1 for own in rounds]
        rounds = [own + own[-1:] * (self._most_rounds + 1 - len(own)) for own in rounds]
        return {
            "weights": self.source_weights_.round(3).tolist(),
            "members": [scoring.accuracy(self.classes_[vote.argmax(axis=1)]) for vote in votes],
            "equal_vote": scoring.accuracy(self.classes_[votes.mean(axis=0).argmax(axis=1)]),
            "curves": [[scoring.target_accuracy(self.classes_[entry["labels"]]) for entry in own] for own in rounds],
            "changed": [[round(100 * entry["changed"], 2) for entry in own[1:]] for own in rounds],
            "rounds": taken,
        }
