import numpy as np
import pytest
from helpers import blobs

from tlcore import AutoTransfer


def accuracies(X, y, domain, truth=None):
    """AutoTransfer's, its fallback's, and the fitted model."""
    models = [AutoTransfer(strategy=strategy).fit(X, y, domain) for strategy in ("auto", "source-only")]
    return *(model.score(X[domain < 0], (y if truth is None else truth)[domain < 0]) for model in models), models[0]


def test_a_large_shift_is_removed():
    ours, plain, model = accuracies(*blobs(classes=6, features=10, rows=300, shift=2.5, noise=1))
    assert model.strategy_ == "centred"
    assert ours > max(0.95, plain + 0.1)


def test_no_shift_gives_logistic_regression():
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
