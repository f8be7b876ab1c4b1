"""One schema for all of a job's tables: learnt once from all domains, stored in the model, and applied unchanged."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tlcore.adapt.columns import roles
from tlcore.adapt.columns.cells import Cells, TwoWays, agreed
from tlcore.adapt.columns.dates import Date, moments
from tlcore.adapt.columns.numbers import Number, Numerals, numerals, numerals_of
from tlcore.adapt.columns.simple import Category, Text, Vector, YesNo, as_vector, keys
from tlcore.adapt.options import Columns, column_key
from tlcore.adapt.reading.base import UserDomain, absent, find, shown
from tlcore.data.cache import DataError

Feature = Number | Date | YesNo | Category | Vector | Text


class Parsed(NamedTuple):
    """A domain by the schema: its numbers and categories as a table, and each column of text as a list."""

    table: pd.DataFrame
    texts: list[list[str]]


class _Reader:
    """Parses each column of each domain once, however often it is asked for."""

    def __init__(self, options: Columns) -> None:
        self.options = options
        self.moments = cache(moments)
        self._numerals: dict[Cells, Numerals] = {}
        self._columns: dict[int, dict[str, Cells]] = {}
        #: The decimal mark or the order of dates that each column was found to have.
        self.conventions: dict[Cells, str] = {}

    def columns(self, domain: UserDomain) -> dict[str, Cells]:
        if id(domain) not in self._columns:
            found = {column_key(name): Cells(domain, name, self.options.missing) for name in domain.values}
            self._columns[id(domain)] = found
        return self._columns[id(domain)]

    def parse_numbers(self, columns: Iterable[Cells]) -> None:
        """Parse these columns of one domain ahead of `numerals`, which is quicker than one by one."""
        if strings := [cells for cells in columns if isinstance(cells.stored.dtype, pd.StringDtype)]:
            self._numerals |= zip(strings, numerals_of(strings), strict=True)

    def numerals(self, cells: Cells) -> Numerals:
        if cells not in self._numerals:
            self._numerals[cells] = numerals(cells)
        return self._numerals[cells]

    def settle(self, table: Sequence[Sequence[TwoWays]], given: str) -> list[str]:
        """Find the convention of each column (the rows of `table`) in each domain (its columns).

        A column's own cells speak first, then the user, then the file's other columns, then the same column in the
        other domains, then everything. Returns each column's convention in the last domain, which later files follow.
        """
        by_file = [agreed(columns) for columns in zip(*table, strict=True)]
        overall = agreed(ways for column in table for ways in column)
        for column in table:
            for ways, of_file in zip(column, by_file, strict=True):
                self.conventions[ways.cells] = agreed([ways]) or given or of_file or agreed(column) or overall
        return [self.conventions[column[-1].cells] for column in table]


@dataclass
class Schema:
    """The `features` by their keys, and for each other column the reason why it is `left_out`, by its name."""

    features: dict[str, Feature]
    left_out: dict[str, str] = field(default_factory=dict)

    def describe(self) -> dict[str, str]:
        """Each column's name, and its role in words."""
        return {feature.name: feature.describe() for feature in self.features.values()} | self.left_out

    @property
    def date_columns(self) -> list[str]:
        """The names of all features that come from dates."""
        return [name for feature in self.features.values() if isinstance(feature, Date) for name in feature.columns]

    def parse(self, domain: UserDomain, options: Columns) -> Parsed:
        """Read a later file. Only a decimal mark or an order of dates given in `options` overrules the schema."""
        reader = _Reader(options)
        columns = self._present(domain, reader)
        reader.parse_numbers(columns[key] for key, feature in self.features.items() if isinstance(feature, Number))
        unlearnt = [key for key, feature in self.features.items() if getattr(feature, "decimal", "") is None]
        reader.settle([[reader.numerals(columns[key]).ways] for key in unlearnt], options.decimal)
        for key, feature in self.features.items():
            if isinstance(feature, Number):
                learnt = feature.decimal if key not in unlearnt else reader.conventions[columns[key]] or "."
                reader.conventions[columns[key]] = options.decimal or learnt or ""
            elif isinstance(feature, Date):
                reader.conventions[columns[key]] = options.date_order or feature.order
        known = {*self.features, *map(column_key, self.left_out)}
        if self.left_out and (new := [cells.name for key, cells in columns.items() if key not in known]):
            domain.note(f"left out, as the model does not know them: {shown(new)}.")
        return self._parse(domain, reader)

    def _present(self, domain: UserDomain, reader: _Reader) -> dict[str, Cells]:
        columns = reader.columns(domain)
        if lacking := [feature.name for key, feature in self.features.items() if key not in columns]:
            raise _lacking(domain, lacking)
        return columns

    def _parse(self, domain: UserDomain, reader: _Reader) -> Parsed:
        columns, texts = self._present(domain, reader), []
        table: dict[str, Any] = {}
        for key, feature in self.features.items():
            cells = columns[key]
            if isinstance(feature, Text):
                texts.append(cells.text.tolist())
                if empty := int(cells.text.eq("").sum()):
                    domain.note(f"{empty:,} rows have no text in {cells.name!r}.")
            elif isinstance(feature, Number):
                table |= feature.read(reader.numerals(cells), reader.conventions[cells])
            elif isinstance(feature, Date):
                table |= feature.read(reader.moments(cells), reader.conventions[cells])
            else:
                table |= feature.read(cells)
        parsed = pd.DataFrame(table, index=range(len(domain.ids)))
        if (gaps := parsed.isna().sum()).any():
            domain.note(f"cells are missing in {shown(list(gaps.index[gaps > 0]))}.")
        return Parsed(parsed, texts)


