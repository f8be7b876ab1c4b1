"""Tables as text, with any usual separator."""

import csv
import io
import itertools
from collections import Counter
from collections.abc import Collection
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from tlcore.adapt.reading.base import stripped_text
from tlcore.adapt.reading.sheets import PREVIEW_ROWS, find_header, table_in
from tlcore.data.cache import DataError

# The separator is found from this many characters at the top.
_PREVIEW_CHARACTERS = 2**22
_SEPARATORS = ",;\t|"
# No text holds this character, so it reads each line as one cell.
_NO_SEPARATOR = "\x1f"


class _Layout(NamedTuple):
    """A way to split the file. The fields before `separator` say how well it fits, the most telling first."""

    known_names: int
    several_columns: bool
    header_as_wide_as_rows: bool
    rows_of_one_width: int
    width: int
    separator: str
    header: int


def _records(text: str, separator: str, **options: Any) -> Any:
    lines = io.StringIO(text, newline="")
    return csv.reader(lines, delimiter=separator, skipinitialspace=separator != "\t", **options)


def _layout(text: str, separator: str, hints: Collection[str]) -> _Layout:
    rows = list(itertools.islice(_records(text, separator), PREVIEW_ROWS))
    widths = Counter(len(row) for row in rows if any(map(str.strip, row)))
    if not widths:
        return _Layout(-1, False, False, 0, 1, separator, 0)
    (usual_width, count), (header, known) = widths.most_common(1)[0], find_header(rows, hints)
    width = len(rows[header])
    return _Layout(known, width > 1, width == usual_width, count, width, separator, header)


def _quotes_are_text(path: Path, text: str, layout: _Layout) -> bool:
    """Whether quotation marks are part of the cells, as they often are between tabs, and do not enclose them.

    Taken for the start of a cell, one such mark would swallow every row up to the next.
    """
    if '"' not in text:
        return False
    records, line, broken = _records(text, layout.separator, strict=True), 0, False
    joins_lines = False
    try:
        for _ in records:
            joins_lines, line = joins_lines or records.line_num > line + 1, records.line_num
    except csv.Error:
        broken = True
    if not broken and not (joins_lines and layout.separator == "\t"):
        return False
    lines = itertools.islice(_records(text, layout.separator, quoting=csv.QUOTE_NONE), layout.header, None)
    widths = [len(cells) for cells in lines]
    if set(widths) <= {0, layout.width} and layout.separator in {"\t", _NO_SEPARATOR}:
        return True
    if broken and sum(1 for _ in _records(text, layout.separator)) < layout.header + len(widths):
        raise DataError(
            f"{path} is not a regular table: a quotation mark on line {line + 1} is not closed where its cell ends. "
            "Remove it, or save the file from a spreadsheet."
        )
    return False


def _names_its_rows(cells: pd.DataFrame) -> bool:
    """Whether every row fills one cell more than the header does, and begins with a cell that no other row has."""
    filled = cells.ne("")
    rows, beyond = cells.index[1:][filled[1:].any(axis=1)], filled.iloc[0].to_numpy().nonzero()[0].max(initial=0) + 1
    return len(rows) > 1 and bool(filled.loc[rows, beyond].all()) and cells.loc[rows, 0].is_unique


def read_delimited(path: Path, text: str, hints: Collection[str], notes: list[str]) -> pd.DataFrame:
    """Every cell as text, indexed by its row in a spreadsheet. `hints` are keys of columns that mark the header."""
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    if not text.strip(f'{_SEPARATORS}\r\n "'):
        raise DataError(f"{path} is empty.")
    layout = max(_layout(text[:_PREVIEW_CHARACTERS], separator, hints) for separator in _SEPARATORS)
    if layout.width == 1:
        layout = layout._replace(separator=_NO_SEPARATOR)
    try:
        cells = pd.read_csv(
            io.StringIO(text),
            sep=layout.separator,
            quoting=csv.QUOTE_NONE if _quotes_are_text(path, text, layout) else csv.QUOTE_MINIMAL,
            header=None,
            names=range(layout.width + 1),  # a spare column takes a trailing separator, or shows a row too long
            skiprows=layout.header,
            dtype="string[pyarrow]",
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=layout.separator != "\t",
        )
    except pd.errors.ParserError as error:
        raise DataError(f"{path} is not a regular table: {str(error).rpartition('error: ')[2].strip()}") from None
    stripped = {place: stripped_text(column) for place, column in cells.items()}
    cells = pd.DataFrame(stripped, cells.index + layout.header + 1, copy=False)
    if not layout.header_as_wide_as_rows and layout.separator != _NO_SEPARATOR and _names_its_rows(cells):
        cells.iloc[0] = ["", *cells.iloc[0, :-1]]  # R names each row, and gives that column no header
        notes.append("each row has one more cell than the header, so the first is taken for the row's name.")
    elif (too_long := cells[layout.width].ne("")).any():
        raise DataError(f"{path}, row {too_long.idxmax()}: there are more cells than the header's {layout.width}.")
    return table_in(cells, notes)
