"""Drawings of the data itself: grids of images, and rows as points in a plane."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle
from sklearn.decomposition import PCA

from tlcore.report import style

_WIDTH = 4.4


@style.styled()
def image_rows(rows: Mapping[str, Sequence[np.ndarray]], names: Sequence[str] = ()) -> Figure:
    """A titled strip of images for each entry. A flat array of 64 values is a digit. `names` go below the last."""
    figure = Figure(
        figsize=(_WIDTH, 0.2 + len(rows) * (0.3 + _WIDTH / max(map(len, rows.values())))), layout="constrained"
    )
    for ax, (title, images) in zip(figure.subplots(len(rows), squeeze=False).ravel(), rows.items(), strict=True):
        for place, image in enumerate(images):
            pixels = image.reshape(8, 8) if image.ndim == 1 else image
            ax.imshow(
                pixels, "gray_r", vmin=0, vmax=1, extent=(place + 0.04, place + 0.96, 0, 0.92), interpolation="none"
            )
            ax.add_patch(Rectangle((place + 0.04, 0), 0.92, 0.92, fill=False, ec=style.GREY, lw=0.5, clip_on=False))
        ax.set(xlim=(0, len(images)), yticks=[], xticks=[], frame_on=False)
        ax.set_title(title, loc="left")
    ax.set_xticks(np.arange(len(names)) + 0.5, names)
    ax.tick_params(length=0)
    return figure


@style.styled()
def planes(panels: Mapping[str, np.ndarray], labels: np.ndarray, is_target: np.ndarray) -> Figure:
    """For each matrix, its rows along the two directions in which they differ most. Colour shows the class."""
    figure, classes = style.new_figure(3.2), np.unique(labels)
    colours = dict(zip(classes, style.COLOURS, strict=False))
    for ax, (title, X) in zip(figure.subplots(1, len(panels), squeeze=False).ravel(), panels.items(), strict=True):
        plane = PCA(2, random_state=0).fit_transform(X)
        for label, colour in colours.items():
            ax.plot(*plane[(labels == label) & ~is_target].T, "o", mfc="none", mec=colour, alpha=0.7, ms=4)
            ax.plot(*plane[(labels == label) & is_target].T, "x", color=colour, ms=4)
        ax.set(xticks=[], yticks=[])
        ax.set_title(title, loc="left")
    handles = [Line2D([], [], ls="", marker="s", color=colour) for colour in colours.values()]
    handles += [Line2D([], [], ls="", marker=marker, color=style.INK, mfc="none", ms=4) for marker in "ox"]
    names = [*(f"Digit {label}" for label in colours), "Source", "Target"]
    figure.legend(handles, names, loc="outside upper center", ncols=len(names))
    return figure
