"""Stored records: damage, old formats, and `tlcore verify`."""

import json

import numpy as np
import pytest
from helpers import quick
from typer.testing import CliRunner

from tlcore import ELM, TCA, TLDA, MultiDTNN, compare, load_runs
from tlcore.cli import app
from tlcore.data.cache import DataError
from tlcore.study import fitting, verification
from tlcore.study import grid as grids
from tlcore.study.methods import NAMES
from tlcore.study.records import DamagedRecordWarning, Store, checksum, own_folder
from tlcore.study.study import Study

TASK = "plain+inked->slanted"
# A line that the release at commit 47c5a3f published.
FORMAT_1 = (
    '{"format":1,"key":"2fa4be22e120acb5","run":{"data":"20news","protocol":"paper","task":"D1->D2","method":"DTLDA",'
    '"seed":0,"params":{"min_fraction":0,"alpha":5.0,"beta":5.0}},"scores":{"accuracy":89.944,"rows":1949,'
    '"wrong":[78,118],"label_head":90.816,"width":17363},"seconds":0.49,"provenance":"3fa34e","sum":"9c241f"}\n'
)


def run(method, **options):
    return compare(method, "digits", **{"tasks": TASK, "seeds": 1, "jobs": 1} | options)


@pytest.fixture
def publish(tmp_path, monkeypatch):
    """Call it with a table of runs, or of summaries, to make them the published ones. It returns their file."""

    def publish(runs):
        store = Store(tmp_path / "results")
        assert store.replace(set(runs.key), Store(own_folder())) == len(runs)
        monkeypatch.setenv("TLCORE_RESULTS", str(store.folder))
        (file,) = store.folder.rglob("*.jsonl")
        return file

    return publish


def alter(file, score, change, forge=True):
    record = json.loads(file.read_text().splitlines()[-1])
    record["scores"][score] = (np.array(record["scores"][score]) + change).tolist()
    file.write_text(json.dumps(record | {"sum": checksum(record)} if forge else record) + "\n")


def verify():
    result = CliRunner().invoke(app, ["verify", "--jobs", "1"])
    return result.exit_code, result.output


def test_verify_passes_on_true_records(publish):
    publish(run("ELM", seeds=2))
    code, output = verify()
    assert (code, "Recomputed 2 runs: 2 identical, 0 drifted" in output) == (0, True)


@pytest.mark.parametrize(
    ("method", "score", "change"),
    [
        (ELM(), "accuracy", 1.5),
        (ELM(), "rows", 1),
        (ELM(), "balanced_accuracy", 5),
        (MultiDTNN(max_iter=30), "members", [0, np.nan]),
        (TLDA(max_iter=10), "accuracy", 4.5),
        (TLDA(max_iter=10), "label_head", 4.5),
        (TLDA(max_iter=10), "width", 1),
        (TCA(n_components=20), "by_width", [0, 1.5]),
        (MultiDTNN(max_iter=30), "members", [0, 6.5]),
        (MultiDTNN(max_iter=30), "equal_vote", 6.5),
    ],
)
def test_verify_compares_every_score(publish, method, score, change):
    alter(publish(run(method)), score, change)
    code, output = verify()
    assert (code, f"{score} stored" in output) == (1, True)


def test_verify_checks_summaries(publish):
    file = publish(Study().summaries("census", "digits", "unsupervised", TASK))
    assert verify()[0] == 0
    alter(file, "occupied", 1)
    assert "occupied stored" in verify()[1]


def test_verify_names_the_file_of_an_edited_record(publish):
    file = publish(run("ELM"))
    alter(file, "accuracy", 0.1, forge=False)
    code, output = verify()
    assert (code, f"{file}, line 1: the record was edited" in output) == (1, True)


def test_verify_fails_on_an_altered_method(publish, monkeypatch):
    publish(run("ELM"))
    monkeypatch.setattr(ELM, "_hidden", lambda self, X: np.sin(30 * X @ self.weights_))
    code, output = verify()
    assert (code, "accuracy stored" in output) == (1, True)


def test_verify_fails_on_stale_records(publish, monkeypatch):
    publish(run("ELM"))
    monkeypatch.setattr(grids, "STUDY_BEHAVIOUR", 99)
    code, output = verify()
    assert (code, "stale" in output) == (1, True)


