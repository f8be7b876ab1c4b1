"""Where data and derived files live, and how they are written without leaving halves behind."""

import hashlib
import json
import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from importlib import metadata
from pathlib import Path
from typing import TypeVar

import platformdirs
from filelock import FileLock

T = TypeVar("T")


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


def damaged(file: Path, cause: Exception) -> DataError:
    return DataError(
        f"Cannot use the cached file {file} ({cause}). If it is damaged, delete it: it will be made again."
    )


def read_cached(file: Path, read: Callable[[Path], T]) -> T:
    """What `read` finds in a file of the cache, or an error that names the file."""
    try:
        return read(file)
    except Exception as error:  # each reader has its own family of errors
        raise damaged(file, error) from None


def check_outputs(folder: Path, names: Iterable[str], overwrite: bool) -> None:
    """Refuse to replace any of these files in `folder`, unless the user has asked to `overwrite` them."""
    if folder.exists() and not folder.is_dir():
        raise DataError(f"{folder} is a file; --out takes a folder.")
    if not overwrite and (earlier := [name for name in names if (folder / name).exists()]):
        raise DataError(f"{folder} already holds {earlier[0]}. Choose another folder, or pass --overwrite.")


def installed_packages() -> list[str]:
    """Each installed package with its version, as the name of its folder of metadata has them."""
    return sorted({file.name for folder in sys.path for file in Path(folder).glob("*.dist-info")})


def installed_version(package: str) -> str | None:
    return next((found.version for found in metadata.distributions(name=package)), None)
