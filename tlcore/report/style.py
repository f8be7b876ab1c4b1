"""One look for every plot and diagram, in both of the book's themes."""

import io
import re
from html import escape
from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure

#: Text and axes. In a page it becomes the page's own text colour.
INK = "#222223"
# Okabe and Ito's colour-blind-safe palette, with the blue lightened for dark pages.
BLUE, ORANGE, GREEN, RED, SKY, PURPLE, GREY = (
    "#2b83c6",
    "#e69f00",
    "#009e73",
    "#d55e00",
    "#56b4e9",
    "#cc79a7",
    "#8c8c8c",
)
COLOURS = (BLUE, RED, GREEN, PURPLE, ORANGE, SKY, GREY)
MARKERS = "osD^vPX"
WIDTH = 8.0

_SETTINGS: dict = {
    "font.size": 9,
    "text.parse_math": False,  # a dollar sign in a name stays one
    "axes.titlesize": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "legend.frameon": False,
    "lines.linewidth": 1.4,
    "lines.markersize": 3.5,
    "grid.color": GREY,
    "grid.alpha": 0.25,
    "svg.fonttype": "none",
    "svg.hashsalt": "tlcore",
    "pdf.fonttype": 42,
} | dict.fromkeys(("text.color", "axes.edgecolor", "axes.labelcolor", "xtick.color", "ytick.color"), INK)


def styled() -> Any:
    """A context, or a decorator, in which to draw."""
    return mpl.rc_context(_SETTINGS)


def new_figure(height: float) -> Figure:
    return Figure(figsize=(WIDTH, height), layout="constrained")


def new_panel(title: str, height: float, width: float = WIDTH / 2) -> tuple[Figure, Any]:
    """A figure with one pair of axes. A page puts panels side by side, or below each other where it is narrow."""
    figure = Figure(figsize=(width, height), layout="constrained")
    ax = figure.subplots()
    ax.set_title(title, loc="left")
    return figure, ax


def saved(figure: Figure, form: str) -> bytes:
    """The figure as ``svg`` or ``pdf``, with no date inside."""
    stream, date = io.BytesIO(), {"svg": "Date", "pdf": "CreationDate"}[form]
    with styled():
        figure.savefig(stream, format=form, transparent=True, metadata={date: None})
    return stream.getvalue()


def inline(svg: bytes, description: str) -> str:
    """The SVG as part of a page: it scales, follows the theme and has a text alternative."""
    text = svg.decode()
    text = re.sub(
        r"<metadata>.*?</metadata>|<style.*?</style>|(?<=<g) id=\"[^\"]*\"",
        "",
        text[text.index("<svg") :],
        flags=re.S,
    )
    text = re.sub(r' width="[^"]*" height="[^"]*"', f' role="img" aria-label="{escape(description)}"', text, count=1)
    return re.sub(r"\s*\n\s*", " ", text.replace(INK, "currentColor"))
