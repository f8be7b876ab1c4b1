import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from helpers import blobs

from tlcore import AutoTransfer
from tlcore.methods.auto.bayes import WordCounts


def accuracies(X, y, domain, truth=None):
    """AutoTransfer's, its fallback's, and the fitted model."""
    models = [AutoTransfer(strategy=strategy).fit(X, y, domain) for strategy in ("auto", "source-only")]
    return *(model.score(X[domain < 0], (y if truth is None else truth)[domain < 0]) for model in models), models[0]


def test_a_large_shift_is_removed():
    ours, plain, model = accuracies(*blobs(classes=6, features=10, rows=300, shift=2.5, noise=1))
    assert model.strategy_ == "centred"
    assert ours > max(0.95, plain + 0.1)


def test_no_shift_gives_the_plain_classifier():
    ours, plain, model = accuracies(*blobs(classes=6, features=40, rows=300, shift=0, noise=5))
    assert (model.strategy_, ours) == ("source-only", plain)


@pytest.mark.parametrize("seed", range(3))
def test_missing_classes_do_no_harm(seed):
    X, y, domain = blobs(classes=9, features=40, rows=450, noise=3.5, seed=seed)
    keep = (domain >= 0) | (y < 3)
    ours, plain, _ = accuracies(X[keep], y[keep], domain[keep])
    assert ours >= plain - 0.01


@pytest.mark.parametrize("classes", [2, 5])
def test_a_misleading_source_is_dropped(classes):
    X, y, domain = blobs(classes=classes, sources=4, shift=0.5, noise=0.6)
    ours, _, model = accuracies(X, np.where(domain == 1, (y + 1) % classes, y), domain, y)
    assert (model.source_weights_ > 0).tolist() == [True, False, True, True]
    assert ours > 0.95


def one_cloud(rule, shift, seed=0, draw="normal"):
    """Rows of one cloud that a rule cuts in two, so that the classes are no clusters."""
    X = getattr(np.random.RandomState(seed), draw)(size=(900, 4))
    domain = np.repeat([0, -1], [600, 300])
    X[domain < 0, 0] += shift
    return X, rule(X).astype(int), domain


@pytest.mark.parametrize(
    ("task", "least"),
    [
        (one_cloud(lambda X: X[:, 0] + X[:, 1] > 0, 1.2), 0.96),
        (one_cloud(lambda X: X[:, 0] * X[:, 1] > 0, 0.5), 0.9),
        (one_cloud(lambda X: X[:, 1] > X[:, 2], 1, draw="lognormal"), 0.95),
        (one_cloud(lambda X: X[:, 1] > 1.5, 1), 0.97),
    ],
    ids=["moved feature", "not linear", "heavy tails", "rare class"],
)
def test_tables_without_clusters_are_left_to_the_plain_classifier(task, least):
    ours, plain, model = accuracies(*task)
    assert ours >= max(least, plain - 0.01)
    assert model.strategy_ == "source-only"


def test_a_batch_of_one_class_is_not_taken_for_a_shift():
    X, y, domain = blobs(classes=2, features=10, rows=300, shift=0, noise=1.5)
    keep = (domain >= 0) | (y == 0)
    assert accuracies(X[keep], y[keep], domain[keep])[0] > 0.97


def test_a_data_frame_may_hold_categories_dates_and_gaps():
    rng = np.random.RandomState(0)
    table = pd.DataFrame({"valve": rng.choice(["open", "shut"], 200), "dose": rng.normal(size=200)})
    table = table.assign(day=pd.date_range("2020", periods=200), dose=table.dose.mask(rng.rand(200) < 0.5))
    y = (table.valve == "open") & table.dose.isna()
    model = AutoTransfer().fit(table, y, np.repeat([0, -1], 100))
    assert model.score(table[100:], y[100:]) == 1
    assert not model.predict(table[:1].assign(valve="a new value", dose=0.0))[0]


def topics(classes, new_words, seed=0):
    """Texts in which a class has a few words in both domains, and many others in the target if `new_words`."""
    rng = np.random.RandomState(seed)
    y, domain = np.resize(np.arange(classes), 600), np.repeat([0, -1], 300)
    common, own = rng.dirichlet(np.full(1500, 0.05), classes), rng.dirichlet(np.full(1500, 0.05), (2, classes))
    rates = 10 * common[y] + 30 * own[domain * new_words, y] + 40 / 1500
    return sp.csr_array(rng.poisson(rates).astype(float)), y, domain


@pytest.mark.parametrize("classes", [2, 4])
def test_a_target_with_new_words_is_learnt(classes):
    ours, plain, model = accuracies(*topics(classes, new_words=True))
    assert ours > 0.95 > plain
    assert "other words" in " ".join(model.explanation_)


def test_texts_of_one_class_in_the_same_words_are_left_alone():
    X, y, domain = topics(2, new_words=False)
    keep = (domain >= 0) | (y == 0)
    ours, _, model = accuracies(X[keep], y[keep], domain[keep])
    assert (ours, model.trust_) == (1, 0)


def test_leaving_a_text_out_is_like_never_counting_it():
    X, y, _ = topics(3, new_words=False)
    X, shares = X / 10, np.eye(3)[y]
    left_out, without = WordCounts(X.T @ shares), WordCounts(X[1:].T @ shares[1:])
    np.testing.assert_allclose(
        left_out.log_likelihoods(X[:1], shares[:1]), without.log_likelihoods(X[:1], 0 * shares[:1]), rtol=2e-3
    )


def test_trust_never_jumps_with_a_row_or_a_seed():
    X, y, domain = blobs(classes=3, features=10, rows=150, shift=2.5, noise=1)
    trust = [AutoTransfer().fit(X[:n], y[:n], domain[:n]).trust_ for n in (155, 168, 169, 170, 171, 210)]
    assert (trust[0], trust[-1]) == (0, 1)
    assert np.abs(np.diff(trust[1:-1])).max() < 0.05
    by_seed = [AutoTransfer(random_state=seed).fit(X, y, domain).predict(X[domain < 0]) for seed in range(3)]
    assert np.mean(by_seed[0] == by_seed) > 0.98


def test_confidence_matches_accuracy_on_noisy_labels():
    X, y, domain = blobs(classes=3, features=6, rows=800, shift=0, noise=4)
    model = AutoTransfer().fit(X, y, domain)
    accuracy = model.score(X[domain < 0], y[domain < 0])
    assert accuracy < 0.85
    assert model.predict_proba(X[domain < 0]).max(axis=1).mean() == pytest.approx(accuracy, abs=0.05)
