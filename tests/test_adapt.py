import csv
import io

import numpy as np
import pandas as pd
import pytest
from helpers import blobs, counts, write_images
from typer.testing import CliRunner

from tlcore.adapt import Columns, adapt, load_model
from tlcore.adapt.fitting.model import write_predictions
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
    assert list(written) == ["id", "prediction", "confidence", "stray"]
    assert written.id.tolist() == tables[1].id.tolist()
    assert written.prediction.tolist() == tables[1].kind.replace("=1+1", "'=1+1").tolist()
    report = (tmp_path / "out/report.html").read_text()
    assert "<script>" not in report
    assert "&lt;script&gt;" in report

    later = CliRunner().invoke(app, ["predict", "out/model.joblib", "t.csv"])
    pd.testing.assert_frame_equal(pd.read_csv(io.StringIO(later.stdout), dtype=str), written)
    assert "Note: t.csv: cells are missing in 'f1'" in later.stderr
    again = CliRunner().invoke(app, command)
    assert (again.exit_code, again.output) == (
        1,
        "Error: out already holds predictions.csv. Choose another folder, or pass --overwrite.\n",
    )


@pytest.mark.parametrize("method", ["AutoTransfer", "dtlda", "MultiDTNN", "MSDA", "forest", "1-NN"])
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
    with pytest.raises(DataError, match=r"t\.csv has no column 'f2'"):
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
    assert load_model(tmp_path / "out/model.joblib").predict(tmp_path / "s/dog/0.jpg").prediction.tolist() == ["dog"]
    assert "data:image/jpeg" in (tmp_path / "out/report.html").read_text()
    (tmp_path / "s/dog/9.jpg").write_text("broken")
    with pytest.raises(DataError, match=r"9\.jpg"):
        adapt(*arguments, backbone="random:resnet18", overwrite=True)


def job(folder, source, target, columns=None, **options):
    source.to_csv(folder / "s.csv", index=False)
    target.to_csv(folder / "t.csv", index=False)
    return adapt([folder / "s.csv"], folder / "t.csv", folder / "out", columns, overwrite=True, **options)


@pytest.mark.parametrize("columns", [Columns(), Columns(text="remark")])
def test_categories_and_text_are_used_together(columns, tmp_path):
    rng = np.random.RandomState(0)
    plan, mood = rng.choice(["basic", "gold"], 300), rng.choice(["angry", "happy"], 300)
    remark = [f"the customer was {word} on call {rng.randint(50)}" for word in mood]
    label = np.where((plan == "basic") & (mood == "angry"), "leaves", "stays")
    table = pd.DataFrame({"plan": plan, "remark": remark, "age": rng.randint(20, 70, 300), "label": label})
    result = job(tmp_path, table[:200], table[200:], columns)
    assert result.scored.right.mean() > 0.97  # either column alone gives 0.75
    assert result.verdict.level == "sound"
    table[200:205].to_csv(tmp_path / "few.csv", index=False)
    pd.testing.assert_frame_equal(result.model.predict(tmp_path / "few.csv"), result.predictions[:5])


def test_one_example_a_class(tmp_path):
    source = pd.DataFrame({"text": [f"about topic{n}" for n in range(25)], "label": [f"c{n}" for n in range(25)]})
    result = job(tmp_path, source, source.assign(text=source.text.str.replace("about", "more")))
    assert (result.scored.right.all(), result.verdict.level) == (True, "sound")
    assert any("--backbone minilm" in line for line in result.summary())


def test_a_sentence_encoder_knows_words_that_the_source_lacks(tmp_path):
    animals, tools = "dog cat horse cow sheep goat pig wolf", "hammer drill wrench pliers chisel axe screwdriver shovel"
    words = [word for pair in zip(animals.split(), tools.split(), strict=True) for word in pair]
    table = pd.DataFrame({"text": [f"a {word}" for word in words], "label": ["animal", "tool"] * 8})
    assert job(tmp_path, table[:10], table[10:], backbone="minilm").scored.right.all()


def test_a_model_names_the_versions_that_wrote_it(tables, tmp_path):
    run(tmp_path, method="LR")
    assert load_model(tmp_path / "out/model.joblib").versions["numpy"] == np.__version__


def test_settings_reach_the_method(tables, tmp_path):
    assert run(tmp_path, method="LR", settings={"C": 0.5}).model.classifier.C == 0.5
    with pytest.raises(ValueError, match="no parameter 'c'"):
        run(tmp_path, method="LR", settings={"c": 1}, overwrite=True)


def test_target_labels_are_learnt_from_and_scored_unseen(tmp_path):
    rng = np.random.RandomState(0)
    source = pd.DataFrame({"x": rng.normal([0, 5] * 30), "label": ["a", "b"] * 30})
    new_class = pd.DataFrame({"x": rng.normal(20, 1, 40), "label": ["c"] * 10 + [""] * 30})
    assert set(job(tmp_path, source, new_class, use_target_labels=True).predictions.prediction) == {"c"}
    noise = pd.DataFrame({"x": rng.uniform(10, 90, 80), "label": rng.choice(["a", "b"], 80)})
    result = job(tmp_path, source, noise, method="1-NN", use_target_labels=True)
    assert result.predictions.prediction.tolist() == noise.label.tolist()
    assert result.scored.right.mean() < 0.7


def test_strays_are_flagged_first_and_a_foreign_target_is_distrusted(tmp_path):
    X, y, domain = blobs(rows=200, shift=0.1, noise=0.6)
    table = pd.DataFrame(X).add_prefix("f")
    source, target = table[domain == 0].assign(label=y[domain == 0]), table[domain < 0].reset_index(drop=True)
    foreign = pd.DataFrame(np.random.RandomState(1).normal(0, 6, (30, 8)), columns=target.columns)
    result = job(tmp_path, source, pd.concat([target, foreign[:5]]))
    assert set(result.to_check.index[:5]) == set(np.flatnonzero(result.predictions.stray)) == set(range(200, 205))
    assert job(tmp_path, source, foreign).verdict.level == "untrustworthy"


def test_different_records_with_equal_numbers_are_not_shared(tmp_path):
    rng = np.random.RandomState(0)
    table = pd.DataFrame(rng.randint(0, 9, (200, 2)), columns=["a", "b"]).assign(label=["x", "y"] * 100)
    for rows in (table, table.assign(customer_id=rng.permutation(9000)[:200])):
        assert job(tmp_path, rows[:100], rows[100:]).source_table["Rows shared with the target"].tolist() == [0]


@pytest.mark.parametrize("name", ["x\r=1+1", "x;=1+1", "x\t@A1", 'x;"=1', " +A1", "x\n-A1"])
def test_no_spreadsheet_finds_a_formula(name):
    stream = io.BytesIO()
    write_predictions(pd.DataFrame({"id": [name], "prediction": [name], "confidence": [1.0]}), stream)
    text = stream.getvalue().decode()
    assert len(list(csv.reader(io.StringIO(text, newline="")))) == 2
    for separator in ",;\t":
        cells = [cell for line in text.splitlines() for cell in line.split(separator)]
        assert not any(cell.lstrip(' "').startswith(tuple("=+-@")) for cell in cells)
