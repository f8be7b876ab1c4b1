"""Lay a figure out again for a phone, with its panels below each other."""

from matplotlib.figure import Figure
from matplotlib.gridspec import GridSpec

from tlcore.report import style

# In inches: the width, and what a row of the legend takes.
_WIDTH, _LEGEND_ROW = 4.0, 0.22
_LEGEND_COLUMNS = 2


def can_stack(figure: Figure) -> bool:
    """Whether it is a chart. A diagram or a picture has one fixed arrangement."""
    return all(ax.axison and not ax.images and ax.get_subplotspec() for ax in figure.axes)


@style.styled()
def stack(figure: Figure) -> Figure:
    """Change the figure to one narrow column, in which each panel has its own labels."""
    axes = figure.axes
    grid, (n_rows, n_columns) = GridSpec(len(axes), 1, figure), axes[0].get_gridspec().get_geometry()  # type: ignore[union-attr]
    height = figure.get_figheight() / n_rows * len(axes)
    x_label = next((ax.get_xlabel() for ax in axes if ax.get_xlabel()), "")
    y_labels = [axes[place - place % n_columns].get_ylabel() for place in range(len(axes))]
    for place, (ax, y_label) in enumerate(zip(axes, y_labels, strict=True)):
        ax.set_subplotspec(grid[place])
        ax.tick_params(labelleft=True)
        ax.set(xlabel=ax.get_xlabel() or x_label, ylabel=ax.get_ylabel() or y_label)
    if figure.legends:
        legend = figure.legends.pop()
        labels = [text.get_text() for text in legend.get_texts()]
        handles = [handle for handle in legend.legend_handles if handle]
        figure.legend(handles, labels, loc="outside upper center", ncols=_LEGEND_COLUMNS)
        height += _LEGEND_ROW * len(labels) / _LEGEND_COLUMNS
    figure.set_size_inches(_WIDTH, height)
    return figure