@pytest.mark.parametrize("name", NAMES)
def test_a_loss_of_three_points_in_any_method_fails(publish, monkeypatch, name):
    publish(run(quick(name, max_iter=3) if "max_iter" in quick(name).get_params() else name, tasks="plain->slanted"))
    honest = fitting._fit_and_predict

    def worse(model, task):
        predicted = honest(model, task)
        spoilt = np.flatnonzero(predicted == task.y_true)[: round(0.03 * len(predicted))]
        predicted[spoilt] = (predicted[spoilt] + 1) % 10
        return predicted

    monkeypatch.setattr(fitting, "_fit_and_predict", worse)
    code, output = verify()
    assert (code, f"{name}: accuracy moved by a median of -" in output) == (1, True)


@pytest.mark.parametrize(
    ("changes", "agree"), [([-5.9] * 5, False), ([-3, -2, -4, 0, -3], False), ([9, -1, 0.5, 2, 0], True)]
)
def test_rounding_may_scatter_runs_but_not_shift_them(changes, agree):
    record = {"run": {"method": "DTLDA"}, "scores": {"accuracy": 80}, "tolerances": {"accuracy": 10}}
    found = [{"accuracy": 80 + change} for change in changes]
    assert not any(verification.drift(record, scores) for scores in found)
    assert (verification.shifts([(record, scores) for scores in found]) == []) == agree


@pytest.mark.parametrize("found", [[[70, 80]], [[70, 80, 80, 80]], [[70, "nan", 80]], [[70, np.nan, 80]], [], None])
def test_a_curve_must_come_back_whole(found):
    record = {"run": {}, "scores": {"curves": [[70, 80, 80]]}, "tolerances": {"curves": 6}}
    assert not verification.drift(record, {"curves": [[72, 79, 80]]})
    assert verification.drift(record, {"curves": found})


def test_the_fit_under_test_cannot_widen_its_tolerance(publish, monkeypatch):
    alter(publish(run("ELM")), "accuracy", 1.2)
    monkeypatch.setattr(ELM, "tolerances", lambda self: {"accuracy": 50})
    assert "(allowed: ±1)" in verify()[1]


def test_verify_names_what_it_skips(publish, monkeypatch):
    publish(run("ELM"))
    monkeypatch.setattr(ELM, "requires", ("no_such_package",))
    assert "Skipped the 1 runs of ELM, since no_such_package is not installed" in verify()[1]


def test_an_edited_record_is_neither_used_nor_published(publish):
    runs = run("ELM")
    published = publish(runs)
    intact, (own,) = published.read_text(), own_folder().rglob("*.jsonl")
    alter(own, "accuracy", 5, forge=False)
    with pytest.warns(DamagedRecordWarning, match=str(own)):
        assert run("ELM").accuracy[0] == runs.accuracy[0]
        store = Store(published.parents[1])
        store.replace(set(runs.key), store, Store(own_folder()))
    assert published.read_text() == intact

    published.write_text('[1, 2]\n{"format": 2}\n')
    with pytest.warns(DamagedRecordWarning):
        with pytest.raises(DataError, match="nothing was changed"):
            store.replace(set(runs.key), store, Store(own_folder()))
        again = run("ELM")
    assert (again.computed[0], again.accuracy[0]) == (True, runs.accuracy[0])


def test_many_records_continue_in_further_files(tmp_path, monkeypatch):
    monkeypatch.setattr("tlcore.study.records._RECORDS_A_FILE", 2)
    runs, store = run("ELM", seeds=5), Store(tmp_path / "results")
    store.replace(set(runs.key), Store(own_folder()))
    assert len(list(store.folder.rglob("*.jsonl"))) == 3
    monkeypatch.setenv("TLCORE_RESULTS", str(store.folder))
    monkeypatch.setenv("TLCORE_CACHE", str(tmp_path / "empty"))
    assert not run("ELM", seeds=5).computed.any()


def test_format_1_is_read_with_the_defaults_of_its_day(tmp_path):
    (tmp_path / "old.jsonl").write_text(FORMAT_1)
    (row,) = load_runs(tmp_path).itertuples()
    assert (row.method, row.accuracy, row.label_head) == ("DTLDA", 89.944, 90.816)
    assert (row.alpha, row.gamma, row.max_iter) == (5, 1e-5, 100)


def test_a_later_format_is_refused(tmp_path):
    (tmp_path / "new.jsonl").write_text(FORMAT_1.replace('"format":1', '"format":3'))
    with pytest.raises(DataError, match="upgrade tlcore"):
        load_runs(tmp_path)
