"""Fixtures for the providers' tests. A file about one provider overrides `wire`."""

from contextlib import ExitStack, closing

import pytest

from tests.models.server import KEY, WIRES, Server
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
