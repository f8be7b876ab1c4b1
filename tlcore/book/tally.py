"""What the notebooks of one build have used, computed and shown. Outside a build, nothing is kept.

Notebooks run side by side, so each has a folder of its own in ``<stage>/ledger``, with one file for each kind of entry.
"""

import json
import os
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any, Literal

from filelock import FileLock

#: The keys of runs that were ``used`` or ``computed``, the exhibits ``shown``, and in a dry run what is ``missing``.
Kind = Literal["used", "computed", "shown", "missing"]
_STAGE, _NOTEBOOK, _DRY_RUN = "TLCORE_STAGE", "TLCORE_NOTEBOOK", "TLCORE_DRY_RUN"


def variables(stage: Path, notebook: str, *, dry_run: bool = False) -> dict[str, str]:
    """The environment variables that make a kernel keep its ledger. In a `dry_run`, its studies compute nothing."""
    return {_STAGE: str(stage), _NOTEBOOK: notebook, _DRY_RUN: "1" if dry_run else ""}


def folder() -> Path | None:
    """Where the build stages the book's sources, or None outside a build."""
    return Path(os.environ[_STAGE]) if _STAGE in os.environ else None


def folder_of(stage: Path, notebook: str) -> Path:
    return stage / "ledger" / notebook


def is_dry_run() -> bool:
    return bool(os.environ.get(_DRY_RUN))


def turn_to_compute() -> AbstractContextManager:
    """Wait until no other notebook computes. One at a time has all the cores, and no run is computed twice."""
    return FileLock(stage / "compute.lock") if (stage := folder()) else nullcontext()


def note(kind: Kind, entry: Any) -> None:
    if stage := folder():
        own = folder_of(stage, os.environ[_NOTEBOOK])
        own.mkdir(parents=True, exist_ok=True)
        with (own / f"{kind}.jsonl").open("a") as stream:
            print(json.dumps(entry), file=stream)


def entries(kind: Kind, notebook: str = "", stage: Path | None = None) -> list[Any]:
    """The entries of one notebook, or of all. By default they are those of the build that is running."""
    if not (stage := stage or folder()):
        return []
    files = sorted(folder_of(stage, notebook).rglob(f"{kind}.jsonl"))
    # What follows the last line end is still being written.
    return [json.loads(line) for file in files for line in file.read_text().split("\n")[:-1]]


def keys(kind: Kind, notebook: str = "", stage: Path | None = None) -> set[str]:
    """The keys of the runs ``used`` or ``computed`` so far."""
    return {key for entry in entries(kind, notebook, stage) for key in entry}
