"""Adapt to a target whose classes form clusters, if a rehearsal on the sources shows that they do."""

from dataclasses import dataclass, replace

import numpy as np

from tlcore.methods.auto.plain import C_EMBEDDING, HeldOut, logistic
from tlcore.methods.auto.prototypes import Prototypes, neighbour_means
from tlcore.methods.auto.shift import distinctness, unexplained_shift
from tlcore.methods.auto.sources import aligned, nearness_weights
from tlcore.methods.auto.votes import Proposal, Rows, Vote, calibration, ramp
from tlcore.methods.numerics.domains import Domains, indicator
from tlcore.methods.numerics.linalg import TINY, Projection
from tlcore.methods.numerics.scaling import unit_rows

#: The prototypes work in this many singular directions.
WIDTH = 256
# The rehearsal's target has at most this many rows, of which at most half are scored.
_REHEARSED_ROWS = 1400
# In a table, held-out rows must lie this many of their own standard deviations on the right side of the boundary.
# One cloud cut in two gives 1.3, and two clouds whose centres are four deviations apart give 2.
_CLEAR_MARGIN, _MARGIN_RAMP = 1.9, 0.5
# The accuracy that the rehearsal may lose against the plain classifier: no trust at the first, and full trust at the
# second. An embedding gets more slack than a table, since adapting has much more to win there.
_TABLE_LOSS, _EMBEDDING_LOSS = np.array([0.04, 0.015]), np.array([0.10, 0.05])
# Centring needs a shift that no mix of classes explains, over the spread within classes, and a labelling that is not
# clearly less coherent than the other.
_CENTRING_SHIFT, _CENTRING_COHERENCE = (0.1, 0.3), (-0.04, 0.02)
# The larger the shift, the less likely is it that the labelling without centring is right. Centring's coherence gains
# the first number for each unit by which the shift exceeds the second.
_BENEFIT_OF_DOUBT, _USUAL_SHIFT = 0.25, 0.6


@dataclass
class Clusters:
    """Scores by fitted prototypes, times the `sharpness` that calibrates them."""

    projection: Projection
    prototypes: Prototypes
    sharpness: float

    def scores(self, rows: Rows) -> np.ndarray:
        return self.sharpness * self.prototypes.scores(self.projection(rows.scaled))

    def embed(self, rows: Rows, target: bool) -> np.ndarray:
        return self.prototypes.embed(self.projection(rows.scaled) - target * self.prototypes.shift)


def _margin(held_out: HeldOut) -> float:
    """How far held-out rows lie on their own class's side of the linear boundary, in standard deviations."""
    scores = held_out.members["logistic regression"]
    own = indicator(held_out.truth, scores.shape[1]) > 0
    margins = scores[own] - np.where(own, -np.inf, scores).max(axis=1)
    return float(margins.mean() / max(margins.std(), TINY))


