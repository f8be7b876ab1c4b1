import math
import warnings

import numpy as np
import pytest
import scipy.optimize
import scipy.sparse as sp
import torch
from helpers import blobs, counts, domains
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, log_softmax
from sklearn.exceptions import ConvergenceWarning

from tlcore import DTLDA, TLDA, MarginalFilter
from tlcore.methods.autoencoders.autoencoder import Autoencoder
from tlcore.methods.autoencoders.curvature import Curvature
from tlcore.methods.autoencoders.starts import plain_start, settle_decoder
from tlcore.methods.autoencoders.training import train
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
    X, y, domain = counts(classes, features=70 if sparse else 12, rows=9, seed=seed)
    X, factors = unit_rows(X), (0.3, 2.0, 3.0, 0.01)
    model = Autoencoder(domains(sp.csr_array(X) if sparse else X, y, domain), 3, factors, CPU, torch.float64)
    start = plain_start(model, np.random.RandomState(seed))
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
    model = TLDA(random_state=0, tol=0, max_iter=15, **params).fit(X, y, domain)
    assert model.grid_ is not None
    factor = 1 if params.get("reconstruction") else 1 / len(X)
    exact = equation_14(
        model.weights_, model.scaler_(X).toarray(), y, domain, factor, model.alpha, model.beta, model.gamma
    )
    assert model.history_[-1]["objective"] == pytest.approx(exact, rel=1e-4)


def test_tuned_and_exact_training_start_alike():
    X, y, domain = counts(features=600, rows=250)
    tuned, exact = (TLDA(random_state=0, max_iter=5, tol=0, grid_tol=tol).fit(X, y, domain) for tol in (1e-5, 0))
    assert exact.grid_ is None
    np.testing.assert_allclose(tuned.predict_proba(X), exact.predict_proba(X), atol=1e-3)


@pytest.mark.parametrize(
    ("classes", "params"), [(2, {}), (2, {"alpha": 0.05, "beta": 0.05}), (2, {"alpha": 100, "beta": 100}), (4, {})]
)
def test_a_default_fit_ends_within_a_percent_of_a_ten_times_longer_one(classes, params):
    X, y, domain = counts(classes, features=2000, rows=300)
    usual = TLDA(random_state=0, **params).fit(X, y, domain)
    longer = TLDA(random_state=0, tol=0, max_iter=10 * usual.n_iter_, **params).fit(X, y, domain)
    assert usual.converged_
    assert longer.n_iter_ > usual.n_iter_
    assert usual.history_[-1]["objective"] < 1.01 * longer.history_[-1]["objective"]


def test_stopping_early_warns_unless_it_was_asked_for():
    with pytest.warns(ConvergenceWarning, match="max_iter=5"):
        assert not TLDA(max_iter=5).fit(*counts()).converged_
    with warnings.catch_warnings(action="error"):
        assert TLDA(max_iter=30, tol=0).fit(*counts()).n_iter_ == 30


def test_the_history_holds_the_four_terms():
    X, y, domain = counts()
    model = TLDA(random_state=0, grid_tol=0).fit(X, y, domain)
    factors = dict(
        zip(
            ("reconstruction", "label_loss", "divergence", "weight_penalty"),
            np.diag([1 / len(X), 10, 10, 1e-5]),
            strict=True,
        )
    )
    for term, alone in factors.items():
        expected = equation_14(model.weights_, model.scaler_(X).toarray(), y, domain, *alone)
        assert model.history_[-1][term] == pytest.approx(expected, rel=1e-3, abs=1e-6)
    assert all(entry["objective"] == pytest.approx(sum(entry[term] for term in factors)) for entry in model.history_)


def test_the_preconditioned_solver_needs_fewer_steps():
    X, y, domain = counts(features=3000, rows=120)
    ours, plain = (
        TLDA(random_state=0, tol=0, max_iter=40, solver=s).fit(X, y, domain) for s in ("lbfgs", "plain-lbfgs")
    )
    assert ours.history_[-1]["objective"] < 0.9 * plain.history_[-1]["objective"]


@pytest.mark.parametrize("dense_features", [False, True])
def test_the_preconditioner_is_symmetric_and_positive(dense_features):
    model, point, _ = small_problem(3, sparse=False)
    divide = Curvature(model, dense_features=dense_features)(point)
    matrix = torch.stack([divide(unit) for unit in torch.eye(len(point), dtype=point.dtype)])
    torch.testing.assert_close(matrix, matrix.T)
    assert torch.linalg.eigvalsh(matrix).min() > 0


def test_principal_axes_save_steps_on_correlated_features(monkeypatch):
    X, y, domain = blobs(classes=6, rows=150)
    X = X @ np.random.RandomState(0).rand(8, 100)
    turned = TLDA(max_iter=150, tol=0, random_state=0).fit(X, y, domain)
    monkeypatch.setattr("tlcore.methods.autoencoders.curvature._MOST_TURNED_FEATURES", 0)
    plain = TLDA(max_iter=300, tol=0, random_state=0).fit(X, y, domain)
    assert turned.history_[-1]["objective"] < plain.history_[-1]["objective"]


