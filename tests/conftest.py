import os
from pathlib import Path

import pytest

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
pytest.register_assert_rewrite("rig")
pytest_plugins = ["pytester", "expected_skips"]
_HOME = Path.home()


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def pytester(pytester, monkeypatch):
    """As pytest's own, which moves the home folder and with it the cache of firmware."""
    monkeypatch.setenv("HOME", str(_HOME))
    return pytester
