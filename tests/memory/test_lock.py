"""Asking whether a run is being written."""

from concurrent.futures import ThreadPoolExecutor

from framekeep.memory.lock import is_locked, write_lock


def test_readers_who_ask_at_once_do_not_take_each_other_for_a_writer(tmp_path):
    with write_lock(tmp_path):
        assert is_locked(tmp_path) is True
    with ThreadPoolExecutor(4) as threads:
        assert set(threads.map(is_locked, [tmp_path] * 200)) == {False}
