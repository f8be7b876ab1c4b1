import numpy as np
import pandas as pd
import pytest
import torch
from helpers import blobs, counts, quick
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax

from tlcore import MultiDTNN
from tlcore.methods.deep import dhn, losses
from tlcore.methods.deep.batches import batches_of_each_class
from tlcore.methods.deep.network import _WideProduct
from tlcore.methods.ensembles import boosting
from tlcore.methods.settings import estimator, number
from tlcore.methods.trainer import Batch, DeepClassifier

ADAPTING = ["DDC", "DAN", "DeepCORAL", "SDT", "DHN", "JPDA"]
seeds, sizes = st.integers(0, 10_000), st.integers(2, 9)


def batches(seed, m=5, n=7):
    rng = np.random.RandomState(seed)
    return torch.tensor(rng.normal(size=(m, 4)), requires_grad=True), torch.tensor(rng.normal(1, 2, (n, 4)))


@given(seeds, sizes, sizes)
def test_gaussian_mmd_matches_the_plain_formula_in_value_and_gradient(seed, m, n):
    a, b = batches(seed, m, n)
    rows = torch.cat([a, b])
    distances = ((rows[:, None] - rows) ** 2).sum(dim=2)
    typical = distances.detach().sum() / ((m + n) * (m + n - 1))
    K = sum(torch.exp(-distances / (typical * width)) for width in (0.25, 0.5, 1, 2, 4))
    plain, ours = K[:m, :m].mean() + K[m:, m:].mean() - 2 * K[:m, m:].mean(), losses.gaussian_mmd(a, b)
    torch.testing.assert_close(ours, plain)
    torch.testing.assert_close(*(torch.autograd.grad(value, a) for value in (ours, plain)))
    torch.testing.assert_close(losses.gaussian_mmd(3 * a, 3 * b), ours)
    assert abs(losses.gaussian_mmd(b, b)) < 1e-12


@given(seeds, sizes, sizes)
def test_linear_mmd_and_coral(seed, m, n):
    a, b = batches(seed, m, n)
    torch.testing.assert_close(losses.linear_mmd(b, b + 3), b.new_tensor(36))
    torch.testing.assert_close(losses.coral(a, b + 5), (a.T.cov() - b.T.cov()).square().sum() / 64)
    torch.testing.assert_close(losses.coral(2 * a, 2 * b), 16 * losses.coral(a, b))
    assert torch.autograd.gradcheck(losses.coral, (a.detach().requires_grad_(), b.detach().requires_grad_()))


def test_conditional_term_sees_swapped_classes_and_skips_absent_ones():
    rows, labels = torch.eye(2).repeat(3, 1), torch.tensor([0, 1] * 3)
    assert losses.conditional_mmd(rows, rows, labels, labels, 3) == 0
    assert losses.conditional_mmd(rows, rows, labels, 1 - labels, 3) == pytest.approx(4)
    assert losses.conditional_mmd(rows, rows, labels, torch.full((6,), 2), 3) == 0


def test_fast_product_has_the_plain_gradient():
    x, weight = torch.randn(7, 33, requires_grad=True), torch.randn(5, 33, requires_grad=True)
    ours, plain = (
        torch.autograd.grad(z.square().sum(), [x, weight]) for z in (_WideProduct.apply(x, weight), x @ weight.T)
    )
    torch.testing.assert_close(ours, plain, atol=1e-3, rtol=1e-4)


def test_sdt_keeps_its_two_players_apart():
    X, y, domain = blobs()
    soft = quick("SDT").fit(X, y, domain, labelled_target=domain < 0).soft_labels_
    np.testing.assert_allclose(soft.sum(axis=1), 1, rtol=1e-5)
    assert losses.confusion(torch.zeros(3, 2)) == pytest.approx(np.log(2))
    model, hidden = quick("SDT").fit(X, y, domain), torch.rand(6, 128, dtype=torch.float64, requires_grad=True)
    batch = Batch(hidden[:3], None, hidden[3:], None, None, None)
    (critic_0, features_0), (critic_1, features_1) = (
        torch.autograd.grad(model.set_params(trade_off=weight)._penalty(batch), [model.critic_.weight, hidden])
        for weight in (0.0, 1.0)
    )
    torch.testing.assert_close(critic_0, critic_1)
    assert not features_0.any()
    assert features_1.any()


