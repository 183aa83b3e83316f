"""Fixtures for tests that need a browser."""

import pytest

pytest.importorskip("playwright", reason='install the browser extra: pip install ".[browser]"')

from framekeep.env_adapters.browser.chromium import find_chromium
from framekeep.env_adapters.registry import make_environment, resolve_environments
from framekeep.shared.errors import UsageError
from framekeep.shared.settings import Settings


@pytest.fixture(scope="session")
def chromium():
    try:
        return find_chromium()
    except UsageError as error:
        pytest.skip(str(error))


@pytest.fixture
def make(chromium):
    """Makes environments, and closes them after the test."""
    made = []

    def make(name, games_dir=None, **env):
        settings = Settings(games_dir=games_dir, env=env)
        (full_name,) = resolve_environments([name], settings)
        made.append(make_environment(full_name, settings))
        return made[-1]

    yield make
    for environment in made:
        environment.close()
