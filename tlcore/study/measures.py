"""What a record holds beside accuracy, so that exhibits can be drawn with no data."""

import copy
from typing import Any

import numpy as np

from tlcore.methods.numerics.domains import Matrix
from tlcore.study.protocols import Split


def accuracy(predicted: np.ndarray, truth: np.ndarray) -> float:
    return round(100 * float(np.mean(predicted == truth)), 3)


def _autoencoder(model: Any, X: Matrix, split: Split) -> dict[str, Any]:
    by_label_layer = copy.copy(model).set_params(head="label").predict(X)
    return {"label_head": accuracy(by_label_layer, split.truth[split.scored]), "width": len(model.weights_["W1"])}


def _components(model: Any, X: Matrix, split: Split) -> dict[str, Any]:
    """TCA's components are nested, so one fit gives the accuracy at every tenth width."""
    by_width = []
    for width in range(10, model.n_components + 1, 10):
        narrow = copy.copy(model)
        narrow.components_, narrow.labelled_ = model.components_[:, :width], model.labelled_[:, :width]
        by_width.append(accuracy(narrow.predict(X), split.truth[split.scored]))
    return {"by_width": by_width}


def _ensemble(model: Any, X: Matrix, split: Split) -> dict[str, Any]:
    votes, truth = model.member_probabilities(X), split.truth[split.scored]
    scored = split.scored[split.domain < 0]
    rounds = [[entry for entry in member.history_ if "labels" in entry] for member in model.members_]
    return {
        "weights": model.source_weights_.round(3).tolist(),
        "members": [accuracy(model.classes_[vote.argmax(axis=1)], truth) for vote in votes],
        "equal_vote": accuracy(model.classes_[votes.mean(axis=0).argmax(axis=1)], truth),
        "curves": [[round(accuracy(model.classes_[e["labels"][scored]], truth), 2) for e in r] for r in rounds],
        "changed": [[round(100 * entry["changed"], 2) for entry in r[1:]] for r in rounds],
    }


def _choices(model: Any, X: Matrix, split: Split) -> dict[str, Any]:
    return {"chosen": model.strategy_, "weights": model.source_weights_.round(3).tolist()}


_EXTRA = {
    "AutoTransfer": _choices,
    "TLDA": _autoencoder,
    "DTLDA": _autoencoder,
    "TCA": _components,
    "MultiDTNN": _ensemble,
}


def measure(method: str, model: Any, X: Matrix, split: Split) -> dict[str, Any]:
    """The scores of a fitted model on the scored rows `X`. Accuracies are percentages."""
    predicted, truth = model.predict(X), split.truth[split.scored]
    scores: dict[str, Any] = {"accuracy": accuracy(predicted, truth), "rows": len(truth)}
    if len(model.classes_) == 2:
        scores["wrong"] = np.bincount(truth[predicted != truth], minlength=2).tolist()
    return scores | (_EXTRA[method](model, X, split) if method in _EXTRA else {})
