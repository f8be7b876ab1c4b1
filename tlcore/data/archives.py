"""List the files in a folder, looking inside archives and Hugging Face Parquet files."""

import hashlib
import json
import os
import re
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from tlcore.data.cache import DataError, build_once, fingerprint

_ARCHIVES = (".zip", ".tar", ".tar.gz", ".tgz", ".parquet")


def visible(name: str) -> bool:
    """False for what operating systems leave in folders."""
    return not name.startswith(".") and name.lower() not in {"__macosx", "thumbs.db", "desktop.ini"}


def walk(root: Path) -> Iterator[Path]:
    """Every visible file below `root`, in a fixed order. Linked folders are followed once."""
    seen = set()
    for folder, folders, files in os.walk(root, followlinks=True):
        seen.add(os.path.realpath(folder))
        here = Path(folder)
        folders[:] = sorted(f for f in folders if visible(f) and os.path.realpath(here / f) not in seen)
        yield from (here / name for name in sorted(files) if visible(name))


def contents(root: Path, unpack_into: Path, pattern: re.Pattern[str]) -> Iterator[tuple[str, Path]]:
    """Pairs of a path as text and its file. An archive counts as a folder named like it.

    Only the members of an archive whose paths match `pattern` are unpacked.
    """
    for file in walk(root) if root.is_dir() else [root]:
        suffix = next((s for s in _ARCHIVES if file.name.lower().endswith(s)), "")
        # A download's address may end in a bare number.
        if not suffix and not (file == root and not file.suffix):
            yield file.as_posix(), file
            continue
        stem = file.as_posix()[: -len(suffix) or None]
        folder = _unpacked(file, unpack_into, stem, pattern)
        for member in walk(folder):
            yield stem + member.as_posix().removeprefix(folder.as_posix()), member


def shortened(path: str, pattern: re.Pattern[str], stem: str = "") -> str | None:
    """The end of a path that `pattern` matches, or None. Windows allows 260 characters, so no more of it is kept.

    `stem` is the path of an archive, whose name may be a part of the match.
    """
    parts = path.replace("\\", "/").split("/")
    if not all(visible(part) and ":" not in part for part in parts if part != "."):  # ".." is not visible either
        return None
    whole = f"{stem}/{'/'.join(part for part in parts if part not in {'', '.'})}"
    match = pattern.search(whole)
    return whole[max(match.start(), len(stem)) + 1 :] if match else None


def _unpacked(archive: Path, parent: Path, stem: str, pattern: re.Pattern[str]) -> Path:
    def unpack(folder: Path) -> None:
        folder.mkdir()
        if archive.suffix.lower() == ".parquet":
            _unpack_parquet(archive, folder)
            return
        for name, open_member in _members(archive):
            if short := shortened(name, pattern, stem):
                (folder / short).parent.mkdir(parents=True, exist_ok=True)
                with open_member() as packed, (folder / short).open("wb") as file:
                    shutil.copyfileobj(packed, file)

    with archive.open("rb") as stream:
        digest = fingerprint([hashlib.file_digest(stream, "sha256").hexdigest(), Path(stem).name, pattern.pattern])
    try:
        return build_once(parent / digest, unpack)
    except (tarfile.TarError, zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError) as error:
        raise DataError(f"{archive.name} is not a whole archive: it is cut off, or a web page") from error


def _members(archive: Path) -> Iterator[tuple[str, Callable[[], Any]]]:
    """The name of each plain file in a zip or tar archive, and a way to open it. Links and devices are passed over."""
    if zipfile.is_zipfile(archive):
        with zipfile.ZipFile(archive) as zipped:
            yield from ((m.filename, partial(zipped.open, m)) for m in zipped.infolist() if not m.is_dir())
    else:
        with tarfile.open(archive) as tar:
            yield from ((member.name, partial(tar.extractfile, member)) for member in tar if member.isfile())


def _unpack_parquet(file: Path, folder: Path) -> None:
    """Write the rows of a Hugging Face image data set as ``<domain>/<label>/<file>``."""
    import pyarrow.parquet as pq

    table = pq.ParquetFile(file)
    metadata = json.loads((table.schema_arrow.metadata or {}).get(b"huggingface", "{}"))
    features = metadata.get("info", {}).get("features", {})

    def spelt(row: dict, column: str) -> str:
        names = features.get(column, {}).get("names")
        return str(names[row[column]] if names else row[column]).replace("/", "_").lstrip(".")

    rows = (row for batch in table.iter_batches(64) for row in batch.to_pylist())
    for number, row in enumerate(rows):
        name = Path(row["image"]["path"] or f"{file.stem}-{number:06d}.jpg").name
        path = folder / spelt(row, "domain") / spelt(row, "label") / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(row["image"]["bytes"])
