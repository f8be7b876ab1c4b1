"""Read one of the user's own domains: a folder of images or texts, a table, or a file of arrays."""

import re
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.io
import scipy.sparse as sp

from tlcore.adapt.readers.delimited import column_key, numeric_columns, read_delimited, read_text
from tlcore.data.archives import walk
from tlcore.data.cache import DataError
from tlcore.data.catalog import IMAGE_SUFFIXES

MAX_BYTES = 2**30
MAX_ROWS = 500_000
_ARRAY_SUFFIXES = (".npz", ".mat")
_TABLE_SUFFIXES = (".csv", ".tsv", ".tab", ".txt", ".parquet")
FILE_SUFFIXES = (*_ARRAY_SUFFIXES, *_TABLE_SUFFIXES)
# A column that rises by one from row to row counts the rows, if there are more than this many.
_FEWEST_COUNTED_ROWS = 10
# A message lists this many of a file's columns.
_LISTED_NAMES = 12
_LABEL_NAMES = ("label", "labels", "class", "y")
_ID_NAME = re.compile(r"|index|unnamed: 0|(.* )?id")
_TEXT_SUFFIXES = ("", "txt", "text", "md", "rst", "eml", "html", "htm")


@dataclass(frozen=True)
class Columns:
    """Which columns, or arrays, are not features. An empty name means the usual one."""

    label: str = ""
    text: str = ""
    id: str = ""
    ignore: Sequence[str] = ()


@dataclass
class UserDomain:
    """`kind` is images, texts, columns or arrays. A row with no label has an empty one."""

    path: Path
    kind: str
    values: Any
    ids: list[str]
    labels: list[str]
    notes: list[str] = field(default_factory=list)


def read_domain(path: Path, columns: Columns, *, labelled: bool, expected: Sequence[str] = ()) -> UserDomain:
    """The domain at `path`. A `labelled` one must have labels; `expected` column keys help to find a header."""
    if not path.exists():
        raise DataError(f"{path} does not exist.")
    suffix = path.suffix.lower()
    if path.is_dir():
        domain = _folder(path, labelled)
    elif suffix in _ARRAY_SUFFIXES:
        domain = _arrays(path, columns, labelled)
    elif suffix in _TABLE_SUFFIXES:
        domain = _table(path, columns, labelled, expected)
    else:
        raise DataError(f"Cannot read {path}: give a folder, or a .csv, .tsv, .parquet, .npz or .mat file.")
    if not domain.ids:
        raise DataError(f"{path} has no rows.")
    if labelled and not any(domain.labels):
        raise DataError(f"{path} has no labels, which a source needs.")
    return domain


def _within_limits(path: Path, size: int = 0, rows: int = 0) -> None:
    if size > MAX_BYTES or rows > MAX_ROWS:
        raise DataError(
            f"{path} is past the limit of {MAX_BYTES >> 30} GiB and {MAX_ROWS:,} rows a domain. Use a sample."
        )


def _spelt(values: Any) -> list[str]:
    """Values as text. A typed column's 3.0 is the 3 that the user wrote."""
    return [
        "" if pd.isna(v) else str(int(v) if isinstance(v, float) and v.is_integer() else v).strip()
        for v in np.asarray(values, dtype=object).ravel()
    ]


def _find(path: Path, names: Sequence[str], given: str, usual: Sequence[str], required: str = "") -> str | None:
    """The name among `names` that is `given`, or else a `usual` one. `required` is the option that sets it."""
    by_key = {column_key(name): name for name in names}
    found = next((by_key[key] for key in ([column_key(given)] if given else usual) if key in by_key), None)
    if found is None and required:
        shown = ", ".join(map(repr, names[:_LISTED_NAMES])) + (", …" if len(names) > _LISTED_NAMES else "")
        raise DataError(f"{path} has no {given or usual[0]!r}; it holds {shown}. Name the right one with {required}.")
    return found


def _folder(path: Path, labelled: bool) -> UserDomain:
    by_kind: dict[str, list[Path]] = {"images": [], "texts": [], "other": []}
    for count, file in enumerate(walk(path), 1):
        _within_limits(path, rows=count)
        suffix = file.suffix.lower().lstrip(".0123456789")
        by_kind["images" if suffix in IMAGE_SUFFIXES else "texts" if suffix in _TEXT_SUFFIXES else "other"].append(file)
    kind = max(("images", "texts"), key=lambda name: len(by_kind[name]))
    files = by_kind.pop(kind)
    if not files:
        raise DataError(f"{path} holds no images and no text files.")
    folders = [[part for part in file.relative_to(path).parts[:-1] if part.lower() != "images"] for file in files]
    while len({parts[0] for parts in folders if parts}) == 1 and any(len(parts) > 1 for parts in folders):
        folders = [parts[1:] for parts in folders]  # a level that wraps every class
    if labelled and not any(folders):
        raise DataError(f"{path} has no subfolders. A source needs one for each class.")
    if labelled and (deep := next((parts for parts in folders if len(parts) > 1), None)):
        raise DataError(
            f"{path} has folders within folders, such as {'/'.join(deep)}. "
            "Give the folder that holds one subfolder a class."
        )
    skipped = [file for others in by_kind.values() for file in others]
    notes = (
        [f"{path}: passed over {len(skipped)} files that are not {kind}, such as {skipped[0].name}."] if skipped else []
    )
    if kind == "texts":
        _within_limits(path, sum(file.stat().st_size for file in files))
    values = files if kind == "images" else [read_text(file) for file in files]
    ids = [file.relative_to(path).as_posix() for file in files]
    return UserDomain(path, kind, values, ids, [parts[-1] if parts else "" for parts in folders], notes)


