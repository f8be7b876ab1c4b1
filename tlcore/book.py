"""Stage the book's sources, run its notebooks through papermill, and build it strictly."""

import base64
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import nbformat
import yaml
from filelock import FileLock

from tlcore.data.cache import sources_folder
from tlcore.notebook import check_name, check_value, defaults, run_notebook
from tlcore.report import site
from tlcore.report.style import INK
from tlcore.study import ledger
from tlcore.study.forecast import forecast
from tlcore.study.store import Store, own_folder, published_folder

# The cells of a notebook that a dry run executes.
_PLANNING_TAGS = {"setup", "parameters", "runs"}
# In an exported figure, this grey replaces the ink, to suit both light and dark pages.
_NEUTRAL_INK = "#777777"
_FOLDS = {"parameters": "Parameters", "injected-parameters": "Parameters of this build"}


class BookError(RuntimeError):
    """Sphinx warned or failed. The message says where."""


def _toc_files(node: Any) -> Iterator[str]:
    if isinstance(node, dict):
        yield from (node[key] for key in ("root", "file") if key in node)
        node = list(node.values())
    if isinstance(node, list):
        for child in node:
            yield from _toc_files(child)


def _roles(notebook: Path) -> dict[str, Any]:
    """The ``tlcore`` entry of a notebook's metadata: ``runs_last``, and the anchors of figures to ``export``."""
    return json.loads(notebook.read_text(encoding="utf-8"))["metadata"].get("tlcore", {})


def _front(sources: Path) -> str:
    """The notebook that becomes the front page: the one that lies in no part's folder."""
    (notebook,) = (sources / "notebooks").glob("*.ipynb")
    return notebook.stem


def notebook_names(sources: Path) -> list[str]:
    """The book's notebooks in the order in which they run: as they are read, then the front page's."""
    files = _toc_files(yaml.safe_load((sources / "_toc.yml").read_text()))
    names = [*(file.removeprefix("notebooks/") for file in files if file.startswith("notebooks/")), _front(sources)]
    return sorted(names, key=lambda name: "runs_last" in _roles(sources / "notebooks" / f"{name}.ipynb"))


def _for_the_page(executed: Path, front: str) -> None:
    """Fold the code, unless a cell is tagged ``show``, drop the progress bars, and link to the front page."""
    notebook = nbformat.read(executed, 4)
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            cell.source = cell.source.replace(f"](../{front}.ipynb", "](../../index.md")
        elif cell.cell_type == "code":
            cell.outputs = [output for output in cell.outputs if output.get("name") != "stderr"]
            tags = cell.metadata.tags
            name = next((title for tag, title in _FOLDS.items() if tag in tags), "Code")
            cell.metadata.mystnb = {"code_prompt_show": name, "code_prompt_hide": name}
            if "show" not in tags:
                tags.append("hide-input")
    nbformat.write(notebook, executed)


def _as_markdown(executed: Path) -> str:
    """A notebook's prose and outputs, without its code, for a page that lies one folder higher."""
    blocks = []
    for cell in nbformat.read(executed, 4).cells:
        if cell.cell_type == "markdown":
            blocks.append(cell.source)
        for data in (output.get("data", {}) for output in cell.get("outputs", ())):
            html = data.get("text/html")
            blocks.append(f"```{{raw}} html\n{html}\n```" if html else data.get("text/markdown", ""))
    text = re.sub(r"\]\((?!https?:|#)", "](notebooks/", "\n\n".join(blocks))
    return text.replace("](notebooks/../", "](") + "\n"


def _stage(sources: Path, stage: Path, chosen: Sequence[str], repository: str) -> None:
    shutil.rmtree(stage, ignore_errors=True)
    shutil.copytree(sources / "book", stage / "book", copy_function=shutil.copyfile)
    config, toc = (yaml.safe_load((sources / name).read_text()) for name in ("_config.yml", "_toc.yml"))
    if chosen:  # a book of these notebooks alone, whose links to the rest lead nowhere
        chapters = [{"file": f"notebooks/{name}"} for name in chosen if name != _front(sources)]
        toc = {"format": "jb-book", "root": "index", "chapters": [*chapters, {"file": "book/bibliography"}]}
        (stage / "index.md").write_text(f"# {config['title']}\n\n```{{tableofcontents}}\n```\n")
        config["sphinx"]["config"]["suppress_warnings"] = ["myst.xref_missing"]
    if repository:
        sphinx, repository = config["sphinx"]["config"], repository.rstrip("/")
        sphinx["html_theme_options"] |= {
            "repository_url": repository,
            "repository_branch": "main",
            "launch_buttons": {"binderhub_url": "https://mybinder.org", "notebook_interface": "jupyterlab"},
            "use_repository_button": True,
            "use_source_button": True,
        }
        source = f"'notebooks/{_front(sources)}.ipynb' if file_name == 'index.md' else file_name"
        sphinx["html_context"] |= {
            "edit_page_provider_name": "GitHub",
            "edit_page_url_template": f"{repository}/edit/main/{{{{ {source} }}}}",
        }
    (stage / "_config.yml").write_text(yaml.safe_dump(config))
    (stage / "_toc.yml").write_text(yaml.safe_dump(toc, sort_keys=False))


