"""What each release promised. Add to these tests, and never loosen one.

They ask for at least what was released, so additions pass. They use only what a user can: the
command, the public names, HTTP and the stored files.
"""

import shutil
from pathlib import Path

import pytest

from tests.models.server import KEY, WIRES

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.fixture
def stored(tmp_path):
    """Gives a copy of the fixture with that name and format."""

    def stored(name, format=1):
        return Path(shutil.copytree(FIXTURES / f"format-{format}" / name, tmp_path / name))

    return stored


@pytest.fixture
def keys(no_real_keys, monkeypatch):
    for wire in WIRES:
        monkeypatch.setenv(f"{wire.upper()}_API_KEY", KEY)
