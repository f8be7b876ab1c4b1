"""List the files in a folder, looking inside archives and Hugging Face Parquet files."""

import hashlib
import json
import os
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path

from tlcore.data.cache import DataError, build_once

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


def contents(root: Path, unpack_into: Path) -> Iterator[tuple[str, Path]]:
    """Pairs of a path as text and its file. An archive counts as a folder named like it."""
    for file in walk(root) if root.is_dir() else [root]:
        suffix = next((s for s in _ARCHIVES if file.name.lower().endswith(s)), "")
        # A download's address may end in a bare number.
        if not suffix and not (file == root and not file.suffix):
            yield file.as_posix(), file
            continue
        folder = _unpacked(file, unpack_into)
        stem = file.as_posix()[: -len(suffix) or None]
        for member in walk(folder):
            yield stem + member.as_posix().removeprefix(folder.as_posix()), member


def _unpacked(archive: Path, parent: Path) -> Path:
    def unpack(folder: Path) -> None:
        folder.mkdir()
        if archive.suffix.lower() == ".parquet":
            _unpack_parquet(archive, folder)
        elif zipfile.is_zipfile(archive):
            with zipfile.ZipFile(archive) as zipped:
                zipped.extractall(folder)
        else:
            with tarfile.open(archive) as tar:
                tar.extractall(folder, filter="data")

    with archive.open("rb") as stream:
        digest = hashlib.file_digest(stream, "sha256").hexdigest()[:16]
    try:
        return build_once(parent / digest, unpack)
    except (tarfile.TarError, zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError) as error:
        raise DataError(f"{archive.name} is not a whole archive: it is cut off, or a web page") from error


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
