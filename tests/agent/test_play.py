import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from framekeep import Action, Refused
from framekeep.agent.play.plan_text import parse_plan
from framekeep.memory.schema import CallEvent
from framekeep.shared.errors import EndReason, RunStopped
from framekeep.shared.messages import ToolCall
from tests.games import BLUE, CORRIDOR, Corridor
from tests.players import arguments_of, call, playing
from tests.solutions import defeat, level_solutions


@pytest.fixture
def player(tmp_path):
    """The corridor is 120x40, shown at 480x160."""
    with playing(CORRIDOR, tmp_path) as player:
        yield player


def played(player):
    return [turn.label for turn in player.record.turns(1)]


def test_one_action_gives_a_report_and_the_labelled_frame(player):
    result = player.play(action="right")
    [picture] = result.pictures
    assert (picture.label, picture.width, picture.height) == ("t1 f0", 480, 160)
    assert result.text.startswith("t1 RIGHT: red 40x40")


def test_a_click_lands_on_the_frame_pixel_under_it(player):
    result = player.play(action="PAINT", x=479, y=4)
    assert player.record.latest.action == Action("PAINT", {"x": 119, "y": 1})
    assert tuple(player.pixels(result.pictures[0])[4, 479]) == BLUE


def test_a_shrunk_frame_is_stored_whole_and_clicks_map_back(tmp_path):
    with playing("py:tests.games:Noise", tmp_path) as player:
        [picture] = player.play(action="CLICK", x=0, y=0).pictures
        assert (picture.width, picture.height) == (1568, 653)
        player.play(action="CLICK", x=1567, y=652)
        assert player.record.latest.action.args == {"x": 2399, "y": 999}
        assert player.record.frame(2).shape == (1000, 2400, 3)


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        ({}, "exactly one of"),
        ({"action": "RIGHT", "plan": "LEFT"}, "exactly one of"),
        ({"action": "FLY"}, "The actions are LEFT, RIGHT"),
        ({"action": "PAINT", "x": 480, "y": 0}, "x runs from 0 to 479"),
        ({"action": "PAINT", "x": 0, "y": -1}, "y from 0 to 159"),
        ({"action": "PAINT", "x": 1}, "needs y"),
        ({"action": "PAINT", "x": 1.5, "y": 2}, "valid integer"),
        ({"action": "PAINT", "x": True, "y": 2}, "valid integer"),
        ({"action": "RIGHT", "x": 1}, "takes no x"),
        ({"action": "RIGHT", "speed": 1}, "Valid here: action"),
        ({"action": "WAIT", "ticks": 6}, "at most 5"),
        ({"action": "SAY", "words": []}, "1 to 3 items"),
        ({"plan": "RIGHT SAY(forbidden)"}, "Step 2: That word is forbidden"),
        ({"plan": "RIGHT RIGHT PAINT(900,1)"}, "Step 3: x=900"),
        ({"plan": "RIGHT*999999999"}, "at most 200 steps"),
        ({"plan": "(RIGHT"}, "does not close"),
        ({"plan": "RIGHT)"}, "cannot be read"),
        ({"plan": "RIGHT*0"}, "no steps"),
        ({"plan": "PAINT(1,2,3)"}, "PAINT(x,y)"),
        ({"plan": "RIGHT", "x": 3}, "belongs to one action"),
        ({"steps": [{"action": "RIGHT", "expect": {}}]}, "`expect` needs"),
        ({"steps": [{"action": "RIGHT", "expect": {"color": "mauve", "x": 1, "y": 1}}]}, "mauve"),
        ({"steps": [{"action": "RIGHT", "expect": {"color": "A"}}]}, "go together"),
        ({"steps": [{"action": "RIGHT", "expect": {"same_as": 1}}]}, "from 0 to 0"),
        ({"steps": [{"action": "RIGHT", "expect": {"hue": 1}}]}, "Valid here: colour"),
    ],
)
def test_a_bad_call_costs_nothing_and_says_what_is_valid(player, arguments, says):
    result = player.play(**arguments)
    assert not result.ok
    assert says in result.text
    assert player.record.last_turn == 0


