"""What every estimator promises."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import torch
from helpers import blobs, counts, quick
from sklearn.linear_model import LogisticRegression
from sklearn.utils.estimator_checks import check_estimator
from torch.utils._python_dispatch import TorchDispatchMode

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
    assert second.score(X[domain < 0], words[domain < 0]) > 0.6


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
    X, y, domain = blobs(classes=4, sources=2, shift=0.5, noise=1)
    keep = ((domain >= 0) & (y != 3) & ~((domain == 1) & (y == 0))) | np.isin(np.arange(len(y)), [3, len(y) - 2])
    X[:, 0] = 5
    model = quick(name).fit(X[keep], y[keep], sample_domain=domain[keep] * 3)
    shares = model.predict_proba(X)
    assert shares.shape == (len(X), 4)
    np.testing.assert_allclose(shares.sum(axis=1), 1)
    assert model.score(X[y < 3], y[y < 3]) > 0.6


def test_the_shared_blobs_are_not_trivial():
    X, y, domain = blobs()
    assert 0.7 < LogisticRegression().fit(X[domain >= 0], y[domain >= 0]).score(X[domain < 0], y[domain < 0]) < 0.96


@every
def test_only_opted_in_target_labels_count(name):
    """The two sources contradict each other, so only the opted-in labels can say which of them the target follows."""
    X, y, domain = blobs(sources=2, shift=0.2, noise=0.6)
    rotated = (y + 1) % 3
    given = (domain < 0) & (np.arange(len(y)) % 2 == 0)
    hidden = (domain < 0) & ~given
    accuracies = []
    for truth in (y, rotated):
        labels = np.select([domain == 0, domain == 1], [y, rotated], truth)
        first, second = (
            quick(name).fit(X, shown, sample_domain=domain, labelled_target=given)
            for shown in (labels, np.where(hidden, np.nan, labels))
        )
        np.testing.assert_array_equal(first.predict_proba(X), second.predict_proba(X))
        accuracies.append(first.score(X[domain < 0], truth[domain < 0]))
    # A method that ignored the labels would predict the same twice, and no row can be right under both truths.
    assert sum(accuracies) > 1.1


class LargestTensor(TorchDispatchMode):
    """Notes the bytes of the largest tensor that torch makes, which tracemalloc does not see."""

    size = 0

    def __torch_dispatch__(self, operation, types, arguments=(), options=None):
        result = operation(*arguments, **options or {})
        if isinstance(result, torch.Tensor):
            self.size = max(self.size, result.untyped_storage().nbytes())
        return result


def share_of_a_dense_copy(fit):
    """The memory that `fit` takes on a sparse matrix, as a share of that matrix dense in single precision."""
    X = sp.random(3000, 20_000, density=0.001, format="csr", rng=0, dtype=np.float32).ceil()
    tracemalloc.start()
    with LargestTensor() as largest:
        fit(X, np.arange(3000) % 2, np.repeat([0, -1], 1500))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return max(peak, largest.size) / (4 * X.shape[0] * X.shape[1])


def test_the_memory_bound_sees_numpy_and_torch():
    assert share_of_a_dense_copy(lambda X, *_: X.toarray()) >= 1
    assert share_of_a_dense_copy(lambda X, *_: torch.empty(X.shape)) >= 1


@pytest.mark.parametrize("name", ["TLDA", "DTLDA", "TCA", "ARTL", "ELM", "AutoTransfer", "DAN"])
def test_sparse_input_is_not_made_dense(name):
    model = quick(name, **{"max_iter": 3} if name in {"TLDA", "DTLDA", "DAN"} else {})
    model.fit(*blobs(classes=2))  # imports
    assert share_of_a_dense_copy(model.fit) < 0.8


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


def test_minus_one_beside_zero_needs_domains():
    X, y, domain = blobs()
    with pytest.raises(ValueError, match=r"np\.where\(y == -1, -1, 0\).*np\.zeros"):
        tlcore.ELM().fit(X, np.where(domain < 0, -1, y))
    assert tlcore.ELM().fit(X, y - 1, sample_domain=np.zeros(len(y), int)).classes_.tolist() == [-1, 0, 1]
    assert tlcore.ELM().fit(X, np.where(y == 0, -1, 1)).classes_.tolist() == [-1, 1]


@every
def test_a_method_declared_deterministic_is(name):
    X, y, domain = blobs(sources=2, rows=1100 if name == "AutoTransfer" else 60)
    first, second = (quick(name, random_state=seed).fit(X, y, domain).predict_proba(X) for seed in (0, 1))
    assert np.array_equal(first, second) != quick(name).stochastic
