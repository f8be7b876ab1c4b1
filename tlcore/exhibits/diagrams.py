"""The papers' six diagrams, drawn anew from what the code does."""

from tlcore.exhibits import display
from tlcore.exhibits.canvas import Canvas
from tlcore.exhibits.display import Exhibit
from tlcore.exhibits.style import BLUE, GREEN, GREY, ORANGE, PURPLE

_SOURCE, _TARGET, _MODEL, _LOSS = BLUE, ORANGE, GREEN, PURPLE


def _exhibit(anchor: str, canvas: Canvas, caption: str) -> Exhibit:
    return display.figure(
        anchor, canvas.figure, f"{caption} Drawn from the code; our copy of the paper lacks the figure."
    )


def dtlda_framework() -> Exhibit:
    c = Canvas(38)
    c.box("source", 8, 13, "Source rows\nand labels", _SOURCE, 14)
    c.box("target", 8, 25, "Target rows", _TARGET, 14)
    c.box("filter", 27, 19, "Marginal\nfilter", _MODEL, 13, 12)
    for name, x, words in (
        ("y", 46, "Embedding y"),
        ("z", 66, "Label layer z"),
        ("x", 88, "Reconstruction x̂"),
    ):
        c.box(name, x, 19, words, _MODEL, 15 + 4 * (name == "x"))
    c.box("kl", 46, 5, "β f₂: divergence of\nthe two domains", _LOSS, 20)
    c.box("labels", 66, 33, "α f₁: loss on the\nsource's labels", _LOSS, 20)
    c.box("error", 88, 5, "f₀: reconstruction\nerror", _LOSS, 20)
    c.arrows("source", "filter", "y", "z", "x")
    c.arrows("target", "filter")
    for pair in (("y", "kl"), ("z", "labels"), ("x", "error")):
        c.arrows(*pair, dashed=True)
    return _exhibit(
        "dtlda-fig-1",
        c,
        "Both domains pass through one filter and one autoencoder; dashed arrows lead to the terms of the objective.",
    )


def dtlda_autoencoder() -> Exhibit:
    c = Canvas(40)
    c.layers(21, [(10, 5, GREY), (30, 3, _MODEL), (50, 2, _LOSS), (70, 3, _MODEL), (90, 5, GREY)])
    for x, words in zip(
        range(10, 91, 20),
        ("x\nm features", "y\nk units", "z\na unit a class", "ŷ\nk units", "x̂\nm features"),
        strict=True,
    ):
        c.text(x, 3.5, words)
    for x, words in zip(range(20, 81, 20), ("W₁, b₁", "W₂, b₂", "V₂, c₂", "V₁, c₁"), strict=True):
        c.text(x, 36, words)
    return _exhibit(
        "dtlda-fig-2", c, "Every unit is a sigmoid. The decoder's weights V are not tied to the encoder's W."
    )


def dtlda_flow() -> Exhibit:
    c = Canvas(36)
    c.box("data", 10, 6, "Raw source\nand target", _SOURCE)
    c.box("filter", 36, 6, "Algorithm 1\n(D-TLDA only)", _MODEL)
    c.box("scale", 62, 6, "tf-idf and\nunit rows", _MODEL)
    c.box("start", 88, 6, "Initial\nweights", _MODEL)
    c.box("fit", 88, 24, "Minimise\nEq. 14", _LOSS)
    c.box("one", 53, 18, "Variant 1: the larger\nlabel unit", _MODEL, 26)
    c.box("two", 53, 30, "Variant 2: softmax\nregression on y", _MODEL, 26)
    c.box("out", 17, 24, "Target labels", _TARGET)
    c.arrows("data", "filter", "scale", "start", "fit", "one", "out")
    c.arrows("fit", "two", "out")
    return _exhibit("dtlda-fig-3", c, "One fit gives both variants.")


def _sources(c: Canvas) -> list[tuple[str, int]]:
    rows = [("1", 5), ("2", 15), ("N", 28)]
    for name, y in rows:
        c.box(f"source {name}", 10, y, f"Source {name}\nwith labels", _SOURCE)
    c.text(10, 21.5, "⋮")
    return rows


def multi_source() -> Exhibit:
    c = Canvas(33)
    c.box(
        "system",
        46,
        16.5,
        "Transfer learning:\nweigh what each source\nsays about the target",
        _MODEL,
        28,
        14,
    )
    for name, _ in _sources(c):
        c.arrows(f"source {name}", "system")
    c.box("target", 84, 8, "Target rows,\nno labels", _TARGET, 22)
    c.box("classifier", 84, 25, "A classifier\nfor the target", _MODEL, 22)
    c.arrows("target", "system", "classifier")
    return _exhibit("multidtnn-fig-1", c, "Several labelled domains serve one unlabelled one.")


def multidtnn_framework() -> Exhibit:
    c = Canvas(44)
    c.box("select", 67, 16.5, "Boosting on\nthe target picks\nand weighs", _LOSS, 19, 14)
    for name, y in _sources(c):
        c.box(f"net {name}", 37, y, f"Network {name}: pre-train,\nthen adapt by JPDA", _MODEL, 26)
        c.arrows(f"source {name}", f"net {name}", "select")
    c.text(37, 21.5, "⋮")
    c.box("target", 50, 39.5, "Target rows, given to every network and to the selection", _TARGET, 56, 6)
    c.box("vote", 91, 16.5, "Weighted\nvote", _MODEL, 14)
    c.arrows("target", "net N", dashed=True)
    c.arrows("target", "select", dashed=True)
    c.arrows("select", "vote")
    return _exhibit("multidtnn-fig-2", c, "Step 1 trains a network for each source; Steps 2 to 13 combine them.")


def adapted_network() -> Exhibit:
    c = Canvas(40)
    c.box("source", 8, 14, "Source\nbatch", _SOURCE, 13)
    c.box("target", 8, 26, "Target\nbatch", _TARGET, 13)
    c.box("backbone", 28, 20, "Backbone,\nfrozen or\nfine-tuned", GREY, 14, 13)
    c.box("hidden", 52, 20, "Fully connected\nlayer φ", _MODEL, 19)
    c.box("scores", 84, 20, "Class scores", _MODEL, 19)
    c.box("loss", 84, 5, "Cross-entropy on\nthe source", _LOSS, 22)
    c.box("jpda", 52, 35, "λ D: distances of means\nand of class means", _LOSS, 26)
    c.box("guess", 84, 35, "Target pseudo-labels,\nnew each round", _TARGET, 24)
    c.arrows("source", "backbone", "hidden", "scores", "guess", "jpda")
    c.arrows("target", "backbone")
    c.arrows("scores", "loss", dashed=True)
    c.arrows("hidden", "jpda", dashed=True)
    return _exhibit(
        "multidtnn-fig-3", c, "Both batches share all weights; dashed arrows lead to the two terms of Eq. 10."
    )
