"""Mathematical properties of the methods that are not networks."""

import numpy as np
import pytest
import scipy.linalg
import scipy.sparse as sp
from helpers import blobs, domains
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import Ridge

from tlcore import ARTL, ELM, IMTL, SPL, STLCF, TCA, FastDAM, TaskTrAdaBoost
from tlcore.methods.autoencoders.msda import denoiser
from tlcore.methods.ensembles import boosting
from tlcore.methods.ensembles.stlcf import variance_penalised_alpha
from tlcore.methods.numerics import linalg
from tlcore.methods.shallow import artl
from tlcore.methods.shallow.dtlc import code_layer
from tlcore.methods.shallow.imtl import latent_low_rank
from tlcore.methods.shallow.spl import class_preserving_directions
from tlcore.study.grid import grid
from tlcore.study.study import Study

seeds = st.integers(0, 10_000)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("rows", [20, 90])  # the dense solver, and Lanczos
def test_tca_solves_its_generalised_eigenproblem(kernel, rows):
    X, y, domain = blobs(features=12, rows=rows, noise=1.5)
    model = TCA(n_components=4, kernel=kernel, whiten=True, mu=0.5).fit(X, y, domain)
    scaled, n = model.scaler_(X), len(X)
    K = scaled @ scaled.T if kernel == "linear" else linalg.gaussian_kernel(scaled, scaled)
    H, e = np.eye(n) - 1 / n, np.where(domain < 0, -1, 1) / np.sqrt(n)
    values, vectors = scipy.linalg.eigh(K @ H @ K, 0.5 * np.eye(n) + np.outer(K @ e, K @ e))
    Z = model.transform(X)
    np.testing.assert_allclose(model.eigenvalues_, values[:-5:-1], rtol=1e-8)
    np.testing.assert_allclose(Z.T @ H @ Z, np.eye(4), atol=1e-8)
    assert scipy.linalg.subspace_angles(Z, K @ vectors[:, -4:]).max() < 1e-6


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_tca_survives_a_singular_kernel(dtype):
    X, y, domain = blobs(features=3, rows=100, noise=0.2, shift=0.1)
    X = np.repeat(np.hstack([X, X, np.ones((len(X), 2))]), 2, axis=0).astype(dtype)
    model = TCA().fit(X, np.repeat(y, 2), np.repeat(domain, 2))
    assert model.transform(X).shape[1] == 3
    assert model.score(X, np.repeat(y, 2)) > 0.95


def test_published_surf_means(real_data):
    real_data("office-caltech-surf")
    runs = grid("surf", "unsupervised", ["TCA", "ARTL"]) + grid("surf", "unsupervised", "1-NN", {"scaling": "none"})
    means = Study(jobs=1).run(runs).groupby("method").accuracy.mean()
    assert means["1-NN"] == pytest.approx(31.4, abs=1)
    assert means["TCA"] == pytest.approx(46.2, abs=3)
    assert means["ARTL"] >= 44


@pytest.mark.parametrize("shape", [(30, 5), (6, 20)])
@pytest.mark.parametrize("sparse", [False, True])
def test_msda_layer_is_the_papers_closed_form(shape, sparse):
    X, noise = np.random.RandomState(0).poisson(1, shape) + 0.0, 0.4
    biased, q = linalg.with_constant(X), np.append(np.full(shape[1], 1 - noise), 1)
    S = biased.T @ biased
    Q = S * np.outer(q, q)
    np.fill_diagonal(Q, np.diag(S) * q + 1e-5 * (q < 1))
    weights, bias = denoiser(sp.csr_array(X) if sparse else X, X, noise)
    np.testing.assert_allclose(np.vstack([weights, bias]), np.linalg.solve(Q, (S[:-1] * q).T), atol=1e-8)


