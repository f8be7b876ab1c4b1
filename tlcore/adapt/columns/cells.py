"""One column of one domain, and how to settle cells that can be read in two ways."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from tlcore.adapt.reading.base import UserDomain, spelt, stripped_text
from tlcore.adapt.reading.labels import MISSING_MARKS
from tlcore.data.cache import DataError


@dataclass(eq=False)
class Cells:
    """The column `name` of a `domain`. `marks` are the user's own words for a missing cell."""

    domain: UserDomain
    name: str
    marks: Sequence[str] = ()

    @cached_property
    def stored(self) -> pd.Series:
        return self.domain.values[self.name].reset_index(drop=True)

    @cached_property
    def text(self) -> pd.Series:
        """Every cell as stripped text."""
        if isinstance(self.stored.dtype, pd.StringDtype):
            return pd.Series(stripped_text(self.stored))
        return pd.Series(spelt(self.stored), dtype="string[pyarrow]")

    @cached_property
    def filled(self) -> pd.Series:
        """The cells that hold a value, as text, indexed by position."""
        return self.text[~self.text.str.lower().isin([*MISSING_MARKS, *(mark.lower() for mark in self.marks)])]

    def error(self, position: int, problem: str) -> DataError:
        row = self.domain.values.index[position]
        return DataError(f"{self.domain.path}, row {row}, column {self.name!r}: {self.text[position]!r} {problem}")

    @property
    def remedies(self) -> str:
        return f"give --role {self.name + '=category'!r}, or --ignore the column."


class TwoWays(NamedTuple):
    """A column's values under each of two conventions, by the convention's name. NaN where a cell does not fit.

    The conventions are the two decimal marks, or the two orders of day and month.
    """

    cells: Cells
    values: dict[str, np.ndarray]

    def witnesses(self) -> dict[str, np.ndarray]:
        """For each convention, which cells fit it and not the other."""
        (first, a), (second, b) = self.values.items()
        return {first: ~np.isnan(a) & np.isnan(b), second: ~np.isnan(b) & np.isnan(a)}

    def shown(self) -> set[str]:
        return {name for name, cells in self.witnesses().items() if cells.any()}

    def ambiguous(self) -> np.ndarray:
        a, b = self.values.values()
        return ~np.isnan(a) & ~np.isnan(b) & (a != b)

    def read(self, convention: str, question: str) -> np.ndarray:
        """The values. A cell that fits both ways follows the `convention`, if the column does not show the other."""
        if self.ambiguous().any() and (not convention or self.shown() - {convention}):
            raise self.cells.error(int(self.ambiguous().argmax()), question)
        either = np.fmax(*self.values.values())
        return np.where(self.ambiguous(), self.values[convention], either) if convention else either


def agreed(*circles: Iterable[TwoWays]) -> str:
    """The one convention that the cells show, in the first of the `circles` of columns where they show just one."""
    for circle in circles:
        if len(shown := set().union(*(column.shown() for column in circle))) == 1:
            return shown.pop()
    return ""
