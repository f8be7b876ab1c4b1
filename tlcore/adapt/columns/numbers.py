"""Columns of numbers as people write them: with either decimal mark, thousands separators, units and percent signs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple

import numpy as np
import pandas as pd
from sklearn.utils import gen_batches

from tlcore.adapt.columns.cells import Cells, TwoWays

_EXPONENT = r"(?:[eE][+-]?\d+)?"
_FORMS = {
    ".": rf"[+-]?(?:(?:\d+|[1-9]\d{{0,2}}(?:,\d{{2,3}})*,\d{{3}})(?:\.\d*)?|\.\d+){_EXPONENT}",
    ",": rf"[+-]?(?:(?:\d+|[1-9]\d{{0,2}}(?:\.\d{{3}})+)(?:,\d*)?|,\d+){_EXPONENT}",
}
_CURRENCY = "[$€£¥₹]|USD|EUR|GBP|CHF"
_WITH_UNIT = (
    rf"^(?P<sign>[+-]?)(?P<before>{_CURRENCY})?(?P<digits>[+-]?[\d.,]*\d\.?{_EXPONENT})"
    r"(?P<after>[^\d.,+-][^\d,]{0,11})?$"
)
_SPACES = "[\\s\u00a0\u202f\u2009'’]"
# Bare numbers beside percentages are taken for fractions if they are usually under the first share of them, and for
# percentages if over the second.
_FRACTIONS, _PERCENTAGES = 0.04, 0.25
# Each call of pandas costs as much as a few thousand cells do, so about this many are parsed at a time.
_CELLS_AT_A_TIME = 50_000


class Numerals(NamedTuple):
    """What a column's cells say as numbers. `units` holds those of the cells that have one, by position."""

    ways: TwoWays
    units: pd.Series
    unreadable: pd.Index


def numerals(cells: Cells) -> Numerals:
    no_units = pd.Series([], dtype=object)
    if pd.api.types.is_numeric_dtype(cells.stored) and not cells.marks:
        values = cells.stored.to_numpy(dtype=float, na_value=np.nan)
        return Numerals(TwoWays(cells, dict.fromkeys(_FORMS, values)), no_units, pd.Index([]))
    digits, units = cells.filled, no_units
    fits = {mark: digits.str.fullmatch(form) for mark, form in _FORMS.items()}
    if (dressed := ~(fits["."] | fits[","])).any():
        rest = digits[dressed].str.replace(_SPACES, "", regex=True).str.replace("−", "-")
        rest = rest[rest.str.lower() != "none"].str.replace(r"^\((.*)\)$", r"-\1", regex=True)  # as accountants write
        parts = rest.str.extract(_WITH_UNIT).fillna("")
        units = (parts.before + parts.after).str.lower()
        digits = pd.concat([digits[~dressed], parts.sign + parts.digits])
        fits = {mark: digits.str.fullmatch(form) for mark, form in _FORMS.items()}
    ways = {}
    for mark, fitting in fits.items():
        plain = digits[fitting].str.replace("," if mark == "." else ".", "").str.replace(",", ".").str.lstrip("+")
        ways[mark] = np.full(len(cells.text), np.nan)
        ways[mark][plain.index] = plain.astype("float64[pyarrow]").to_numpy(dtype=float)
    if pd.api.types.is_numeric_dtype(cells.stored):
        ways[","] = ways["."]
    unreadable = digits.index[~(fits["."] | fits[","])].sort_values()
    return Numerals(TwoWays(cells, ways), units[units != ""], unreadable)