def test_dhn_codes():
    codes, labels = torch.tensor([[1.0, 1, -1], [-1, 1, 1], [-1, -1, 1]]), torch.tensor([0, 1, 1])
    shares = dhn.class_log_probabilities(codes, codes, labels, 3).exp()
    torch.testing.assert_close(shares.sum(dim=1), torch.ones(3))
    assert shares.argmax(dim=1).tolist() == [0, 1, 1]
    assert (dhn.quantisation(codes), dhn.quantisation(codes / 2)) == (0, 2.25)


@pytest.mark.parametrize("name", ["DDC", "DAN", "DeepCORAL", "JPDA"])
def test_no_weight_is_source_only_and_a_weight_is_not(name):
    X, y, domain = blobs(shift=1)
    plain, without, adapted = (
        model.fit(X, y, domain).predict_proba(X)
        for model in (quick("SourceOnly"), quick(name, trade_off=0.0), quick(name))
    )
    np.testing.assert_array_equal(plain, without)
    assert abs(plain - adapted).max() > 1e-3


def misleading_features(spread, seed):
    """Two features tell the classes apart in both domains. Eight more do so, better, in the source alone.

    In the target those are moved towards one class or, with `spread`, are loud noise.
    """
    rng = np.random.RandomState(seed)
    y, domain = np.resize([0, 1], 600), np.repeat([0, -1], 300)
    signs = 2 * y[:, None] - 1
    X = np.hstack([signs + 0.7 * rng.normal(size=(600, 2)), 0.5 * signs + 0.5 * rng.normal(size=(600, 8))])
    X[300:, 2:] = 2 * rng.normal(size=(300, 1)) if spread else X[300:, 2:] + 0.8
    return X / 3, y, domain


@pytest.mark.parametrize("name", ADAPTING)
def test_each_adaptation_term_helps_on_the_shift_that_it_is_made_for(name):
    X, y, domain = misleading_features(spread=name == "DeepCORAL", seed=0)
    off = {"trade_off": 0.0} | {"SDT": {"soft_weight": 0.0}, "DHN": {"entropy_weight": 0.0}}.get(name, {})
    without, adapted = (
        quick(name, max_iter=300, batch_size=32, scaling="none", **params).fit(X, y, domain).predict(X[domain < 0])
        for params in (off, {})
    )
    assert np.mean(adapted == y[domain < 0]) > np.mean(without == y[domain < 0]) + 0.05


def test_the_conditional_term_changes_predictions():
    X, y, domain = blobs(classes=6, shift=2)
    first, second = (quick("JPDA", conditional=on, max_iter=120).fit(X, y, domain).predict(X) for on in (True, False))
    assert (first != second).any()


@given(st.lists(st.integers(0, 40), min_size=1, max_size=300), st.integers(1, 64), st.booleans())
def test_stratified_batches_hold_each_class(labels, size, equal):
    labels, rows = np.array(labels), 1000 + np.arange(len(labels))
    batch = next(batches_of_each_class(rows, labels, size, np.random.RandomState(0), equal=equal))
    classes, sizes = np.unique(labels[batch - 1000], return_counts=True)
    assert set(classes) == set(labels)
    assert sizes.min() >= 2
    assert len(batch) <= size + 2 * len(classes)


def test_a_member_predicts_by_itself():
    X, y, domain = blobs(sources=2)
    X, names = pd.DataFrame(100 + X).add_prefix("x"), np.array(["a", "b", "c"])
    model = quick("MultiDTNN").fit(X, names[y], domain)
    np.testing.assert_array_equal(model.members_[1].predict(X), names[model.member_probabilities(X)[1].argmax(axis=1)])


def test_divergence_is_an_error_that_names_the_cause():
    with pytest.raises(FloatingPointError, match="learning_rate"):
        quick("DDC", learning_rate=1e30).fit(*blobs())


@pytest.mark.parametrize("name", [*ADAPTING, "MultiDTNN"])
def test_fine_tuning_trains_a_copy_of_the_backbone(name):
    X, y, domain = blobs(features=48, sources=2, shift=0.5)
    torch.manual_seed(0)
    backbone = torch.nn.Sequential(torch.nn.Conv2d(3, 8, 2), torch.nn.BatchNorm2d(8), torch.nn.Flatten())
    before, images = backbone[0].weight.clone(), X.reshape(-1, 3, 4, 4)
    model = quick(name, backbone=backbone).fit(images, y, domain)
    trained = (model.members_[0] if name == "MultiDTNN" else model).network_.backbone
    assert torch.equal(backbone[0].weight, before)
    assert not torch.equal(trained[0].weight, before)
    assert model.score(images[domain < 0], y[domain < 0]) > 0.9