def _rehearse(data: Domains, weights: np.ndarray, held_out: HeldOut) -> tuple[float, float]:
    """Adapt to labelled rows as if they were the target. Returns the accuracy lost, and the calibrating factor.

    The rows that are scored are left out of the source. Other labelled rows stand in both, so that the target's
    clusters are as dense as the source's.
    """
    labelled, rng = np.flatnonzero(data.labelled), np.random.RandomState(0)
    chosen = rng.permutation(len(held_out.rows))[: min(len(labelled), _REHEARSED_ROWS) // 2]
    scored, truth = held_out.rows[chosen], held_out.truth[chosen]
    source = np.setdiff1d(labelled, scored)
    rows = np.concatenate([scored, rng.permutation(source)[: _REHEARSED_ROWS // 2], source])
    is_target = np.arange(len(rows)) < len(rows) - len(source)
    staged = Domains(data.X[rows], np.where(is_target, -1, data.y[rows]), np.where(is_target, -1, 0), data.n_classes)
    linear, no_shift = logistic(staged, weights[rows], C_EMBEDDING), np.zeros(data.X.shape[1])
    scores = Prototypes(staged, weights[rows], no_shift, linear).scores(data.X[scored])
    loss = np.mean(held_out.scores[chosen].argmax(axis=1) == truth) - np.mean(scores.argmax(axis=1) == truth)
    return float(loss), float(calibration(scores[None], indicator(truth, data.n_classes))[0])


def propose_clusters(
    data: Domains, weights: np.ndarray, held_out: HeldOut, wideness: float, strategy: str
) -> tuple[Proposal, np.ndarray]:
    """Self-training from class prototypes, and the rows' weights in it.

    `wideness` is 0 for a table and 1 for an embedding.
    """
    forced, rng = strategy != "auto", np.random.RandomState(0)
    needed = _CLEAR_MARGIN * (1 - wideness)
    trust = ramp(_margin(held_out), needed - _MARGIN_RAMP, needed) if len(held_out.rows) else wideness
    if not trust and not forced:
        reason = "The sources' classes do not form separate clusters, so the target's clusters would say little."
        return Proposal(0, [reason], []), weights

    projection = Projection(data.X, WIDTH)
    data = aligned(replace(data, X=projection(data.X)))
    trust *= distinctness(data, rng)
    if not trust and not forced:
        return Proposal(0, ["The target cannot be told from the sources, so there is no shift to undo."], []), weights

    weights = weights * nearness_weights(data, rng)
    loss, sharpness = _rehearse(data, weights, held_out) if len(held_out.rows) else (0.0, 1.0)
    trust = 1.0 if forced else trust * ramp(loss, *(wideness * _EMBEDDING_LOSS + (1 - wideness) * _TABLE_LOSS))
    outcome = f"lost {100 * loss:.1f} points to" if loss > 0 else "did at least as well as"
    reason = f"In a rehearsal on source rows with hidden labels, following the clusters {outcome} the plain classifier."
    votes = _centred_or_not(data, weights, strategy) if trust else {}
    scorers = [Vote(name, share, Clusters(projection, fit, sharpness)) for name, (share, fit) in votes.items()]
    return Proposal(trust, [reason], scorers), weights


def _centred_or_not(data: Domains, weights: np.ndarray, strategy: str) -> dict[str, tuple[float, Prototypes]]:
    """The target labelled as it is, and once centred on the source, with the share that each labelling earns."""
    target, linear = data.X[data.target], logistic(data, weights, C_EMBEDDING)
    gap = target.mean(axis=0) - np.average(data.X[data.source], axis=0, weights=weights[data.source])

    def fit_centred() -> Prototypes:
        if not data.labelled[data.target].any():
            return Prototypes(data, weights, gap, linear)
        moved = replace(data, X=data.X - np.outer(data.target, gap))  # labelled target rows move with the others
        return Prototypes(data, weights, gap, logistic(moved, weights, C_EMBEDDING))

    if strategy == "centred":
        return {"centred": (1.0, fit_centred())}
    uncentred, shift = Prototypes(data, weights, 0 * gap, linear), unexplained_shift(data, weights)
    size = shift.size / shift.within_classes
    # A class that only the target's labels name moves the target's mean, and centring would push it onto the others.
    has_new_class = not np.isin(data.y[data.target & data.labelled], data.y[data.source]).all()
    share = ramp(size, *_CENTRING_SHIFT) if strategy == "auto" and not has_new_class else 0
    if not share:
        return {"uncentred": (1.0, uncentred)}
    centred, graph = fit_centred(), neighbour_means(unit_rows(target - target.mean(axis=0)))
    lead = centred.coherence(graph) - uncentred.coherence(graph) + _BENEFIT_OF_DOUBT * max(size - _USUAL_SHIFT, 0)
    share *= ramp(lead, *_CENTRING_COHERENCE)
    return {"centred": (share, centred), "uncentred": (1 - share, uncentred)}
