"""Stored records: damage, old formats, and `tlcore verify`."""

import json

import numpy as np
import pytest
from typer.testing import CliRunner

from tlcore import ELM, TCA, TLDA, MultiDTNN, compare, load_runs
from tlcore.cli import app
from tlcore.data.cache import DataError
from tlcore.study import grid as grids
from tlcore.study.drift import Recomputed, disagreements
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
    """Call it with a table of runs, or of probes, to make them the published ones. It returns their file."""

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
        (TLDA(max_iter=10), "accuracy", 2),
        (TLDA(max_iter=10), "label_head", 2),
        (TLDA(max_iter=10), "width", 1),
        (TCA(n_components=20), "by_width", [0, 1.5]),
        (MultiDTNN(max_iter=30), "members", [0, 2.5]),
        (MultiDTNN(max_iter=30), "equal_vote", 2.5),
    ],
)
def test_verify_compares_every_score(publish, method, score, change):
    alter(publish(run(method)), score, change)
    code, output = verify()
    assert (code, f"{score} stored" in output) == (1, True)


def test_verify_checks_probes(publish):
    file = publish(Study().probe("census", "digits", "unsupervised", TASK))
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


@pytest.mark.parametrize("version", ["STUDY_BEHAVIOUR", "MEASURES_BEHAVIOUR"])
def test_verify_fails_on_stale_records(publish, monkeypatch, version):
    publish(run("ELM"))
    monkeypatch.setattr(grids, version, 99)
    code, output = verify()
    assert (code, "stale" in output) == (1, True)


@pytest.mark.parametrize(
    ("changes", "agree"),
    [
        ([0.7, -0.5, -0.2, -0.9, 0.1] * 4, True),
        ([0.9, 0.8, 0.7, 0.9, 0.8] * 4, False),  # each is small, but all lean one way
        ([2.5] + [0.2, -0.2] * 10, True),  # one stray, on a processor that rounds differently
        ([2.5] + [0] * 20, False),  # the same, where the others are identical
        ([3.5] + [0.2, -0.2] * 10, False),
        ([2.5, -2.5] * 2 + [0.2, -0.2] * 10, False),
    ],
)
def test_what_rounding_may_explain(changes, agree):
    stored = {"accuracy": 80, "rows": 1000}
    runs = [Recomputed("", "ELM", stored, stored | {"accuracy": 80 + change}, {"accuracy": 1}) for change in changes]
    assert (disagreements(runs) == []) == agree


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
