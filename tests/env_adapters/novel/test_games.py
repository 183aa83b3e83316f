import hashlib
import subprocess
from functools import cache

import numpy as np
import pytest

from framekeep.cli import rules
from framekeep.env_adapters import novel
from framekeep.env_adapters.demo.puzzle import BreadthFirstSearch
from framekeep.env_adapters.novel import generate
from framekeep.env_adapters.novel.game import novel_game
from framekeep.env_adapters.registry import make_environment, resolve_environments
from framekeep.evaluation.scoring.scores import score_run
from framekeep.evaluation.verify import verify_run
from framekeep.shared.errors import UsageError
from framekeep.shared.game import Action, State
from framekeep.shared.settings import Settings
from tests.hosts.common import FRAMEKEEP
from tests.players import arguments_of, playing

KEYS, CLICKS, MIXED = SEEDS = (2, 20, 3)
DIGESTS = {"2.40": {2: "252ea47433a10f46", 20: "e6602cc27136629b", 3: "a1779869c259299f"}}
"""Of every frame of each seed's solution. A version's digests never change: add a new version."""

game_of = cache(novel_game)


def solution(seed):
    return [action for level in game_of(seed).levels for action in level.solution]


def framekeep(*arguments):
    command = [*FRAMEKEEP, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=120)


def resolved(name):
    return resolve_environments([f"novel:{name}"], Settings())


def test_no_key_is_said_to_have_a_direction(tmp_path):
    with playing(f"novel:{KEYS}", tmp_path) as player:
        described = player.controller.tools[0].description
    assert all(f"ACTION{key}: a direction;" in described for key in "1234")


def test_a_name_is_a_seed_a_range_or_a_split():
    assert resolved("007") == ["novel:7"]
    assert resolved("9-11") == ["novel:9", "novel:10", "novel:11"]
    train, validation, test = (set(resolved(split)) for split in novel.SPLITS)
    assert len(train | validation | test) == len(train) + len(validation) + len(test) == 10_150


@pytest.mark.parametrize(
    ("name", "complaint"),
    [
        *((name, "Write novel:SEED") for name in ["all", "-3", "1.5", "1-", "٣", "9" * 5000]),
        ("5-2", "Write novel:2-5"),
        ("0-99999999999", "at most 10,000"),
    ],
    ids=lambda value: value[:12],
)
def test_a_bad_name_is_refused_with_the_cause(name, complaint):
    with pytest.raises(UsageError, match=complaint):
        resolved(name)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_seed_is_the_same_game_everywhere(seed):
    env = make_environment(f"novel:{seed}", Settings())
    digest = hashlib.sha256()
    for observation in [env.reset(seed), *map(env.step, solution(seed))]:
        digest.update(np.array(observation.frames).tobytes())
    assert digest.hexdigest()[:16] == DIGESTS[env.spec.version][seed]


@pytest.mark.parametrize("seed", SEEDS)
def test_the_solution_wins_through_the_controller_and_verifies(seed, tmp_path):
    with playing(f"novel:{seed}", tmp_path) as player:
        assert all(player.play(**arguments_of(action)).ok for action in solution(seed))
        run = score_run(player.record)
        assert player.record.latest.state is State.WIN
        assert player.record.header.spec.version == novel.VERSION
    assert (run.measure, run.score) == ("efficiency against a shortest solution", 100)
    assert run.level_actions == run.level_baselines
    assert verify_run(tmp_path).ok


def test_there_are_games_of_keys_of_clicks_and_of_both():
    def kinds(seed):
        return {move.name == "ACTION6" for move in game_of(seed).levels[0].moves}

    assert [kinds(KEYS), kinds(CLICKS), kinds(MIXED)] == [{False}, {True}, {False, True}]


@pytest.mark.parametrize("seed", SEEDS)
def test_levels_bring_in_one_mechanic_each_and_then_combine_them(seed):
    game = game_of(seed)
    first, *teaching, last_but_one, last = (list(level.design.mechanics) for level in game.levels)
    assert (first, teaching) == ([], [[each] for each in game.rules.others])
    assert min(len(last_but_one), len(last)) >= 2
    assert {*last_but_one, *last} == set(game.rules.others)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_search_over_the_real_actions_finds_nothing_shorter(seed):
    level = game_of(seed).levels[0]

    def steps(board):
        state = level.start._replace(board=board)
        if board.outcome is State.PLAYING:
            yield from ((move, level.play(state, move)[-1].board) for move in level.moves)

    states = BreadthFirstSearch(level.start.board, steps).states()
    assert next(n for n, board in states if board.outcome is State.WIN) == len(level.solution)


@pytest.mark.parametrize("seed", SEEDS)
def test_each_level_has_pads_of_its_own(seed):
    game = game_of(seed)
    pads = {pad for each in game.rules.seal.pads for pad in each}
    laid = [pad for level in game.levels for pad in level.design.start.ground if pad in pads]
    assert len(laid) == len(set(laid)) == game.rules.seal.count * len(game.levels)


def test_the_bar_shows_each_action_and_its_end_loses_until_reset():
    env = make_environment(f"novel:{CLICKS}", Settings())
    opening = env.reset(0)
    budget = game_of(CLICKS).levels[0].design.budget
    seen = [env.step(Action("ACTION6", {"x": 0, "y": 0})) for _ in range(budget)]
    assert [each.state for each in seen] == [State.PLAYING] * (budget - 1) + [State.GAME_OVER]
    assert len({each.frames[-1].tobytes() for each in [opening, *seen]}) == budget + 1
    assert np.array_equal(env.step(Action("RESET")).frames, opening.frames)


def test_once_much_work_is_spent_only_light_rules_are_drawn(monkeypatch):
    monkeypatch.setattr(generate, "GAME_WORK", -1)
    others = generate.generate(MIXED).rules.others
    assert len(others) == 2
    assert max(each.states for each in others) <= 4


def test_a_researcher_can_print_the_rules(capsys):
    with pytest.raises(UsageError, match="no rules in words"):
        rules.command("demo:prism")
    rules.command(f"novel:{KEYS}")
    printed = capsys.readouterr().out
    game = game_of(KEYS)
    assert all(each.rule in printed for each in [game.rules.goal, *game.rules.mechanics])
    assert f"Level {len(game.levels)}:" in printed


def test_a_player_in_a_shell_sees_neither_the_seed_nor_the_rules(tmp_path_factory):
    out, seed = tmp_path_factory.mktemp("out"), 987654321
    try:
        replies = [
            framekeep("start", f"novel:{seed}", "--out", out),
            framekeep("call", out, "history", "{}"),
        ]
    finally:
        replies.append(framekeep("stop", out))
    assert [reply.returncode for reply in replies] == [0, 0, 0]
    said = "".join(reply.stdout + reply.stderr for reply in replies)
    paths = " ".join(str(path.relative_to(out)) for path in out.rglob("*"))
    assert ".png" in said
    for secret in (str(seed), "novel:", "hero", "shortest"):
        assert secret not in said + paths
