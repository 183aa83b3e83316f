"""Folded results, expectations in a plan's text, and stops on a surprise."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from framekeep import Refused
from framekeep.agent.play.folding import turn_list
from framekeep.agent.play.plan_text import parse_plan
from framekeep.agent.presets import PRESETS, make_settings
from framekeep.inspect_tools.changes import Tracker
from tests.players import playing
from tests.yard import BOARD, WHITE, YARD, Yard

SWITCHES = {
    "fold_plans": "what repeated",
    "stops": "stop_on_surprise",
    "objects": "'objects'",
    "grids": "set_grid",
    "closer_look": "'zoom'",
}


@pytest.fixture
def player(tmp_path):
    with playing(YARD, tmp_path, tiles=False) as player:
        yield player


def test_a_cycle_is_one_line_and_the_plan_ends_with_where_things_are(player):
    assert player.play(plan="(RIGHT LEFT)*20 RIGHT").text.splitlines() == [
        "blue/white 48x48: right 64 each RIGHT; left 64 each LEFT",
        "t41: same as t1",
        "Now: blue/white at 136,136.",
        "[t41 f0]",
    ]
    assert len(player.history(start_turn=10, end_turn=41).text.splitlines()) == 32


def test_every_exception_keeps_its_turn(player):
    plan = "DOWN*4 RIGHT*2 RIGHT LEFT*2 DOWN*2 RIGHT"
    journey, *rest = player.play(plan=plan, keep_going=True).text.splitlines()
    assert journey.startswith("blue/white 48x48: down 64 each DOWN; right 64 t5,12; left 64 t8-9")
    assert rest[:2] == ["t6: blue/white 48x48 right 256 up 256 to 392,136", "t7: no change"]
    assert re.search(r"covering yellow t11|t11: .*yellow", "\n".join([journey, *rest]))
    assert rest[-2] == "Now: blue/white at 328,264."


class Timed(Yard):
    """With a bar that each action shortens."""

    spent = -1

    def observe(self, text=""):
        self.spent += 1
        seen = super().observe()
        seen.frames[0][-1, self.spent :] = WHITE
        return seen


def test_a_counter_is_introduced_though_the_picture_returns(tmp_path):
    with playing("py:tests.agent.test_plans:Timed", tmp_path) as player:
        text = player.play(plan="(RIGHT LEFT)*3").text
    assert "t3: counter 488 (the white strip" in text
    assert text.count("same as") == 1


def test_like_changes_at_the_clicks_and_the_games_words_are_said_once(player):
    lines = player.play(plan="PAINT(160,220) PAINT(160,350) PAINT(350,350)").text.splitlines()
    assert re.fullmatch("t1-3: .*64x64 at the click.*", lines[0])
    assert lines[1:] == ["t1-3: the game says: splash", "[t3 f0]"]


def test_nothing_of_a_finished_level_is_said_to_be_somewhere_now(player):
    text = player.play(plan="RIGHT*3 NEXT").text
    assert "right 64 t1-3\nt4, level 1 complete\n" in text
    assert "Now:" not in text
    assert "Level 2 of 3." in text


@given(st.sets(st.integers(1, 40), min_size=1))
def test_a_list_of_turns_loses_none(turns):
    read = []
    words = turn_list(sorted(turns))
    for first, second, last in re.findall(r"(\d+)(?:(?:,(\d+),\.\.\.,|-)(\d+))?", words):
        stride = int(second) - int(first) if second else 1
        read += range(int(first), int(last or first) + 1, stride)
    assert read == sorted(turns)


@pytest.mark.parametrize(
    ("plan", "turns", "says"),
    [
        ("RIGHT*2[blue at 220,160] DOWN", 3, ""),
        ("RIGHT*2 [ Blue at (200, 136) ] DOWN", 3, ""),
        ("RIGHT*2[blue at 100,160] DOWN", 2, "(100,160) is grey, not blue"),
        ("RIGHT[changed]*7", 6, "did not change"),
        ("(RIGHT LEFT)[same as t0]*2", 4, ""),
        ("(RIGHT DOWN)*2[same as t0] UP", 4, "not as at t0"),
        ("LEFT[unchanged] RIGHT", 2, ""),
        ("RIGHT[mauve at 1,1]", 0, "no colour 'mauve'"),
        ("RIGHT[blue at 900,1]", 0, "x runs from 0 to 511"),
        ("RIGHT[blue at c1r0]", 0, "no grid of tiles"),
        ("RIGHT[]", 0, "is no expectation"),
        ("RIGHT[changed]*2[changed]", 0, "one expectation"),
        ("[changed] RIGHT", 0, "cannot be read"),
    ],
)
def test_expectations_in_the_text(player, plan, turns, says):
    text = player.play(plan=plan).text
    assert player.record.last_turn == turns
    assert says in text if says else "Stopped" not in text


@given(st.lists(st.sampled_from([*"()[]*2, ", "UP", "PAINT", "c1r2", "changed"]), max_size=12))
def test_any_text_with_brackets_and_tiles_is_a_plan_or_is_refused(words):
    try:
        steps = parse_plan("".join(words), Yard.spec, lambda *tile: tile, expectations=True)
    except Refused as refusal:
        assert str(refusal)
    else:
        assert all(step["action"] in ("UP", "PAINT") for step in steps)


@pytest.mark.parametrize(
    ("plan", "stop", "says"),
    [
        ("DOWN*4 RIGHT*2 LEFT", 6, "RIGHT did not move things as it did before"),
        ("DOWN*2 RIGHT*4", 5, "yellow was"),
        ("DOWN PAINT(420,420) DOWN", 2, "red showed for the first time"),
        ("DOWN PAINT(420,420)[changed] DOWN", 3, ""),
        ("DOWN*3 UP*3", 6, ""),
    ],
)
def test_a_surprise_stops_a_plan_only_on_request(tmp_path, plan, stop, says):
    for name, flag in (("asked", True), ("not", False)):
        with playing(YARD, tmp_path / name) as player:
            player.play(plan="RIGHT*2 LEFT*2")
        with playing(YARD, tmp_path / name) as player:
            text = player.play(plan=plan, stop_on_surprise=flag).text
            if flag and says:
                assert f"a surprise at t{4 + stop}: {says}" in text
                assert player.record.last_turn == 4 + stop
            else:
                assert "Stopped" not in text


def test_a_habit_is_known_without_reports(tmp_path):
    with playing(YARD, tmp_path, reports=False) as player:
        player.play(plan="RIGHT*2 LEFT*2")
        text = player.play(plan="DOWN*4 RIGHT*2 LEFT", stop_on_surprise=True).text
    assert "a surprise at t10: RIGHT did not move things as it did before" in text


def test_earlier_turns_are_not_followed_again_for_each_plan(player, monkeypatch):
    player.play(plan="(RIGHT LEFT)*10")
    player.play(plan="RIGHT LEFT", stop_on_surprise=True)
    read, observe = [], Tracker.observe

    def counted(tracker, turn, *frames, **facts):
        read.append(turn)
        return observe(tracker, turn, *frames, **facts)

    monkeypatch.setattr(Tracker, "observe", counted)
    player.play(plan="RIGHT LEFT", stop_on_surprise=True)
    assert set(read) == {22, 23, 24}


class Trap(Yard):
    """A click on any tile steps there, but one on the coin leads back to the start."""

    def step(self, action):
        place = (action.args["x"] - 8) // 8, (action.args["y"] - 16) // 8
        self.place = (0, 0) if place == (3, 2) else place
        return self.observe()


@pytest.mark.parametrize(("flag", "turns"), [(True, 5), (False, 6)])
def test_a_return_to_the_start_is_told_and_is_a_surprise(tmp_path, flag, turns):
    with playing("py:tests.agent.test_plans:Trap", tmp_path) as player:
        player.set_grid(region=BOARD, columns=6, rows=5)
        player.play(action="PAINT", x=160, y=160)
        plan = " ".join(f"PAINT({tile})" for tile in ("c2r0", "c2r1", "c2r2", "c3r2", "c1r0"))
        text = player.play(plan=plan, stop_on_surprise=flag).text
        assert player.record.last_turn == turns
    assert re.search("t5: .*back to its start at c0r0", text)
    assert ("a surprise at t5: blue jumped back to its start" in text) == flag


@pytest.mark.parametrize("reports", [True, False])
def test_changes_are_promised_only_where_they_are_reported(tmp_path, reports):
    with playing(YARD, tmp_path, reports=reports) as player:
        assert ("each step's changes" in player.controller.tools[0].description) == reports


def test_a_scroll_is_a_surprise_only_with_a_click_to_come(tmp_path):
    with playing("py:tests.yard:Drift", tmp_path) as player:
        assert "Stopped" not in player.play(plan="SHIFT*3 POKE(9,9)").text
        assert "Stopped" not in player.play(plan="SHIFT*3", stop_on_surprise=True).text
        text = player.play(plan="SHIFT*3 POKE(9,9)", stop_on_surprise=True).text
        assert "after step 1 of 4: a surprise at t8: the scene shifted" in text


@pytest.mark.parametrize("off", SWITCHES)
def test_each_part_can_be_switched_off_and_is_off_in_the_papers_presets(tmp_path, off):
    with playing(YARD, tmp_path, **{off: False}) as player:
        told = f"{player.controller.prompt} {player.controller.tools}"
        assert [name for name, word in SWITCHES.items() if word not in told] == [off]
        assert player.play(plan="RIGHT*3").text.startswith("t1: ") == (off == "fold_plans")
        assert player.play(plan="LEFT[changed]").ok == (off != "stops")
    on = [name for name in PRESETS if getattr(make_settings({"preset": name}), off)]
    assert on == ["default", "toolbox"]
