"""Columns that name rows. They are never features."""

import re
from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from tlcore.adapt.columns.cells import Cells
from tlcore.adapt.options import Columns, column_key
from tlcore.adapt.reading.base import UserDomain, absent, find

# A column that rises by one from row to row counts the rows, if there are more than this many.
_FEWEST_COUNTED_ROWS = 10
_PLAIN_ID = re.compile(r"|index|unnamed: 0|(.* )?id")
_THINGS = "customer|client|user|patient|row|record|order|item|product|sample|case|account|employee|passenger|ticket"
_OTHER_ID = re.compile(rf"(.* )?(id|uuid|guid)|id .*|({_THINGS}) ?(id|no\.?|nr\.?|number|key)")


def named_like_an_id(name: str) -> bool:
    """True of ``id``, ``store_id`` and ``customerId``, but not of ``valid`` or ``UV index``."""
    words = column_key(re.sub(r"(?<=[a-z])(?=[A-Z])|[-.](?=\w)", " ", name))
    return bool(_PLAIN_ID.fullmatch(column_key(name)) or _OTHER_ID.fullmatch(words))


def counts_rows(cells: Cells) -> bool:
    def rises_by_one(column: Any) -> bool:
        return bool(
            np.all(np.diff(pd.to_numeric(np.asarray(column, dtype=object), errors="coerce").astype(float)) == 1)
        )

    return (
        len(cells.stored) > _FEWEST_COUNTED_ROWS and rises_by_one(cells.stored.array[:3]) and rises_by_one(cells.stored)
    )


def name_rows(domain: UserDomain, options: Columns, features: Collection[str]) -> None:
    """Take the domain's ids from a column that gives each row a name of its own, if it has one.

    `features` are the keys of the columns that the classifier reads.
    """
    names = list(domain.values)
    if options.id:
        if (name := find(names, [options.id])) is None:
            raise absent(domain.path, names, options.id, "--id")
        cells = Cells(domain, name)
        if (unfit := cells.text.duplicated() | cells.text.eq("")).any():
            raise cells.error(unfit.idxmax(), "is repeated or empty, and an id must be unique. Choose another --id.")
        domain.ids = cells.text.tolist()
        return
    spare = [name for name in names if column_key(name) not in features and not find(options.ignore, [name])]
    for name in sorted(spare, key=lambda name: (column_key(name) != "id", not _PLAIN_ID.fullmatch(column_key(name)))):
        cells = Cells(domain, name)
        is_a_name = name == names[0] and (named_like_an_id(name) or not cells.text.str.fullmatch(r"[-+\d.,]*").all())
        if _PLAIN_ID.fullmatch(column_key(name)) or is_a_name or counts_rows(cells):
            if cells.text.is_unique and cells.text.ne("").all():
                domain.ids = cells.text.tolist()
                return
            if named_like_an_id(name):
                domain.note(f"{name!r} has repeats or gaps, so it does not name the rows.")
