"""Run the book's notebooks through papermill, side by side, and build it strictly."""

import os
import shutil
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import nbformat
from filelock import FileLock

from tlcore.book import pages
from tlcore.book.contents import front, notebook_file, notebook_names
from tlcore.book.kernel import Kernel
from tlcore.book.parameters import check_name, check_value, defaults
from tlcore.book.running import Plan, make_pages, reusable
from tlcore.book.stage import Stage, run_sphinx
from tlcore.book.tally import Tally
from tlcore.data.cache import sources_folder
from tlcore.report import site
from tlcore.study.records import Store, own_folder, published_folder

# The cells of a notebook that a dry run executes.
_PLANNING_TAGS = {"setup", "parameters", "runs"}


def _plan(sources: Path, chosen: Sequence[str], parameters: Mapping[str, Any], options: Mapping[str, Any]) -> Plan:
    """Anything wrong is refused here, before any notebook runs."""
    names = notebook_names(sources)
    if unknown := set(chosen) - set(names):
        raise ValueError(f"There is no notebook {min(unknown)!r}. Choose from: {', '.join(names)}.")
    declared = {name: defaults(notebook_file(sources, name)) for name in names if name in (chosen or names)}
    for key in parameters:
        check_name(key, {known for values in declared.values() for known in values})
    plan = {
        name: {k: v for k, v in {**options, **parameters}.items() if k in values} for name, values in declared.items()
    }
    for name, given in plan.items():
        for key, value in given.items():
            check_value(key, value, declared[name][key])
    return {name: {k: v for k, v in given.items() if v != declared[name][k]} for name, given in plan.items()}


def _short_names(notebooks: Sequence[str]) -> list[str]:
    return [name.removeprefix("notebooks/").removesuffix(".ipynb") for name in notebooks]


def forecast_build(notebooks: Sequence[str], parameters: Mapping[str, Any], options: Mapping[str, Any]) -> str:
    """How many runs `build` would compute with these arguments, and about how long they would take."""
    from tlcore.study.study import forecast  # it imports scikit-learn, which a build's own process does not need

    sources = sources_folder()
    plan = _plan(sources, _short_names(notebooks), parameters, options)
    with tempfile.TemporaryDirectory() as scratch, Kernel() as kernel:
        stage = Path(scratch)
        for name, given in plan.items():
            notebook, file = nbformat.read(notebook_file(sources, name), 4), stage / f"{Path(name).name}.ipynb"
            notebook.cells = [cell for cell in notebook.cells if _PLANNING_TAGS & set(cell.metadata.get("tags", ()))]
            if any("runs" in cell.metadata.tags for cell in notebook.cells):
                nbformat.write(notebook, file)
                kernel.run(file, given, Tally(stage, name, is_planning=True))
        missing = {key: time for entry in Tally(stage).entries("missing") for key, time in entry.items()}
        return forecast(missing.values(), len(Tally(stage).keys("used")), options.get("jobs", -1))


def build(
    out: Path,
    notebooks: Sequence[str] = (),
    parameters: Mapping[str, Any] | None = None,
    options: Mapping[str, Any] | None = None,
    *,
    repository: str = "",
    publish: bool = False,
) -> Path:
    """Build ``out/html``, of the whole book or of the named `notebooks`.

    Each of `parameters` must be declared by some notebook; `options` go to those that declare them.
    With `publish`, the published records become exactly those that the build used.
    """
    sources, out = sources_folder(), out.resolve()
    chosen = _short_names(notebooks)
    plan, html = _plan(sources, chosen, parameters or {}, options or {}), out / "html"
    if publish and (chosen or parameters or (sources.name == "_sources" and "TLCORE_RESULTS" not in os.environ)):
        raise ValueError("--publish needs the whole book, at its default parameters, in a checkout.")
    site.earlier_files(html)
    out.mkdir(parents=True, exist_ok=True)
    with FileLock(out / "tlcore.lock"):
        stage = Stage(sources, out / "tlcore-stage", chosen, repository)
        make_pages(stage, plan, (options or {}).get("jobs", -1))
        run_sphinx(stage.folder)
        built = stage.folder / "_build" / "html"
        if front(sources) in plan:  # Sphinx offers each page's source, but the front page's is only its outputs
            offered = notebook_file(built / "_sources", front(sources))
            offered.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(notebook_file(sources, front(sources)), offered)
        site.install(built, html)
        if publish:
            published = Store(published_folder())
            count = published.replace(stage.tally.keys("used"), published, Store(own_folder()))
            pages.export_figures(sources, html, published.folder)
            print(f"Published {count:,} records in {published.folder}", file=sys.stderr)
        stage.keep(reusable(stage, plan))
    return html
