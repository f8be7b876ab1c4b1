"""What the notebooks of one build have used and computed. Outside a build, nothing is kept."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

_VARIABLE = "TLCORE_LEDGER"


@contextmanager
def kept_in(file: Path, *, dry_run: bool = False) -> Iterator[None]:
    """Keep the ledger of this process and of the kernels that it starts. In a `dry_run`, studies compute nothing."""
    file.write_text(json.dumps({"dry_run": dry_run}) + "\n")
    os.environ[_VARIABLE] = str(file)
    try:
        yield
    finally:
        del os.environ[_VARIABLE]


def folder() -> Path | None:
    """Where the build stages the book's sources, or None outside a build."""
    return Path(os.environ[_VARIABLE]).parent if _VARIABLE in os.environ else None


def note(**entry: Any) -> None:
    if _VARIABLE in os.environ:
        with Path(os.environ[_VARIABLE]).open("a") as stream:
            print(json.dumps(entry), file=stream)


def entries() -> list[dict[str, Any]]:
    file = Path(os.environ.get(_VARIABLE, ""))
    return [json.loads(line) for line in file.read_text().splitlines()] if file.is_file() else []


def is_dry_run() -> bool:
    return any(entry.get("dry_run") for entry in entries()[:1])


def keys(kind: str) -> set[str]:
    """The keys of the runs ``used`` or ``computed`` so far."""
    return {key for entry in entries() for key in entry.get(kind, ())}
