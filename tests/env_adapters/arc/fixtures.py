"""Fixtures for tests of ARC's games, files and server."""

import socket

import pytest

from tests.env_adapters.arc import kit


@pytest.fixture(scope="session")
def games(tmp_path_factory):
    return kit.write_games(tmp_path_factory.mktemp("environment_files"))


@pytest.fixture(autouse=True)
def away_from_the_public_server(no_real_keys, monkeypatch, tmp_path):
    """The server is a port of ours that refuses connections, and no game was ever downloaded."""
    for name in ("OPERATION_MODE", "ONLY_RESET_LEVELS"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("ARC_BASE_URL", f"http://127.0.0.1:{closed.getsockname()[1]}")
        yield