@pytest.mark.parametrize(
    "text", ['{"action": "RIG', "[1]", "null", '{"action":"\\ud800"}', "\ud800"]
)
def test_broken_json_never_reaches_the_game(player, text):
    assert not player.controller.call(ToolCall("id", "play", text)).ok
    assert player.record.last_turn == 0


def test_calls_whose_meaning_is_plain_are_taken(player):
    assert player.play(steps=["RIGHT", "LEFT"]).ok
    assert "`expect` failed" in player.play(action="RIGHT", expect={"changed": False}).text
    assert player.play(action="SAY", words=5).ok
    assert played(player) == ["RIGHT", "LEFT", "RIGHT", "SAY([5])"]


def test_an_unknown_tool_is_answered_with_the_nearest(player):
    assert "Did you mean inspect?" in player.inspct().text


def test_oversized_arguments_are_refused_and_not_kept(tmp_path):
    with playing(CORRIDOR, tmp_path, max_argument_bytes=2000) as player:
        assert "2,000 bytes" in player.write_guide(content="é" * 900).text
        assert len(player.record.last_event(CallEvent).arguments) == 1000


def test_the_text_form_has_repeats_groups_and_arguments(player):
    plan = "right*2, (PAINT(8, y=12) LEFT)*2; WAIT(3) SAY([\"a b\", 'c)'])"
    result = player.play(plan=plan, keep_going=True)
    paint = ["PAINT(8,12)", "LEFT"]
    assert played(player) == ["RIGHT", "RIGHT", *paint, *paint, "WAIT(3)", 'SAY(["a b","c)"])']
    assert [picture.label for picture in result.pictures] == ["t8 f0"]
    assert player.record.turn(7).frame_count == 3


def test_what_history_prints_can_be_played_again(player):
    player.play(plan='RIGHT*3 PAINT(8,12) SAY("\\"é\\"")', keep_going=True)
    first = played(player)
    plan = player.history(view="attempts").text.partition("going on: ")[2]
    player.play(plan=f"AGAIN {plan}", keep_going=True)
    assert played(player) == [*first, "AGAIN", *first]


@given(st.text("RIGHTPAIN()*,=[]\"' \\019x", max_size=30))
def test_any_text_is_a_plan_or_is_refused(text):
    try:
        steps = parse_plan(text, Corridor.spec)
    except Refused as refusal:
        assert str(refusal)
    else:
        assert all(step["action"] in ("RIGHT", "PAINT") for step in steps)


def test_a_plan_stops_where_nothing_changes_unless_told_to_go_on(player):
    result = player.play(plan="RIGHT LEFT LEFT RIGHT")
    assert played(player) == ["RIGHT", "LEFT", "LEFT"]
    assert "Stopped after step 3 of 4: t3 changed nothing" in result.text
    assert '"keep_going": true' in result.text
    assert "Stopped" not in player.play(plan="LEFT LEFT RIGHT", keep_going=True).text
    assert player.record.last_turn == 6


def test_a_plan_stops_at_game_over_and_only_a_restart_follows(player):
    result = player.play(plan="RIGHT JUMP AGAIN RIGHT", keep_going=True)
    assert "Stopped after step 2 of 4: GAME_OVER" in result.text
    assert "last alive at t1" in result.text
    assert "Available: AGAIN" in player.play(action="RIGHT").text
    player.play(plan="AGAIN RIGHT")
    assert played(player) == ["RIGHT", "JUMP", "AGAIN", "RIGHT"]


REGION = {"x": 0, "y": 60, "width": 40, "height": 40}


@pytest.mark.parametrize(
    ("expect", "failure"),
    [
        ({"color": "#dc2828", "x": 50, "y": 80}, None),
        ({"colour": "B", "x": 50, "y": 80}, None),
        ({"color": "DC2828", "x": 10, "y": 80}, "(10,80) is grey, not DC2828"),
        ({"changed": True, "region": REGION}, None),
        ({"changed": False, "region": REGION}, "the region 40x40 at (0,60) changed"),
        ({"changed": True, "region": REGION | {"x": 200}}, "did not change"),
        ({"changed": False}, "the picture changed"),
        ({"same_as": 0, "region": REGION | {"x": 200}}, None),
        ({"same_as": 0}, "the picture is not as at t0"),
    ],
)
def test_a_plan_stops_at_a_failed_expectation(player, expect, failure):
    result = player.play(steps=[{"action": "RIGHT", "expect": expect}, {"action": "RIGHT"}])
    assert player.record.last_turn == (1 if failure else 2)
    assert (failure or "t2: ") in result.text


