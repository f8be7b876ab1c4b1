"""Whether a recomputed run agrees with its record."""

from collections.abc import Mapping
from typing import Any

import numpy as np

# An accuracy may always move by this many rows, which on a small target is more than a point.
_ROWS = 2.01


def _gap(stored: Any, found: Any) -> float:
    """The largest difference between two scores, which may be lists. Curves are compared as far as both go."""
    if isinstance(stored, list) and isinstance(found, list):
        return max(map(_gap, stored, found), default=0) if bool(stored) == bool(found) else np.inf
    if isinstance(stored, int | float) and isinstance(found, int | float):
        return abs(stored - found)
    return 0 if stored == found else np.inf


def drift(stored: Mapping[str, Any], found: Mapping[str, Any], tolerances: Mapping[str, float]) -> str | None:
    """How the scores `found` disagree with the `stored` ones, if they do. A score with no tolerance must be equal."""
    if stored.keys() != found.keys():
        return f"the scores stored are {sorted(stored)}, but those recomputed are {sorted(found)}"
    allowed = dict(tolerances)
    if "accuracy" in allowed:
        # Every score that shares the accuracy's tolerance is an accuracy too, and `wrong` counts the same rows.
        points = max(allowed["accuracy"], 100 * _ROWS / stored["rows"])
        allowed = {name: points if limit == tolerances["accuracy"] else limit for name, limit in allowed.items()}
        allowed["wrong"] = 2 * points * stored["rows"] / 100
    for name, value in stored.items():
        limit = allowed.get(name, 0)
        if value != found[name] and (limit == 0 or not _gap(value, found[name]) <= limit):
            return f"{name} stored {value}, recomputed {found[name]} (allowed: ±{limit:.3g})"
    return None
