"""Tables of results, as HTML, LaTeX and plain numbers."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from html import escape

import pandas as pd

from tlcore.study.statistics import summarise

_LATEX = str.maketrans(
    {char: f"\\{char}" for char in "&%#_${}"}
    | {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}", "|": r"\textbar{}"}
    | {"<": "$<$", ">": "$>$", "[": "{[}", "]": "{]}", "*": "{*}", "\n": " "}
    | {"±": r"$\pm$", "→": r"$\to$", "−": "$-$", "×": r"$\times$", "†": r"$\dagger$", "–": "--", "≤": r"$\le$"}
    | {"α": r"$\alpha$", "β": r"$\beta$", "γ": r"$\gamma$", "λ": r"$\lambda$", "η": r"$\eta$"}
    | {"ε": r"$\varepsilon$", "≥": r"$\ge$", "½": "1/2", "ᵀ": r"$^\top$", "\u00a0": "~"}
    | {digit: f"$_{number}$" for number, digit in enumerate("₀₁₂₃")}
)
# In LaTeX, a column of prose wraps if a cell has more characters than this.
_LONGEST_UNWRAPPED = 50
_LATEX_TABLE = r"""% This table needs \usepackage{booktabs} and \usepackage{graphicx}.
\begin{table}
\centering
\caption{CAPTION}
\medskip
\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%
TABULAR}
\end{table}
"""


@dataclass(frozen=True)
class Sheet:
    """`cells` holds text. `bold` marks cells, and `values` is the download."""

    cells: pd.DataFrame
    bold: pd.DataFrame | None = None
    values: pd.DataFrame | None = None
    prose: bool = False

    def numbers(self) -> pd.DataFrame:
        """The download. Without `values` it is the cells, with their numbers written as a program reads them."""
        if self.values is not None:
            return self.values
        cells = _map_text(self.cells, _plain_number)
        return cells.set_axis(
            cells.columns.map(": ".join) if cells.columns.nlevels > 1 else cells.columns, axis=1
        ).reset_index()

    def _emphasised(self, cells: pd.DataFrame, before: str, after: str) -> pd.DataFrame:
        return cells if self.bold is None else cells.mask(self.bold.to_numpy(), before + cells + after)

    def html(self) -> str:
        cells = _map_text(self.cells, lambda text: escape(text).replace("± ", "±\u00a0"))
        markup = self._emphasised(cells, "<b>", "</b>").to_html(escape=False, border=0, index_names=False)
        return f'<div class="scroll{" prose" if self.prose else ""}" tabindex="0">{markup}</div>'

    def latex(self) -> str:
        cells = self._emphasised(_map_text(self.cells, _as_latex), r"\textbf{", "}")
        unnamed = cells.rename_axis(index=[None] * cells.index.nlevels, columns=[None] * cells.columns.nlevels)
        lengths = [cells.index.get_level_values(level).str.len().max() for level in range(cells.index.nlevels)]
        lengths += [column.str.len().max() for _, column in cells.items()]
        paragraphs = "".join("p{6cm}" if length > _LONGEST_UNWRAPPED else "l" for length in lengths)
        columns = paragraphs if self.prose else "l" * cells.index.nlevels + "r" * cells.shape[1]
        return unnamed.style.to_latex(column_format=columns, hrules=True, multirow_align="naive")

    def latex_table(self, caption: str) -> str:
        """A floating table with its caption, shrunk to the line's width if it is wider."""
        before, after = _LATEX_TABLE.split("TABULAR")
        return before.replace("CAPTION", _as_latex(caption)) + self.latex().rstrip() + after


def _as_latex(text: str) -> str:
    """Text that pdflatex prints as it reads. A letter with a hat, such as x̂, has no character of its own."""
    return re.sub("(\\w)\u0302", r"\\^{\1}", text.translate(_LATEX))


def _plain_number(text: str) -> str:
    is_number = re.fullmatch(r"[-+−]?\d+(,\d{3})*(\.\d+)?|–", text)
    return text.translate(str.maketrans("−", "-", "+,–")) if is_number else text


def _map_text(cells: pd.DataFrame, change: Callable[[str], str]) -> pd.DataFrame:
    def text(value: object) -> str:
        return change(str(value))

    return cells.map(text).rename(index=text, columns=text)


def arrow(task: str) -> str:
    return task.replace("->", "→")


def spread(summary: pd.DataFrame, rows: Sequence[str], columns: Sequence[str], signed: bool = False) -> Sheet:
    """A sheet of ``mean ± sd`` from one line a cell, in the order given. Cells with no line show a dash."""
    number = "{:+z.1f}" if signed else "{:.1f}"
    text = summary["mean"].map(number.format).str.replace("-", "−")
    text = text + summary["sd"].map(lambda sd: "" if pd.isna(sd) else f" ± {sd:.1f}")
    cells = _wide(summary.assign(text=text), rows, columns, "text").fillna("–")
    return Sheet(cells, values=summary)


def _wide(lines: pd.DataFrame, rows: Sequence[str], columns: Sequence[str], value: str) -> pd.DataFrame:
    index, header = (lines.set_index(list(names)).index.unique() for names in (rows, columns))
    return lines.pivot(index=list(rows), columns=list(columns), values=value).reindex(index=index, columns=header)


def with_best(sheet: Sheet, rows: Sequence[str], columns: Sequence[str], within: Sequence[str]) -> Sheet:
    """Embolden the highest mean of each group of cells."""
    means = sheet.numbers().assign(mean=lambda lines: lines["mean"].round(1))
    best = means["mean"] == means.groupby(list(within))["mean"].transform("max")
    return Sheet(sheet.cells, _wide(means.assign(best=best), rows, columns, "best").eq(True), sheet.values)


def results(runs: pd.DataFrame, rows: Sequence[str], columns: Sequence[str], value: str = "accuracy") -> Sheet:
    """Mean and deviation over seeds of the mean over each cell's tasks."""
    return spread(summarise(runs, [*rows, *columns], value), rows, columns)


def methods_by(runs: pd.DataFrame, column: str) -> Sheet:
    """A row for each ``name``, and a column for their mean and for each value of `column`, with the best in bold."""
    everything = runs.assign(**{column: "Mean"})
    lines = pd.concat([summarise(everything, ["name", column]), summarise(runs, ["name", column])])
    return with_best(spread(lines, ["name"], [column]), ["name"], [column], [column])
