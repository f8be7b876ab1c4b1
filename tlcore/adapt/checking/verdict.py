"""Say in plain words whether a job's labels can be trusted, and why."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tlcore.adapt.reading.base import shown
from tlcore.methods.auto.estimate import Estimate

# The estimate knows nothing of strays. Over the first share of them calls for care, and over the second for distrust.
_STRAY_SHARE = (0.1, 0.5)
# From this many labelled target rows on, their score overrules the signs that are only guesses.
_ENOUGH_SCORED = 20
# Texts with fewer words than this have too few in common for counts alone.
_SHORT_TEXT = 30
_HEADLINES = {
    "sound": "Nothing speaks against these labels.",
    "doubtful": "Check these labels before you use them: {}.",
    "untrustworthy": "Do not trust these labels: {}.",
}
_LEVELS = list(_HEADLINES)


@dataclass
class Evidence:
    """What a verdict rests on. `stages` are the fitted estimators, and `unfound` the classes that they miss.

    `trust` is how far the estimate leans on the target's own structure.
    """

    estimate: Estimate
    trust: float
    unfound: list[str]
    stages: list[Any]
    predictions: pd.DataFrame
    changed: int
    held_out_accuracy: float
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


def opening(estimate: Estimate) -> str:
    """The estimate as a sentence."""
    if estimate.low == estimate.high:
        return f"{estimate.accuracy:.0%} of these labels are right, by the target's own labels."
    return (
        f"About {estimate.accuracy:.0%} of these labels are right, and probably between {estimate.low:.0%} and "
        f"{estimate.high:.0%}."
    )


def _signs(facts: Evidence) -> list[tuple[str, str]]:
    """The level that each sign calls for, and a clause that names it."""
    estimate, strays = facts.estimate, facts.predictions.stray.mean()
    wrong = f"about {1 - estimate.accuracy:.0%} of them are wrong"
    wrong += f", and perhaps {1 - estimate.low:.0%}" if estimate.low < estimate.high else ""
    signs = [(estimate.level(), wrong)]
    if facts.unfound:
        subject = "the class {} is" if len(facts.unfound) == 1 else "the classes {} are"
        how_often = "hardly ever" if facts.predictions.prediction.isin(facts.unfound).any() else "never"
        signs.append(
            (estimate.level(finds_every_class=False), f"{subject.format(shown(facts.unfound))} {how_often} found")
        )
    if len(facts.scored) < _ENOUGH_SCORED:
        if estimate.level(trust=facts.trust) != estimate.level():
            signs.append(("doubtful", "they rest on the method's own guesses, so label a few random rows to test them"))
        level = _LEVELS[np.searchsorted(_STRAY_SHARE, strays)]
        signs.append(
            (level, f"{strays:.0%} of the target rows resemble no class, which the estimate does not allow for")
        )
    return signs


def _choice(facts: Evidence) -> list[str]:
    last, count = facts.stages[-1], len(facts.predictions)
    lines = [f"{type(last).__name__} labelled {count:,} rows with {len(last.classes_)} classes."]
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
    level = max((level for level, _ in signs), key=_LEVELS.index)
    headline = _HEADLINES[level].format("; ".join(clause for own, clause in signs if own != "sound"))
    reasons = []
    last = facts.stages[-1]
    if getattr(last, "class_weight", "") is None and len(last.unfound_classes_):
        reasons.append("To find more of a rare class, at the price of false alarms, add --class-weight balanced.")
    reasons += _choice(facts)
    if not np.isnan(facts.held_out_accuracy):
        reasons.append(
            f"On held-out source rows, a plain classifier is right {100 * facts.held_out_accuracy:.1f}% of the time."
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
