"""Runs that several of the viewer's tests read."""

import pytest

from tests.games import CORRIDOR
from tests.players import arguments_of, playing
from tests.solutions import level_solutions
from tests.viewer.runs import story


@pytest.fixture(scope="session")
def sweep(tmp_path_factory):
    """`story`, `direct` (its first level at once), `corridor` (RGB), and `glacier` (animated)."""
    folder = tmp_path_factory.mktemp("sweep")
    story(folder / "story")
    for name, game in (("direct", "prism"), ("glacier", "glacier")):
        with playing(f"demo:{game}", folder / name) as player:
            for action in level_solutions(game)[0]:
                player.play(**arguments_of(action))
    with playing(CORRIDOR, folder / "corridor") as player:
        player.play(action="RIGHT")
        player.play(action="PAINT", x=402, y=22)
        player.play(action="WAIT", ticks=3)
    return folder