def _lacking(domain: UserDomain, names: list[str]) -> DataError:
    return DataError(
        f"{domain.path} has no column {shown(names)}, which a source has; it holds {shown(list(domain.values))}. "
        "Add it, or leave it out with --ignore."
    )


def _check_options(domains: Sequence[UserDomain], options: Columns) -> None:
    names = list(dict.fromkeys(name for domain in domains for name in domain.values))
    for option, name in options.named():
        if not find(names, [name]):
            raise absent(domains[0].path, names, name, option)


def _roles(domains: Sequence[UserDomain], n_sources: int, reader: _Reader) -> tuple[dict[str, str], dict[str, str]]:
    """Each column's name and its role, by its key."""
    options, tables = reader.options, [reader.columns(domain) for domain in domains]
    names = {key: cells.name for table in tables[::-1] for key, cells in table.items()}
    found = dict.fromkeys(map(column_key, options.ignore), "left out by --ignore") | options.given_roles
    if options.id:
        found[column_key(options.id)] = roles.ID
    for key in names.keys() - found.keys():
        if not (sources := [table[key] for table in tables[:n_sources] if key in table]):
            found[key] = "left out: in no source"
        elif options.text and not all(key in table for table in tables):
            found[key] = "left out: not in every domain"
        elif role := roles.role_by_name(sources):
            found[key] = role
    undecided = [key for key in names if key not in found]
    alone = len(undecided) == 1 and not {"text", "list of numbers"} & set(found.values())
    for table in tables:
        reader.parse_numbers(table[key] for key in undecided if key in table)
    for key in undecided:
        columns = [reader.numerals(table[key]) for table in tables if key in table]
        found[key] = roles.role_by_cells(columns, sum(key in table for table in tables[:n_sources]), alone=alone)
        # Text that only the sources have is a remark on their labels, and was never meant as a feature.
        if found[key] not in {"number", roles.EMPTY} and len(columns) < len(tables) and not alone:
            found[key] = "left out: not in every domain"
        has_a_target = len(tables) > n_sources
        if found[key] == "text" and has_a_target and not alone and roles.written_afterwards(tables[-1][key]):
            found[key] = roles.AFTERWARDS
    # A folder of texts has one column, of text.
    if any(domain.named for domain in domains) and not options.text and "text" in names:
        found["text"] = "text"
    return names, found


def learn_schema(domains: Sequence[UserDomain], n_sources: int, options: Columns) -> tuple[Schema, list[Parsed]]:
    """The schema of these tables, of which the sources come first, and each table parsed by it."""
    _check_options(domains, options)
    reader = _Reader(options)
    names, found = _roles(domains, n_sources, reader)
    schema = Schema({}, {domain.label_name: "label" for domain in domains if domain.label_name})
    columns: dict[str, list[Cells]] = {}
    for key in sorted(names):  # so that the columns' order in a file never matters
        own = [table[key] for table in map(reader.columns, domains) if key in table]
        if feature := _feature(names[key], found[key], own[:n_sources]):
            schema.features[key], columns[key] = feature, own
        else:
            schema.left_out[names[key]] = found[key]
    if not schema.features:
        reasons = "; ".join(f"{name!r} is {role}" for name, role in schema.left_out.items())
        raise DataError(f"{domains[0].path} has no column to learn from: {reasons}. Give one a role with --role.")
    for domain in domains:
        schema._present(domain, reader)
    _learn_formats(schema, columns, reader)
    if unused := [name for name, role in schema.left_out.items() if role.startswith("left out:")]:
        domains[0].note(f"left out {shown(unused)}; the report says why, and --role overrules it.")
    return schema, [schema._parse(domain, reader) for domain in domains]


def _feature(name: str, role: str, sources: Sequence[Cells]) -> Feature | None:
    if role == Category.role:
        return Category(name, frozenset().union(*map(keys, sources)))
    if role == Vector.role:
        return Vector(name, np.size(as_vector(sources[0].stored.dropna().iloc[0])))  # type: ignore[arg-type]
    plain: dict[str, Any] = {kind.role: kind for kind in (Number, Date, YesNo, Text)}
    return plain[role](name) if role in plain else None


def _learn_formats(schema: Schema, columns: dict[str, list[Cells]], reader: _Reader) -> None:
    dates = {key: feature for key, feature in schema.features.items() if isinstance(feature, Date)}
    table = [[reader.moments(cells).ways for cells in columns[key]] for key in dates]
    for date, order in zip(dates.values(), reader.settle(table, reader.options.date_order), strict=True):
        date.order = order

    numbers = {key: feature for key, feature in schema.features.items() if isinstance(feature, Number)}
    reader.settle([[reader.numerals(cells).ways for cells in columns[key]] for key in numbers], reader.options.decimal)
    for key, number in numbers.items():
        found = [reader.numerals(cells) for cells in columns[key]]
        if not any(reader.conventions[cells] for cells in columns[key]) and _point_is_harmless(columns[key], reader):
            reader.conventions |= dict.fromkeys(columns[key], ".")
        number.decimal = reader.conventions[columns[key][-1]]
        number.learn_unit([(own, number.values(own, reader.conventions[own.ways.cells])) for own in found])


def _point_is_harmless(columns: Sequence[Cells], reader: _Reader) -> bool:
    """Whether cells like ``1.234`` can be read with a decimal point, when nothing shows the mark.

    If every cell is like that, the other reading would merely scale the column. If none is, as in a column of whole
    numbers or a typed one, later files are taken to have decimal points.
    """
    unclear = [cells for cells in columns if reader.numerals(cells).ways.ambiguous().any()]
    if any(cells.filled.str.contains(",").any() for cells in unclear):
        return False
    return all(cells.filled.str.contains(".", regex=False).all() for cells in unclear and columns)