def test_msda_layer_is_the_limit_of_explicit_corruption():
    rng = np.random.RandomState(0)
    copies = np.tile(X := rng.normal(1, 1, (20, 4)), (20_000, 1))
    fitted = Ridge(alpha=1e-6).fit(copies * (rng.rand(*copies.shape) > 0.5), copies)
    np.testing.assert_allclose(denoiser(X, X, 0.5)[0], fitted.coef_.T, atol=0.01)


def test_elm_meets_the_normal_equations_and_interpolates():
    X, y, _ = blobs(features=40, rows=20, noise=3)
    for hidden in (10, 100):
        model = ELM(n_hidden=hidden, random_state=0).fit(X, y)
        features = model._hidden(model.scaler_(X))
        residual = features @ model.coef_ - (2 * np.eye(3)[y] - 1)
        np.testing.assert_allclose(features.T @ residual if hidden == 10 else residual, 0, atol=1e-7)


@pytest.mark.parametrize("features", [5, 150])  # the primal and the dual
def test_artl_is_the_direct_solution_for_its_pseudo_labels(features):
    X, y, domain = blobs(features=features, rows=30)
    model = ARTL().fit(X, y, domain)
    assert model.history_[-1]["changed"] == 0
    data = domains(model.scaler_(X), y, domain)
    K, G = data.X @ data.X.T + 1, linalg.joint_mmd_factor(data, data.completed(model.predict(X)), 3)
    penalty = np.diag(data.labelled) + 10 * G @ G.T + linalg.laplacian(data.X, 10).toarray()
    np.testing.assert_allclose(
        model.embed(X) / 10, K @ np.linalg.solve(penalty @ K + 0.1 * np.eye(60), data.one_hot), atol=1e-8
    )


@given(seeds, st.sampled_from([30, 300]))
def test_artl_by_iteration_gives_the_factorised_solution_with_no_square_matrix(seed, words):
    rng = np.random.RandomState(seed)
    y, domain = np.arange(90) % 3, np.repeat([0, 1, -1], 30)
    X = sp.csr_array(rng.poisson(rng.gamma(0.5, size=(3, words))[y]))
    factorised = ARTL(scaling="counts").fit(X, y, domain)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(artl, "_MOST_FACTORISED", 0)
        patch.setattr(linalg, "MAX_SQUARE", 0)
        iterated = ARTL(scaling="counts").fit(X, y, domain)
    np.testing.assert_allclose(iterated.predict_proba(X), factorised.predict_proba(X), atol=2e-3)


@given(seeds, st.integers(2, 6))
def test_samme_leaves_its_last_classifier_at_chance(seed, classes):
    rng = np.random.RandomState(seed)
    wrong, weights = np.arange(40) < 4, rng.dirichlet(np.full(40, 20))
    alpha, after = boosting.samme_step(wrong, weights, classes)
    assert after @ wrong == pytest.approx(1 - 1 / classes)
    assert variance_penalised_alpha(~wrong, weights, 0, classes) == pytest.approx(alpha / 2)


def test_task_tradaboost_passes_over_a_mislabelled_source():
    X, y, domain = blobs(classes=4, sources=3, shift=0.5, noise=1.5)
    model = TaskTrAdaBoost().fit(X, np.where(domain == 1, (y + 1) % 4, y), domain)
    members = [pick["member"] for pick in model.history_]
    assert len(set(members)) == len(members)
    assert model.history_[0]["source"] != 1
    assert model.score(X[domain < 0], y[domain < 0]) > 0.85


def test_stlcf_lowers_the_weight_of_flipped_source_rows():
    X, y, domain = blobs(rows=150)
    flipped = (domain == 0) & (np.arange(len(y)) % 7 == 0)
    weights = STLCF().fit(X, np.where(flipped, (y + 1) % 3, y), domain).row_weights_
    assert weights[flipped].mean() < weights[(domain == 0) & ~flipped].mean() / 2


