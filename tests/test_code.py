"""An edit to an outside method must retire its stored runs, and workers must run the code that was fingerprinted."""

import copy
import importlib
import subprocess
import sys
import textwrap

import pandas as pd
import pytest
from typer.testing import CliRunner

from tlcore import compare, refit
from tlcore.cli import app
from tlcore.study.methods import named_methods
from tlcore.study.user_code import pack

# Each of the numbers 11 to 22 stands in a different place from which a fit can reach it.
SOURCE = """
import functools
import numpy as np
import torch
from sklearn.base import BaseEstimator, ClassifierMixin
import sibling

CONSTANT, TABLE, UNUSED = 11, {"key": np.array([12])}, 99

def enclosing(value):
    return lambda: value

enclosed = enclosing(13)

@functools.cache
def cached():
    return 14

@torch.no_grad()
def decorated():
    return 15

class Base(ClassifierMixin, BaseEstimator):
    attribute = 16

    @property
    def computed(self):
        return 17

class Mine(Base):
    def __init__(self, function=functools.partial(max, 18)):
        self.function = function

    def fit(self, X, y, default=19):
        from late import LATE
        parts = [CONSTANT, TABLE["key"][0], enclosed(), cached(), decorated(), self.attribute, self.computed]
        self.label_ = sum([*parts, self.function(0), default, 20, sibling.helper(), LATE]) % 10
        return self

    def predict(self, X):
        return np.full(len(X), self.label_)
"""
FILES = {"mine": SOURCE, "sibling": "def helper():\n    return 21\n", "late": "LATE = 22\n"}
SUM = sum(range(11, 23))


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Call it to write the three files, with one piece of text replaced, and get a fresh Mine()."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr("sys.dont_write_bytecode", True)

    def load(old="UNUSED", new="UNUSED"):
        for name, source in FILES.items():
            (tmp_path / f"{name}.py").write_text(source.replace(old, new))
            sys.modules.pop(name, None)
        importlib.invalidate_caches()
        return importlib.import_module("mine").Mine()

    yield load
    for name in FILES:
        sys.modules.pop(name, None)


def predicted_label(runs):
    """Mine predicts one class, and class c is c + 1 of the target's 55 rows."""
    return round(runs.accuracy[0] * 55 / 100) - 1


def run(method, **options):
    labels = [label for label in range(10) for _ in range(label + 1)]
    domains = dict.fromkeys("PQ", ([[0.0]] * 55, labels))
    return compare(method, domains, seeds=1, **options)


@pytest.mark.parametrize("number", range(11, 23))
def test_an_edit_anywhere_changes_the_fingerprint(load, number):
    assert pack(load()).fingerprint != pack(load(str(number), "50")).fingerprint


def test_a_variable_that_is_set_from_outside_changes_it_too(load):
    method = load()
    before = pack(method).fingerprint
    assert pack(method).fingerprint == before
    sys.modules["mine"].CONSTANT = 50
    assert pack(method).fingerprint != before


def test_another_process_finds_the_same_fingerprint(load, tmp_path):
    load()
    script = "from mine import Mine; from tlcore.study.user_code import pack; print(pack(Mine()).fingerprint)"
    first, second = (subprocess.check_output([sys.executable, "-B", "-c", script], cwd=tmp_path) for _ in range(2))
    assert first == second


def test_workers_that_outlive_an_edit_run_the_new_code(load):
    assert predicted_label(run(load(), jobs=2)) == SUM % 10
    assert not run(load(), jobs=2).computed.any()
    for number, added in {14: 31, 21: 32, 22: 33}.items():
        assert predicted_label(run(load(str(number), str(number + added)), jobs=2)) == (SUM + added) % 10


def test_a_file_edited_but_not_reloaded_still_runs_as_it_is_in_memory(load, tmp_path):
    method = load()
    (tmp_path / "mine.py").write_text(SOURCE.replace("20", "21"))
    assert predicted_label(run(method, jobs=2)) == SUM % 10
    assert predicted_label(run(load("20", "21"), jobs=2)) == (SUM + 1) % 10


