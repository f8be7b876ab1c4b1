"""What AutoTransfer chose, in sentences."""

from typing import Any

import numpy as np

# What became of the target's structure, by whether it holds words and whether they are trusted.
_STRUCTURE = {
    (True, True): "The target uses other words, so it learnt which of them go with each class, with a trust of {:.0%}.",
    (True, False): "The target has too few words of its own to learn from.",
    (False, True): "It follows the target's clusters, with a trust of {:.0%}.",
    (False, False): "It does not follow the target's clusters, since nothing shows that they are the classes.",
}


def explain(model: Any, source_shares: np.ndarray, partner: str | None, doubted: int) -> list[str]:
    """`partner` joins the logistic regression of the fitted `model`, and so many sources were `doubted`."""
    base = "logistic regression" + (f" with {partner}" if partner else "")
    lines = [f"It uses a plain classifier, {base}, and does not adapt."]
    if model.strategy_ != "source-only":
        how = "It estimates" if model.class_shares is None and model.strategy != "centred" else "It was told"
        most = abs(model.class_shares_ - source_shares).argmax()
        lines = [
            f"It starts from {base}.",
            f"{how} the target's mix of classes, which differs most in {str(model.classes_[most])!r}: "
            f"{model.class_shares_[most]:.0%} of the rows, against {source_shares[most]:.0%} in the sources.",
            _STRUCTURE[partner == "naive Bayes", model.trust_ > 0].format(model.trust_),
        ]
    lines += [f"It leaves out the column {name!r}: {reason}." for name, reason in model.left_out_.items()]
    if doubted:
        lines.append(
            f"{doubted} of the {len(model.sources_)} sources contradicted the others, and got little or no weight."
        )
    return lines
