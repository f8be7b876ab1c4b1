import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from helpers import blobs
from hypothesis import given
from hypothesis import strategies as st

from tlcore import AutoTransfer
from tlcore.methods.auto.bayes import WordCounts
from tlcore.methods.numerics.folds import folds


def accuracies(X, y, domain, truth=None):
    """AutoTransfer's, its fallback's, and the fitted model."""
    models = [AutoTransfer(strategy=strategy).fit(X, y, domain) for strategy in ("auto", "source-only")]
    return *(model.score(X[domain < 0], (y if truth is None else truth)[domain < 0]) for model in models), models[0]


def test_a_large_shift_is_removed():
    ours, plain, model = accuracies(*blobs(classes=6, features=10, rows=300, shift=2.5, noise=1))
    assert model.strategy_ == "centred"
    assert ours > max(0.95, plain + 0.1)


def test_no_shift_does_no_harm():
    ours, plain, _ = accuracies(*blobs(classes=6, features=40, rows=300, shift=0, noise=5))
    assert ours >= plain - 0.01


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
def test_tables_without_clusters_only_have_their_shares_estimated(task, least):
    ours, plain, model = accuracies(*task)
    assert ours >= max(least, plain - 0.01)
    assert model.trust_ == 0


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
        left_out.leaving_out(X[:1], shares[:1]), without.leaving_out(X[:1], 0 * shares[:1]), rtol=5e-3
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


def skewed(kept=0.1, **options):
    """Two overlapping classes and no shift. The target keeps a share of the second class."""
    X, y, domain = blobs(**{"classes": 2, "features": 6, "rows": 1000, "shift": 0, "noise": 5} | options)
    keep = (domain >= 0) | (y == 0) | (np.random.RandomState(0).rand(len(y)) < kept)
    return X[keep], y[keep], domain[keep]


@pytest.mark.parametrize("seed", range(3))
def test_another_mix_of_classes_is_estimated_and_gains(seed):
    ours, plain, model = accuracies(*skewed(seed=seed))
    assert ours > plain + 0.03
    assert model.class_shares_[0] > 0.55  # the sources have 0.5, and the target 0.91
    assert model.class_shares_.sum() == pytest.approx(1)


def test_known_shares_are_used_however_they_are_given():
    X, y, domain = skewed(noise=9)
    names, estimated = np.array(["a", "b"])[y], accuracies(X, y, domain)[0]
    for shares in ({"a": 91, "b": 9}, [0.91, 0.09], pd.Series({"b": 0.09, "a": 0.91})):
        model = AutoTransfer(class_shares=shares).fit(X, names, domain)
        np.testing.assert_allclose(model.class_shares_, [0.91, 0.09], atol=0.005)
        assert model.score(X[domain < 0], names[domain < 0]) > estimated + 0.02
    assert set(AutoTransfer(class_shares={"b": 1}).fit(X, names, domain).predict(X[domain < 0])) == {"b"}
    assert set(AutoTransfer(class_shares={"b": 1}).fit(X, names).predict(X)) == {"b"}


@pytest.mark.parametrize("shares", [{"c": 1}, [1], [0, 0], [-1, 2], [np.nan, 1], "even", {0: "many"}])
def test_impossible_shares_are_refused(shares):
    with pytest.raises(ValueError, match="class_shares"):
        AutoTransfer(class_shares=shares).fit(*skewed(rows=40))


def test_a_rare_class_is_named_as_unfound_and_balancing_finds_it():
    rng = np.random.RandomState(0)
    y, domain = (rng.rand(3000) < 0.05).astype(int), np.repeat([0, -1], [2000, 1000])
    X, rare = rng.normal(size=(3000, 3)) + 0.5 * y[:, None], (y == 1) & (domain < 0)
    usual, balanced = (AutoTransfer(class_weight=weight).fit(X, y, domain) for weight in (None, "balanced"))
    assert usual.predict(X[rare]).mean() < 0.1 < 0.5 < balanced.predict(X[rare]).mean()
    assert (usual.unfound_classes_.tolist(), balanced.unfound_classes_.tolist()) == ([1], [])
    assert balanced.estimate_.low < balanced.score(X[domain < 0], y[domain < 0]) < usual.estimate_.low


@pytest.mark.parametrize("noise", [2, 5, 12])
def test_the_estimate_follows_the_truth(noise):
    ours, _, model = accuracies(*skewed(kept=0.5, noise=noise, shift=0.3))
    assert model.estimate_.low <= ours <= model.estimate_.high < model.estimate_.low + 0.2


@pytest.mark.parametrize("kind", ["table", "texts"])
@pytest.mark.parametrize("second_source", [0, 1])
def test_copies_do_not_flatter_the_held_out_score(kind, second_source):
    rng = np.random.RandomState(0)
    X = rng.normal(size=(400, 3)) if kind == "table" else sp.csr_array(rng.poisson(0.02, (400, 2000)).astype(float))
    rows, domain = np.r_[0:300, 0:300, 300:400], np.repeat([0, second_source, -1], [300, 300, 100])
    model = AutoTransfer().fit(X[rows], rng.randint(2, size=400)[rows], domain)
    assert model.held_out_accuracy_ < 0.62
    assert model.estimate_.accuracy < 0.62


def test_equal_rows_of_a_few_categories_are_no_copies():
    X = np.random.RandomState(0).randint(2, size=(300, 2))
    assert AutoTransfer().fit(X, X[:, 0] ^ X[:, 1]).held_out_accuracy_ == 1


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 12)), min_size=1), st.integers(1, 6))
def test_folds_hold_every_row_once_and_copies_together(rows, count):
    y, original = np.transpose(rows)
    dealt = folds(y, original, count, np.random.RandomState(0))
    assert sorted(np.concatenate(dealt)) == list(range(len(y)))
    assert sum(len(set(original[fold])) for fold in dealt) == len(set(original))


@pytest.mark.parametrize("part", ["structure", "examples", "means", "neighbours", "whitening"])
def test_each_part_can_be_left_out(part):
    X, y, domain = blobs(classes=5, features=300, rows=150, noise=7)
    whole, cut = (AutoTransfer(without=name).fit(X, y, domain).predict_proba(X[domain < 0]) for name in (None, part))
    assert abs(whole - cut).max() > 0.02


@pytest.mark.parametrize("task", [topics(4, new_words=True), blobs(classes=5, features=300, rows=150, noise=9)])
def test_the_confidence_averages_to_the_estimate(task):
    X, y, domain = task
    model = AutoTransfer().fit(X, y, domain)
    assert model.predict_proba(X[domain < 0]).max(axis=1).mean() == pytest.approx(model.estimate_.accuracy, abs=0.02)
