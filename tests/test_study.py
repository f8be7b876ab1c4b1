import json
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from joblib import Parallel, delayed
from typer.testing import CliRunner

from tlcore import ELM
from tlcore.cli import app
from tlcore.data.corpus import Corpus
from tlcore.study import grid as grids
from tlcore.study import statistics as rules
from tlcore.study.benchmarks import BENCHMARKS
from tlcore.study.grid import Run, grid
from tlcore.study.protocols import make_split
from tlcore.study.store import Store, checksum, own_folder
from tlcore.study.study import RunsFailedError, Study, keyed
from tlcore.study.verify import joint_drift

TASK = "plain->slanted"


def elm(params=({},), seeds=2):
    return grid("digits", "unsupervised", "ELM", params, tasks=TASK, seeds=seeds)


def test_only_new_runs_are_computed():
    first = Study(jobs=1).run(elm())
    second = Study(jobs=1).run(elm([{"n_hidden": 100}, {"n_hidden": 20}]))
    assert (first.computed.tolist(), second.computed.tolist()) == ([True] * 2, [False] * 2 + [True] * 2)
    assert second.accuracy[:2].tolist() == first.accuracy.tolist()
    assert Study(jobs=1, recompute=True).run(elm()).computed.all()


def test_a_result_does_not_depend_on_its_company():
    runs = grid("digits", "few-shot", ["TLDA", "DAN"], {"max_iter": 20}, tasks=TASK, seeds=2)
    together = Study(jobs=2).run(runs).accuracy.tolist()
    assert [Study(jobs=1, recompute=True).run([run]).accuracy[0] for run in runs] == together


def test_keys_follow_behaviour_and_data_but_not_spelling(monkeypatch):
    def key(identity="a", **params):
        grids._resolved.cache_clear()
        return Run("digits", "unsupervised", TASK, "TLDA", 0, params).key([identity])

    assert key() == key(alpha=10) == key(beta=10.0)
    others = {key(), key("b"), key(alpha=5)}
    with monkeypatch.context() as patch:
        patch.setattr("tlcore.methods.autoencoders.tlda.TLDA.behaviour", 99)
        assert len(others | {key()}) == 4
    grids._resolved.cache_clear()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"data": "mnist"}, "Unknown data"),
        ({"protocol": "disjoint"}, "no protocol"),
        ({"protocol": "sources:many"}, "no protocol"),
        ({"method": "Magic"}, "Unknown method"),
        ({"params": {"hidden": 3}}, "no parameter 'hidden'"),
        ({"params": {"n_hidden": 0}}, "at least 1"),
        ({"tasks": "plain->plain"}, "no task"),
        ({"seeds": 0}, "seeds"),
    ],
)
def test_a_wrong_grid_is_refused(change, message):
    with pytest.raises(ValueError, match=message):
        grid(**{"data": "digits", "protocol": "unsupervised", "method": "ELM"} | change)


def test_a_failed_run_is_reported_and_the_rest_are_kept():
    failing = grid("digits", "unsupervised", "DDC", {"learning_rate": 1e30}, tasks=TASK)
    with pytest.raises(RunsFailedError, match=r"(?s)1 of 3 runs.*'learning_rate': 1e\+30.*not finite"):
        Study(jobs=1).run(failing + elm())
    assert len(list(Store(own_folder()))) == 2


def wait_for_records(count):
    deadline = time.monotonic() + 120
    while len(list(Store(own_folder()))) < count:
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_a_killed_study_resumes():
    script = (
        "from tlcore.study.grid import grid; from tlcore.study.study import Study;"
        f"Study(jobs=1).run(grid('digits', 'unsupervised', 'ELM', tasks={TASK!r}, seeds=10**4))"
    )
    with subprocess.Popen([sys.executable, "-c", script]) as process:
        wait_for_records(3)
        process.kill()
    store, runs = Store(own_folder()), elm()
    with store.file(runs[0]).open("a") as stream:
        stream.write('{"format":1,"key":"torn')
    finished = len(list(store))
    assert Study(jobs=1).run(elm(seeds=finished + 2)).computed.sum() == 2
    assert len(list(store)) == finished + 2


def test_concurrent_writers_lose_nothing(tmp_path):
    outcome = {"scores": {"padding": "x" * 20_000}, "seconds": 0, "provenance": {}}
    Parallel(2)(delayed(Store(tmp_path).add)(str(key), elm()[0], outcome) for key in range(200))
    assert {record["key"] for record in Store(tmp_path)} == set(map(str, range(200)))


def test_a_cluster_gives_the_local_scores_even_if_a_worker_dies():
    from distributed import Client, LocalCluster

    runs = grid("digits", "unsupervised", "ELM", {"n_hidden": 300}, tasks=TASK, seeds=60)
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(**options) as cluster, Client(cluster) as client, ThreadPoolExecutor() as pool:
        victim = next(iter(client.run(os.getpid).values()))
        remote = pool.submit(Study(scheduler=cluster.scheduler_address).run, runs)
        wait_for_records(5)
        os.kill(victim, signal.SIGKILL)
        assert len(list(Store(own_folder()))) < len(runs)
        scores = remote.result().accuracy.tolist()
    assert scores == Study(jobs=1, recompute=True).run(runs).accuracy.tolist()