def test_fastdam_prefers_the_near_source_and_matches_its_linear_system():
    X, y, domain = blobs(sources=2, shift=0)
    X[domain == 1] += 2
    assert FastDAM().fit(X, y, domain).source_weights_[0] > 0.6
    np.testing.assert_allclose(FastDAM(beta=0.0).fit(X, y, domain).source_weights_, 0.5)
    model = FastDAM(epsilon=0.0, C=1e4).fit(X, y, domain, labelled_target=domain < 0)
    Z = model.projection_(model.scaler_(X[domain < 0]))
    system = np.block([[Z @ Z.T + np.eye(60), np.ones((60, 1))], [np.ones(60), 0]])
    solution = np.linalg.solve(system, np.vstack([2 * np.eye(3)[y[domain < 0]] - 1, np.zeros(3)]))
    np.testing.assert_allclose(model.coef_, np.vstack([Z.T @ solution[:-1], solution[-1]]), atol=5e-3)


def test_imtl_meets_its_constraints_and_covers_incomplete_sources():
    rng = np.random.RandomState(0)
    A, T = rng.normal(size=(40, 6)), rng.normal(size=(9, 6))
    Z, L, E, _ = latent_low_rank(A, T, np.zeros((40, 9)), 1.0, 1.0)
    np.testing.assert_allclose(Z @ T + A @ L + E, A, atol=1e-6)
    assert np.linalg.norm(E) < np.linalg.norm(A) / 2
    X, y, domain = blobs(classes=4, sources=2, shift=0.5, noise=1)
    keep = ~(((domain == 0) & (y == 0)) | ((domain == 1) & (y == 3)))
    assert IMTL().fit(X[keep], y[keep], domain[keep]).score(X[domain < 0], y[domain < 0]) > 0.9


def test_dtlc_descends_and_has_the_right_limits():
    X, y, domain = blobs()
    G = linalg.joint_mmd_factor(domains(X, y, domain), y)

    def objective(steps, rank_penalty=0.5, alpha=10):
        Z, D = code_layer(X, G, 3, rank_penalty, alpha, steps)
        return (
            np.sum((X - Z @ D) ** 2) / 2 + rank_penalty * np.linalg.norm(Z, "nuc") + alpha * np.sum((G.T @ Z) ** 2) / 2
        )

    assert np.all(np.diff([objective(steps) for steps in range(8)]) < 0)
    assert objective(5, 0, 0) == pytest.approx(np.sum(np.linalg.svd(X)[1][3:] ** 2) / 2)
    assert not code_layer(X, G, 3, 1e6, 10, 2)[0].any()


def test_spl_class_sums_equal_the_dense_graph():
    X, y, domain = blobs()
    labels = np.where(domain < 0, -1, y)
    W = (labels[:, None] == labels) & (labels >= 0)
    D = np.diag(W.sum(axis=1))
    dense = scipy.linalg.eigh(X.T @ D @ X, X.T @ (D - W) @ X + np.eye(8))[1][:, ::-1][:, :3]
    np.testing.assert_allclose(abs(class_preserving_directions(X, labels, 3, 3)), abs(dense), atol=1e-8)


def test_spl_admits_rows_gradually_in_any_order():
    X, y, domain = blobs(rows=90, noise=2)
    order = np.random.RandomState(0).permutation(len(y))
    first, second = SPL().fit(X, y, domain), SPL().fit(X[order], y[order], domain[order])
    np.testing.assert_allclose([step["selected"] for step in first.history_], np.linspace(0, 90, 11), atol=3)
    np.testing.assert_allclose(first.predict_proba(X), second.predict_proba(X), atol=1e-8)


@given(seeds)
def test_singular_values_shrink(seed):
    A = np.random.RandomState(seed).normal(size=(12, 5))
    shrunk = np.linalg.svd(linalg.shrink_singular_values(A, 2.5))[1]
    np.testing.assert_allclose(shrunk, np.maximum(np.linalg.svd(A)[1] - 2.5, 0), atol=1e-8)
