"""A worker that was started ahead is used only if a new one would be just like it."""

import psutil
import pytest

from framekeep.evaluation.sweep.launch import start_worker, worker_ahead


@pytest.mark.parametrize("change", [None, "variable", "path", "folder"])
def test_the_worker_that_was_started_ahead_is_used_or_ended(change, monkeypatch, tmp_path):
    before = set(psutil.Process().children())
    with worker_ahead():
        [ahead] = set(psutil.Process().children()) - before
        if change == "variable":
            monkeypatch.setenv("SET_BY_AN_AGENT", "1")
        elif change == "path":
            monkeypatch.syspath_prepend(tmp_path)
        elif change == "folder":
            monkeypatch.chdir(tmp_path)
        with start_worker() as worker:
            assert ahead.is_running() == (worker.pid == ahead.pid) == (change is None)
            worker.end()


def test_a_worker_that_no_run_needed_is_ended():
    before = set(psutil.Process().children())
    with worker_ahead():
        [ahead] = set(psutil.Process().children()) - before
    assert not ahead.is_running()