def test_the_curvature_of_the_output_layer_is_the_gauss_newton_diagonal():
    model, point, _ = small_problem(3, sparse=False)
    w = model.unpack(point)
    codes = model.encode(w)[1].sigmoid()
    slopes = torch.func.jacrev(lambda V1: model.decode(w._replace(V1=V1), codes)[1])(w.V1)
    expected = 2 * model.row_factor * slopes.square().sum(dim=(0, 1)) + 2 * model.gamma
    torch.testing.assert_close(
        1 / model.unpack(Curvature(model, dense_features=False)(point)(torch.ones_like(point))).V1, expected
    )


def test_the_settled_decoder_is_at_a_minimum_for_constant_hidden_units():
    model, point, _ = small_problem(2, sparse=True)
    model.unpack(point).V2.zero_()
    before = model.unpack(model(point)[1]).V1.norm()
    settle_decoder(model, point)
    assert model.unpack(model(point)[1]).V1.norm() < 1e-3 * before


def test_a_step_that_outruns_the_grid_is_undone():
    X, y, domain = counts(features=600, rows=250)
    data = domains(sp.csr_array(unit_rows(X)), y, domain)
    model = Autoencoder(data, 10, (1 / len(X), 10, 10, 1e-5), CPU, interpolate=True)

    class Reckless(LBFGS):
        """Its fifteenth step makes the decoder far too sharp for the grid."""

        steps = 0

        def step(self):
            self.steps += 1
            if self.steps != 15:
                return super().step()
            self.point = self.point.clone()
            w = model.unpack(self.point)
            w.V2.copy_(torch.tensor([300.0, -300.0]).expand_as(w.V2))
            w.V1[:-1] += 1
            self.refresh()
            return True

    history, solver = [], Reckless(model, plain_start(model, np.random.RandomState(0)))
    train(
        model,
        solver,
        history.append,
        curvature=Curvature(model, dense_features=False),
        max_iter=20,
        tol=0,
        least_window=20,
        grid_tol=1e-4,
    )
    assert math.prod(model.grid) < 60
    assert model.unpack(solver.point).V2.abs().max() < 30


def test_lbfgs_keeps_its_history_through_a_change_of_units():
    curvatures = torch.logspace(0, 6, 30, dtype=torch.float64)
    solver = LBFGS(lambda point: (float(curvatures @ point**2) / 2, curvatures * point), torch.ones_like(curvatures))
    for _ in range(3):
        solver.step()
    solver.precondition(curvatures.reciprocal().mul)
    for _ in range(3):
        solver.step()
    assert solver.value < 1e-12


def test_lbfgs_solves_rosenbrock():
    def objective(point):
        return scipy.optimize.rosen(point.numpy()), torch.from_numpy(scipy.optimize.rosen_der(point.numpy()))

    solver = LBFGS(objective, torch.zeros(10, dtype=torch.float64))
    for _ in range(100):
        solver.step()
    np.testing.assert_allclose(solver.point, 1, atol=1e-5)


@pytest.mark.parametrize("params", [{}, {"solver": "plain-lbfgs"}, {"solver": "descent"}, {"pretrain_steps": 20}])
def test_each_solver_lowers_the_objective_and_both_heads_learn(params):
    X, y, domain = blobs(noise=0.6, shift=0.5)
    model = TLDA(random_state=0, tol=0, max_iter=300, **params).fit(X, y, domain)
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
    X, _, domain = blobs(features=10, shift=3, noise=0.1, rows=3000)
    assert MarginalFilter(distance=distance).fit(X, sample_domain=domain).transform(X).shape == (len(X), 5)


def test_the_default_filter_keeps_a_small_table_that_has_not_shifted():
    X, _, domain = blobs(features=3, shift=0)
    assert MarginalFilter().fit(X, sample_domain=domain).support_.all()


def test_other_readings():
    X, y, domain = counts()
    own, pairs, rows = (
        DTLDA(reading=reading, min_fraction=0, max_iter=2, tol=0).fit(X, y, domain).filter_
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


def many_classes_of_text():
    X, y, domain = counts(classes=4, features=3000, rows=150)
    return sp.csr_array(X), y, domain


def test_the_shortcut_for_rare_words_has_the_gradient_of_its_value():
    X, y, domain = many_classes_of_text()
    model = Autoencoder(domains(X / 10, y, domain), 5, (0.1, 1, 1, 1e-3), "cpu", torch.float64, interpolate=True)
    model.rare_words.full[::7] = True
    point, direction = torch.randn(2, sum(model.sizes), generator=torch.Generator().manual_seed(0)).double() / 2
    slope = (model(point + 1e-6 * direction)[0] - model(point - 1e-6 * direction)[0]) / 2e-6
    assert float(model(point)[1] @ direction) == pytest.approx(slope, rel=1e-5)


def test_the_shortcut_for_rare_words_ends_at_the_exact_objective():
    X, y, domain = many_classes_of_text()
    fitted = TLDA(random_state=0).fit(X, y, domain)
    factors = (1 / len(y), fitted.alpha, fitted.beta, fitted.gamma)
    exact = Autoencoder(domains(fitted.scaler_(X), y, domain), 10, factors, "cpu")
    point = torch.cat([torch.from_numpy(weights).flatten() for weights in fitted.weights_.values()])
    assert fitted.history_[-1]["objective"] == pytest.approx(exact(point)[0], rel=1e-4)
