"""A file of rows as a domain: a table with its labels taken out, or a list of images."""

import re
from pathlib import Path

import pandas as pd

from tlcore.adapt.options import Columns, column_key
from tlcore.adapt.reading.base import (
    LABEL_NAMES,
    Expected,
    UserDomain,
    absent,
    find,
    row_numbers,
    shown,
    spelt,
    within_limits,
)
from tlcore.adapt.reading.delimited import read_delimited
from tlcore.adapt.reading.sheets import is_numeral
from tlcore.adapt.reading.text import read_text
from tlcore.adapt.reading.typed import read_json, read_parquet, read_workbook
from tlcore.data.cache import DataError
from tlcore.data.images import SUFFIXES

_WORKBOOKS, _JSON = (".xlsx", ".xlsm", ".xls", ".ods"), (".jsonl", ".ndjson", ".json")
TABLE_SUFFIXES = (".csv", ".tsv", ".tab", ".txt", ".parquet", *_WORKBOOKS, *_JSON)
_IMAGE_NAME = rf".+\.(?:{'|'.join(SUFFIXES)})"
# A line of a list with no header: a path, and perhaps a label after a space or a separator.
_LISTED_IMAGE = re.compile(rf"(?P<image>{_IMAGE_NAME})(?:[\s,;]+(?P<label>[^,;\t]*))?", re.IGNORECASE)
# A table that names image files and has more other columns than this holds features already.
_MOST_COLUMNS_BESIDE_IMAGES = 4


def format_of(path: Path) -> str:
    """The suffix that says what a file holds, even if it is gzipped."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _image_list(text: str, label: str) -> pd.DataFrame | None:
    """The lines of a list of images that has no header, as a table. None for any other text."""
    rows = {}
    for number, line in enumerate(re.finditer(r"[^\r\n]*\S", text), 1):
        if not (match := _LISTED_IMAGE.fullmatch(line[0].strip())):
            return None
        rows[number] = (match["image"], match["label"] or "")
    return pd.DataFrame.from_dict(rows, orient="index", columns=["image", label]) if rows else None


def _labelled_lines(text: str, hints: set[str], options: Columns) -> pd.DataFrame | None:
    """Lines of a text and its label, in either order, with a tab between and no header. None for any other text."""
    rows = {}
    for number, match in enumerate(re.finditer(r"([^\r\n]*)(?:\r\n?|\n|$)", text), 1):
        if (line := match[1]).strip():
            rows[number] = cells = [cell.strip() for cell in line.split("\t")]
            if len(cells) < 2 or any(cells[2:]) or (len(rows) == 1 and hints.intersection(map(column_key, cells))):
                return None
    if not rows:
        return None
    table = pd.DataFrame([cells[:2] for cells in rows.values()], list(rows)).apply(_unquoted)
    for texts, labels in ((table[0], table[1]), (table[1], table[0])):
        classes = labels.map(column_key)
        recurs = classes.eq(classes.iloc[0]).sum() > 1  # a header's name would not come again below it
        if recurs and classes.nunique() < len(table) / 2 < min(texts.nunique(), texts.str.contains(" ").sum()):
            return pd.DataFrame({options.text or "text": texts, options.label or "label": labels})
    return None


def _unquoted(cells: pd.Series) -> pd.Series:
    """Quotation marks are part of the text, unless they enclose every cell."""
    return cells.str[1:-1].str.replace('""', '"') if cells.str.fullmatch('".*"').all() else cells


def _cells(path: Path, options: Columns, hints: set[str], notes: list[str]) -> pd.DataFrame:
    form = format_of(path)
    if form == ".parquet":
        return read_parquet(path)
    within_limits(path, path.stat().st_size)
    if form in _WORKBOOKS:
        return read_workbook(path, hints, notes)
    text, note = read_text(path, options.encoding)
    notes += [note] if note else []
    if form in _JSON:
        return read_json(path, text)
    listed = _image_list(text, options.label or "label")
    if listed is None and (listed := _labelled_lines(text, hints, options)) is not None:
        notes.append("it has no header, and is read as lines of a text and its label.")
    return read_delimited(path, text, hints, notes) if listed is None else listed


def _lacks_a_header(table: pd.DataFrame) -> bool:
    """Whether the names look like a row of data: one is a number, or also stands below itself."""
    names = list(table)
    numbered = [name for name in names if is_numeral(name)]
    counts_columns = len(numbered) > 1 and numbered in (
        row_numbers(len(numbered)),
        ["0", *row_numbers(len(numbered) - 1)],
    )
    return (bool(numbered) and not counts_columns) or any(
        name in spelt(cells) for name, cells in table.head(50).items()
    )


def read_table(path: Path, options: Columns, labelled: bool, expected: Expected) -> UserDomain:
    # A usual name for labels is not taken for them here if the first source has a feature of that name.
    label_names = [options.label] if options.label else [name for name in LABEL_NAMES if name not in expected.columns]
    hints = {*map(column_key, label_names), *(column_key(name) for _, name in options.named()), *expected.columns}
    notes: list[str] = []
    table = _cells(path, options, hints - {""}, notes)
    within_limits(path, rows=len(table))
    names, keys = list(table), pd.Index([column_key(name) for name in table])
    if not len(table):
        raise DataError(f"{path} has no rows.")
    if not hints.intersection(keys) and _lacks_a_header(table):
        raise DataError(
            f"{path} has no header: its first row is {shown(names)}. Add a first row that names the columns, "
            "and call the labels' column 'label'."
        )
    if keys.has_duplicates:
        raise DataError(f"{path} has two columns named {names[keys.duplicated().argmax()]!r}. Rename one.")
    label = find(names, label_names)
    if label is None and labelled:
        raise absent(path, names, options.label or "label", "--label")
    labels = [""] * len(table) if label is None else spelt(table.pop(label))
    domain = UserDomain(path, "columns", table, row_numbers(len(table)), labels, label_name=label, named=False)
    for note in notes:
        domain.note(note)
    return _as_images(domain, options)


def _as_images(domain: UserDomain, options: Columns) -> UserDomain:
    """The domain as images, if one of its columns holds their paths, and otherwise as it is."""
    table, roles = domain.values, options.given_roles
    id_name = find(list(table), [options.id or "id"])
    others = [name for name in table if name != id_name and not find(options.ignore, [name])]

    def located(cell: str) -> Path:
        return domain.path.parent / Path(cell.replace("\\", "/")).expanduser()

    def names_images(name: str) -> bool:
        (first,) = spelt(table[name].head(1))
        if column_key(name) in roles or not re.fullmatch(_IMAGE_NAME, first, re.IGNORECASE):
            return roles.get(column_key(name)) == "image"
        return len(others) == 1 or (len(others) - 1 <= _MOST_COLUMNS_BESIDE_IMAGES and located(first).is_file())

    if (column := next(filter(names_images, others), None)) is None:
        return domain
    for option, name in options.named():
        if not find(list(table), [name]):
            raise absent(domain.path, list(table), name, option)
    cells = spelt(table[column])
    for row, cell in zip(table.index, cells, strict=True):
        if not located(cell).is_file():
            raise DataError(f"{domain.path}, row {row}: there is no image {cell!r}. Paths start at the list's folder.")
    if unused := [name for name in others if name != column]:
        domain.note(f"classified the images in {column!r}, and left out {shown(unused)}.")
    domain.kind, domain.values, domain.named = "images", list(map(located, cells)), True
    choices = (*([spelt(table[id_name])] if id_name else []), cells)
    domain.ids = next((ids for ids in choices if len(set(ids)) == len(ids)), domain.ids)
    return domain
