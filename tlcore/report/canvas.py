"""Boxes, units and arrows, for diagrams in the plots' style."""

import itertools

import numpy as np
from matplotlib.patches import Circle, FancyArrowPatch, FancyBboxPatch

from tlcore.report import style


class Canvas:
    """A drawing 100 units wide. Boxes have names, and arrows join them edge to edge."""

    def __init__(self, height: float) -> None:
        self.figure = style.new_figure(style.WIDTH * height / 100)
        self.figure.set_layout_engine("none")
        self.ax = self.figure.add_axes((0, 0, 1, 1), xlim=(0, 100), ylim=(height, 0))
        self.ax.set_axis_off()
        self._boxes: dict[str, tuple[np.ndarray, np.ndarray]] = {}

    def text(self, x: float, y: float, words: str) -> None:
        self.ax.text(x, y, words, ha="center", va="center", color=style.INK, size=9, linespacing=1.4)

    def box(
        self,
        name: str,
        x: float,
        y: float,
        words: str,
        colour: str = style.GREY,
        width: float = 16,
        height: float = 7,
    ) -> None:
        corner, shape = (x - width / 2, y - height / 2), "round,pad=0,rounding_size=0.9"
        self.ax.add_patch(FancyBboxPatch(corner, width, height, boxstyle=shape, fc=(colour, 0.18), ec=colour, lw=1.2))
        self.text(x, y, words)
        self._boxes[name] = np.array([x, y]), np.array([width, height]) / 2

    def _edge(self, name: str, towards: str) -> np.ndarray:
        """A point on the side of a box that faces another."""
        (centre, half), (other, other_half) = self._boxes[name], self._boxes[towards]
        gaps = abs(other - centre) - half - other_half
        axis = 0 if gaps[0] > 0 else 1
        point = centre + np.clip((other - centre) / 4, -0.6 * half, 0.6 * half)
        point[axis] = centre[axis] + np.sign(other - centre)[axis] * half[axis]
        if abs(other - centre)[1 - axis] < (half - other_half)[1 - axis]:
            point[1 - axis] = other[1 - axis]
        elif abs(other - centre)[1 - axis] < (other_half - half)[1 - axis]:
            point[1 - axis] = centre[1 - axis]
        return point

    def arrows(self, *names: str, dashed: bool = False) -> None:
        """From each named box to the next."""
        for a, b in itertools.pairwise(names):
            ends = (tuple(self._edge(a, b)), tuple(self._edge(b, a)))
            look: dict = {"color": style.INK, "lw": 1, "ls": "--" if dashed else "-", "shrinkA": 1, "shrinkB": 1}
            self.ax.add_patch(FancyArrowPatch(*ends, arrowstyle="-|>", mutation_scale=10, **look))

    def layers(self, y: float, layers: list[tuple[float, int, str]]) -> None:
        """Fully connected columns of units, each given by its x, its count and its colour."""
        columns = [[(x, y + 5 * (i - (count - 1) / 2)) for i in range(count)] for x, count, _ in layers]
        for left, right in itertools.pairwise(columns):
            for (x0, y0), (x1, y1) in itertools.product(left, right):
                self.ax.plot([x0 + 1.7, x1 - 1.7], [y0, y1], color=style.GREY, lw=0.6, alpha=0.7)
        for column, (_, _, colour) in zip(columns, layers, strict=True):
            for centre in column:
                self.ax.add_patch(Circle(centre, 1.7, fc=(colour, 0.3), ec=colour, lw=1.2))