@pytest.fixture
def published(tmp_path, monkeypatch):
    Study(jobs=1).run(runs := elm() + elm({"n_hidden": 5}))
    store = Store(tmp_path / "results")
    assert store.replace(set(keyed(runs[:2])), Store(own_folder())) == 2
    monkeypatch.setenv("TLCORE_RESULTS", str(store.folder))
    return store.file(runs[0])


def verify():
    result = CliRunner().invoke(app, ["verify", "--jobs", "1"])
    return result.exit_code, result.output


def test_verify_passes_on_true_records(published):
    assert verify() == (0, "Checked 2 keys and checksums. Recomputed 2 runs: 2 identical, 0 drifted.\n")


@pytest.mark.parametrize(("forged", "message"), [(False, "was edited"), (True, "accuracy stored")])
def test_verify_fails_on_an_altered_record(published, forged, message):
    record = json.loads(published.read_text().splitlines()[0])
    record["scores"]["accuracy"] += 3
    published.write_text(json.dumps(record | {"sum": checksum(record)} if forged else record))
    code, output = verify()
    assert (code, message in output) == (1, True)


def test_verify_fails_on_an_altered_method(published, monkeypatch):
    monkeypatch.setattr(ELM, "_hidden", lambda self, X: np.sin(30 * X @ self.weights_))
    code, output = verify()
    assert (code, "accuracy stored" in output) == (1, True)


def test_lbfgs_methods_may_scatter_but_not_shift():
    scatter = np.array([7, -5, -1.5, -10, 0.5, 2, 5, -3, 0, 1, 0.5, -1])
    assert [joint_drift(changes) is None for changes in (scatter, scatter - 8, 4 * scatter)] == [True, False, False]


def test_verify_fails_on_stale_records(published, monkeypatch):
    monkeypatch.setattr(grids, "STUDY_BEHAVIOUR", 99)
    code, output = verify()
    assert (code, "stale" in output) == (1, True)


@given(st.integers(0, 1000), st.sampled_from([0, 0.25, 0.5, 1]))
def test_overlap_is_what_it_says(seed, share):
    bench = BENCHMARKS["20news"]
    corpus = Corpus(None, np.resize([*bench.domains.values(), bench.shared_class], 6 * 41), None)
    split = make_split(corpus, bench, f"overlap:{share}" if share else "disjoint", "D1->D2", seed)
    source, target = (set(split.rows[side]) for side in (split.domain >= 0, split.domain < 0))
    assert (len(source), len(target), len(source & target)) == (40, 40, 20 * share)


def test_labelled_protocols_never_show_a_scored_row():
    corpus = Corpus(None, np.resize(["a", "b", "c"], 120), np.repeat(["photo", "sketch"], 60))
    folds = [make_split(corpus, BENCHMARKS["pacs"], "target-labelled", "Ph->Sk", seed) for seed in range(5)]
    assert sorted(np.concatenate([fold.rows[fold.scored] for fold in folds])) == list(range(60, 120))
    few = make_split(corpus, BENCHMARKS["pacs"], "few-shot", "Ph->Sk", 0)
    assert np.bincount(few.truth[few.given]).tolist() == [3, 3, 3]
    for split in (*folds, few):
        assert not set(split.rows[split.scored]) & set(split.rows[split.visible_labels >= 0])


@pytest.mark.parametrize(
    ("gains", "outcome"),
    [
        ([[1, 1, 1], [1, 1, 1.2]], rules.HOLDS),
        ([[4, 4, -1], [4, 4, -1]], rules.HOLDS),
        ([[9, -1, -1], [9, -1, -1]], rules.OPEN),
        ([[0.4] * 3, [0.4] * 3], rules.OPEN),
        ([[3] * 3, [-1] * 3], rules.OPEN),
        ([[0] * 3, [0] * 3], rules.FAILS),
    ],
)
def test_the_rule_for_beating(gains, outcome):
    rival = pd.DataFrame([[70, 80, 90]])
    assert rules.beats(pd.DataFrame(gains) + rival.iloc[0], rival).outcome == outcome


def test_the_other_rules():
    expected = [rules.HOLDS, rules.OPEN, rules.FAILS]
    assert [rules.level(ours, 90).outcome for ours in (87, 86, 84.9)] == expected
    assert [rules.best_setting(pd.Series({1: 80, 2: v, 3: 70}), [2]).outcome for v in (79.6, 79.2, 78)] == expected
    assert [rules.converges(pd.Series([0] * n + [1] * (10 - n))).outcome for n in (9, 5, 4)] == expected
    spreads = ([1, 1, 3], [0, 2.5, 2.5], [1, 1, 9])
    assert [rules.steadier(pd.Series(a), pd.Series([2, 2, 2])).outcome for a in spreads] == expected
