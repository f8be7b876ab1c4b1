"""Whether recomputed runs agree with their records."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.stats import sem

# An accuracy may always move by this many rows, which on a small target is more than a point.
_ROWS = 2.01
# On a processor that rounds differently, a few fits end in another local minimum. There, this share of the runs may
# exceed their tolerance, by up to this factor. A processor is taken to round differently if more runs than that differ.
_STRAY_SHARE, _STRAY_SLACK = 0.1, 3
# Rounding scatters a method's accuracies, but does not shift them. Over at least this many runs, a mean change counts
# as a shift if it is over this many points and this many standard errors.
_RUNS_FOR_A_SHIFT, _SHIFT_POINTS, _SHIFT_ERRORS = 6, 0.5, 4


class Recomputed(NamedTuple):
    """One run, by its `name` and `method`, with its `stored` scores and those `found` now.

    `origin` names the provenance of its record, and so the machine that made it.
    """

    name: str
    method: str
    stored: Mapping[str, Any]
    found: Mapping[str, Any]
    tolerances: Mapping[str, float]
    origin: str = ""

    @property
    def identical(self) -> bool:
        return _compared(self.stored) == _compared(self.found)

    def problem(self, slack: float) -> str | None:
        cause = drift(self.stored, self.found, self.tolerances, slack)
        return cause and f"{self.name}: {cause}"


def _gap(stored: Any, found: Any) -> float:
    """The largest difference between two scores, which may be lists. Curves are compared as far as both go."""
    if isinstance(stored, list) and isinstance(found, list):
        return max(map(_gap, stored, found), default=0) if bool(stored) == bool(found) else np.inf
    if isinstance(stored, int | float) and isinstance(found, int | float):
        return abs(stored - found)
    return 0 if stored == found else np.inf


def _compared(scores: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in scores.items() if name != "balanced_accuracy"}


def drift(
    stored: Mapping[str, Any], found: Mapping[str, Any], tolerances: Mapping[str, float], slack: float = 1
) -> str | None:
    """How the scores `found` are over `slack` times their tolerance from the `stored` ones, if they are.

    A score with no tolerance must be equal. The balanced accuracy is not compared: one row of a rare class can move
    it by many points, it comes from the same labels as the accuracy, and not every record holds it.
    """
    stored, found = _compared(stored), _compared(found)
    if stored.keys() != found.keys():
        return f"the scores stored are {sorted(stored)}, but those recomputed are {sorted(found)}"
    allowed = dict(tolerances)
    if "accuracy" in allowed:
        # Every score that shares the accuracy's tolerance is an accuracy too, and `wrong` counts the same rows.
        points = max(allowed["accuracy"], 100 * _ROWS / stored["rows"])
        allowed = {name: points if limit == tolerances["accuracy"] else limit for name, limit in allowed.items()}
        allowed["wrong"] = 2 * points * stored["rows"] / 100
    for name, value in stored.items():
        limit = slack * allowed.get(name, 0)
        if value != found[name] and (limit == 0 or not _gap(value, found[name]) <= limit):
            return f"{name} stored {value}, recomputed {found[name]} (allowed: ±{limit:.3g})"
    return None


def _shift(method: str, runs: Sequence[Recomputed]) -> str | None:
    """How one method's changes of accuracy lean one way, if they do."""
    changes = [run.found["accuracy"] - run.stored["accuracy"] for run in runs if run.method == method]
    mean = np.mean(changes)
    if len(changes) >= _RUNS_FOR_A_SHIFT and abs(mean) > max(_SHIFT_POINTS, _SHIFT_ERRORS * sem(changes)):
        return f"{method}: accuracy moved by a mean of {mean:+z.1f} over {len(changes)} runs"
    return None


def disagreements(runs: Sequence[Recomputed]) -> list[str]:
    """What in a sample of recomputed runs is more than rounding can explain."""
    problems = [run.problem(slack=1) for run in runs]
    # The records may come from several machines. Those that round as this one does say nothing about the others.
    differing = [run.origin for run in runs if not run.identical]
    from_their_machines = sum(run.origin in differing for run in runs)
    rounds_differently = len(differing) > max(1, _STRAY_SHARE * from_their_machines)
    if rounds_differently and sum(map(bool, problems)) <= _STRAY_SHARE * len(runs):
        problems = [run.problem(_STRAY_SLACK) for run in runs]
    problems += [_shift(method, runs) for method in sorted({run.method for run in runs})]
    return [problem for problem in problems if problem]
