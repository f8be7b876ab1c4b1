import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from joblib import Parallel, delayed

from tlcore.study import grid as grids
from tlcore.study.grid import Run, grid, keys_of
from tlcore.study.records import DamagedRecordWarning, Store, own_folder
from tlcore.study.study import RunsFailedError, Study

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
        monkeypatch.setattr(grids, "data_identity", lambda data, backbone: [identity])
        return keys_of([Run("digits", "unsupervised", TASK, "TLDA", 0, params)])[0]

    assert key() == key(alpha=10) == key(beta=10.0)
    others = {key(), key("b"), key(alpha=5)}
    with monkeypatch.context() as patch:
        patch.setattr("tlcore.methods.autoencoders.tlda.TLDA.behaviour", 99)
        assert len(others | {key()}) == 4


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
    with store.file(runs[0].fields()).open("a") as stream:
        stream.write('{"format":1,"key":"torn')
    with pytest.warns(DamagedRecordWarning, match="ELM.unsupervised.jsonl"):
        finished = len(list(store))
        assert Study(jobs=1).run(elm(seeds=finished + 2)).computed.sum() == 2
        assert len(list(store)) == finished + 2


def test_concurrent_writers_lose_nothing(tmp_path):
    outcome = {"scores": {"padding": "x" * 20_000}, "seconds": 0, "provenance": {}}
    Parallel(2)(delayed(Store(tmp_path).add)(str(key), elm()[0].fields(), outcome) for key in range(200))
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
        client.wait_for_workers(2)  # a cluster cannot close while it restarts one
    assert scores == Study(jobs=1, recompute=True).run(runs).accuracy.tolist()
