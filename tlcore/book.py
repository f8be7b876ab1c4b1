"""Stage the book's sources, run its notebooks through papermill, and build it strictly."""

import base64
import os
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import nbformat
import yaml
from filelock import FileLock

from tlcore.data.cache import sources_folder
from tlcore.exhibits.style import INK
from tlcore.notebook import defaults, run_notebook
from tlcore.study import ledger
from tlcore.study.parameters import check_name, check_value
from tlcore.study.store import Store, own_folder, published_folder

#: The notebook that becomes the front page.
FRONT = "findings"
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


def notebook_names(sources: Path) -> list[str]:
    """The book's notebooks in reading order, such as ``dtlda/newsgroups``, and then the front page's."""
    files = _toc_files(yaml.safe_load((sources / "_toc.yml").read_text()))
    names = [file.removeprefix("notebooks/") for file in files if file.startswith("notebooks/")]
    # The status page reports on the others, so it runs last.
    return sorted([*names, FRONT], key=lambda name: name.endswith("status"))


def _for_the_page(executed: Path) -> None:
    """Fold the code, unless a cell is tagged ``show``, and drop the progress bars."""
    notebook = nbformat.read(executed, 4)
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.outputs = [output for output in cell.outputs if output.get("name") != "stderr"]
            tags = cell.metadata.tags
            name = next((title for tag, title in _FOLDS.items() if tag in tags), "Code")
            cell.metadata.mystnb = {"code_prompt_show": name, "code_prompt_hide": name}
            tags += ["hide-input"] * ("show" not in tags)
    nbformat.write(notebook, executed)


def _as_markdown(executed: Path) -> str:
    """A notebook's prose and outputs, without its code."""
    blocks = []
    for cell in nbformat.read(executed, 4).cells:
        blocks += [cell.source] * (cell.cell_type == "markdown")
        for data in (output.get("data", {}) for output in cell.get("outputs", ())):
            html = data.get("text/html")
            blocks.append(f"```{{raw}} html\n{html}\n```" if html else data.get("text/markdown", ""))
    return "\n\n".join(blocks) + "\n"


def _stage(sources: Path, stage: Path, chosen: Sequence[str], repository: str) -> None:
    shutil.rmtree(stage, ignore_errors=True)
    shutil.copytree(sources / "book", stage / "book", copy_function=shutil.copyfile)
    config, toc = (yaml.safe_load((sources / name).read_text()) for name in ("_config.yml", "_toc.yml"))
    if chosen:  # a book of these notebooks alone, whose links to the rest lead nowhere
        chapters = [{"file": f"notebooks/{name}"} for name in chosen if name != FRONT]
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
        source = f"'notebooks/{FRONT}.ipynb' if file_name == 'index.md' else file_name"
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
    chosen = [name.removeprefix("notebooks/").removesuffix(".ipynb") for name in notebooks]
    plan, html = _plan(sources, chosen, parameters or {}, options or {}), out / "html"
    if publish and (chosen or parameters or (sources.name == "_sources" and "TLCORE_RESULTS" not in os.environ)):
        raise ValueError("--publish needs the whole book, at its default parameters, in a checkout.")
    if html.exists() and any(html.iterdir()) and not (html / ".buildinfo").exists():
        raise ValueError(f"{html} is not an earlier build, so it is left alone. Choose another --out.")
    out.mkdir(parents=True, exist_ok=True)
    stage = out / "tlcore-stage"
    with FileLock(out / "tlcore.lock"), ledger.kept_in(stage / "ledger.jsonl"):
        _stage(sources, stage, chosen, repository)
        for name, given in plan.items():
            print(f"Running {name}", file=sys.stderr)
            started, executed = time.monotonic(), stage / "notebooks" / f"{name}.ipynb"
            executed.parent.mkdir(parents=True, exist_ok=True)
            run_notebook(sources / "notebooks" / f"{name}.ipynb", executed, given)
            _for_the_page(executed)
            ledger.note(notebook=name, seconds=time.monotonic() - started)
            if name == FRONT:
                (stage / "index.md").write_text(_as_markdown(executed), encoding="utf-8")
        _sphinx(stage)
        shutil.rmtree(html, ignore_errors=True)
        (stage / "_build" / "html").rename(html)
        if publish:
            published = Store(published_folder())
            count = published.replace(ledger.keys("used"), published, Store(own_folder()))
            _export_readme_figure(html, published.folder)
            print(f"Published {count:,} records in {published.folder}", file=sys.stderr)
    return html


def _export_readme_figure(html: Path, folder: Path) -> None:
    """Save the README's figure, in a grey that suits light and dark pages."""
    page = (html / "notebooks/dtlda/filter.html").read_text(encoding="utf-8")
    (encoded,) = re.findall(r'download="filter-overlap\.svg" href="data:[^,]*,([^"]*)"', page)
    (folder / "overlap.svg").write_bytes(base64.b64decode(encoded).replace(INK.encode(), b"#777777"))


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
