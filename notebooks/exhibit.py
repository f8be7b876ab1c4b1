"""An exhibit as HTML: its anchor, caption, origin and downloads."""

import base64
import json
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape

import pandas as pd
from matplotlib.figure import Figure

from tlcore.book import tally
from tlcore.book.parameters import defaults, parameters_in_use
from tlcore.data.cache import sources_folder
from tlcore.report import narrow, style
from tlcore.report.sheets import Sheet
from tlcore.study.benchmarks import benchmark

from . import links
from .contents import PAPER_EXHIBITS, label_of, notebook_of, protocol_title
from .prose import counted

_TYPES = {"svg": "image/svg+xml", "pdf": "application/pdf", "csv": "text/csv", "tex": "application/x-tex"}
_STAND_INS = {
    "vehicles": "The vehicles stand in for the paper's ImageNet classes, so this is no replication.",
    "pacs": "PACS, at 60 images a class and domain, stands in for Office-Home.",
}
_HOW_TO_RUN = {"jobs", "device", "scheduler", "recompute"}


def _origin(runs: pd.DataFrame) -> str:
    data = ", ".join(benchmark(name).title for name in runs.data.unique())
    backbones = ", ".join(name for name in runs.backbone.unique() if name)
    protocols = ", ".join(map(protocol_title, runs.protocol.str.partition(":")[0].unique()))
    distinct = runs.drop_duplicates("key")
    fresh, seeds = int(distinct.computed.sum()), runs.seed.nunique()
    return (
        f"Data: {data}{f' ({backbones})' if backbones else ''}. Protocol: {protocols}. "
        f"{counted(len(distinct), 'run')} over {counted(seeds, 'seed')}: "
        f"{len(distinct) - fresh:,} stored, {fresh:,} computed in this build."
    )


def _command(notebook: str, recompute: bool) -> str:
    words = ["tlcore", "book", "--notebook", notebook]
    if recompute:
        words.append("--recompute")
    declared = defaults(sources_folder() / "notebooks" / f"{notebook}.ipynb")
    for name, value in parameters_in_use(declared).items():
        if name not in _HOW_TO_RUN and (value != declared[name] or (recompute and name.endswith("seeds"))):
            words += ["-p", name, value if isinstance(value, str) else json.dumps(value)]
    return shlex.join(words)


def _download(name: str, suffix: str, content: bytes) -> str:
    address = f"data:{_TYPES[suffix]};base64,{base64.b64encode(content).decode()}"
    return f'<a download="{name}.{suffix}" href="{address}">{"LaTeX" if suffix == "tex" else suffix.upper()}</a>'


@dataclass(frozen=True)
class Exhibit:
    """Shows itself in a notebook. `files` maps a suffix to the bytes of a download."""

    anchor: str
    title: str
    body: str
    caption: str
    files: Mapping[str, bytes]
    runs: pd.DataFrame | None = None

    def _repr_html_(self) -> str:
        title = f"{label_of(self.anchor)}. {self.title}" if self.anchor in PAPER_EXHIBITS else self.title
        notes, origin = [self.caption], []
        if self.runs is not None:
            notes += [_STAND_INS[name] for name in self.runs.data.unique() if name in _STAND_INS]
            origin.append(escape(_origin(self.runs)))
        offers = [_download(self.anchor, suffix, content) for suffix, content in self.files.items()]
        if notebook := notebook_of(self.anchor):
            offers = [*self._traces(notebook, title), *offers]
            offers.append(f"<code>{escape(_command(notebook, self.runs is not None))}</code>")
        return (
            f'<figure class="exhibit" id="{self.anchor}">{self.body}<figcaption>'
            f"<p><strong>{escape(title)}.</strong> {escape(' '.join(notes))}</p>"
            f'<p class="origin">{"<br>".join([*origin, " · ".join(offers)])}</p></figcaption></figure>'
        )

    def _traces(self, notebook: str, title: str) -> list[str]:
        """In the built book, links to the exhibit's runs and to its code."""
        if not (own_tally := tally.current()):
            return []
        code = links.to_file(f"_sources/notebooks/{notebook}.ipynb", start=notebook)
        traces = [f'<a download href="{code}">Its code</a>']
        if self.runs is not None and self.runs.get("accuracy") is not None:
            paper = {"dtlda": "D-TLDA: ", "multidtnn": "MultiDTNN: "}.get(notebook.partition("/")[0], "")
            own_tally.note(
                "shown", {"anchor": self.anchor, "title": paper + title, "keys": self.runs.key.unique().tolist()}
            )
            traces.insert(0, f'<a href="{links.to("beyond/runs", start=notebook)}?exhibit={self.anchor}">Its runs</a>')
        return traces

    def __repr__(self) -> str:
        return f"<Exhibit {self.anchor}>"


def _title(anchor: str, title: str) -> str:
    return title or PAPER_EXHIBITS[anchor][1]


def figure(anchor: str, drawing: Figure, caption: str, runs: pd.DataFrame | None = None, title: str = "") -> Exhibit:
    title, files = _title(anchor, title), {form: style.saved(drawing, form) for form in ("svg", "pdf")}
    description, look = f"{title}. {caption}", "small" if drawing.get_figwidth() < style.WIDTH else "scroll"
    body = f'<div class="{look}">{style.inline(files["svg"], description)}</div>'
    if links.in_build() and look == "scroll" and narrow.can_stack(drawing):
        for_phones = style.inline(style.saved(narrow.stack(drawing), "svg"), description)
        body = (
            f'<div class="wide">{style.inline(files["svg"], description)}</div><div class="narrow">{for_phones}</div>'
        )
    return Exhibit(anchor, title, body, caption, files, runs)


def folds(parts: Mapping[str, str]) -> str:
    """Named pieces of HTML, of which the first is open. So is one on disjoint rows, which hold the main finding."""
    return "".join(
        f'<details class="fold"{" open" if place == 0 or name == "Disjoint rows" else ""}>'
        f"<summary>{escape(name)}</summary>{html}</details>"
        for place, (name, html) in enumerate(parts.items())
    )


def table(
    anchor: str,
    sheets: Sheet | Mapping[str, Sheet],
    caption: str,
    runs: pd.DataFrame | None = None,
    title: str = "",
) -> Exhibit:
    """One sheet, or several that fold. Each sheet is a LaTeX table of its own, and one CSV file holds them all."""
    title, files = _title(anchor, title), {}
    if isinstance(sheets, Sheet):
        body, numbers, files["tex"] = sheets.html(), sheets.numbers(), sheets.latex_table(title).encode()
    else:
        parts = {}
        for number, (name, sheet) in enumerate(sheets.items(), 1):
            link = _download(f"{anchor}-{number}", "tex", sheet.latex_table(f"{title}: {name}").encode())
            parts[name] = f'{sheet.html()}<p class="origin">This table as {link}</p>'
        body = folds(parts)
        numbers = pd.concat({name: s.numbers() for name, s in sheets.items()}, names=["sheet"]).reset_index(0)
    files["csv"] = numbers.to_csv(index=False, float_format="%.3f").encode()
    return Exhibit(anchor, title, body, caption, files, runs)


def prose_sheet(columns: Sequence[str], rows: Sequence[Sequence[str]]) -> Sheet:
    """A sheet of sentences, whose first column names the rows."""
    return Sheet(pd.DataFrame(rows, columns=list(columns)).set_index(columns[0]), prose=True)
