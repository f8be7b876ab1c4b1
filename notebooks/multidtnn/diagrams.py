"""The paper's three diagrams, drawn anew from what the code does."""

from matplotlib.figure import Figure

from tlcore.report.canvas import Canvas
from tlcore.report.style import BLUE, GREEN, GREY, ORANGE, PURPLE

_SOURCE, _TARGET, _MODEL, _LOSS = BLUE, ORANGE, GREEN, PURPLE


def _sources(c: Canvas) -> list[tuple[str, int]]:
    rows = [("1", 5), ("2", 15), ("N", 28)]
    for name, y in rows:
        c.box(f"source {name}", 10, y, f"Source {name}\nwith labels", _SOURCE)
    c.text(10, 21.5, "⋮")
    return rows


def multi_source() -> Figure:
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
    return c.figure


def framework() -> Figure:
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
    return c.figure


def adapted_network() -> Figure:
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
    return c.figure
