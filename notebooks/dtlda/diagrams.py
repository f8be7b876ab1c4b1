"""The paper's three diagrams, drawn anew from what the code does."""

from matplotlib.figure import Figure

from tlcore.report.canvas import Canvas
from tlcore.report.style import BLUE, GREEN, GREY, ORANGE, PURPLE

_SOURCE, _TARGET, _MODEL, _LOSS = BLUE, ORANGE, GREEN, PURPLE


def framework() -> Figure:
    c = Canvas(38)
    c.box("source", 8, 13, "Source rows\nand labels", _SOURCE, 14)
    c.box("target", 8, 25, "Target rows", _TARGET, 14)
    c.box("filter", 27, 19, "Marginal\nfilter", _MODEL, 13, 12)
    for name, x, words in (
        ("y", 46, "Embedding y"),
        ("z", 66, "Label layer z"),
        ("x", 88, "Reconstruction x̂"),
    ):
        c.box(name, x, 19, words, _MODEL, 19 if name == "x" else 15)
    c.box("kl", 46, 5, "β f₂: divergence of\nthe two domains", _LOSS, 20)
    c.box("labels", 66, 33, "α f₁: loss on the\nsource's labels", _LOSS, 20)
    c.box("error", 88, 5, "f₀: reconstruction\nerror", _LOSS, 20)
    c.arrows("source", "filter", "y", "z", "x")
    c.arrows("target", "filter")
    for pair in (("y", "kl"), ("z", "labels"), ("x", "error")):
        c.arrows(*pair, dashed=True)
    return c.figure


def autoencoder() -> Figure:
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
    return c.figure


def flow() -> Figure:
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
    return c.figure
