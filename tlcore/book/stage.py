"""The folder in which Sphinx finds the book's sources, and what a build may keep of the one before it."""

import json
import shutil
import subprocess
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

import yaml

import tlcore
from tlcore.book.contents import front, notebook_file
from tlcore.book.tally import Tally
from tlcore.data.archives import walk
from tlcore.data.cache import fingerprint, installed_packages
from tlcore.data.catalog import MANIFEST
from tlcore.data.fetch import places
from tlcore.study.records import own_folder, published_folder

_KEPT = "kept.json"


class BookError(RuntimeError):
    """Sphinx warned or failed. The message says where."""


def _stamps(files: Iterable[Path]) -> list[tuple[str, int, int]]:
    """Each file's name, size and time of change."""
    inputs = (file for file in sorted(files) if file.is_file() and file.suffix not in {".pyc", ".lock"})
    return [(str(file), (status := file.stat()).st_size, status.st_mtime_ns) for file in inputs]


class Stage:
    """The sources of a whole book, or of the `chosen` notebooks alone.

    An executed notebook is kept for the next build, unless its own file changes or anything that all notebooks depend
    on: the code, the installed packages, the records or the data. If any of those has changed, the build starts afresh.
    """

    def __init__(self, sources: Path, folder: Path, chosen: Sequence[str], repository: str) -> None:
        self.sources, self.folder, self.tally = sources, folder, Tally(folder)
        self._config, self._toc = _settings(sources, chosen, repository)
        self._inputs = self._inputs_state()
        record = folder / _KEPT
        earlier = json.loads(record.read_text()) if record.is_file() else {}
        record.unlink(missing_ok=True)  # a build that fails or is killed leaves nothing to keep
        self._notebooks = {file: _stamps([file]) for file in (sources / "notebooks").rglob("*.ipynb")}
        if earlier.get("state") == self._state():
            self._kept = earlier["notebooks"]
        else:
            self._kept = {}
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            (folder / "_config.yml").write_text(yaml.safe_dump(self._config))
            (folder / "_toc.yml").write_text(yaml.safe_dump(self._toc, sort_keys=False))
            if chosen:
                (folder / "index.md").write_text(f"# {self._config['title']}\n\n```{{tableofcontents}}\n```\n")
        shutil.copytree(sources / "book", folder / "book", copy_function=_copy_if_different, dirs_exist_ok=True)

    def _inputs_state(self) -> str:
        """A hash of what all notebooks depend on, apart from the records, which a build itself may add to."""
        helpers = (file for file in (self.sources / "notebooks").rglob("*") if file.suffix != ".ipynb")
        code = [*Path(tlcore.__file__).parent.rglob("*"), *helpers, *(self.sources / "book").glob("_static/*")]
        pages = sorted(file.name for file in (self.sources / "book").iterdir())
        # The data is not opened here, so a large or damaged set matters only to the notebooks that use it.
        data = (file for name in MANIFEST for folder in places(name) for file in walk(folder))
        return fingerprint([self._config, self._toc, _stamps(code), installed_packages(), pages, _stamps(data)])

    def _state(self) -> str:
        return fingerprint([self._inputs, _stamps([*published_folder().rglob("*"), *own_folder().rglob("*")])])

    def _version(self, name: str) -> str:
        return fingerprint(self._notebooks[notebook_file(self.sources, name)])

    def holds(self, name: str) -> bool:
        """Whether this notebook is here already, executed at its default parameters."""
        return self._kept.get(name) == self._version(name)

    def forget(self, names: Iterable[str]) -> None:
        """Drop what these notebooks noted when they last ran."""
        for name in names:
            shutil.rmtree(self.tally.of(name).folder, ignore_errors=True)

    def noted(self) -> str:
        """A hash of the runs that the notebooks have used and shown."""
        return fingerprint([sorted(self.tally.keys("used")), self.tally.entries("shown")])

    def keep(self, names: Iterable[str]) -> None:
        """Let the next build reuse these notebooks."""
        kept = {"state": self._state(), "notebooks": {name: self._version(name) for name in names}}
        (self.folder / _KEPT).write_text(json.dumps(kept))


def _copy_if_different(source: str, copy: str) -> None:
    """Sphinx reads again only the pages that were written since it last ran."""
    if not Path(copy).is_file() or Path(copy).read_bytes() != Path(source).read_bytes():
        shutil.copyfile(source, copy)


def _settings(sources: Path, chosen: Sequence[str], repository: str) -> tuple[dict, dict]:
    """Jupyter Book's configuration and table of contents."""
    config, toc = (yaml.safe_load((sources / name).read_text(encoding="utf-8")) for name in ("_config.yml", "_toc.yml"))
    if chosen:  # a book of these notebooks alone, whose links to the rest lead nowhere
        chapters = [{"file": f"notebooks/{name}"} for name in chosen if name != front(sources)]
        toc = {"format": "jb-book", "root": "index", "chapters": [*chapters, {"file": "book/bibliography"}]}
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
        source = f"'notebooks/{front(sources)}.ipynb' if file_name == 'index.md' else file_name"
        sphinx["html_context"] |= {
            "edit_page_provider_name": "GitHub",
            "edit_page_url_template": f"{repository}/edit/main/{{{{ {source} }}}}",
        }
    return config, toc


def run_sphinx(stage: Path) -> None:
    """Build ``_build/html`` in the stage. Any warning is an error."""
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
