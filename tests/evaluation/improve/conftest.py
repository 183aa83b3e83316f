import pytest

from tests.evaluation.improve.scripted import Bench

pytest.importorskip("gepa", reason="install the improve extra")


@pytest.fixture
def bench(tmp_path, monkeypatch):
    monkeypatch.setenv("BENCH", str(tmp_path))
    return Bench(tmp_path)
