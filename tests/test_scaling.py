"""Scaling must not let one cell, one column or one unit decide a result."""

import numpy as np
import pytest
import scipy.sparse as sp
from helpers import blobs, counts, quick
from hypothesis import given
from hypothesis import strategies as st

import tlcore
from tlcore.methods import CLASSIFIERS
from tlcore.methods.numerics.scaling import Scaler, holds_counts


def one_telling_column(columns, rows=150, seed=0):
    """The first column tells the classes apart. The others are noise, in a unit fifteen times larger."""
    rng = np.random.RandomState(seed)
    y = np.resize([0, 1], 2 * rows)
    X = np.column_stack([5 + 4 * y + rng.normal(size=2 * rows), 100 + 30 * rng.normal(size=(2 * rows, columns - 1))])
    return X, y, np.repeat([0, -1], rows)


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_one_wild_target_cell_costs_nothing(name):
    X, y, domain = one_telling_column(3)
    X[-1, 0] = 99999
    assert quick(name).fit(X, y, domain).score(X[domain < 0], y[domain < 0]) > 0.88


@pytest.mark.parametrize("columns", [31, 32, 33, 100, 255, 257])
def test_a_column_in_its_own_unit_counts_at_any_width(columns):
    X, y, domain = one_telling_column(columns, rows=600)
    assert tlcore.AutoTransfer().fit(X, y, domain).score(X[domain < 0], y[domain < 0]) > 0.85


@given(st.integers(8, 300), st.booleans())
def test_one_more_column_changes_the_others_little(columns, of_counts):
    X = counts(features=301)[0] if of_counts else blobs(features=301)[0] * np.geomspace(1, 5, 301)
    X = X[:, np.ptp(X, axis=0) > 0]
    columns = min(columns, X.shape[1] - 1)
    before, after = (sp.csr_array(Scaler(X[:, :m])(X[:, :m])).toarray()[:, :columns] for m in (columns, columns + 1))
    assert np.median(np.linalg.norm(after - before, axis=1)) <= 0.2 * np.linalg.norm(before, axis=1).mean()


@given(st.integers(0, 119), st.sampled_from([3, 40, 300]), st.sampled_from([-1e12, 1e5]), st.booleans())
def test_a_wild_cell_moves_the_other_rows_little(row, columns, wild, positive):
    X = blobs(features=columns)[0]
    spoilt = X.copy()
    spoilt[row, 0] = wild
    clean, dirty = (np.delete(Scaler(Z, positive=positive)(Z), row, axis=0) for Z in (X, spoilt))
    assert dirty[:, 0].std() > 0.25 * clean[:, 0].std()


def test_an_embedding_keeps_the_sizes_of_its_columns():
    sizes = np.geomspace(0.6, 1.7, 400)
    X = np.random.RandomState(0).normal(size=(2000, 400)) * sizes
    np.testing.assert_allclose(Scaler(X)(X), Scaler(X, "rows")(X), atol=1e-9)


def test_a_stray_cell_does_not_hide_counts():
    X = counts()[0]
    X[0, 0] = 0.5
    assert holds_counts(X)


def test_columns_of_a_table_may_have_any_unit():
    X, y, domain = blobs()
    first, second = (tlcore.ARTL().fit(Z, y, domain).predict_proba(Z) for Z in (X, 100 + X * np.logspace(-3, 4, 8)))
    np.testing.assert_allclose(first, second, atol=1e-6)


@pytest.mark.parametrize("levels", [20, 60, 2000])
def test_a_measurement_beside_one_hot_columns_keeps_its_meaning(levels):
    rng = np.random.RandomState(0)
    year = rng.randint(1990, 2020, 600)
    X, y = np.column_stack([np.eye(levels)[rng.randint(levels, size=600)], year]), year > 2004
    X[-1, -1] = 0  # a missing year
    assert tlcore.AutoTransfer().fit(X[:400], y[:400]).score(X[400:], y[400:]) > 0.9
