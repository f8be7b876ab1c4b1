import os

import pytest
from hypothesis import settings

settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")
os.environ.setdefault("OMP_NUM_THREADS", "1")  # the tests run in parallel
REAL_DATA = os.environ.get("TLCORE_DATA")


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """No test sees the user's data, cache or network unless it asks."""
    monkeypatch.setenv("TLCORE_DATA", str(tmp_path / "data"))
    monkeypatch.setenv("TLCORE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("TLCORE_OFFLINE", "1")


@pytest.fixture
def real_data(monkeypatch):
    """Call it with a data set's name to use the user's copy, or skip."""

    def need(name):
        if not REAL_DATA or not os.path.isdir(f"{REAL_DATA}/{name}"):  # noqa: PTH112
            pytest.skip(f"{name} is not in TLCORE_DATA")
        monkeypatch.setenv("TLCORE_DATA", REAL_DATA)

    return need
