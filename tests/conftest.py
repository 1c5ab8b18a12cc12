import os

import pytest

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
pytest.register_assert_rewrite("rig")
pytest_plugins = ["pytester"]


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"
