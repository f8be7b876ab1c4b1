"""Columns whose cells can be read in one way only: yes or no, categories, lists of numbers, and text."""

import json
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from tlcore.adapt.columns.cells import Cells
from tlcore.adapt.reading.labels import label_key
from tlcore.data.cache import DataError

_YES = ("1", "yes", "y", "true", "t", "wahr", "ja", "vrai", "oui", "verdadero", "sí")
_NO = ("0", "no", "n", "false", "f", "falsch", "nein", "faux", "non", "falso")
TRUTH = dict.fromkeys(_YES, 1.0) | dict.fromkeys(_NO, 0.0)


def keys(cells: Cells) -> pd.Series:
    """The filled cells, spelt one way whatever their letter case, accents' form or trailing ``.0``."""
    codes, values = pd.factorize(cells.filled)
    return pd.Series(np.array([label_key(value) for value in values], dtype=object)[codes], cells.filled.index)


@dataclass
class YesNo:
    role: ClassVar = "yes or no"

    name: str

    def describe(self) -> str:
        return self.role

    def read(self, cells: Cells) -> dict[str, Any]:
        values = keys(cells).map(TRUTH).astype(float)
        if values.isna().any():
            raise cells.error(values.isna().idxmax(), f"is neither yes nor no. Correct it, {cells.remedies}")
        return {self.name: values.reindex(cells.text.index).to_numpy()}


@dataclass
class Category:
    """One of several values. `known` are those of the sources."""

    role: ClassVar = "category"

    name: str
    known: frozenset[str]

    def describe(self) -> str:
        return f"category, of {len(self.known):,} values"

    def read(self, cells: Cells) -> dict[str, Any]:
        values = keys(cells)
        if (new := ~values.isin(self.known)).any():
            example = cells.text[new.idxmax()]
            cells.domain.note(
                f"{new.sum():,} cells of {cells.name!r} hold a value that no source has, such as {example!r}."
            )
        return {self.name: pd.Categorical(values.reindex(cells.text.index))}


def as_vector(cell: Any) -> np.ndarray | None:
    """A list of numbers, stored as one or written like ``[0.1, 0.2]``. None for anything else."""
    try:
        vector = np.asarray(json.loads(cell) if isinstance(cell, str) else cell)
    except (ValueError, RecursionError):
        return None
    return vector if vector.ndim == 1 and vector.size and vector.dtype.kind in "biuf" else None


@dataclass
class Vector:
    """A list of `width` numbers in each cell, such as an embedding."""

    role: ClassVar = "list of numbers"

    name: str
    width: int

    def describe(self) -> str:
        return f"list of {self.width:,} numbers"

    def read(self, cells: Cells) -> dict[str, Any]:
        matrix = np.full((len(cells.stored), self.width), np.nan, dtype=np.float32)
        for position, cell in enumerate(cells.stored):
            if (vector := as_vector(cell)) is not None and len(vector) == self.width and not np.isinf(vector).any():
                matrix[position] = vector
            elif position in cells.filled.index:
                row = cells.domain.values.index[position]
                raise DataError(
                    f"{cells.domain.path}, row {row}, column {cells.name!r}: the cell is not a list of {self.width} "
                    "finite numbers like the others. Correct it, or --ignore the column."
                )
        return {f"{self.name} [{number}]": values for number, values in enumerate(matrix.T)}


@dataclass
class Text:
    role: ClassVar = "text"

    name: str

    def describe(self) -> str:
        return self.role
