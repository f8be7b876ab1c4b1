"""Columns of dates and times."""

import re
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np
import pandas as pd

from tlcore.adapt.columns.cells import Cells, TwoWays

_TIME = r"\d{1,2}:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[AaPp][Mm])?(?: ?(?:Z|UTC|[+-]\d\d:?\d\d))?"
_THEN_TIME = rf"(?:,?[ T]{_TIME})?"
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_YEAR_FIRST = rf"\d{{4}}[-/.]\d\d?[-/.]\d\d?{_THEN_TIME}"
_MONTH_NAMED = rf"(?:\w+, )?(?:\d\d?[ -]{_MONTH}|{_MONTH} \d\d?),?[ -](?:\d\d)?\d\d{_THEN_TIME}"
_YEAR_LAST = rf"^(\d\d?)[-/.](\d\d?)[-/.]((?:\d\d)?\d\d)({_THEN_TIME})$"
_ANY_FORM = f"(?:{_YEAR_FIRST}|{_MONTH_NAMED}|{_YEAR_LAST[1:-1]}|{_TIME})"
# A spreadsheet keeps a date as the days since about 1900, which have five digits from 1927 to 2173.
_DAY_COUNT = r"\d{5}(?:[.,]\d+)?"
_EPOCH = pd.Timestamp(0, tz="UTC")
# The parts of a moment that repeat, with the days after which each does. A part carries over to other dates only if
# the sources span it this many times. Otherwise it is just another way to say early or late.
_CYCLES, _ENOUGH_CYCLES = {"month": 365, "weekday": 7, "hour": 1}, 2
_TIME_LINE = "place in time"


class Moments(NamedTuple):
    """What a column's cells say as days since 1970."""

    ways: TwoWays
    unreadable: pd.Index


def look_like_dates(cells: pd.Series) -> pd.Series:
    return cells.str.fullmatch(_ANY_FORM)


def _days(cells: pd.Series) -> pd.Series:
    """Cells that can be read one way only. The quick parser goes first, and the general one takes what is left."""
    found = pd.to_datetime(cells, format="ISO8601", errors="coerce", utc=True)
    days = (found - _EPOCH) / pd.Timedelta(days=1)
    if days.isna().any():
        # The general parser would swap a day and a month to make them fit.
        rest = cells[days.isna() & ~cells.str.match(r"\d{4}-(?:1[3-9]|[2-9]\d)")]
        days[rest.index] = (pd.to_datetime(rest, format="mixed", errors="coerce", utc=True) - _EPOCH) / pd.Timedelta(
            days=1
        )
    return days


def moments(cells: Cells) -> Moments:
    text = cells.filled[look_like_dates(cells.filled)]
    text = text.mask(text.str.fullmatch(_TIME), "1970-01-01 " + text)
    # A year of two digits from 69 on is in the last century, as in POSIX.
    for pattern, century in ((r"69|[7-9]\d", "19"), (r"\d\d", "20")):
        text = text.str.replace(rf"^(\d\d?[-/.]\d\d?)[-/.]({pattern})([ T,]|$)", rf"\1/{century}\2\3", regex=True)
    ways = {}
    for order, rearranged in (("dmy", r"\3-\2-\1\4"), ("mdy", r"\3-\1-\2\4")):
        ways[order] = (
            _days(text.str.replace(_YEAR_LAST, rearranged, regex=True)).reindex(cells.text.index).to_numpy(copy=True)
        )
    with_stops = text.index[text.str.match(r"\d\d?\.")]  # a form that always has the day first
    ways["mdy"][with_stops] = ways["dmy"][with_stops]
    readable = ~np.isnan(np.fmax(*ways.values()))
    return Moments(TwoWays(cells, ways), cells.filled.index[~readable[cells.filled.index]])


@dataclass
class Date:
    """A moment, which gives four features: its place in time, its month, its day of the week and its hour."""

    role: ClassVar = "date"

    name: str
    order: str = ""
    parts: tuple[str, ...] = (_TIME_LINE, *_CYCLES)

    def _column(self, part: str) -> str:
        return self.name if part == _TIME_LINE else f"{self.name} ({part})"

    @property
    def columns(self) -> list[str]:
        """The names of its features."""
        return list(map(self._column, self.parts))

    def keep_cycles(self, sources: pd.DataFrame) -> None:
        """From now on, give only the parts that vary and repeat in the `sources`' features."""
        span = sources[self.name].max() - sources[self.name].min()
        repeating = (part for part, days in _CYCLES.items() if span >= _ENOUGH_CYCLES * days)
        self.parts = tuple(part for part in repeating if sources[self._column(part)].nunique() > 1)

    def describe(self) -> str:
        role = {"": "date", "dmy": "date, day first", "mdy": "date, month first"}[self.order]
        return role if _TIME_LINE in self.parts else f"{role}; left out, but for its {' and '.join(self.parts)}"

    def read(self, found: Moments, order: str) -> dict[str, np.ndarray]:
        cells = found.ways.cells
        if len(found.unreadable):
            problem = "is not a date like the others. Correct it, name it with --missing,"
            if re.fullmatch(_DAY_COUNT, cells.text[found.unreadable[0]]):
                problem = "is not a date, but may be a spreadsheet's count of days. Format it as a date there,"
            raise cells.error(found.unreadable[0], f"{problem} {cells.remedies}")
        days = found.ways.read(order, "could have the day or the month first. Give --date-order dmy or mdy.")
        moment = pd.to_datetime(np.round(days * 86_400), unit="s")
        parts = {
            _TIME_LINE: days,
            "month": moment.month,
            "weekday": moment.day_of_week,
            "hour": moment.hour + moment.minute / 60,
        }
        return {self._column(part): np.asarray(parts[part], float) for part in self.parts}
