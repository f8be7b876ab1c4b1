"""Panels of lines or bars, with the deviation over seeds."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullLocator

from tlcore.exhibits import style
from tlcore.study.statistics import summarise

_FIXED_COLOURS = {"TLDA-1": style.SKY, "TLDA-2": style.BLUE, "D-TLDA-1": style.ORANGE, "D-TLDA-2": style.RED}
ACCURACY = "Accuracy (%)"


def _panels(names: Sequence[str], columns: int, height: float, sharey: Any) -> tuple[Figure, dict[str, Any]]:
    columns = min(columns, len(names))
    rows = math.ceil(len(names) / columns)
    figure = style.new_figure(height * rows + 0.5)
    axes = figure.subplots(rows, columns, sharey=sharey, squeeze=False).ravel()
    for unused in axes[len(names) :]:
        unused.remove()
    for name, ax in zip(names, axes, strict=False):
        ax.set_title(name, loc="left")
    return figure, dict(zip(names, axes, strict=False))


@style.styled()
def lines(
    runs: pd.DataFrame,
    x: str,
    xlabel: str | Mapping[str, str],
    *,
    value: str = "accuracy",
    ylabel: str | Mapping[str, str] = ACCURACY,
    log: bool | Sequence[str] = False,
    columns: int = 2,
    height: float = 2.6,
    sharey: Any = True,
) -> Figure:
    """`value` against `x`: a panel for each ``panel``, and a line with its band for each ``name``.

    The labels and `log` may be given for each panel.
    """
    summary = summarise(runs, ["panel", "name", x], value)
    figure, axes = _panels(list(summary.panel.unique()), columns, height, sharey)
    names, handles = list(summary.name.unique()), {}
    free = iter(np.resize([c for c in style.COLOURS if c not in map(_FIXED_COLOURS.get, names)], len(names)))
    colours = {name: _FIXED_COLOURS.get(name) or next(free) for name in names}
    for (panel, name), line in summary.sort_values(x).groupby(["panel", "name"]):
        ax, marker = (
            axes[panel],
            style.MARKERS[names.index(name) % len(style.MARKERS)] if len(line) <= 25 else "",
        )
        (handles[name],) = ax.plot(line[x], line["mean"], color=colours[name], marker=marker)
        ax.fill_between(line[x], line["mean"] - line.sd, line["mean"] + line.sd, color=colours[name], alpha=0.2, lw=0)
    for panel, ax in axes.items():
        ax.grid(axis="y")
        ax.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
        if log is True or (log and panel in log):
            ax.set_xscale("log")
            ax.xaxis.set_major_formatter("{x:g}")
            ax.xaxis.set_minor_locator(NullLocator())
        place = ax.get_subplotspec()
        ax.set_xlabel(xlabel[panel] if isinstance(xlabel, Mapping) else xlabel * place.is_last_row())
        ax.set_ylabel((ylabel[panel] if isinstance(ylabel, Mapping) else ylabel) * place.is_first_col())
    if len(names) > 1:
        figure.legend([handles[name] for name in names], names, loc="outside upper center", ncols=min(len(names), 5))
    return figure


@style.styled()
def bars(summary: pd.DataFrame, xlabel: str = ACCURACY) -> Figure:
    """A panel for each ``panel``, and a bar with its deviation for each ``name``."""
    names = list(summary.name.unique())
    figure, axes = _panels(list(summary.panel.unique()), 3, 0.3 * len(names) + 0.4, True)
    for panel, part in summary.groupby("panel"):
        ax, places = axes[panel], [names.index(name) for name in part.name]
        colours = [_FIXED_COLOURS.get(name, style.GREY) for name in part.name]
        # Printed values are outlines, so that they cannot be taken for ours.
        look = {"fill": False, "edgecolor": colours, "lw": 1.4} if panel.startswith("Printed") else {"color": colours}
        ax.barh(
            places,
            part["mean"],
            0.68,
            xerr=part.sd.fillna(0),
            error_kw={"ecolor": style.INK, "lw": 1},
            **look,
        )
        for place, mean, sd in zip(places, part["mean"], part.sd.fillna(0), strict=True):
            ax.text(mean + sd + 1.5, place, f"{mean:.1f}", va="center")
        ax.set(xlim=(0, 112), xticks=range(0, 101, 25), xlabel=xlabel, ylim=(len(names) - 0.5, -0.5))
        ax.set_yticks(range(len(names)), names)
    return figure