def table_1(votes, truth):
    """Steps 2 to 13 as printed, on votes and labels of ±1."""
    pool, weights, total = list(votes), np.ones(len(truth)), 0
    while pool:
        weights /= weights.sum()
        turned = [-h if weights @ (h != truth) > 0.5 else h for h in pool]
        best = int(np.argmin([weights @ (h != truth) for h in turned]))
        error = weights @ (turned[best] != truth)
        alpha = np.log((1 - error) / error) / 2
        weights, total = weights * np.exp(-alpha * truth * turned[best]), total + alpha * turned[best]
        pool.pop(best)
    return total > 0


@pytest.mark.parametrize("seed", range(2))
def test_two_classes_give_table_1s_predictions(seed):
    X, y, domain = blobs(classes=2, sources=4, noise=3, shift=0.5, rows=101, seed=seed)
    target = domain < 0
    model = quick("MultiDTNN").fit(X, np.where(domain == 1, 1 - y, y), domain, labelled_target=target)
    votes = 2 * model.member_probabilities(X[target]).argmax(axis=2) - 1
    assert any(pick.negated for pick in model.picks_)
    np.testing.assert_array_equal(model.predict(X[target]), table_1(votes, 2 * y[target] - 1))


def test_flawless_members_get_equal_finite_weights():
    picks = boosting.select(np.array([[0, 1, 2], [0, 1, 2], [1, 2, 0]]), np.arange(3), np.ones(3), 3)
    assert [pick.member for pick in picks] == [0, 1]
    assert 0 < picks[0].alpha == picks[1].alpha < 5


def test_of_two_unlabelled_voters_the_one_nearer_their_consensus_weighs_more():
    rng = np.random.RandomState(0)
    truth = np.eye(8)[rng.randint(8, size=500)]
    votes = softmax([4 * truth + noise * rng.normal(size=truth.shape) for noise in (1.2, 1.8)], axis=2)
    first, second = boosting.select_on_target(votes.argmax(axis=2), votes, np.full(500, -1))
    assert (first.member, second.member) == (0, 1)
    assert first.alpha > second.alpha


@pytest.mark.parametrize("classes", [2, 5])
def test_one_mislabelled_source_among_three_does_no_harm(classes):
    X, y, domain = blobs(classes=classes, sources=3, noise=2, rows=150)
    clean = quick("MultiDTNN").fit(X[domain != 2], y[domain != 2], domain[domain != 2])
    misled = quick("MultiDTNN").fit(X, np.where(domain == 2, (y + 1) % classes, y), domain)
    assert misled.score(X[domain < 0], y[domain < 0]) >= clean.score(X[domain < 0], y[domain < 0]) - 0.01
    assert classes == 2 or misled.source_weights_[2] == 0


def test_adaptation_stops_when_the_pseudo_labels_settle():
    model = MultiDTNN(random_state=0).fit(*blobs(noise=0.6))
    assert model.n_iter_ < model.max_iter
    assert model.history_[-1]["changed"] == 0


def test_sparse_batches_train_the_same_network(monkeypatch):
    X, y, domain = counts(features=3000)
    monkeypatch.setattr("tlcore.methods.numerics.tensors._SPARSE_BATCH_SHARE", 1)
    by_sparse = quick("DAN", max_iter=12).fit(X, y, domain)
    monkeypatch.setattr("tlcore.methods.numerics.tensors._SPARSE_BATCH_SHARE", 0)
    by_dense = quick("DAN", max_iter=12).fit(X, y, domain)
    assert (by_sparse.network_.by_feature, by_dense.network_.by_feature) == (True, False)
    np.testing.assert_allclose(by_sparse.predict_proba(X), by_dense.predict_proba(X), atol=1e-4)


def test_a_penalty_applies_whatever_its_weight_is_called():
    @estimator
    class MatchMeans(DeepClassifier):
        strength: float = number(10.0)

        def _penalty(self, batch):
            return self.strength * (batch.source.mean(0) - batch.target.mean(0)).square().sum()

    X, y, domain = blobs(shift=3)
    none, strong = (MatchMeans(strength=s, max_iter=60, random_state=0).fit(X, y, domain) for s in (0.0, 10.0))
    assert abs(none.predict_proba(X) - strong.predict_proba(X)).max() > 0.05