def numerals_of(columns: Sequence[Cells]) -> Iterator[Numerals]:
    """The `numerals` of several columns of strings from one domain. Short ones are parsed together, as one column."""
    rows = len(columns[0].stored)
    for part in gen_batches(len(columns), max(1, _CELLS_AT_A_TIME // rows)):
        stacked = pd.concat([cells.stored for cells in columns[part]], ignore_index=True).to_frame("")
        together = numerals(Cells(replace(columns[0].domain, values=stacked), "", columns[0].marks))
        for place, cells in enumerate(columns[part]):
            start, stop = place * rows, (place + 1) * rows
            units, unreadable = together.units, together.unreadable
            if len(units):
                units = units.loc[start : stop - 1]
                units = units.set_axis(units.index - start)
            if len(unreadable):
                unreadable = unreadable[(start <= unreadable) & (unreadable < stop)] - start
            ways = {mark: values[start:stop] for mark, values in together.ways.values.items()}
            yield Numerals(TwoWays(cells, ways), units, unreadable)


@dataclass
class Number:
    """A quantity. `decimal` is the mark for cells that fit both, and `percent` is what 1% stands for.

    A `unit` of None accepts any. A `decimal` of None is taken from each file, and both occur only in older models.
    """

    role: ClassVar = "number"

    name: str
    decimal: str | None = ""
    unit: str | None = ""
    percent: float = 0.01
    #: Given where the column has held percentages alone: the largest bare number that may be a fraction.
    largest_fraction: float = np.inf

    def describe(self) -> str:
        details = [f"in {self.unit}"] * bool(self.unit) + ["with a decimal comma"] * (self.decimal == ",")
        return ", ".join(["number", *details])

    def values(self, found: Numerals, decimal: str) -> np.ndarray:
        """The column's numbers as they are written, whatever their unit."""
        cells = found.ways.cells
        if len(found.unreadable):
            problem = "is not a number like the others. Correct it, name it with --missing,"
            raise cells.error(found.unreadable[0], f"{problem} {cells.remedies}")
        question = "could have a decimal comma or a thousands separator. Give the decimal mark, as in --decimal ','."
        values = found.ways.read(decimal, question)
        if np.isinf(values).any():
            raise cells.error(int(np.isinf(values).argmax()), f"is infinite. Correct it, {cells.remedies}")
        return values

    def learn_unit(self, columns: list[tuple[Numerals, np.ndarray]]) -> None:
        """From the column in each domain, with its `values`."""
        self.unit = next((found.units.iloc[0] for found, _ in columns if len(found.units)), "")
        sizes = [abs(values) for _, values in columns]
        dressed = [np.isin(np.arange(len(values)), found.units.index.to_numpy(dtype=int)) for found, values in columns]
        size, has_unit = np.concatenate(sizes), np.concatenate(dressed)
        marked, bare = pd.Series(size[has_unit]).dropna(), pd.Series(size[~has_unit & (size > 0)])
        if self.unit != "%":
            self.percent = 0.01 if bare.max() <= 1 else 1.0
        elif not len(bare):
            self.largest_fraction = max(1, marked.max() / 100)
        elif (ratio := bare.median() / (marked[marked > 0].median() or 1)) > _PERCENTAGES:
            self.percent = 1.0
        elif ratio > _FRACTIONS:
            self.largest_fraction = 0

    def read(self, found: Numerals, decimal: str) -> dict[str, np.ndarray]:
        cells, units, values = found.ways.cells, found.units, self.values(found, decimal).copy()
        if not len(units) and not self.unit:
            return {self.name: values}
        bare = np.nan_to_num(values) != 0
        bare[units.index] = False
        # A column of bare numbers accepts percentages and money, which spreadsheets dress by themselves.
        expected = self.unit or (units.iloc[0] if len(units) else "")
        if self.unit == "" and len(units) and expected != "%" and not units.iloc[:1].str.fullmatch(_CURRENCY).all():
            expected = ""
        if (other := units != expected).any():
            usual = f"is in {expected!r}" if expected else "has no unit"
            problem = f"is in {units[other].iloc[0]!r}, but elsewhere the column {usual}. Convert to one unit,"
            raise cells.error(other.idxmax(), f"{problem} {cells.remedies}")
        if expected == "%":
            if (unclear := bare & (abs(values) > self.largest_fraction)).any():
                problem = "may be a percentage or a fraction, as other cells have a % sign. Give it one too,"
                raise cells.error(int(unclear.argmax()), f"{problem} {cells.remedies}")
            values[units.index] *= self.percent
        elif expected.isalpha() and bare.any() and len(units):
            problem = f"has no unit, but other cells are in {expected!r}. Write them alike,"
            raise cells.error(int(bare.argmax()), f"{problem} {cells.remedies}")
        elif expected and bare.any():
            cells.domain.note(f"the numbers in {cells.name!r} are taken to be in {expected}, as they are elsewhere.")
        return {self.name: values}
