"""What changes a run's setup hash, and what does not."""

import dataclasses
import itertools

import pytest

from framekeep import ActionSpec
from framekeep.agent.play import schema as play_schema
from framekeep.evaluation.scoring.fingerprint import setup_hash
from framekeep.memory.schema import PLAY_TEMPLATE, TOOLS
from framekeep.shared.messages import ToolSpec
from tests.games import CORRIDOR, Corridor
from tests.players import playing


@pytest.fixture
def setup(tmp_path):
    numbers = itertools.count()

    def setup(env=CORRIDOR, **settings):
        with playing(env, tmp_path / str(next(numbers)), **settings) as player:
            return setup_hash(player.record)

    return setup


def test_games_seeds_paths_and_plumbing_share_a_hash(setup, tmp_path):
    plumbing = {"games_dir": tmp_path, "base_url": "http://127.0.0.1:1", "retries": 1}
    assert setup() == setup("demo:prism") == setup(seed=9) == setup(**plumbing)
    assert setup(model="replay/a.json") == setup(model="replay/b.json")


def test_whatever_the_player_meets_changes_it(setup):
    changes = [{}, {"prompt": "Win."}, {"guide": "Go."}, {"inspect": False}, {"max_actions": 9}]
    changes += [{"model": "chat/a"}, {"effort": "low"}, {"context_tokens": 50_000}]
    assert len({setup(**change) for change in changes}) == len(changes)


def test_new_wording_in_the_prompt_or_a_tool_changes_it(setup, monkeypatch):
    hashes = {setup()}
    monkeypatch.setattr("framekeep.agent.prompts._GO_ON", "Other words.")
    hashes.add(setup())
    monkeypatch.setattr("framekeep.inspect_tools.read_pixels.MAX_SAMPLES", 7)
    hashes.add(setup())
    monkeypatch.setattr(play_schema, "_PLANS", f"{play_schema._PLANS} Plan far ahead.")
    assert len(hashes | {setup()}) == 4


def test_questions_of_the_first_release_share_a_hash_whatever_their_answers(tmp_path):
    hashes = set()
    for number, about in enumerate(["a letter", "a number"]):
        spec = dataclasses.replace(Corridor.spec, still=True, actions=[ActionSpec("SAY", about)])
        tool = ToolSpec("play", play_schema.play_description(spec, plans=False), {})
        with playing(CORRIDOR, tmp_path / str(number)) as player:
            player.record.set(TOOLS, [tool])
            player.record.set(PLAY_TEMPLATE, None)
            hashes.add(setup_hash(player.record))
    assert len(hashes) == 1
