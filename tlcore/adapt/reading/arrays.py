"""A file of arrays as a domain: NumPy's ``.npz`` and ``.npy``, and MATLAB's ``.mat``."""

import math
import re
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io
import scipy.sparse as sp

from tlcore.adapt.options import Columns
from tlcore.adapt.reading.base import LABEL_NAMES, Expected, UserDomain, absent, find, row_numbers, spelt, within_limits
from tlcore.data.cache import DataError

ARRAY_SUFFIXES = (".npz", ".npy", ".mat")
_MATRIX_NAMES = ("x", "fts", "features")
# MATLAB 7.3 files are HDF5, and have this major version.
_HDF5_VERSION = 2


def labels_file(path: Path) -> Path | None:
    """The labels beside a matrix: ``a_labels.npy`` or ``a_y.npy`` for ``a.npy``, and ``y_a.npy`` for ``X_a.npy``."""
    stems = [f"{path.stem}_labels", f"{path.stem}_y"]
    stems += [re.sub(r"(?<![^\W_])([Xx]|features)(?![^\W_])", name, path.stem) for name in ("y", "Y", "labels")]
    return next((file for file in map(path.with_stem, stems) if file != path and file.is_file()), None)


def _matlab(path: Path) -> dict[str, Any]:
    if scipy.io.matlab.matfile_version(path)[0] < _HDF5_VERSION:
        within_limits(path, sum(4 * math.prod(shape) for _, shape, kind in scipy.io.whosmat(path) if kind != "sparse"))
        return {name: array for name, array in scipy.io.loadmat(path).items() if not name.startswith("__")}
    import h5py
    from pymatreader import read_mat

    with h5py.File(path) as stored:
        within_limits(path, sum(getattr(entry, "nbytes", 0) for entry in stored.values()))
    return {name: array if sp.issparse(array) else np.asarray(array) for name, array in read_mat(path).items()}


def _load(path: Path) -> dict[str, Any]:
    within_limits(path, path.stat().st_size)
    if path.suffix.lower() == ".mat":
        return _matlab(path)
    if path.suffix.lower() == ".npy":
        return {"X": np.load(path)} | ({"y": np.load(file)} if (file := labels_file(path)) else {})
    with zipfile.ZipFile(path) as archive:
        within_limits(path, sum(member.file_size for member in archive.infolist()))
    with np.load(path) as stored:
        arrays = dict(stored)
    return arrays | {"X": sp.load_npz(path)} if {"format", "data", "shape"} <= arrays.keys() else arrays


def _one_a_row(array: np.ndarray) -> list[str]:
    if array.dtype == object:  # MATLAB's cell arrays wrap each string in an array
        return spelt([np.ravel(cell)[0] if np.size(cell) else "" for cell in array.ravel()])
    return spelt(np.char.decode(array) if array.dtype.kind == "S" else array)


def read_arrays(path: Path, options: Columns, labelled: bool, expected: Expected) -> UserDomain:
    try:
        arrays = _load(path)
    except DataError:
        raise
    except Exception as error:  # SciPy's and NumPy's readers raise many kinds
        raise DataError(f"Cannot read {path}: {error}") from None
    names = list(arrays)
    matrices = [name for name, array in arrays.items() if array.ndim == 2 and array.dtype.kind in "biuf"]
    wide = [name for name in matrices if min(arrays[name].shape) > 1]
    if (name := find(matrices, _MATRIX_NAMES) or (wide[0] if len(wide) == 1 else None)) is None:
        raise DataError(f"{path} needs one numeric matrix named X, rows by features; it holds {', '.join(names)}.")
    label, row_name = find(names, [options.label] if options.label else LABEL_NAMES), find(names, [options.id or "id"])
    row_name = row_name or (None if options.id else find(names, ["name"]))
    if label is None and labelled and path.suffix.lower() == ".npy":
        raise DataError(f"{path} holds no labels. Save them beside it, as {path.stem}_labels.npy.")
    if label is None and labelled:
        raise absent(path, names, options.label or "label", "--label")
    if options.id and row_name is None and not labelled:
        raise absent(path, names, options.id, "--id")

    X, per_row = arrays[name], {key: _one_a_row(arrays[key]) for key in (label, row_name) if key}
    # MATLAB's users often keep one example a column.
    labels_fit_columns = label is not None and X.shape[0] != len(per_row[label]) == X.shape[1]
    turned = path.suffix.lower() == ".mat" and (labels_fit_columns or X.shape[0] == expected.width != X.shape[1])
    X = (X.T if turned else X).astype(np.result_type(X.dtype, np.float32))
    X, rows = sp.csr_array(X) if sp.issparse(X) else X, X.shape[0]
    within_limits(path, rows=rows)
    if np.isinf(X.data if sp.issparse(X) else X).any():
        raise DataError(f"{path}: {name} holds an infinite value.")
    for key, values in per_row.items():
        if len(values) != rows:
            raise DataError(f"{path}: {key} has {len(values)} values, but {name} has {rows} rows.")
    domain = UserDomain(path, "arrays", X, row_numbers(rows), per_row[label] if label else [""] * rows)
    if turned:
        domain.note(f"took each column of {name} for a row.")
    if row_name and len(set(per_row[row_name])) == rows:
        domain.ids = per_row[row_name]
    elif row_name:
        domain.note(f"{row_name!r} has repeats, so the rows are numbered from 1.")
    return domain
