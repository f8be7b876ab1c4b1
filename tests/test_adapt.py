import io

import numpy as np
import pandas as pd
import pytest
from helpers import blobs, counts, write_images
from typer.testing import CliRunner

from tlcore.adapt import Columns, adapt, load_model
from tlcore.cli import app
from tlcore.data.cache import DataError

LABELS = np.array(["=1+1", "<script>x</script>", "-1"])


@pytest.fixture
def tables(tmp_path):
    X, y, domain = blobs(shift=0.5, noise=0.6)  # far apart, so that any wrong label is the files' doing
    table = pd.DataFrame(X).add_prefix("f").assign(kind=LABELS[y], id=[f"r{i}" for i in range(len(y))][::-1])
    table.loc[[3, 70], "f1"] = np.nan
    table[domain == 0].to_csv(tmp_path / "s.csv", index=False)
    table[domain < 0].iloc[:, ::-1].to_csv(tmp_path / "t.csv", index=False, sep=";", decimal=",")
    return table[domain == 0], table[domain < 0]


def run(folder, target="t.csv", **options):
    return adapt([folder / "s.csv"], folder / target, folder / "out", Columns("kind"), **options)


def test_the_command_writes_its_outputs_once_and_the_model_labels_new_data(tables, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    command = ["adapt", "--source", "s.csv", "--target", "t.csv", "--label", "kind", "--out", "out"]
    first = CliRunner().invoke(app, command)
    assert (first.exit_code, "target rows: 100.0%" in first.output) == (0, True)
    written = pd.read_csv("out/predictions.csv", dtype=str)
    assert list(written) == ["id", "prediction", "confidence"]
    assert written.id.tolist() == tables[1].id.tolist()
    assert written.prediction.tolist() == tables[1].kind.replace("=1+1", "'=1+1").tolist()
    report = (tmp_path / "out/report.html").read_text()
    assert "<script>" not in report
    assert "&lt;script&gt;" in report

    later = CliRunner().invoke(app, ["predict", "out/model.joblib", "t.csv"])
    pd.testing.assert_frame_equal(pd.read_csv(io.StringIO(later.stdout), dtype=str), written)
    again = CliRunner().invoke(app, command)
    assert (again.exit_code, again.output) == (
        1,
        "Error: out already holds predictions.csv. Choose another folder, or pass --overwrite.\n",
    )


@pytest.mark.parametrize("method", ["AutoTransfer", "dtlda", "MultiDTNN", "MSDA"])
def test_target_labels_only_score(tables, tmp_path, method):
    tables[1].drop(columns="kind").to_csv(tmp_path / "bare.csv", index=False)
    labelled, bare = (run(tmp_path, name, method=method, overwrite=True) for name in ("t.csv", "bare.csv"))
    pd.testing.assert_frame_equal(labelled.predictions, bare.predictions)
    assert (len(labelled.scored), len(bare.scored)) == (60, 0)


def test_the_overlap_check_counts_shared_rows(tables, tmp_path):
    pd.concat([tables[1], tables[0][:7]]).to_csv(tmp_path / "t.csv", index=False)
    assert "Overlap check: 7 of the 67 target rows are also in a source." in run(tmp_path).summary()


def test_a_missing_column_is_named_and_nothing_is_written(tables, tmp_path):
    tables[1].drop(columns="f2").to_csv(tmp_path / "t.csv", index=False)
    with pytest.raises(DataError, match=r"t\.csv has no numeric column 'f2'"):
        run(tmp_path)
    assert not (tmp_path / "out").exists()


def test_text_folders_with_labels_in_another_case(tmp_path):
    X, y, domain = counts()
    for number, (row, label, side) in enumerate(zip(X.astype(int), y, domain, strict=True)):
        file = tmp_path / (f"s/Class{label}" if side == 0 else f"t/class{label}") / f"{number}.txt"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(" ".join(np.repeat([f"w{j}" for j in range(len(row))], row)))
    result = adapt([tmp_path / "s"], tmp_path / "t", tmp_path / "out")
    assert set(result.predictions.prediction) == {"Class0", "Class1"}
    assert result.scored.right.mean() > 0.95
    pd.testing.assert_frame_equal(load_model(tmp_path / "out/model.joblib").predict(tmp_path / "t"), result.predictions)


def test_image_folders_and_a_flat_target(tmp_path):
    write_images(tmp_path / "s", ["cat", "dog"], 3)
    write_images(tmp_path / "t", ["flat"], 2, ".png")
    arguments = ([tmp_path / "s"], tmp_path / "t/flat", tmp_path / "out")
    predictions = adapt(*arguments, backbone="random:resnet18").predictions
    assert predictions[["id", "prediction"]].to_numpy().tolist() == [["0.png", "cat"], ["1.png", "cat"]]
    (tmp_path / "s/dog/9.jpg").write_text("broken")
    with pytest.raises(DataError, match=r"9\.jpg"):
        adapt(*arguments, backbone="random:resnet18", overwrite=True)
