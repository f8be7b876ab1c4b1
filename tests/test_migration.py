"""Models that earlier releases wrote still give the predictions that they gave.

released_models.zip holds them, made small, with those predictions. Those named "format 3" are from commit 9ca9222, and
the others from commit 47c5a3f. Their inputs come from released_inputs.py.
"""

import io
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from released_inputs import write_inputs

from tlcore.adapt import load_model

ARCHIVE = zipfile.Path(Path(__file__).with_name("released_models.zip"))
MODELS = [
    f"{kind.name}/{file.stem}" for kind in ARCHIVE.iterdir() for file in kind.iterdir() if file.suffix == ".joblib"
]


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    return write_inputs(tmp_path_factory.mktemp("inputs"))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@pytest.mark.parametrize("name", MODELS)
def test_a_released_model_gives_its_predictions(name, inputs, tmp_path):
    if (
        "TLDA" in name or "format 3" in name
    ):  # these hold a classifier of scikit-learn's, whose pickles no older version opens
        pytest.importorskip("sklearn", "1.9")
    file, target = tmp_path / "model.joblib", inputs[name.partition("/")[0]][1]
    file.write_bytes((ARCHIVE / f"{name}.joblib").read_bytes())
    expected = pd.read_csv(io.BytesIO((ARCHIVE / f"{name}.csv").read_bytes()))
    for _ in ("as released", "saved again"):
        model = load_model(file)
        found = model.predict(target)
        assert found.prediction.tolist() == expected.prediction.tolist()
        np.testing.assert_allclose(found.confidence, expected.confidence, atol=1e-4)
        assert "stray" not in expected or found.stray.tolist() == expected.stray.tolist()
        file.write_bytes(pickle.dumps(model))
