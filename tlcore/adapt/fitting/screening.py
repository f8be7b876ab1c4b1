"""Take the columns that do not carry over to the target out of a job, and rank the others by how much they shifted."""

import numpy as np
import pandas as pd

from tlcore.adapt.columns.dates import Date
from tlcore.adapt.columns.pipeline import Features
from tlcore.adapt.columns.schema import Schema
from tlcore.adapt.fitting.classifiers import Labels
from tlcore.adapt.options import Columns
from tlcore.data.cache import DataError
from tlcore.methods.numerics.carry_over import OTHER_DATES, binned, misleading_columns
from tlcore.methods.numerics.domains import Domains


def _own_columns(schema: Schema, table: pd.DataFrame) -> dict[str, str]:
    """The names, by their keys, of the user's columns that stand in the table as one column."""
    return {key: feature.name for key, feature in schema.features.items() if feature.name in table}


def leave_out_misleading(schema: Schema, features: Features, labels: Labels, options: Columns) -> dict[str, str]:
    """Change the schema so that it no longer reads what would mislead. Returns those columns' names and the reasons.

    A column to which the user has given a role stays.
    """
    names = _own_columns(schema, features.values)
    keys, table = list(names), features.values[list(names.values())]
    rows = Domains(table, pd.factorize(labels.y)[0], labels.domain, 0)
    dates = [feature.name for feature in schema.features.values() if isinstance(feature, Date)]
    found = {keys[position]: reason for position, reason in misleading_columns(table, rows, dates).items()}
    found = {key: reason for key, reason in found.items() if key not in options.given_roles}
    for key, reason in found.items():
        feature = schema.features[key]
        if isinstance(feature, Date) and reason == OTHER_DATES:
            feature.keep_cycles(features.values[labels.domain >= 0])
            if feature.parts:
                continue
        schema.left_out[schema.features.pop(key).name] = f"left out: {reason}"
    if not schema.features:
        reasons = "; ".join(f"{names[key]!r}, as {reason}" for key, reason in found.items())
        raise DataError(f"No column carries over to the target: {reasons}. To use one anyway, give it a --role.")
    return {names[key]: reason for key, reason in found.items()}


def without_left_out(features: Features, schema: Schema, names: list[str]) -> Features:
    """The features as the changed schema would read them. `names` are the columns that it has left out."""
    gone = {column for name in names for column in Date(name).columns} - set(schema.date_columns)
    table = features.values.drop(columns=list(gone), errors="ignore")
    return Features(features.counts, table if table.shape[1] else None)


def shifts(schema: Schema, table: pd.DataFrame, is_target: np.ndarray) -> pd.Series:
    """For each column, the share of the target's cells that would have to change for it to look like the sources'.

    The largest comes first. Numbers are compared by their tenths.
    """
    found = {}
    for name in _own_columns(schema, table).values():
        bins = binned(table[name])
        source, target = (
            np.bincount(bins[side], minlength=bins.max() + 1) / side.sum() for side in (~is_target, is_target)
        )
        found[name] = abs(source - target).sum() / 2
    return pd.Series(found, dtype=float).sort_values(ascending=False, kind="stable")
