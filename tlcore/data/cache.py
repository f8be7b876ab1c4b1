"""Where data and derived files live, and how they are written without leaving halves behind."""

import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs
from filelock import FileLock


class DataError(ValueError):
    """Data is missing or unreadable. The message names the file and says what to do."""


def data_folder() -> Path:
    """The folder of data sets that the user provides. It is only ever read."""
    return Path(os.environ.get("TLCORE_DATA") or platformdirs.user_data_dir("tlcore")).expanduser().resolve()


def cache_folder() -> Path:
    """The folder of downloads, features and the reader's own runs."""
    return Path(os.environ.get("TLCORE_CACHE") or platformdirs.user_cache_dir("tlcore")).expanduser().resolve()


def sources_folder() -> Path:
    """The folder of the book's sources and records: inside a wheel's package, or else the checkout."""
    package = Path(__file__).parents[1]
    return package / "_sources" if (package / "_sources").is_dir() else package.parent


def offline() -> bool:
    """Whether ``TLCORE_OFFLINE`` forbids downloads of data sets."""
    return os.environ.get("TLCORE_OFFLINE", "").lower() not in {"", "0", "false", "no"}


def fingerprint(value: object) -> str:
    """A short, stable hash of a JSON value."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


@contextmanager
def scratch(beside: Path) -> Iterator[Path]:
    """A temporary folder on the file system of `beside`, so that a rename out of it is atomic."""
    beside.parent.mkdir(parents=True, exist_ok=True)
    folder = Path(tempfile.mkdtemp(prefix=".partial-", dir=beside.parent))
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def build_once(path: Path, write: Callable[[Path], object]) -> Path:
    """Have `write` make the file or folder `path`, unless it exists. It appears whole or not at all."""
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{path}.lock"):
            if not path.exists():
                with scratch(path) as folder:
                    write(folder / path.name)
                    (folder / path.name).rename(path)
    return path
