import json

import pytest

import framekeep
from framekeep.agent.play.actions import make_move
from framekeep.inspect_tools.render.coordinates import Coordinates
from framekeep.inspect_tools.render.geometry import Geometry
from framekeep.memory.record import Record
from framekeep.memory.schema import EndEvent
from framekeep.models.replay import as_arguments
from framekeep.shared.game import Action, ActionSpec, Param, State
from framekeep.shared.messages import Picture
from framekeep.shared.model import Status
from tests.games import CORRIDOR
from tests.players import playing
from tests.solutions import solution

MOVES = [[action.name, *action.args.values()] for action in solution("prism")]


def replay(tmp_path, moves, encoding="utf-8", **settings):
    trace = tmp_path / "trace.json"
    trace.write_text(json.dumps({"game_id": "prism", "actions": moves}), encoding)
    summary = framekeep.run("demo:prism", model=f"replay/{trace}", out=tmp_path / "out", **settings)
    return summary["runs"][0]


@pytest.mark.parametrize("settings", [{"context_images": 5}, {"scale": 3}, {"encoding": "utf-16"}])
def test_a_trace_wins_through_handoffs_and_at_any_scale(tmp_path, settings):
    run = replay(tmp_path, MOVES, **settings)
    assert (run["end_reason"], run["score"], run["marks"]) == ("win", 100, ["replayed"])
    assert bool(run["handoffs"]) == ("context_images" in settings)


@pytest.mark.parametrize("bad", [["ACTION1"], ["ACTION6", 64, 0], ["ACTION6", -1, 0], ["JUMP"]])
def test_a_refused_step_stops_the_replay_with_its_number(tmp_path, bad):
    run = replay(tmp_path, [*MOVES[:2], bad, *MOVES[2:]])
    assert (run["end_reason"], run["actions"]) == ("replay_refused", 2)
    with Record(tmp_path / "out" / "demo-prism") as record:
        assert record.last_event(EndEvent).message.startswith("Step 3 of the replay")


def test_a_trace_that_runs_out_ends_the_run(tmp_path):
    run = replay(tmp_path, MOVES[:4])
    assert (run["end_reason"], run["actions"]) == ("player_done", 4)


def test_a_run_of_any_game_can_be_replayed(tmp_path):
    with playing(CORRIDOR, tmp_path / "first") as player:
        player.play(plan="PAINT(479,3) WAIT(2) SAY([a,b]) RIGHT*11", keep_going=True)
        actions = [turn.action for turn in player.record.turns()]
    framekeep.run(CORRIDOR, model=f"replay/{tmp_path / 'first'}", out=tmp_path / "again")
    with framekeep.open_run(tmp_path / "again") as run:
        assert [turn.action for turn in run.turns] == actions
        assert run.score.end_reason == "win"


def test_lists_of_points_are_replayed_on_the_cells_that_were_recorded():
    draw = ActionSpec("draw", params=[Param(f"{axis}s", axis, items=(1, 4)) for axis in "xy"])
    recorded = Action("draw", {"xs": [3, 60], "ys": [10, 0]})
    status = Status(0, State.PLAYING, 0, ["draw"], Picture("t0", 512, 256, {}), (64, 32), [draw])
    given = as_arguments(recorded, status)
    assert given.pop("action") == "draw"
    assert make_move(draw, given, Coordinates.of(Geometry(64, 32, 512, 256))).action == recorded
