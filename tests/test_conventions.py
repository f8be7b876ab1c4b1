"""What every estimator promises."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from helpers import blobs, counts, quick
from sklearn.utils.estimator_checks import check_estimator

import tlcore
from tlcore.methods import CLASSIFIERS, ESTIMATORS
from tlcore.methods.numerics import linalg

every = pytest.mark.parametrize("name", CLASSIFIERS)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ESTIMATORS)
def test_scikit_learn_checks(name):
    results = check_estimator(quick(name), on_fail=None)
    assert [(r["check_name"], r["exception"]) for r in results if r["status"] == "failed"] == []


@every
def test_target_labels_are_never_read(name):
    X, y, domain = blobs(sources=2)
    words = np.array(["-1", "b", "c"], dtype=object)[y]
    scrambled = np.where(domain < 0, np.resize(np.array([None, np.nan, "new", 7, "b"], object), len(y)), words)
    first, second = (quick(name).fit(X, labels, sample_domain=domain) for labels in (words, scrambled))
    np.testing.assert_array_equal(first.predict_proba(X), second.predict_proba(X))
    assert second.classes_.tolist() == ["-1", "b", "c"]
    assert second.score(X[domain < 0], words[domain < 0]) > 0.9


@every
def test_sparse_and_dense_counts_agree_and_stay_unchanged(name):
    X, y, domain = counts()
    sparse = sp.csr_matrix(X)
    kept = sparse.copy()
    first, second = (quick(name).fit(form, y, sample_domain=domain) for form in (X, sparse))
    np.testing.assert_allclose(first.predict_proba(X), second.predict_proba(sparse), atol=1e-5)
    assert (sparse != kept).nnz == 0
    np.testing.assert_array_equal(X, kept.toarray())
    assert second.score(sparse[domain < 0], y[domain < 0]) > 0.8


@every
def test_rows_are_predicted_independently_and_after_pickling(name):
    X, y, domain = blobs()
    model = quick(name).fit(pd.DataFrame(X), pd.Series(y), sample_domain=domain)
    alone = np.vstack([pickle.loads(pickle.dumps(model)).predict_proba(X[[i]]) for i in (0, 70, 119)])
    np.testing.assert_allclose(alone, model.predict_proba(X)[[0, 70, 119]], atol=1e-8)
    assert model.embed(X).shape[0] == len(X)


@every
def test_awkward_domains(name):
    """A source without one class, a class with one row, a constant column, and a target of one row."""
    X, y, domain = blobs(classes=4, sources=2)
    keep = ((domain >= 0) & (y != 3) & ~((domain == 1) & (y == 0))) | np.isin(np.arange(len(y)), [3, len(y) - 2])
    X[:, 0] = 5
    model = quick(name).fit(X[keep], y[keep], sample_domain=domain[keep] * 3)
    shares = model.predict_proba(X)
    assert shares.shape == (len(X), 4)
    np.testing.assert_allclose(shares.sum(axis=1), 1)
    assert model.score(X[y < 3], y[y < 3]) > 0.6


@every
def test_only_opted_in_target_labels_count(name):
    X, y, domain = blobs(sources=2)
    given = (domain < 0) & (np.arange(len(y)) % 5 == 0)
    first, second = (
        quick(name).fit(X, labels, sample_domain=domain, labelled_target=given)
        for labels in (y, np.where((domain < 0) & ~given, np.nan, y))
    )
    np.testing.assert_array_equal(first.predict_proba(X), second.predict_proba(X))
    assert first.score(X[domain < 0], y[domain < 0]) > 0.9


@pytest.mark.parametrize("name", ["TLDA", "DTLDA", "TCA", "ARTL", "ELM", "AutoTransfer"])
def test_sparse_input_is_not_made_dense(name):
    X = sp.random(1500, 40_000, density=0.001, format="csr", rng=0).ceil()
    model = quick(name, **{"max_iter": 3} if "LDA" in name else {})
    model.fit(*blobs(classes=2))  # imports
    tracemalloc.start()
    model.fit(X, np.arange(1500) % 2, sample_domain=np.repeat([0, -1], 750))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.8 * 8 * X.shape[0] * X.shape[1]


@pytest.mark.parametrize(
    ("name", "params"), [("TCA", {"kernel": "rbf"}), ("ARTL", {"kernel": "rbf"}), ("FastDAM", {}), ("MSDA", {})]
)
def test_square_matrices_past_the_limit_are_refused(name, params, monkeypatch):
    monkeypatch.setattr(linalg, "MAX_SQUARE", 5)
    with pytest.raises(ValueError, match=r"the limit is 5 rows\. (Use|Fit)"):
        quick(name, **params).fit(*blobs())


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"sample_domain": np.full(120, -1)}, "at least one source"),
        ({"sample_domain": np.zeros(5)}, "each of the 120 rows"),
        ({"sample_domain": np.full(120, "source")}, "must hold integers"),
        ({"sample_domain": np.arange(120) > 59}, "must hold integers"),
        ({"labelled_target": np.ones(120)}, "boolean mask"),
        ({"y": np.full(120, np.nan)}, "only target rows may lack"),
        ({"y": np.zeros(120)}, "only one class"),
        ({"y": [1, "a"] * 60}, "mixes text and numbers"),
    ],
)
def test_bad_input_is_named(change, message):
    X, y, domain = blobs()
    with pytest.raises(ValueError, match=message):
        tlcore.ELM().fit(X, **{"y": y, "sample_domain": domain} | change)


@pytest.mark.parametrize(
    "params", [{"alpha": -1}, {"max_iter": 2.5}, {"head": "linear"}, {"gamma": np.nan}, {"device": "abacus"}]
)
def test_bad_parameters_are_named(params):
    with pytest.raises(ValueError, match=next(iter(params))):
        tlcore.TLDA(**params).fit(*blobs())


def test_columns_of_a_table_may_have_any_unit():
    X, y, domain = blobs()
    first, second = (tlcore.ARTL().fit(Z, y, domain).predict_proba(Z) for Z in (X, 100 + X * np.logspace(-3, 4, 8)))
    np.testing.assert_allclose(first, second, atol=1e-6)


@pytest.mark.parametrize("levels", [20, 60])
def test_a_measurement_beside_one_hot_columns_keeps_its_meaning(levels):
    rng = np.random.RandomState(0)
    year = rng.randint(1990, 2020, 600)
    X, y = np.column_stack([np.eye(levels)[rng.randint(levels, size=600)], year]), year > 2004
    assert tlcore.AutoTransfer().fit(X[:400], y[:400]).score(X[400:], y[400:]) > 0.9
