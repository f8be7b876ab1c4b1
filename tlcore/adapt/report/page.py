"""The self-contained ``report.html``."""

from importlib import resources
from typing import Any

import jinja2
import numpy as np
import pandas as pd
import scipy.sparse as sp
from matplotlib.figure import Figure
from sklearn.utils.extmath import randomized_svd

from tlcore.adapt.checking.verdict import opening
from tlcore.adapt.report.previews import Preview, preview
from tlcore.adapt.result import Result
from tlcore.methods.numerics.columns import dense
from tlcore.report import style

# The confusion matrix has at most the first number of rows. Examples are shown of at most the second number of classes.
_MOST_CLASSES, _MOST_SHOWN_CLASSES = 100, 40
_EXAMPLES_A_CLASS = 3
# Only this many of a representation's last columns are drawn: mSDA's begins with the whole sparse input.
_DRAWN_COLUMNS = 2000


def _plane(X: np.ndarray, spare: np.ndarray) -> np.ndarray:
    """The two leading principal components. Two classes' scores have one, and `spare` gives the other."""
    left, values, _ = randomized_svd(X - X.mean(axis=0), 2, random_state=0)
    flat = len(values) < 2 or values[1] <= 1e-6 * values[0]
    return np.column_stack([left[:, 0], spare if flat else left[:, 1]])


@style.styled()
def picture(result: Result) -> list[Figure]:
    """The domains before and after adaptation, as two panels."""
    domain = result.labels.domain[result.sample]
    before, parts = _plane(result.before, np.zeros(len(domain))), result.after()
    after = sp.vstack(parts, format="csr") if sp.issparse(parts[0]) else np.vstack(parts)
    colours = [colour for colour in style.COLOURS if colour not in {style.ORANGE, style.RED}]
    panels = []
    for title, plane in (("Before", before), ("After", _plane(dense(after[:, -_DRAWN_COLUMNS:]), before[:, 0]))):
        figure, ax = style.new_panel(title, 3.4)
        for d in np.roll(np.unique(domain), -1):
            look = ("Target", style.ORANGE, "x") if d < 0 else (f"Source {d + 1}", colours[d % len(colours)], "o")
            ax.plot(*plane[domain == d].T, look[2], label=look[0], color=look[1], alpha=0.6, ms=3)
        ax.set(xticks=[], yticks=[])
        figure.legend(loc="outside lower center", ncols=3)
        panels.append(figure)
    return panels


def _html(table: pd.DataFrame, index: bool = False) -> str:
    with pd.option_context("display.max_colwidth", None):
        return table.to_html(index=index, border=0, na_rep="–", escape=True)


def _target_row(result: Result, row: int) -> Preview:
    return preview(result.target, row, result.model.pipeline.schema)


def _card(result: Result, row: int) -> dict[str, Any]:
    """A row worth checking, with its second guess and the labelled row most like it."""
    nearest, classes = result.likeness.nearest[row], result.model.classifier.classes_
    domain = [*result.sources, result.target][result.labels.domain[nearest]]
    return result.predictions.iloc[row].to_dict() | {
        "row": _target_row(result, row),
        "second": classes[np.argsort(-result.shares[row], kind="stable")[1]],
        "nearest": preview(domain, result.origin[nearest], result.model.pipeline.schema),
        "nearest_label": result.labels.y[nearest],
    }


def _classes(result: Result) -> list[dict[str, Any]]:
    shuffled = result.predictions.prediction.sample(frac=1, random_state=0)
    return [
        {
            "name": name,
            "count": count,
            "examples": [_target_row(result, row) for row in shuffled.index[shuffled == name][:_EXAMPLES_A_CLASS]],
        }
        for name, count in result.predictions.prediction.value_counts().head(_MOST_SHOWN_CLASSES).items()
    ]


def _columns(result: Result) -> list[tuple[str, str, str]]:
    """Each column's name, role and shift. Those that shifted most come first."""
    schema, shifts = result.model.pipeline.schema, result.column_shifts
    roles = schema.describe() if schema else {}
    return [
        (name, roles[name], f"{shifts[name]:.0%}" if name in shifts else "–")
        for name in dict.fromkeys([*shifts.index, *roles])
    ]


def render(result: Result) -> str:
    template = resources.files(__package__).joinpath("report.html").read_text(encoding="utf-8")
    scored, confusion = result.scored, ""
    by_size = result.class_table.sort_values("Rows given this label", ascending=False, kind="stable")
    if len(scored):
        common = scored[scored.label.isin(scored.label.value_counts().index[:_MOST_CLASSES])]
        confusion = _html(pd.crosstab(common.label, common.prediction).rename_axis(index=None, columns=None), True)
    return jinja2.Template(template, autoescape=True).render(
        target=result.target.path,
        estimate=opening(result.estimate),
        verdict=result.verdict,
        class_table=_html(by_size.head(_MOST_CLASSES), index=True),
        notes=result.notes,
        images=result.target.kind == "images",
        to_check=[_card(result, row) for row in result.to_check.index],
        classes=_classes(result),
        hidden_classes=max(0, result.predictions.prediction.nunique() - _MOST_SHOWN_CLASSES),
        confusion=confusion,
        most_classes=_MOST_CLASSES if scored.label.nunique() > _MOST_CLASSES else None,
        columns=_columns(result),
        sources=_html(result.source_table.set_axis(range(1, len(result.sources) + 1)), index=True),
        picture=[style.inline(style.saved(panel, "svg"), "A sample of the domains") for panel in picture(result)],
    )
