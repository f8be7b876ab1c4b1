"""Find the table in a sheet of cells: below any titles, and without empty rows, repeated headers or a total."""

import re
from collections.abc import Collection, Sequence

import pandas as pd

from tlcore.adapt.options import column_key

#: The header is looked for in this many rows at the top.
PREVIEW_ROWS = 50
_NUMERAL = re.compile(r"[-+]?[$€£]?[\d.,]*\d[\d.,]*%?")
_TOTALS = {"total", "totals", "grand total"}
# A row of nothing but these is a rule, or a row of units that names none.
_BLANKS = ("", "-", "–", "—", "--", "---")
# This closes a table that was copied from a chat or a README.
_FENCE = "```"


def is_numeral(cell: str) -> bool:
    return bool(_NUMERAL.fullmatch(cell.strip()))


def find_header(rows: Sequence[Sequence[str]], hints: Collection[str]) -> tuple[int, int]:
    """The header's position, and how many of the `hints`, which are keys of known columns, it holds."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    known = [len({column_key(cell) for cell in row}.intersection(hints)) for row in rows]
    first_full = next(place for place, count in enumerate(filled) if 2 * count > max(filled))
    if not max(known):
        return first_full, 0
    hinted = known.index(max(known))
    # A row of data may hold a word such as "label" too. Its numbers give it away.
    below_a_header = hinted > first_full and filled[first_full] >= filled[hinted]
    if below_a_header and any(map(is_numeral, rows[hinted])) and not any(map(is_numeral, rows[first_full])):
        return first_full, known[first_full]
    return hinted, known[hinted]


def _is_among(cells: pd.DataFrame, values: Collection[str]) -> pd.DataFrame:
    """pandas's ``isin``, on all columns as one: on a wide table, a call for each column would be most of the work."""
    stacked = pd.concat([column for _, column in cells.items()], ignore_index=True)
    return pd.DataFrame(
        stacked.isin(values).to_numpy(dtype=bool).reshape(cells.shape[::-1]).T, cells.index, cells.columns
    )


def table_in(cells: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """The rows of data, under the names in the first row of `cells`, which are stripped text.

    Whatever is passed over is added to `notes`.
    """
    if _FENCE in cells.iloc[:, 0].array:
        cells = cells[cells.iloc[:, 0].ne(_FENCE) | cells.iloc[:, 1:].ne("").any(axis=1)]
    filled = ~_is_among(cells, [""])
    cells, has_values = cells.loc[:, filled.any()], filled.any(axis=1)
    last = has_values[::-1].idxmax()
    names, body, has_values = cells.iloc[0], cells.loc[:last].iloc[1:], has_values.loc[:last].iloc[1:]
    if len(names) == 1:
        # Here an empty line is a row with an empty cell, unless every other line is empty.
        double_spaced = not has_values.iloc[::2].any() and has_values.iloc[1::2].all() and len(body) > 2
        return (body[has_values] if double_spaced else body).set_axis(names.tolist(), axis=1)

    repeats_header = body.iloc[:, 0].eq(names.iloc[0]).astype(bool)
    if repeats_header.any():
        repeats_header &= body.eq(names).all(axis=1).astype(bool)
    has_values &= ~_is_among(body, _BLANKS).all(axis=1)
    for passed, what in ((~has_values, "that are empty"), (repeats_header, "that repeat the header")):
        if passed.any():
            notes.append(f"passed over rows {what}: {passed.sum():,}, the first being row {passed.idxmax()}.")
    body = body[has_values & ~repeats_header]
    if len(body) > 1:
        first, *others = body.iloc[-1]
        holds_sums = any(others) and all(is_numeral(cell) for cell in others if cell)
        if first.casefold() in _TOTALS and holds_sums and first not in body.iloc[:-1, 0].array:
            notes.append(f"passed over row {body.index[-1]}, which holds totals.")
            body = body.iloc[:-1]
    return body.set_axis(names.tolist(), axis=1)
