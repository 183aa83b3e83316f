"""Playing in the page, through the real `framekeep play`."""

import re

from playwright.sync_api import expect

from framekeep import open_run
from framekeep.cli import baselines
from framekeep.evaluation.scoring.collect import collect
from framekeep.evaluation.verify import verify_run
from tests.games import CORRIDOR
from tests.players import playing
from tests.solutions import level_solutions
from tests.viewer.runs import command, person_playing

KEYS = {
    "ACTION1": "ArrowUp",
    "ACTION2": "ArrowDown",
    "ACTION3": "ArrowLeft",
    "ACTION4": "ArrowRight",
}


def at_turn(page, turn):
    expect(page.locator(".where")).to_contain_text(f"t{turn} ")


def click_cell(page, x, y, width=64, height=64):
    box = page.locator("canvas.frame").bounding_box()
    across, down = (x + 0.5) / width, (y + 0.5) / height
    page.mouse.click(box["x"] + across * box["width"], box["y"] + down * box["height"])


def test_a_level_is_won_by_keyboard_across_a_stop_and_becomes_a_baseline(page, tmp_path):
    first, *rest = level_solutions("glacier")[0]
    with command("play", "demo:glacier", "--out", tmp_path) as (process, address):
        page.goto(address)
        at_turn(page, 0)
        page.keyboard.press(KEYS[first.name])
        at_turn(page, 1)
        # A past turn takes no action: its keys step through the run.
        page.get_by_label("Previous turn").click()
        expect(page.get_by_role("button", name="ACTION4")).to_be_disabled()
        page.keyboard.press("ArrowRight")
        at_turn(page, 1)
    assert process.returncode == 0
    with command("play", "demo:glacier", "--out", tmp_path) as (process, address):
        page.goto(address)
        at_turn(page, 1)
        for action in rest:
            page.keyboard.press(KEYS[action.name])
        expect(page.locator(".facts")).to_contain_text("Levels1 / 5")
        expect(page.locator(".fact", has_text="Actions")).to_have_text(f"Actions{1 + len(rest)}")
    with open_run(tmp_path) as run:
        assert [turn.action for turn in run.turns[1:]] == [first, *rest]
        assert (run.score.model, run.score.level_scores[0]) == ("human", 100)
        assert verify_run(run.path, None).ok
    with playing("demo:glacier", tmp_path / "second", model="human") as player:
        for action in (first, *rest):
            player.play(action=action.name)
    baselines.command([tmp_path], tmp_path / "new/people.csv")
    scores = collect([tmp_path], baselines_file=tmp_path / "new/people.csv")
    assert [(score.level_scores[0], score.score) for score in scores] == [(100, None)] * 2
    assert scores[0].no_score == "baselines cover only 1 of its 5 levels"


def test_a_player_comes_back_to_the_present_and_learns_nothing_by_stopping(page, tmp_path):
    page.set_viewport_size({"width": 360, "height": 640})
    first, second, *_ = level_solutions("glacier")[0]
    with person_playing("demo:glacier", tmp_path) as (address, stop):
        page.goto(address)
        at_turn(page, 0)
        for part in (page.locator("canvas.frame"), *(page.get_by_text(name) for name in KEYS)):
            expect(part).to_be_in_viewport(ratio=1)
        page.keyboard.press(KEYS[first.name])
        at_turn(page, 1)
        page.get_by_label("Previous turn").click()
        expect(page.locator(".status")).to_contain_text("This is an earlier view")
        page.get_by_label("Last turn").click()
        expect(page.locator(".status")).to_have_text("")
        page.keyboard.press(KEYS[second.name])
        at_turn(page, 2)
        stop()
        for _ in range(2):
            expect(page.locator(".state")).to_have_text("paused")
            expect(page.locator(".status")).to_contain_text("Play has stopped")
            expect(page.locator(".fact")).to_have_text(
                ["Levels0 / 5", "Actions2", re.compile("Cost")]
            )
            expect(page.locator(".log, .move")).to_have_count(0)
            page.reload()
        for route in ("text", "moves/1", "map/1"):
            url = address.replace("?", f"api/{route}?run={tmp_path.name}&")
            assert page.evaluate("async url => (await fetch(url)).status", url) == 409


def test_a_level_is_won_by_click_and_the_page_outlasts_the_run(page, tmp_path):
    clicks = level_solutions("prism")[0]
    limit = ("--max-actions", len(clicks))
    with command("play", "demo:prism", "--out", tmp_path, *limit) as (process, address):
        page.goto(address)
        at_turn(page, 0)
        for action in clicks:
            click_cell(page, action.args["x"], action.args["y"])
        expect(page.locator(".state")).to_have_text("max actions")
        expect(page.locator(".log")).to_contain_text("Level 2 of 5")
        assert re.match(r"Ended by max_actions after \d+ actions. Score", process.stdout.readline())
    assert process.returncode == 0
    with open_run(tmp_path) as run:
        assert [turn.action for turn in run.turns[1:]] == clicks
        assert run.score.levels_completed == 1


def test_any_declared_action_has_a_button_and_fields(page, tmp_path):
    with person_playing(CORRIDOR, tmp_path) as (address, _):
        page.goto(address)
        at_turn(page, 0)
        page.get_by_label("ticks").fill("many")
        page.keyboard.press("Enter")
        refusal = 'ticks takes a whole number, not "many". Nothing was played.'
        expect(page.locator(".status")).to_have_text(refusal)
        expect(page.locator(".status")).to_be_in_viewport(ratio=1)
        page.get_by_label("ticks").fill("9")
        page.get_by_role("button", name="WAIT").click()
        expect(page.get_by_role("status").last).to_contain_text("ticks must be at most 5")
        page.get_by_label("words").fill("hello, 42")
        page.keyboard.press("Enter")
        expect(page.get_by_role("status").last).to_have_text("hello 42")
        expect(page.get_by_label("words")).to_be_focused()
        expect(page.get_by_label("words")).to_have_value("")
        click_cell(page, 100, 5, 120, 40)
        page.get_by_role("button", name="JUMP").click()
        expect(page.locator(".controls button:visible")).to_have_text(["AGAIN"])
        expect(page.get_by_role("button", name="AGAIN")).to_be_focused()
    with open_run(tmp_path) as run:
        played = [(turn.action.name, turn.action.args) for turn in run.turns[1:]]
    assert played == [
        ("SAY", {"words": ["hello", "42"]}),
        ("PAINT", {"x": 100, "y": 5}),
        ("JUMP", {}),
    ]


def test_a_choice_is_played_by_its_key_and_a_drag_by_two_clicks(page, tmp_path):
    with person_playing("py:tests.viewer.runs:KeysAndDrags", tmp_path) as (address, _):
        page.goto(address)
        at_turn(page, 0)
        page.keyboard.press("Tab")
        page.keyboard.press("ArrowLeft")
        page.locator(".choices button", has_text="right").click()
        page.get_by_role("button", name="press", exact=True).click()
        page.keyboard.press("Space")
        click_cell(page, 1, 2, 16, 16)
        click_cell(page, 13, 14, 16, 16)
        expect(page.locator(".points i")).to_have_count(2)
    with open_run(tmp_path) as run:
        assert [turn.action.args for turn in run.turns[1:]] == [
            {"keys": ["left"]},
            {"keys": ["right"]},
            {"keys": ["Space"]},
            {"x": 1, "y": 2, "to_x": 13, "to_y": 14, "slowly": False},
        ]
