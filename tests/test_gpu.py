"""The CUDA path. These tests run only where there is a GPU."""

import pickle

import numpy as np
import pytest
import scipy.sparse as sp
import torch
from helpers import blobs, counts, quick, write_images

from tlcore import DAN, compare
from tlcore.adapt import adapt, load_model
from tlcore.data.backbones import load_backbone
from tlcore.methods import CLASSIFIERS, estimator_class

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
WITH_A_DEVICE = [name for name in CLASSIFIERS if hasattr(estimator_class(name), "device")]


@pytest.mark.parametrize("name", WITH_A_DEVICE)
@pytest.mark.parametrize("kind", ["dense", "two classes of words", "three classes of words"])
def test_a_gpu_gives_the_processors_labels(name, kind):
    X, y, domain = blobs(sources=2, features=80) if kind == "dense" else counts(2 + ("three" in kind), features=3000)
    X = X if kind == "dense" else sp.csr_array(X)
    shown = (domain < 0) & (np.arange(len(y)) % 7 == 0)
    here, there = (quick(name, device=device).fit(X, y, domain, shown) for device in ("cpu", "cuda"))
    assert np.mean(here.predict(X) == there.predict(X)) > 0.95
    assert b"cuda:0" not in pickle.dumps(there)  # so it opens on a machine without one


def test_a_backbone_is_fine_tuned_there():
    X, y = np.random.RandomState(0).randint(100, size=(24, 3, 64, 64), dtype=np.uint8), np.arange(24) % 2
    X[y == 1, 0] += 150
    model = DAN(backbone=load_backbone("random:test_resnet"), device="cuda", max_iter=30, random_state=0)
    assert model.fit(X, y, np.repeat([0, -1], 12)).score(X, y) == 1


def test_a_study_runs_there():
    here, there = (
        compare([DAN(max_iter=60), "LR"], "digits", tasks="plain->slanted", seeds=2, device=device, recompute=True)
        for device in ("cpu", "cuda")
    )
    np.testing.assert_allclose(there.accuracy, here.accuracy, atol=2)


def test_photos_are_labelled_there(tmp_path):
    write_images(tmp_path, ["day/cat", "day/dog", "night/cat", "night/dog"])
    adapt([tmp_path / "day"], tmp_path / "night", tmp_path / "out", backbone="random:test_resnet", device="cuda")
    predictions = load_model(tmp_path / "out/model.joblib").predict(tmp_path / "night")
    assert predictions.prediction.tolist() == ["cat"] * 4 + ["dog"] * 4
