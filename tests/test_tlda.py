import numpy as np
import pytest
import scipy.optimize
import scipy.sparse as sp
import torch
from helpers import blobs, counts, domains
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, log_softmax

from tlcore import DTLDA, TLDA, MarginalFilter
from tlcore.methods.autoencoders.autoencoder import Autoencoder
from tlcore.methods.numerics.lbfgs import LBFGS
from tlcore.methods.numerics.scaling import unit_rows

CPU = torch.device("cpu")


def equation_14(w, X, y, domain, row_factor, alpha, beta, gamma):
    embedding = expit(X @ w["W1"] + w["b1"].T)
    logits = embedding @ w["W2"].T + w["b2"].T
    rebuilt = expit(expit(expit(logits) @ w["V2"].T + w["c2"].T) @ w["V1"][:-1] + w["V1"][-1])
    source = domain >= 0
    labels = -log_softmax(logits, axis=1)[source, y[source]].mean()
    P, Q = (embedding[rows].mean(axis=0) / embedding[rows].mean(axis=0).sum() for rows in (source, ~source))
    divergence = np.sum(P * np.log(P / Q)) + np.sum(Q * np.log(Q / P))
    squares = sum(np.sum(part.astype(float) ** 2) for part in w.values())
    return row_factor * np.sum((X - rebuilt) ** 2) + alpha * labels + beta * divergence + gamma * squares


def small_problem(classes, sparse, seed=0):
    X, y, domain = counts(classes, features=12, rows=9, seed=seed)
    X, factors = unit_rows(X), (0.3, 2.0, 3.0, 0.01)
    model = Autoencoder(domains(sp.csr_array(X) if sparse else X, y, domain), 3, factors, CPU, torch.float64)
    start = model.initial(np.random.RandomState(seed))
    return (
        model,
        start + torch.from_numpy(np.random.RandomState(seed).normal(size=len(start))),
        (X, y, domain, *factors),
    )


@given(st.integers(2, 4), st.booleans(), st.integers(0, 1000))
def test_objective_is_equation_14(classes, sparse, seed):
    model, point, problem = small_problem(classes, sparse, seed)
    weights = {name: part.numpy() for name, part in model.unpack(point)._asdict().items()}
    assert model(point)[0] == pytest.approx(equation_14(weights, *problem), rel=1e-9)


@pytest.mark.parametrize(("classes", "grid"), [(2, None), (3, None), (2, (9, 8))])
@pytest.mark.parametrize("sparse", [False, True])
def test_gradcheck(classes, grid, sparse):
    model, point, _ = small_problem(classes, sparse)
    model.grid = grid

    class Objective(torch.autograd.Function):
        @staticmethod
        def forward(ctx, flat):
            value, ctx.gradient = model(flat.detach())
            return flat.new_tensor(value)

        @staticmethod
        def backward(ctx, slope):
            return slope * ctx.gradient

    assert torch.autograd.gradcheck(Objective.apply, point.requires_grad_(), atol=1e-6)


@pytest.mark.parametrize("params", [{}, {"alpha": 0.05, "beta": 0.05}, {"reconstruction": "sum"}])
def test_tuned_path_agrees_with_the_exact_objective(params):
    X, y, domain = counts(features=600, rows=250)
    model = TLDA(random_state=0, **params).fit(X, y, domain)
    assert model.grid_ is not None
    factor = 1 if params.get("reconstruction") else 1 / len(X)
    exact = equation_14(
        model.weights_, model.scaler_(X).toarray(), y, domain, factor, model.alpha, model.beta, model.gamma
    )
    assert model.history_[-1]["objective"] == pytest.approx(exact, rel=1e-5)


def test_tuned_and_exact_training_start_alike():
    X, y, domain = counts(features=600, rows=250)
    tuned, exact = (TLDA(random_state=0, max_iter=5, grid_tol=tol).fit(X, y, domain) for tol in (1e-5, 0))
    assert exact.grid_ is None
    np.testing.assert_allclose(tuned.predict_proba(X), exact.predict_proba(X), atol=1e-3)


def test_lbfgs_solves_rosenbrock():
    def objective(point):
        return scipy.optimize.rosen(point.numpy()), torch.from_numpy(scipy.optimize.rosen_der(point.numpy()))

    solver = LBFGS(objective, torch.zeros(10, dtype=torch.float64))
    for _ in range(100):
        solver.step()
    np.testing.assert_allclose(solver.point, 1, atol=1e-5)


@pytest.mark.parametrize("params", [{}, {"solver": "descent", "max_iter": 300}, {"pretrain_steps": 20}])
def test_each_solver_lowers_the_objective_and_both_heads_learn(params):
    X, y, domain = blobs()
    model = TLDA(random_state=0, **params).fit(X, y, domain)
    assert model.history_[-1]["objective"] < model.history_[0]["objective"] / 2
    assert min(model.set_params(head=head).score(X, y) for head in ("label", "softmax")) > 0.9


@given(st.integers(0, 1000), st.sampled_from([1e-4, 1e-3]))
def test_filter_keeps_exactly_the_close_shares(seed, u):
    X, _, domain = counts(seed=seed)
    p, q = (X[rows].sum(axis=0) / X[rows].sum() for rows in (domain >= 0, domain < 0))
    for form in (X, sp.csc_array(X), 3 * X):
        kept = MarginalFilter(u=u, min_fraction=0).fit(form, sample_domain=domain).get_support()
        np.testing.assert_array_equal(kept, abs(p - q) <= u)


@pytest.mark.parametrize("distance", ["absolute", "normalised-euclidean", "hellinger", "hamming"])
def test_filter_keeps_half_of_signed_features(distance):
    X, _, domain = blobs(features=10)
    assert MarginalFilter(distance=distance).fit(X, sample_domain=domain).transform(X).shape == (len(X), 5)


def test_other_readings():
    X, y, domain = counts()
    own, pairs, rows = (
        DTLDA(reading=reading, min_fraction=0, max_iter=2).fit(X, y, domain).filter_
        for reading in ("feature", "all-pairs", "instance")
    )
    assert (pairs.support_ >= own.support_).all()
    assert pairs.support_.sum() > own.support_.sum()
    assert rows.support_.all()
    assert 0 < rows.rows_.sum() < len(X)


def test_dtlda_with_a_wide_threshold_is_tlda():
    X, y, domain = counts()
    first, second = (m.fit(X, y, domain).predict_proba(X) for m in (TLDA(random_state=0), DTLDA(u=1.0, random_state=0)))
    np.testing.assert_array_equal(first, second)