def test_a_cluster_needs_no_copy_of_the_files(request):
    from distributed import LocalCluster

    options = {"n_workers": 1, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(**options) as cluster:  # started before the files' folder is on the path
        load = request.getfixturevalue("load")
        for added in (0, 1):
            method = load("22", str(22 + added))
            importlib.import_module("late")
            for file in request.getfixturevalue("tmp_path").glob("*.py"):
                file.unlink()
            runs = run(method, scheduler=cluster.scheduler_address)
            assert predicted_label(runs) == (SUM + added) % 10


def test_a_class_from_a_notebook_cell_follows_its_globals():
    cell = """
        import numpy as np
        from sklearn.base import BaseEstimator

        class Mine(BaseEstimator):
            def fit(self, X, y):
                return self

            def predict(self, X):
                return np.full(len(X), LABEL)
    """
    namespace = {"__name__": "__main__"}
    exec(textwrap.dedent(cell), namespace)
    for jobs, label in ((2, 3), (1, 4), (2, 5)):
        namespace["LABEL"] = label
        assert predicted_label(run(namespace["Mine"](), jobs=jobs)) == label


LOOKS_UP = """
import numpy as np
from sklearn.base import BaseEstimator

def chosen():
    return 3

class Mine(BaseEstimator):
    def fit(self, X, y):
        return self

    def predict(self, X):
        return np.full(len(X), globals()["chosen"]())
"""


@pytest.mark.parametrize("in_a_file", [True, False])
def test_a_function_that_is_looked_up_by_its_name_counts(tmp_path, in_a_file):
    for label in (3, 4):
        source = LOOKS_UP.replace("3", str(label))
        if in_a_file:
            (tmp_path / "mine.py").write_text(source)
            method = named_methods([f"{tmp_path / 'mine.py'}:Mine"])
        else:
            exec(source, namespace := {"__name__": "__main__"})
            method = namespace["Mine"]()
        runs = run(method, jobs=2)
        assert predicted_label(runs) == label
        assert refit(runs.iloc[0]).accuracy == runs.accuracy[0]


@pytest.mark.parametrize("jobs", [1, 2])
@pytest.mark.parametrize("late", [False, True])
def test_two_methods_each_get_their_own_helper(tmp_path, monkeypatch, jobs, late):
    monkeypatch.chdir(tmp_path)
    load = "from helper import NEIGHBOURS"
    source = f"""
        from sklearn.neighbors import KNeighborsClassifier
        {"" if late else load}

        class Mine(KNeighborsClassifier):
            def fit(self, X, y):
                {load if late else ""}
                self.n_neighbors = NEIGHBOURS
                return super().fit(X, y)
    """
    command = ["compare", "digits", "--task", "plain->slanted", "--seeds", "2", "--jobs", str(jobs), "--overwrite"]
    for neighbours in (1, 300):
        (folder := tmp_path / f"v{neighbours}").mkdir()
        (folder / "helper.py").write_text(f"NEIGHBOURS = {neighbours}")
        (folder / "mine.py").write_text(textwrap.dedent(source))
        command += ["--method", f"{folder.name}/mine.py:Mine"]
    assert "Computed 4 runs" in CliRunner().invoke(app, command).output
    assert pd.read_csv("comparison/runs.csv").accuracy.round(1).tolist() == [82.2, 82.2, 33.6, 33.6]
    assert "Computed 0 runs" in CliRunner().invoke(app, command).output


def test_a_row_is_refitted_after_an_edit_only_if_its_score_stays(load):
    row = run(load(), jobs=1).iloc[0]
    assert refit(row, load("99", "98")).accuracy == row.accuracy
    with pytest.raises(ValueError, match="have changed"):
        refit(row, load("20", "21"))


def test_using_a_class_does_not_change_its_fingerprint(load):
    method = load()
    before = pack(method).fingerprint
    copy.deepcopy(sys.modules["mine"].Base())
    assert pack(method).fingerprint == before
