"""The small game in a games folder, and the real toolkit to play it with."""

import json
import logging
import os
import shutil
import subprocess
import sys
from pathlib import Path

from arcengine import GameAction

from framekeep.agent.presets import make_settings
from framekeep.agent.runner import play_run
from framekeep.env_adapters.arc import toolkit

WALK, STROLL = "wk01-0123abcd", "st02-4567cdef"
ENV = f"arc:{WALK}"
BASELINES = [3, 3, 5]
SOURCE = Path(__file__).with_name("walk_game.py")

RIGHT, LEFT, DIE, RESET, UNOFFERED = ["ACTION4"], ["ACTION3"], ["ACTION5"], ["RESET"], ["ACTION1"]
CLICK = ["ACTION6", 5, 7]
SHORTEST = [RIGHT] * 9
WINDING = [CLICK, RIGHT, RIGHT, RIGHT, DIE, RESET, RIGHT, RIGHT, RIGHT, LEFT, RESET, *[RIGHT] * 4]
"""A win with a click, a death and a restart: 3, 6 and 6 actions."""
WINDING_SCORE = (100 + 2 * 25 + 3 * 100 * (5 / 6) ** 2) / 6


def metadata(game_id):
    return {"game_id": game_id, "class_name": "Walk", "baseline_actions": BASELINES}


def write_games(folder):
    for game_id in (WALK, STROLL):
        home = folder.joinpath(*game_id.split("-"))
        home.mkdir(parents=True)
        (home / "metadata.json").write_text(json.dumps(metadata(game_id)))
        shutil.copy(SOURCE, home / "walk.py")
    return folder


def arcade(games, recordings="unused"):
    """The toolkit, offline."""
    assert "OPERATION_MODE" not in os.environ
    return toolkit.load("Arcade")(
        operation_mode=toolkit.load("OperationMode").OFFLINE,
        environments_dir=str(games),
        recordings_dir=str(recordings),
        logger=logging.Logger("quiet", logging.CRITICAL),
    )


def toolkit_play(games, actions, recordings, game_id=WALK, **options):
    """Play with the toolkit alone. Returns its runs of the game, and its recording."""
    official = arcade(games, recordings)
    game = official.make(game_id, save_recording=True, **options)
    for name, *point in actions:
        game.step(GameAction.from_name(name), dict(zip("xy", point, strict=False)))
    return official.get_scorecard().environments[0].runs, game._recording_filename


def replay_of(actions, folder):
    """The model that plays these actions."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "trace.json").write_text(json.dumps({"actions": actions}))
    return f"replay/{folder / 'trace.json'}"


def our_play(games, actions, folder, **values):
    model = replay_of(actions, folder.with_name(f"{folder.name}-trace"))
    play_run(ENV, folder, make_settings({"model": model, "games_dir": games, **values}))
    return folder


def command(*arguments):
    return [sys.executable, "-m", "framekeep", *map(str, arguments)]


def framekeep(*arguments, **options):
    return subprocess.run(command(*arguments), capture_output=True, text=True, **options)
