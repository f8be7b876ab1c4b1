"""Tables as spreadsheets save them: any usual separator, titles, empty rows, decimal commas."""

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Collection
from pathlib import Path

import numpy as np
import pandas as pd
from bs4 import UnicodeDammit

from tlcore.data.cache import DataError

# The separator and the header are found from this many rows and characters at the top.
_PREVIEW_ROWS, _PREVIEW_CHARACTERS = 50, 2**22
_MISSING = ["", "na", "n/a", "nan", "null", "none", "-", "–", "—", "?", ".", "#n/a"]
_TRUTH = {"true": "1", "false": "0"}
_UNIT = re.compile(r"[-+\d.,]+([^\d.,]+)")
_WITH_POINT = r"[+-]?((\d+|[1-9]\d{0,2}(,\d{3})+)(\.\d*)?|\.\d+)(e[+-]?\d+)?"
_WITH_COMMA = r"[+-]?((\d+|[1-9]\d{0,2}(\.\d{3})+)(,\d*)?|,\d+)(e[+-]?\d+)?"


def read_text(path: Path) -> str:
    """The file's text, in UTF-8, UTF-16 or Western European encoding."""
    text = UnicodeDammit(path.read_bytes(), user_encodings=["utf-8", "windows-1252", "latin-1"]).unicode_markup
    if text is None or "\0" in text:
        raise DataError(f"{path} is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
    return text


def column_key(name: object) -> str:
    """Columns match whatever their letter case and spacing."""
    return " ".join(str(name).replace("_", " ").casefold().split())


def _layout(text: str, separator: str, hints: Collection[str]) -> tuple[tuple, int, int]:
    """How well `separator` fits, how many records precede the header, and the header's width."""
    rows = list(itertools.islice(csv.reader(io.StringIO(text, newline=""), delimiter=separator), _PREVIEW_ROWS))
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    width, repeats = Counter(len(row) for row, count in zip(rows, filled, strict=True) if count).most_common(1)[0]
    known = [sum(column_key(cell) in hints for cell in row) for row in rows]
    # The header holds the most known names or, with none, is the first row that is over half as full as the fullest.
    header = known.index(max(known)) if max(known) else next(i for i, n in enumerate(filled) if 2 * n > max(filled))
    header_width = len(rows[header])
    fit = (max(known), width > 1, header_width == width, repeats, width)  # compared in this order
    return fit, header, header_width


def read_delimited(path: Path, hints: Collection[str]) -> pd.DataFrame:
    """Every cell as text, indexed by its row in a spreadsheet. `hints` are keys of columns that mark the header."""
    text = read_text(path)
    if not text.strip(',;|\t\r\n "'):
        raise DataError(f"{path} is empty.")
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    layouts = {separator: _layout(text[:_PREVIEW_CHARACTERS], separator, hints) for separator in ",;\t|"}
    separator = max(layouts, key=lambda s: layouts[s][0])
    _, header, width = layouts[separator]
    try:
        # One spare column takes a trailing separator, or shows that a row is too long.
        cells = pd.read_csv(
            io.StringIO(text), sep=separator, header=None, names=range(width + 1), skiprows=header,
            dtype=str, na_filter=False, skip_blank_lines=False, skipinitialspace=separator != "\t",
        )  # fmt: skip
    except pd.errors.ParserError as error:
        raise DataError(f"{path} is not a regular table: {str(error).rpartition('error: ')[2].strip()}") from None
    cells = cells.fillna("").apply(lambda column: column.str.strip()).set_axis(cells.index + header + 1)
    if cells[width].any():
        raise DataError(f"{path}, row {cells[width].ne('').idxmax()}: there are more cells than the header's {width}.")
    filled = cells.ne("")
    cells = cells.loc[filled.any(axis=1), filled.any()]
    names, body = cells.iloc[0], cells.iloc[1:]
    if len(body) > 1 and body.iloc[-1, 0].casefold() in {"total", "totals", "grand total"}:
        body = body if body.iloc[:, 0].duplicated().iloc[-1] else body.iloc[:-1]
    return body[body.ne(names).any(axis=1)].set_axis(names.tolist(), axis=1)  # pages may repeat the header


def _plain(column: pd.Series) -> pd.Series:
    """The cells without spaces, signs of units or marks of absence."""
    cells = column.dropna().astype(str).str.lower().str.replace("[\\s\u00a0\u202f'%$€£]", "", regex=True)
    cells = cells[~cells.isin(_MISSING)].str.replace("−", "-").replace(_TRUTH)
    unit = _UNIT.fullmatch(cells.iloc[0]) if len(cells) else None
    return cells.str.removesuffix(unit[1]) if unit and cells.str.endswith(unit[1]).all() else cells


def numeric_columns(table: pd.DataFrame, path: Path) -> pd.DataFrame:
    """The columns that mostly hold numbers, as floats with NaN for missing cells."""
    typed = {name: table[name].astype(float) for name in table if pd.api.types.is_numeric_dtype(table[name])}
    cells = {name: _plain(table[name]) for name in table if name not in typed}
    point, comma = ({n: c.str.fullmatch(form) for n, c in cells.items()} for form in (_WITH_POINT, _WITH_COMMA))
    cells = {n: c for n, c in cells.items() if 2 * (point[n] | comma[n]).sum() >= len(c)}
    # A file uses a decimal mark if some cell can be read with that mark alone.
    uses_point = any((point[name] & ~comma[name]).any() for name in cells)
    uses_comma = any((comma[name] & ~point[name]).any() for name in cells)
    for name, column in cells.items():
        comma_fits_as_well = comma[name].sum() >= point[name].sum()
        point_is_certain = uses_point and point[name].all()
        by_comma = uses_comma and comma_fits_as_well and not point_is_certain
        valid = (comma if by_comma else point)[name]
        unsure = column.str.contains(",", regex=False) & (not uses_point and not uses_comma)
        if (~valid | unsure).any():
            row = (~valid | unsure).idxmax()
            cause = (
                "could have a decimal comma or a thousands separator"
                if unsure[row]
                else "is not a number like the others"
            )
            raise DataError(
                f"{path}, row {row}, column {name!r}: {table[name][row]!r} {cause}. Correct it, or --ignore the column."
            )
        column = column.str.replace(".", "").str.replace(",", ".") if by_comma else column.str.replace(",", "")
        typed[name] = column.astype("float64[pyarrow]").astype(float).reindex(table.index)
    numbers = pd.DataFrame({name: typed[name] for name in table if name in typed}, index=table.index)
    if np.isinf(numbers.to_numpy()).any():
        raise DataError(f"{path}, column {np.isinf(numbers).any().idxmax()!r}: a value is infinite.")
    return numbers
