"""Fixtures for the providers' tests. A file about one provider overrides `wire`."""

from contextlib import ExitStack, closing, suppress

import pytest

import framekeep
from framekeep.agent.presets import make_settings
from framekeep.agent.runner import play_run
from framekeep.memory.record import Record
from framekeep.shared import notices
from framekeep.shared.errors import RunStopped
from tests.models import noise
from tests.models.server import KEY, MODELS, WIRES, Server
from tests.models.talk import Talk, make


@pytest.fixture
def keys(no_real_keys, monkeypatch):
    for wire in WIRES:
        monkeypatch.setenv(f"{wire.upper()}_API_KEY", KEY)


@pytest.fixture(params=WIRES)
def wire(request):
    return request.param


@pytest.fixture
def start(wire, keys):
    """Starts a server, and a conversation with it."""
    with ExitStack() as stack:

        def start(script, server=None, **settings):
            server = stack.enter_context(Server(script, **(server or {})))
            model = make(wire, base_url=server.url(wire), **settings)
            return server, Talk(stack.enter_context(closing(model)))

        yield start


@pytest.fixture
def play(wire, keys, tmp_path):
    """Plays, or resumes, the test's one run and returns its record."""
    notices.told.clear()
    with ExitStack() as stack:

        def play(server, steps=4, game="Noise", as_sweep=False, **values):
            name, folder = f"py:{noise.__file__}:{game}", tmp_path / f"py-noise.py-{game}"
            values = {"model": MODELS[wire], "base_url": server.url(wire), **values}
            values |= {"env": {"steps": steps}, "retry_seconds": 0}
            if as_sweep:
                framekeep.run([name], out=tmp_path, **values)
            else:
                with suppress(RunStopped):
                    play_run(name, folder, make_settings(values))
            return stack.enter_context(Record(folder))

        yield play
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert files and not any(KEY.encode() in path.read_bytes() for path in files)
