"""An edit to an outside method must retire its stored runs, and workers must run the code that was fingerprinted."""

import importlib
import subprocess
import sys
import textwrap

import pytest

from tlcore import compare
from tlcore.study.code import Survey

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
    assert Survey(load()).fingerprint != Survey(load(str(number), "50")).fingerprint


@pytest.mark.parametrize(("old", "new"), [("99", "50"), ("class Mine", "\n\n# A comment.\nclass Mine")])
def test_an_edit_that_no_fit_can_reach_does_not(load, old, new):
    assert Survey(load()).fingerprint == Survey(load(old, new)).fingerprint


def test_another_process_finds_the_same_fingerprint(load, tmp_path):
    script = "from mine import Mine; from tlcore.study.code import Survey; print(Survey(Mine()).fingerprint)"
    here = Survey(load()).fingerprint
    assert subprocess.check_output([sys.executable, "-B", "-c", script], cwd=tmp_path, text=True).strip() == here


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
            runs = run(load("22", str(22 + added)), scheduler=cluster.scheduler_address)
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