def _plan(
    sources: Path, chosen: Sequence[str], parameters: Mapping[str, Any], options: Mapping[str, Any]
) -> dict[str, dict]:
    """Each notebook to run, with the parameters that change in it. Anything wrong is refused before any runs."""
    names = notebook_names(sources)
    if unknown := set(chosen) - set(names):
        raise ValueError(f"There is no notebook {min(unknown)!r}. Choose from: {', '.join(names)}.")
    declared = {name: defaults(sources / "notebooks" / f"{name}.ipynb") for name in names if name in (chosen or names)}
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
    with tempfile.TemporaryDirectory() as scratch, ledger.kept_in(Path(scratch, "ledger.jsonl"), dry_run=True):
        for name, given in plan.items():
            notebook, file = (
                nbformat.read(sources / "notebooks" / f"{name}.ipynb", 4),
                Path(scratch, f"{Path(name).name}.ipynb"),
            )
            notebook.cells = [cell for cell in notebook.cells if _PLANNING_TAGS & set(cell.metadata.get("tags", ()))]
            if any("runs" in cell.metadata.tags for cell in notebook.cells):
                nbformat.write(notebook, file)
                run_notebook(file, Path(scratch, "executed.ipynb"), given)
        missing = {key: seconds for entry in ledger.entries() for key, seconds in entry.get("missing", {}).items()}
        return forecast(missing.values(), len(ledger.keys("used")), options.get("jobs", -1))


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
    stage = out / "tlcore-stage"
    with FileLock(out / "tlcore.lock"), ExitStack() as stack:
        _stage(sources, stage, chosen, repository)
        stack.enter_context(ledger.kept_in(stage / "ledger.jsonl"))
        for name, given in plan.items():
            print(f"Running {name}", file=sys.stderr)
            started, executed = time.monotonic(), stage / "notebooks" / f"{name}.ipynb"
            executed.parent.mkdir(parents=True, exist_ok=True)
            run_notebook(sources / "notebooks" / f"{name}.ipynb", executed, given)
            _for_the_page(executed, _front(sources))
            ledger.note(notebook=name, seconds=time.monotonic() - started)
            if name == _front(sources):
                (stage / "index.md").write_text(_as_markdown(executed), encoding="utf-8")
        _sphinx(stage)
        site.install(stage / "_build" / "html", html)
        if publish:
            published = Store(published_folder())
            count = published.replace(ledger.keys("used"), published, Store(own_folder()))
            _export_figures(sources, html, published.folder)
            print(f"Published {count:,} records in {published.folder}", file=sys.stderr)
    return html


def _export_figures(sources: Path, html: Path, folder: Path) -> None:
    """Save the figures that notebooks ask to ``export``, by anchor and file name, for use outside the book."""
    for name in notebook_names(sources):
        for anchor, file in _roles(sources / "notebooks" / f"{name}.ipynb").get("export", {}).items():
            page = (html / "notebooks" / f"{name}.html").read_text(encoding="utf-8")
            (encoded,) = re.findall(rf'download="{anchor}\.svg" href="data:[^,]*,([^"]*)"', page)
            (folder / file).write_bytes(base64.b64decode(encoded).replace(INK.encode(), _NEUTRAL_INK.encode()))


def _sphinx(stage: Path) -> None:
    script = "from jupyter_book.cli.main import main; main()"
    command = [
        sys.executable,
        "-c",
        script,
        "build",
        str(stage),
        "--warningiserror",
        "--keep-going",
        "--quiet",
    ]
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode:
        complaints = [line for line in result.stderr.splitlines() if "WARNING" in line or "ERROR" in line]
        raise BookError("Sphinx failed:\n" + ("\n".join(complaints) or result.stderr))
