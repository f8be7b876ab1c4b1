"""What a record holds, so that exhibits can be drawn with no data."""

from typing import Any

import numpy as np

from tlcore.methods.base import Scoring

#: Raise this when a change alters a score that `measure` records: every run is keyed on it.
MEASURES_BEHAVIOUR = 1


def measure(model: Any, predicted: np.ndarray, scoring: Scoring) -> dict[str, Any]:
    """Both accuracies (%) of the `predicted` class numbers, and any `extra_scores` that the fitted model declares."""
    scores: dict[str, Any] = {
        "accuracy": scoring.accuracy(predicted),
        "balanced_accuracy": scoring.balanced_accuracy(predicted),
        "rows": len(scoring.truth),
    }
    if len(getattr(model, "classes_", ())) == 2:
        scores["wrong"] = np.bincount(scoring.truth[predicted != scoring.truth], minlength=2).tolist()
    return scores | (model.extra_scores(scoring) if hasattr(model, "extra_scores") else {})