def _parquet(path: Path) -> pd.DataFrame:
    import pyarrow.parquet as pq

    try:
        metadata = pq.read_metadata(path)
    except ValueError as error:
        raise DataError(f"Cannot read {path} as Parquet: {error}") from None
    _within_limits(path, 4 * metadata.num_rows * metadata.num_columns, metadata.num_rows)
    table = pd.read_parquet(path)
    table = table.reset_index(drop=table.index.names == [None]).rename(columns=str)
    return table.set_axis(table.index + 1)


def _counts_rows(column: pd.Series) -> bool:
    return len(column) > _FEWEST_COUNTED_ROWS and bool((column.diff().iloc[1:] == 1).all())


def _table(path: Path, columns: Columns, labelled: bool, expected: Sequence[str]) -> UserDomain:
    _within_limits(path, path.stat().st_size)
    hints = {column_key(name) for name in (columns.label or "label", columns.text, columns.id, *expected) if name}
    table = _parquet(path) if path.suffix.lower() == ".parquet" else read_delimited(path, hints)
    _within_limits(path, rows=len(table))
    names, keys = list(table), pd.Index([column_key(name) for name in table])
    if keys.has_duplicates:
        raise DataError(f"{path} has two columns named {names[keys.duplicated().argmax()]!r}.")
    label = _find(path, names, columns.label, _LABEL_NAMES, "--label" if labelled else "")
    labels = _spelt(table[label]) if label is not None else [""] * len(table)
    text = _find(path, names, columns.text, (), "--text") if columns.text else None
    ignored = {label, text, *(_find(path, names, name, ()) for name in columns.ignore)}
    like_ids = [n for n, key in zip(names, keys, strict=True) if n not in ignored and _ID_NAME.fullmatch(key)]
    row_name = _find(path, names, columns.id, ["id"], "--id" if columns.id and not labelled else "")
    rest = table.drop(columns=[name for name in names if name in {*ignored, *like_ids, row_name}])

    values: Any = _spelt(table[text]) if text else numeric_columns(rest, path)
    notes = []
    if not text:
        # Only a source decides what is a feature; a target must then have those columns.
        counters = [name for name in values if column_key(name) not in expected and _counts_rows(values[name])]
        values = values.drop(columns=counters)
        like_ids += counters + [name for name in rest.columns[:1] if name not in values and rest[name].is_unique]
        if unused := [name for name in names if name not in {*ignored, *values, row_name}]:
            notes.append(f"{path}: left out as ids or as not numeric: {', '.join(map(repr, unused))}.")
    row_name = next(iter(like_ids), None) if row_name is None else row_name
    ids = _spelt(range(1, len(table) + 1) if row_name is None else table[row_name])
    return UserDomain(path, "texts" if text else "columns", values, ids, labels, notes)


def _load_arrays(path: Path) -> dict[str, Any]:
    if path.suffix.lower() == ".mat":
        _within_limits(path, path.stat().st_size)
        return {k: v for k, v in scipy.io.loadmat(path).items() if not k.startswith("__")}
    with zipfile.ZipFile(path) as archive:
        _within_limits(path, sum(member.file_size for member in archive.infolist()))
    with np.load(path) as stored:
        arrays = dict(stored)
    return arrays | {"X": sp.load_npz(path)} if {"format", "data", "shape"} <= arrays.keys() else arrays


def _arrays(path: Path, columns: Columns, labelled: bool) -> UserDomain:
    try:
        arrays = _load_arrays(path)
    except DataError:
        raise
    except Exception as error:  # SciPy's and NumPy's readers raise many kinds
        raise DataError(f"Cannot read {path}: {error}") from None
    matrices = [n for n, a in arrays.items() if a.ndim == 2 and a.shape[1] > 1 and a.dtype.kind in "biuf"]
    name = _find(path, list(arrays), "", ("x", "fts", "features")) or (matrices[0] if len(matrices) == 1 else None)
    if name is None or arrays[name].ndim != 2 or arrays[name].dtype.kind not in "biuf":
        raise DataError(f"{path} needs one numeric matrix named X, rows by features; it holds {', '.join(arrays)}.")
    X = arrays[name].astype(np.result_type(arrays[name].dtype, np.float32))
    X, rows = sp.csr_array(X) if sp.issparse(X) else X, X.shape[0]
    _within_limits(path, rows=rows)
    if np.isinf(X.data if sp.issparse(X) else X).any():
        raise DataError(f"{path}: {name} holds an infinite value.")

    def per_row(key: str | None) -> list[str] | None:
        if key is None:
            return None
        # MATLAB's cell arrays wrap each string in an array, and NumPy may hold bytes.
        cells: Any = (
            [np.ravel(c)[0] if np.size(c) else "" for c in arrays[key].ravel()]
            if arrays[key].dtype == object
            else arrays[key]
        )
        values = _spelt(np.char.decode(cells) if arrays[key].dtype.kind == "S" else cells)
        if len(values) != rows:
            raise DataError(f"{path}: {key} has {len(values)} values, but {name} has {rows} rows.")
        return values

    labels = per_row(_find(path, list(arrays), columns.label, _LABEL_NAMES, "--label" if labelled else ""))
    ids = per_row(_find(path, list(arrays), columns.id, ("id", "name")))
    return UserDomain(path, "arrays", X, ids or _spelt(range(1, rows + 1)), labels or [""] * rows)
