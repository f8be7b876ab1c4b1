"""The papers' notation and algorithm boxes, with the code's names and defaults."""

import pandas as pd

from tlcore.exhibits import display
from tlcore.exhibits.display import Exhibit
from tlcore.exhibits.sheets import Sheet
from tlcore.methods import estimator_class


def _sheet(columns: list[str], rows: list[tuple[str, ...]]) -> Sheet:
    return Sheet(pd.DataFrame(rows, columns=columns).set_index(columns[0]), prose=True)


def notation() -> Exhibit:
    defaults = estimator_class("DTLDA")().get_params()
    rows: list[tuple[str, ...]] = [
        ("s, t", "Source and target", "sample_domain ≥ 0, < 0"),
        ("x, l", "A row of m features, and its label", "X, y"),
        ("y, z", "The embedding and the label layer", "embed(X); Z in Autoencoder"),
        ("ŷ, x̂", "Their reconstructions of y and of x", "hidden, output in Autoencoder"),
        ("W₁, b₁, W₂, b₂", "The encoder's weights", "weights_: W1, b1, W2, b2"),
        ("W₂ᵀ, W₁ᵀ", "The decoder's weights, with their biases", "weights_: V2, c2, V1"),
    ]
    settings = {
        "k": ("The embedding's width", "n_components"),
        "α": ("The weight of the label loss f₁", "alpha"),
        "β": ("The weight of the divergence f₂", "beta"),
        "γ": ("The weight of the squared weights f₃", "gamma"),
        "u": ("The filter's threshold", "u"),
        "η": ("The step of plain gradient descent", "learning_rate"),
    }
    rows += [(symbol, meaning, f"{name}={defaults[name]:g}") for symbol, (meaning, name) in settings.items()]
    caption = "Compiled from the paper's text; our copy lacks its table."
    return display.table("dtlda-table-1", _sheet(["Symbol", "Meaning", "In the code"], rows), caption)


def _steps(anchor: str, title: str, caption: str, steps: list[tuple[str, ...]]) -> Exhibit:
    return display.table(anchor, _sheet(["Step", "What is done", "In the code"], steps), caption, title=title)


def algorithm_1() -> Exhibit:
    steps: list[tuple[str, ...]] = [
        (
            "1",
            "In each domain, divide every feature's total by the domain's total (Eq. 12).",
            "MarginalFilter.fit",
        ),
        ("2", "Take the absolute difference of a feature's two shares (Eq. 13).", "distance"),
        ("3", "Keep the features whose difference is at most u, in both domains.", "support_"),
    ]
    caption = "Reconstructed from the text around it: our copy of the paper lacks the algorithm."
    return _steps("algorithm-1", "Algorithm 1: the marginal filter", caption, steps)


def algorithm_2() -> Exhibit:
    steps: list[tuple[str, ...]] = [
        (
            "1",
            "Scale the rows. Draw Glorot weights, and start each output at its feature's mean.",
            "Autoencoder.initial",
        ),
        ("2", "Compute Eq. 14 and its gradient over all rows of both domains.", "Autoencoder"),
        ("3", "Take an L-BFGS step, and return to step 2 until the steps run out.", "max_iter"),
        (
            "4",
            "Label the target by the larger label unit, or by softmax regression on the source's embedding.",
            "head",
        ),
    ]
    caption = "As we run it. The paper's pre-training and gradient descent are options."
    return _steps("algorithm-2", "Algorithm 2: training the autoencoder", caption, steps)


def multidtnn_training() -> Exhibit:
    steps: list[tuple[str, ...]] = [
        (
            "1a",
            "For each source, train a network on its labels and let it label the target.",
            "JPDA, first half",
        ),
        (
            "1b",
            "Train on Eq. 10 for a round, then relabel. Stop when no label changes or the steps run out.",
            "JPDA, second half",
        ),
        (
            "2–4",
            "Weigh the target rows: equally if labelled, else by the confidence of the networks' consensus.",
            "select_on_target",
        ),
        ("5", "Measure each remaining network's weighted error ε.", "select"),
        (
            "6–8",
            "With two classes, negate a network whose ε exceeds ½. With more, pass over one no better than chance.",
            "select",
        ),
        ("9–10", "Take the network with the least error out of the pool.", "picks_"),
        ("11", "Give it the weight α = ln((1 − ε)/ε) + ln(C − 1).", "samme_step"),
        ("12", "Multiply the weight of each row it got wrong by exp(α), and return to step 5.", "samme_step"),
        ("13", "Predict by the α-weighted vote.", "vote"),
    ]
    caption = "Numbered as in the paper, and extended from two classes to C. Its Eq. 10 is reconstructed."
    return _steps("multidtnn-table-1", "", caption, steps)
