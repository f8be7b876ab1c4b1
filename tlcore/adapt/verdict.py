"""Say in plain words whether a job's labels can be trusted, and why."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tlcore.adapt.readers.base import shown

# For each warning sign, the first number calls for care and the second for distrust.
_STRAY_SHARE = (0.05, 0.5)  # of the target rows
_CHANGED_SHARE = (0.2, np.inf)  # of the labels, by adaptation
_ERRORS_LEFT = (0.4, 0.9)  # the share of its errors that is left when always naming the commonest class is improved on
_WRONG_SHARE = (0.2, 0.5)  # of the labelled target rows
# With fewer labelled rows than this, their score is too uncertain to judge by.
_ENOUGH_SCORED = 20
# Texts with fewer words than this have too few in common for counts alone.
_SHORT_TEXT = 30
_HEADLINES = {
    "sound": "Nothing speaks against these labels.",
    "doubtful": "Check these labels before you use them: {}.",
    "untrustworthy": "Do not trust these labels: {}.",
}


@dataclass
class Evidence:
    """What a verdict rests on. `stages` are the fitted estimators, and `guessing` is the commonest class's share."""

    stages: list[Any]
    predictions: pd.DataFrame
    changed: int
    held_out_accuracy: float
    guessing: float
    labelled: int
    scored: pd.DataFrame
    target_labels: list[str]
    learnt_target_labels: int
    shared: int
    coincidences: int
    words_a_text: float | None


class Verdict(NamedTuple):
    """The `level` is "sound", "doubtful" or "untrustworthy". The `headline` says so, with what decided it."""

    level: str
    headline: str
    reasons: list[str]


def _severity(value: float, bounds: tuple[float, float]) -> int:
    return int(value > bounds[0]) + int(value > bounds[1])


def _signs(facts: Evidence) -> list[tuple[int, str]]:
    """Each warning sign's severity, from 0 to 2, and a clause that names it."""
    strays, changed = facts.predictions.stray.mean(), facts.changed / len(facts.predictions)
    signs = [(_severity(strays, _STRAY_SHARE), f"{strays:.0%} of the target rows resemble no class")]
    if len(facts.scored) >= _ENOUGH_SCORED:
        wrong = 1 - facts.scored.right.mean()
        signs.append((_severity(wrong, _WRONG_SHARE), f"{wrong:.0%} of the labelled target rows are labelled wrongly"))
        if len(facts.scored) > len(facts.predictions) / 2:  # then the other signs are guesses at what is known
            return [(min(signs[0][0], 1) if wrong < _WRONG_SHARE[0] else signs[0][0], signs[0][1]), signs[1]]
    signs.append((_severity(changed, _CHANGED_SHARE), f"adaptation changed {changed:.0%} of them, on its own guesses"))
    if np.isnan(facts.held_out_accuracy) or facts.labelled < _ENOUGH_SCORED:
        return [*signs, (1, "there are too few labelled rows to test the classifier on")]
    errors_left = (1 - facts.held_out_accuracy) / (1 - facts.guessing)
    clause = (
        f"even source rows are labelled only {facts.held_out_accuracy:.0%} right, "
        f"where the commonest class alone gives {facts.guessing:.0%}"
    )
    return [*signs, (_severity(errors_left, _ERRORS_LEFT), clause)]


def _choice(facts: Evidence) -> list[str]:
    last, count = facts.stages[-1], len(facts.predictions)
    strategy = f" ({last.strategy_})" if hasattr(last, "strategy_") else ""
    lines = [f"{type(last).__name__}{strategy} labelled {count:,} rows with {len(last.classes_)} classes."]
    lines += [" ".join(last.explanation_)] if hasattr(last, "explanation_") else []
    if len(facts.stages) > 1:
        lines.append(
            f"A first classifier scores the words, as one more input. {' '.join(facts.stages[0].explanation_)}"
        )
    return lines


def _scores(facts: Evidence) -> list[str]:
    scored, classes = facts.scored, facts.stages[-1].classes_
    lines = []
    if len(scored):
        how = ", each by a fit that had not seen its label" if facts.learnt_target_labels else ""
        lines.append(f"Accuracy on the {len(scored):,} labelled target rows{how}: {100 * scored.right.mean():.1f}%.")
        if unseen := sorted(set(scored.label) - set(classes)):
            count = scored.label.isin(unseen).sum()
            lines.append(f"{count:,} of those have a label that no source has, and count as wrong: {shown(unseen)}.")
    elif facts.target_labels:
        lines.append(
            f"Nothing is scored, since none of the target's labels or subfolders is a class. The target has "
            f"{shown(facts.target_labels)}, and the sources have {shown(list(map(str, classes)))}."
        )
    lines.append(f"Overlap check: {facts.shared:,} of the {len(facts.predictions):,} target rows are also in a source.")
    if facts.coincidences:
        lines.append(
            f"{facts.coincidences:,} more agree with a source row, but no more often than chance would have it."
        )
    if scored.shared.any() and not scored.shared.all():
        accuracy = 100 * scored.right[~scored.shared].mean()
        lines.append(f"Shared rows flatter any score; without them, accuracy is {accuracy:.1f}%.")
    return lines


def judge(facts: Evidence) -> Verdict:
    signs, count = _signs(facts), len(facts.predictions)
    worst = max(severity for severity, _ in signs)
    level = list(_HEADLINES)[worst]
    headline = _HEADLINES[level].format("; ".join(clause for severity, clause in signs if severity == worst))
    reasons = _choice(facts)
    if not np.isnan(facts.held_out_accuracy):
        reasons.append(
            f"On held-out source rows, a plain classifier is right {100 * facts.held_out_accuracy:.1f}% of the time. "
            "Expect less on a target that differs."
        )
    reasons.append(f"Adaptation changed {facts.changed:,} of the {count:,} labels that the plain classifier gives.")
    reasons.append(f"{facts.predictions.stray.sum():,} of the {count:,} target rows resemble no class.")
    reasons += _scores(facts)
    if facts.words_a_text is not None and facts.words_a_text < _SHORT_TEXT:
        reasons.append(
            "These texts are short, and a sentence encoder usually labels short texts much better: "
            "try --backbone minilm, or minilm-multilingual."
        )
    return Verdict(level, headline, reasons)
