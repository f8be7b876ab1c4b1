"""Run the book's notebooks through papermill, side by side, and build it strictly."""

import os
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import nbformat
from filelock import FileLock
from joblib import Parallel, delayed, effective_n_jobs

from tlcore.book import pages
from tlcore.book.contents import front, notebook_file, notebook_names, roles
from tlcore.book.stage import BookError, Stage, run_sphinx
from tlcore.data.cache import sources_folder
from tlcore.notebook import check_name, check_value, defaults, run_notebook
from tlcore.report import site
from tlcore.study import ledger
from tlcore.study.forecast import forecast
from tlcore.study.store import Store, own_folder, published_folder

__all__ = ["BookError", "build", "forecast_build", "notebook_names"]

#: Each notebook to run, with the parameters that change in it.
Plan = dict[str, dict[str, Any]]
# The cells of a notebook that a dry run executes.
_PLANNING_TAGS = {"setup", "parameters", "runs"}
# A kernel takes up to a gigabyte, so no more than this many run at once.
_MOST_KERNELS = 4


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
    sources = sources_folder()
    plan = _plan(sources, _short_names(notebooks), parameters, options)
    with tempfile.TemporaryDirectory() as scratch:
        stage = Path(scratch)
        for name, given in plan.items():
            notebook, file = nbformat.read(notebook_file(sources, name), 4), stage / f"{Path(name).name}.ipynb"
            notebook.cells = [cell for cell in notebook.cells if _PLANNING_TAGS & set(cell.metadata.get("tags", ()))]
            if any("runs" in cell.metadata.tags for cell in notebook.cells):
                nbformat.write(notebook, file)
                environment = os.environ | ledger.variables(stage, name, dry_run=True)
                run_notebook(file, stage / "executed.ipynb", given, environment=environment)
        missing = {key: time for entry in ledger.entries("missing", stage=stage) for key, time in entry.items()}
        return forecast(missing.values(), len(ledger.keys("used", stage=stage)), options.get("jobs", -1))


def _make_page(sources: Path, stage: Path, name: str, given: Mapping[str, Any], environment: dict[str, str]) -> None:
    print(f"Running {name}", file=sys.stderr, flush=True)
    executed = notebook_file(stage, name)
    executed.parent.mkdir(parents=True, exist_ok=True)
    run_notebook(notebook_file(sources, name), executed, given, environment=environment | ledger.variables(stage, name))
    pages.for_the_page(executed, front(sources))
    if name == front(sources):
        (stage / "index.md").write_text(pages.as_markdown(executed), encoding="utf-8")


def _make_pages(stage: Stage, plan: Plan, jobs: int) -> None:
    """Run the notebooks that the stage does not hold. Those that report on the others run last."""
    last = [name for name in plan if "runs_last" in roles(stage.sources, name)]
    stale = [name for name, given in plan.items() if given or not stage.holds(name)]

    def run(names: list[str]) -> None:
        kernels = max(1, min(effective_n_jobs(jobs), len(names), _MOST_KERNELS))
        Parallel(kernels, batch_size=1)(
            delayed(_make_page)(stage.sources, stage.folder, name, plan[name], dict(os.environ)) for name in names
        )

    before = stage.noted()
    stage.forget(stale)
    run([name for name in stale if name not in last])
    if stage.noted() != before:
        stage.forget(last)
        stale += last
    run([name for name in last if name in stale])


def _reusable(stage: Stage, plan: Plan) -> list[str]:
    """The notebooks that ran at their defaults, on stored runs alone. Others' captions hold for this build only."""
    computed = ledger.keys("computed", stage=stage.folder)

    def touched(name: str) -> set[str]:
        return ledger.keys("used", name, stage.folder) | ledger.keys("computed", name, stage.folder)

    plain = (name for name, given in plan.items() if not given and not touched(name) & computed)
    return [name for name in plain if not (computed and "runs_last" in roles(stage.sources, name))]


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
        _make_pages(stage, plan, (options or {}).get("jobs", -1))
        run_sphinx(stage.folder)
        site.install(stage.folder / "_build" / "html", html)
        stage.keep(_reusable(stage, plan))
        if publish:
            published = Store(published_folder())
            count = published.replace(ledger.keys("used", stage=stage.folder), published, Store(own_folder()))
            pages.export_figures(sources, html, published.folder)
            print(f"Published {count:,} records in {published.folder}", file=sys.stderr)
    return html
