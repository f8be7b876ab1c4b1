"""Tables whose cells have types: Excel workbooks, JSON and Parquet."""

import json
import zipfile
from collections.abc import Collection
from pathlib import Path

import pandas as pd

from tlcore.adapt.reading.base import spelt, within_limits
from tlcore.adapt.reading.sheets import PREVIEW_ROWS, find_header, table_in
from tlcore.data.cache import DataError

_NUMBERS = {"integer", "floating", "mixed-integer-float"}


def _numbered(table: pd.DataFrame) -> pd.DataFrame:
    return table.set_axis(range(1, len(table) + 1)).rename(columns=str)


def read_workbook(path: Path, hints: Collection[str], notes: list[str]) -> pd.DataFrame:
    """The sheet whose header holds most of the `hints`; the first, if several do."""
    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                within_limits(path, sum(member.file_size for member in archive.infolist()))
        sheets = pd.read_excel(path, sheet_name=None, header=None, dtype=object, na_filter=False, engine="calamine")
    except DataError:
        raise
    except Exception as error:  # the reader has its own family of errors
        raise DataError(f"Cannot read {path} as a workbook: {error}") from None
    previews = {name: [spelt(row) for row in sheet.head(PREVIEW_ROWS).to_numpy()] for name, sheet in sheets.items()}
    headers = {name: find_header(rows, hints) for name, rows in previews.items() if any(map(any, rows))}
    if not headers:
        raise DataError(f"{path} is empty.")
    name = max(headers, key=lambda name: headers[name][1])
    if len(headers) > 1:
        notes.append(f"read the sheet {name!r} alone, of {len(headers)}.")
    stored = _numbered(sheets[name]).iloc[headers[name][0] :]
    cells = stored.apply(spelt).astype("string[pyarrow]")
    table = table_in(cells, notes)
    # A column that holds nothing but numbers keeps them, so that no decimal mark has to be guessed.
    for position, (_, column) in enumerate(stored.loc[table.index, cells.ne("").any()].items()):
        values = column[table.iloc[:, position].ne("")]
        if pd.api.types.infer_dtype(values) in _NUMBERS:
            table.isetitem(position, values.infer_objects().convert_dtypes().reindex(table.index))
    return table


def read_json(path: Path, text: str) -> pd.DataFrame:
    """JSON Lines, or one list of records. A nested field is named like ``address.city``."""
    is_list, number = text.lstrip().startswith("["), 1
    records: list = []
    try:
        for number, line in enumerate([text] if is_list else text.split("\n"), 1):  # noqa: B007
            if line.strip():
                records += json.loads(line) if is_list else [json.loads(line)]
    except json.JSONDecodeError as error:
        raise DataError(f"{path}, line {number + error.lineno - 1}: not valid JSON ({error.msg}).") from None
    if not all(isinstance(record, dict) for record in records):
        raise DataError(f'{path} must hold one object a row, such as {{"size": 1, "label": "a"}}.')
    return _numbered(pd.json_normalize(records))


def read_parquet(path: Path) -> pd.DataFrame:
    import pyarrow.parquet as pq

    try:
        metadata = pq.read_metadata(path)
    except ValueError as error:
        raise DataError(f"Cannot read {path} as Parquet: {error}") from None
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    cells = sum(group.column(number).num_values for group in groups for number in range(group.num_columns))
    within_limits(path, 4 * cells, metadata.num_rows)
    table = pd.read_parquet(path)
    return _numbered(table.reset_index(drop=table.index.names == [None]))
