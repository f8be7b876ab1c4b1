"""The self-contained ``report.html``."""

from importlib import resources

import jinja2
import numpy as np
import pandas as pd
import scipy.sparse as sp
from matplotlib.figure import Figure
from sklearn.utils.extmath import randomized_svd

from tlcore.adapt.result import Result
from tlcore.methods.numerics.columns import dense
from tlcore.report import style

_LEAST_CERTAIN = 20
_MOST_CLASSES = 100


def _plane(X: np.ndarray, spare: np.ndarray) -> np.ndarray:
    """The two leading principal components. Two classes' scores have one, and `spare` gives the other."""
    left, values, _ = randomized_svd(X - X.mean(axis=0), 2, random_state=0)
    flat = len(values) < 2 or values[1] <= 1e-6 * values[0]
    return np.column_stack([left[:, 0], spare if flat else left[:, 1]])


@style.styled()
def picture(result: Result) -> Figure:
    """The domains before and after adaptation."""
    domain = result.domain[result.sample]
    before, parts = _plane(result.before, np.zeros(len(domain))), result.after()
    after = sp.vstack(parts, format="csr") if sp.issparse(parts[0]) else np.vstack(parts)
    # mSDA's representation holds the sparse input too; its last columns are the learnt ones.
    planes = {"Before": before, "After": _plane(dense(after[:, -2000:]), before[:, 0])}
    figure = style.new_figure(3.8)
    colours = [colour for colour in style.COLOURS if colour not in {style.ORANGE, style.RED}]
    for ax, (title, plane) in zip(figure.subplots(1, 2), planes.items(), strict=True):
        for d in np.roll(np.unique(domain), -1):
            look = ("Target", style.ORANGE, "x") if d < 0 else (f"Source {d + 1}", colours[d % len(colours)], "o")
            ax.plot(*plane[domain == d].T, look[2], label=look[0], color=look[1], alpha=0.6, ms=3)
        ax.set(title=title, xticks=[], yticks=[])
    figure.legend(*ax.get_legend_handles_labels(), loc="outside upper center", ncols=6)
    return figure


def _html(table: pd.DataFrame, index: bool = False) -> str:
    with pd.option_context("display.max_colwidth", None):
        return table.to_html(index=index, border=0, na_rep="–", escape=True)


def render(result: Result) -> str:
    template = resources.files(__package__).joinpath("report.html").read_text(encoding="utf-8")
    scored, confusion = result.scored, ""
    if len(scored):
        common = scored[scored.label.isin(scored.label.value_counts().index[:_MOST_CLASSES])]
        confusion = _html(pd.crosstab(common.label, common.prediction), index=True)
    return jinja2.Template(template, autoescape=True).render(
        target=result.target.path,
        summary=result.summary(),
        sources=_html(result.source_table.set_axis(range(1, len(result.sources) + 1)), index=True),
        picture=style.inline(style.saved(picture(result), "svg"), "The domains before and after adaptation"),
        counts=_html(result.predictions.prediction.value_counts().rename("rows").reset_index()),
        uncertain=_html(result.predictions.nsmallest(_LEAST_CERTAIN, "confidence").round(3)),
        confusion=confusion,
        most_classes=_MOST_CLASSES if scored.label.nunique() > _MOST_CLASSES else None,
    )
