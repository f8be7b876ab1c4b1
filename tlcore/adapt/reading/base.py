"""What every reader returns, and the limits that they share."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tlcore.adapt.options import column_key
from tlcore.data.cache import DataError

MAX_BYTES = 2**30
MAX_ROWS = 500_000
LABEL_NAMES = ("label", "labels", "class", "y")
# A message lists this many names.
_LISTED_NAMES = 12


@dataclass
class UserDomain:
    """One of the user's domains, as it was read.

    `values` are paths if the `kind` is "images", a matrix for "arrays", and for "columns" a DataFrame of the cells
    without the labels, indexed by the rows' numbers in the file. A row with no label has an empty one.
    """

    path: Path
    kind: str
    values: Any
    ids: list[str]
    labels: list[str]
    notes: list[str] = field(default_factory=list)
    #: The name of the column that held the labels.
    label_name: str | None = None
    #: Whether `ids` are final, as the names of files are. Otherwise a column may yet supply them.
    named: bool = True

    def note(self, sentence: str) -> None:
        if (line := f"{self.path}: {sentence}") not in self.notes:
            self.notes.append(line)


@dataclass(frozen=True)
class Expected:
    """What the first source, or a fitted model, says about the next domain: its columns' keys, classes and width."""

    columns: frozenset[str] = frozenset()
    classes: frozenset[str] = frozenset()
    width: int | None = None


def within_limits(path: Path, size: int = 0, rows: int = 0) -> None:
    if size > MAX_BYTES or rows > MAX_ROWS:
        raise DataError(
            f"{path} is past the limit of {MAX_BYTES >> 30} GiB and {MAX_ROWS:,} rows a domain. Use a sample."
        )


def spelt(values: Any) -> list[str]:
    """Values as text. A typed column's 3.0 is the 3 that the user wrote."""

    def spell(value: Any) -> str:
        if isinstance(value, str):
            return value.strip()
        if pd.isna(value) is True:
            return ""
        return str(int(value) if isinstance(value, float) and value.is_integer() else value)

    return [spell(value) for value in np.asarray(values, dtype=object).ravel()]


def stripped_text(column: pd.Series) -> pd.api.extensions.ExtensionArray:
    """A column of strings without outer spaces or gaps. On a short column, pandas's own methods take far longer."""
    cells = pa.array(column, pa.large_string())
    return pd.arrays.ArrowStringArray(pc.utf8_trim_whitespace(pc.fill_null(cells, "")))


def row_numbers(count: int) -> list[str]:
    return [str(number) for number in range(1, count + 1)]


def shown(names: Sequence[str]) -> str:
    """The first few names, quoted, for a message."""
    return ", ".join(map(repr, names[:_LISTED_NAMES])) + (", …" if len(names) > _LISTED_NAMES else "")


def find(names: Sequence[str], wanted: Sequence[str]) -> str | None:
    """The name among `names` that matches the earliest of those `wanted`."""
    by_key = {column_key(name): name for name in names}
    return next((by_key[key] for key in map(column_key, wanted) if key in by_key), None)


def absent(path: Path, names: Sequence[str], name: str, option: str) -> DataError:
    return DataError(f"{path} has no {name!r}; it holds {shown(names)}. Name the right one with {option}.")
