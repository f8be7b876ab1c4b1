"""Links that work both in the built book and in JupyterLab."""

import posixpath

from tlcore.book import tally

#: The notebook that becomes the front page.
FRONT = "findings"


def in_build() -> bool:
    return tally.current() is not None


def to(notebook: str, anchor: str = "", *, start: str) -> str:
    """The address of a notebook's page, as seen from the notebook `start`."""
    if not in_build():
        return posixpath.relpath(f"{notebook}.ipynb", posixpath.dirname(start) or ".")
    return to_file(f"notebooks/{notebook}.html", start=start) + (f"#{anchor}" if anchor else "")


def to_file(path: str, *, start: str) -> str:
    """The address of a file of the built site."""
    return path if start == FRONT else f"../../{path}"
