"""The book's notebooks, and what each is to the build."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml


def _toc_files(node: Any) -> Iterator[str]:
    if isinstance(node, dict):
        yield from (node[key] for key in ("root", "file") if key in node)
        node = list(node.values())
    if isinstance(node, list):
        for child in node:
            yield from _toc_files(child)


def notebook_file(folder: Path, name: str) -> Path:
    return folder / "notebooks" / f"{name}.ipynb"


def roles(sources: Path, name: str) -> dict[str, Any]:
    """The ``tlcore`` entry of a notebook's metadata.

    A notebook that reads the others' tallies says ``runs_last``, and ``export`` names figures for use outside the book.
    """
    return json.loads(notebook_file(sources, name).read_text(encoding="utf-8"))["metadata"].get("tlcore", {})


def front(sources: Path) -> str:
    """The notebook that becomes the front page: the one that lies in no part's folder."""
    (notebook,) = (sources / "notebooks").glob("*.ipynb")
    return notebook.stem


def notebook_names(sources: Path) -> list[str]:
    """The book's notebooks, as they are read."""
    files = _toc_files(yaml.safe_load((sources / "_toc.yml").read_text(encoding="utf-8")))
    return [front(sources), *(file.removeprefix("notebooks/") for file in files if file.startswith("notebooks/"))]
