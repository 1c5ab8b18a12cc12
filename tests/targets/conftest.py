import pytest

from simulated_probe import simulated_bench


@pytest.fixture
def bench(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    with simulated_bench() as bench:
        yield bench