def test_a_step_that_is_expected_to_change_nothing_does_not_stop_the_plan(player):
    player.play(steps=[{"action": "WAIT", "expect": {"changed": False}}, {"action": "RIGHT"}])
    assert played(player) == ["WAIT", "RIGHT"]


def test_the_action_limit_is_exact_in_the_middle_of_a_plan(tmp_path):
    with playing(CORRIDOR, tmp_path, max_actions=3) as player:
        assert "action limit" in player.play(plan="RIGHT*5").text
        assert not player.play(action="RIGHT").ok
        assert (player.record.last_turn, player.controller.ended) == (3, EndReason.MAX_ACTIONS)
        assert player.inspect(views=[{}]).ok


def test_a_plan_stops_at_a_new_level_and_shows_the_finished_one(tmp_path):
    first = [arguments_of(action) for action in level_solutions("glacier")[0]]
    with playing("demo:glacier", tmp_path) as player:
        player.write_guide(content="rules")
        player.write_working(content="plan")
        result = player.play(steps=[*first, {"action": "ACTION1"}])
        count = player.record.latest.frame_count
        assert "level 1 complete\nStopped" in result.text
        assert "Level 2 of 5" in result.text
        labels = [f"t{len(first)} f{index}" for index in (count - 2, count - 1)]
        assert [picture.label for picture in result.pictures] == labels
        assert player.read_guide().text == "rules"
        assert (tmp_path / "WORKING.md").read_text() == ""
        assert [v.content for v in player.record.note_versions()] == ["rules", "plan", ""]


def test_a_restart_that_would_be_refused_stops_the_plan_before_it(tmp_path):
    with playing("demo:glacier", tmp_path) as player:
        player.play(steps=[arguments_of(action) for action in defeat("glacier")])
        assert "RESET is not available now" in player.play(plan="RESET RESET").text
        assert played(player).count("RESET") == 1


def test_the_level_limit_is_a_multiple_of_the_baseline(tmp_path):
    with playing("demo:prism", tmp_path, max_level_factor=1.5) as player:
        player.play(plan="A6(0,0)*9", keep_going=True)
        assert player.record.header.spec.baselines[0] == 3
        assert (player.record.last_turn, player.controller.ended) == (5, "max_level_actions")


def test_where_the_benchmark_charges_a_refused_action_costs_a_step(tmp_path):
    with playing("py:tests.games:Charging", tmp_path) as player:
        result = player.play(action="FLY")
        assert not result.ok
        assert "costs a step" in result.text
        player.play(action="JUMP")
        assert not player.play(action="FLY").ok
        assert played(player) == ["WAIT", "JUMP"]


def test_a_crash_in_the_game_ends_the_run_and_keeps_the_record(tmp_path):
    with (
        pytest.raises(RunStopped, match="a bug in the game") as stop,
        playing("py:tests.games:Broken", tmp_path) as player,
    ):
        player.play(plan="RIGHT*5")
    assert stop.value.reason == EndReason.ENVIRONMENT_ERROR
    with playing("py:tests.games:Broken", tmp_path) as player:
        assert played(player) == ["RIGHT", "RIGHT"]
        assert player.record.pending[0] == Action("RIGHT")


def test_the_player_is_never_told_which_game_it_is(tmp_path):
    with playing("demo:glacier", tmp_path) as player:
        controller = player.controller
        results = [
            controller.call(call(name, **args)) for name, args in controller.examples.items()
        ]
        assert all(result.ok for result in results)
        said = [controller.prompt, controller.tools, controller.briefing(), results]
        assert "glacier" not in json.dumps(said, default=vars).lower()
