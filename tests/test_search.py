import numpy as np
import pytest
import scipy.sparse as sp
from helpers import blobs
from hypothesis import given
from hypothesis import strategies as st

import tlcore
from tlcore.methods.numerics import search
from tlcore.methods.numerics.products import products
from tlcore.methods.numerics.search import neighbours


@pytest.mark.parametrize("columns", [20, 300])
def test_most_true_neighbours_are_found_at_their_true_distances(columns):
    rng = np.random.RandomState(0)
    X = rng.normal(size=(2000, 6)) @ rng.normal(size=(6, columns))
    distances, found = search.approximate_neighbours(X[:200], X, 5)
    assert np.mean(found == neighbours(X[:200], X, 5)[1]) > 0.95
    np.testing.assert_allclose(distances, np.linalg.norm(X[:200, None] - X[found], axis=2), atol=1e-2)


@pytest.mark.parametrize(("rows", "k"), [(3, 5), (900, 800)])
def test_every_query_gets_its_neighbours_however_few_its_cells_hold(rows, k):
    X = np.random.RandomState(0).normal(size=(rows, 20))
    found = search.approximate_neighbours(X, X, k)[1]
    assert found.shape == (rows, min(k, rows))
    assert found.min() >= 0


@pytest.mark.parametrize("name", ["ARTL", "IMTL"])
def test_approximate_search_gives_nearly_the_same_labels(name, monkeypatch):
    X, y, domain = blobs(rows=600)
    X = X @ np.random.RandomState(0).normal(size=(X.shape[1], 40))
    X += np.random.RandomState(1).normal(size=X.shape)
    exact = getattr(tlcore, name)().fit(X, y, domain).predict(X)
    monkeypatch.setattr(search, "MOST_EXACT_PAIRS", 0)
    assert search.worth_approximating(X, X)
    assert np.mean(getattr(tlcore, name)().fit(X, y, domain).predict(X) == exact) > 0.99


@given(st.integers(0, 1000), st.integers(1, 60), st.integers(1, 70))
def test_sparse_rows_get_their_exact_products_and_neighbours(seed, rows, k):
    rng = np.random.RandomState(seed)
    X = rng.rand(rows, 30) * (rng.rand(rows, 30) < np.geomspace(0.01, 1, 30))
    np.testing.assert_allclose(products(sp.csr_array(X[:5]), sp.csc_array(X)), X[:5] @ X.T, atol=1e-12)
    distances = search.graph_neighbours(sp.csr_array(X), k)[0]
    np.testing.assert_allclose(np.sort(distances), neighbours(X, X, k)[0], atol=1e-6)
