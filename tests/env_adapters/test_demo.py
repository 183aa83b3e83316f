import subprocess
import sys

import numpy as np
import pytest

from framekeep.env_adapters.arc.rules import SPEC, EngineGame
from framekeep.env_adapters.demo import GAMES, LEVELS, board, fireflies
from framekeep.env_adapters.demo.engine import start_game
from framekeep.env_adapters.demo.glacier import Lake
from framekeep.env_adapters.demo.prism import Optics
from framekeep.env_adapters.demo.puzzle import shortest_solution
from framekeep.env_adapters.registry import make_environment, resolve_environments
from framekeep.shared.errors import UsageError
from framekeep.shared.game import Action, State
from framekeep.shared.settings import Settings
from tests.solutions import defeat, level_solutions, solution

UP, DOWN, LEFT, RIGHT = board.KEY_MOVES


def play(game, actions, seed=0):
    return [game.reset(seed), *map(game.step, actions)]


def bundled(name):
    return make_environment(f"demo:{name}", Settings())


def after(puzzle, *actions):
    state = puzzle.start
    for action in actions:
        state = puzzle.play(state, action)[-1]
    return state


def same_frames(one, other):
    return np.array_equal(one.frames, other.frames)


def test_all_names_every_game_and_a_typo_gets_a_hint():
    assert resolve_environments(["demo:all"], Settings()) == [f"demo:{name}" for name in GAMES]
    with pytest.raises(UsageError, match="Did you mean demo:prism"):
        resolve_environments(["demo:prizm"], Settings())


def test_the_games_do_not_import_the_slow_toolkit():
    code = "import sys, framekeep.env_adapters.demo; print('arc_agi' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


@pytest.mark.parametrize("name", GAMES)
def test_the_solution_wins_on_the_engine_in_exactly_the_baseline_counts(name):
    game = bundled(name)
    seen = play(game, solution(name))
    levels = [observation.levels_completed for observation in seen[:-1]]
    assert seen[-1].state is State.WIN
    assert [levels.count(level) for level in range(game.spec.levels)] == game.spec.baselines
    assert game.spec.baseline_source == "shortest solution"


@pytest.mark.parametrize("name", GAMES)
def test_a_game_draws_the_same_frames_whatever_the_seed(name):
    one, other = (play(bundled(name), solution(name), seed) for seed in (0, 7))
    assert all(map(same_frames, one, other))


@pytest.mark.parametrize(("name", "level"), [(n, i) for n in GAMES for i in range(len(LEVELS[n]))])
def test_every_level_can_be_lost_and_then_won(name, level):
    game, solutions = bundled(name), level_solutions(name)
    opening = play(game, [action for done in solutions[:level] for action in done])[-1]
    assert [game.step(action) for action in defeat(name, level)][-1].state is State.GAME_OVER
    assert np.array_equal(game.step(Action("RESET")).frames, opening.frames[-1:])
    assert [game.step(action) for action in solutions[level]][-1].levels_completed == level + 1


def test_the_search_finds_the_shorter_way_and_says_when_there_is_none():
    assert shortest_solution(Lake("P.. ... H..")) == [DOWN]
    with pytest.raises(ValueError, match="No sequence"):
        shortest_solution(Lake("P#H"))


def test_the_penguin_slides_to_snow_and_the_igloo_opens_after_the_last_fish():
    lake = Lake("fP.*.H")
    assert after(lake, RIGHT).penguin == (3, 0)
    assert after(lake, RIGHT, RIGHT).penguin == (4, 0)
    assert shortest_solution(lake) == [LEFT, RIGHT, RIGHT]


def test_thin_ice_bears_the_penguin_once():
    lake = Lake("Px.#H")
    assert lake.outcome(after(lake, RIGHT)) is State.PLAYING
    assert lake.outcome(after(lake, RIGHT, LEFT)) is State.GAME_OVER


@pytest.mark.parametrize(("text", "won"), [(">.Y", True), (">.G", False), (">gG", True)])
def test_a_gem_needs_light_of_its_own_colour(text, won):
    assert (Optics(text).outcome(Optics.start) is State.WIN) == won


def test_geared_mirrors_turn_together_and_plain_ones_alone():
    optics = Optics(">(/)")
    assert after(optics, board.click_on((1, 0))) == {(1, 0), (3, 0)}
    assert after(optics, board.click_on((2, 0))) == {(2, 0)}


def test_a_click_off_the_board_changes_nothing():
    corners = [Action("ACTION6", {"x": x, "y": y}) for x in (0, 63) for y in (0, 63)]
    opening, *later = play(bundled("prism"), corners)
    assert all(same_frames(opening, observation) for observation in later)


def test_only_an_early_animation_tells_the_way_through_a_late_marsh():
    """In a twin game the way through level 4 forks the other way, and no final frame shows it."""
    rows = fireflies.GREEN.text.split()
    assert rows[:3] == ["3oo.#oo4", "..o..o.#", "#.oooo.."]
    rows[:3] = ["3o..#oo4", ".oo..o.#", "#.oooo.."]
    marsh = fireflies.GREEN._replace(text=" ".join(rows))
    levels = list(fireflies.LEVELS)
    levels[0] = fireflies.Crossing(marsh, "1", "2", jar=True)
    levels[3] = fireflies.Crossing(marsh, "3", "4", jar=False)
    game = bundled("fireflies")
    twin = EngineGame(lambda _seed: start_game("twin", levels), SPEC)
    to_the_fork = [action for way in level_solutions("fireflies")[:3] for action in way] + [RIGHT]

    pairs = list(zip(play(game, to_the_fork), play(twin, to_the_fork), strict=True))

    assert all(np.array_equal(one.frames[-1], other.frames[-1]) for one, other in pairs)
    assert [turn for turn, pair in enumerate(pairs) if not same_frames(*pair)] == [1]
    assert len(to_the_fork) == 34
    for step, survivor, victim in [(RIGHT, game, twin), (DOWN, twin, game)]:
        assert play(survivor, [*to_the_fork, step])[-1].state is State.PLAYING
        assert play(victim, [*to_the_fork, step])[-1].state is State.GAME_OVER
