import itertools

import pytest

from framekeep import UsageError
from framekeep.agent.presets import PRESETS, make_settings
from tests.players import arguments_of, playing
from tests.solutions import solution

NOTES = ["read_guide", "read_working", "write_guide", "write_working", "save_compact_checkpoint"]
LADDER = [name for name in PRESETS if name.startswith("ladder")]


@pytest.mark.parametrize(
    ("preset", "tools", "most_pictures"),
    [
        ("ladder-1-official", ["play"], 0),
        ("ladder-2-images", ["play"], 7),
        ("ladder-3-long", ["play"], 7),
        ("ladder-4-compaction", ["play"], 7),
        ("ladder-5-notes", ["play", *NOTES], 7),
        ("ladder-6-memory", ["play", "inspect", "history", *NOTES], 1),
        ("paper", ["play", "inspect", "read_pixels", "history", *NOTES], 1),
    ],
)
def test_each_rung_has_its_own_surface_and_can_win(tmp_path, preset, tools, most_pictures):
    scale = make_settings({"preset": preset}).scale or 8
    with playing("demo:fireflies", tmp_path, preset=preset) as player:
        assert [tool.name for tool in player.controller.tools] == tools
        assert not player.play(plan="A1 A2").ok
        results = [player.play(**arguments_of(action, scale)) for action in solution("fireflies")]
        assert player.controller.ended == "win"
        assert max(len(result.pictures) for result in results) == most_pictures
        assert not any("moved" in result.text for result in results)


def test_the_official_rung_shows_the_grid_as_text(tmp_path):
    with playing("demo:prism", tmp_path, preset="ladder-1-official") as player:
        rows = player.controller.briefing()[-1].splitlines()[1:]
        grid = [[int(symbol, 16) for symbol in row.split()] for row in rows]
        assert grid == player.record.frame(0).tolist()
        assert not player.play(action="ACTION6", x=64, y=0).ok


def test_the_ladder_has_seven_different_rungs_and_ends_at_the_paper():
    assert len(LADDER) == 7
    assert all(PRESETS[a] != PRESETS[b] for a, b in itertools.pairwise(LADDER))
    assert PRESETS[LADDER[-1]] == PRESETS["paper"]


def test_given_values_override_a_preset_and_tools_add_to_it():
    settings = make_settings({"preset": "toolbox", "tools": "a, b", "scale": 4})
    assert (settings.tools, settings.scale) == (("auto", "a", "b"), 4)


@pytest.mark.parametrize(
    ("values", "says"),
    [
        ({"preset": "papr"}, "Did you mean paper"),
        ({"max_action": 1}, "'max_action'. Did you mean max_actions"),
        ({"price": {"input": 1, "ouput": 2}}, "'price.ouput'. Did you mean price.output"),
        ({"max_actions": -1}, "max_actions = -1"),
        ({"guide": "x" * 70_000}, "65"),
    ],
)
def test_a_bad_setting_is_named(values, says):
    with pytest.raises(UsageError, match=says):
        make_settings(values)
