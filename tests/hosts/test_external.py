"""What every outside player shares, without their processes."""

import pytest

from framekeep import UsageError
from framekeep.agent.presets import make_settings
from framekeep.hosts.external import open_player, place_run
from framekeep.hosts.shell import handler
from framekeep.memory.record import Record
from framekeep.memory.schema import EndEvent
from framekeep.shared.errors import RunStopped
from tests.games import CORRIDOR
from tests.hosts.common import GAME

RIGHT = '{"action": "RIGHT"}'


def opened(out, env=CORRIDOR, **values):
    settings = make_settings({"model": "shell", **values})
    return open_player(*place_run(env, out, settings), settings)


def request(tool, arguments="", caller="first"):
    return {"id": caller, "tool": tool, "arguments": arguments, "command": "framekeep call RUN"}


def end_reason(out):
    with Record(out / "run-1") as record:
        return record.end_reason


def test_calls_without_an_action_are_limited_until_the_limit_is_raised(tmp_path):
    with opened(tmp_path, max_idle_calls=2) as player:
        calls = [("history", ""), ("play", RIGHT), *[("history", "")] * 2, ("play", RIGHT)]
        assert [player.call(*call).ok for call in calls] == [True] * 4 + [False]
        assert player.call("briefing", "").ok
    assert end_reason(tmp_path) == "max_idle_calls"
    with opened(tmp_path, max_idle_calls=3) as player:
        assert player.call("play", RIGHT).ok
    assert end_reason(tmp_path) == "paused"


def test_time_is_limited(tmp_path):
    with opened(tmp_path, max_seconds=1e-9) as player:
        assert "max_seconds" in player.call("play", RIGHT).text
    assert end_reason(tmp_path) == "max_time"


def test_a_finished_game_can_be_looked_at_without_limit(tmp_path):
    with opened(tmp_path, max_idle_calls=1) as player:
        player.call("play", '{"plan": "RIGHT*11"}')
        assert all(player.call("history", "").ok for _ in range(3))
    assert end_reason(tmp_path) == "win"


def test_the_end_is_recorded_at_once_and_only_once(tmp_path):
    with opened(tmp_path) as player:
        player.call("play", '{"plan": "RIGHT*11"}')
        assert end_reason(tmp_path) == "win"
    with Record(tmp_path / "run-1") as record:
        assert record.count(EndEvent) == 1


def test_an_interrupt_pauses_the_run_and_reaches_the_caller(tmp_path):
    with pytest.raises(KeyboardInterrupt), opened(tmp_path):
        raise KeyboardInterrupt
    assert end_reason(tmp_path) == "paused"


def test_a_fault_that_the_caller_catches_still_ends_the_run(tmp_path):
    with pytest.raises(RunStopped), opened(tmp_path, "py:tests.games:Broken") as player:
        for call in [("play", '{"plan": "RIGHT*3"}'), ("history", "")]:
            with pytest.raises(RunStopped, match="a bug in the game"):
                player.call(*call)
    assert end_reason(tmp_path) == "environment_error"


def test_several_runs_are_open_at_once(tmp_path):
    with opened(tmp_path / "a") as first, opened(tmp_path / "b") as second:
        first.call("play", '{"plan": "RIGHT*11"}')
        second.call("play", RIGHT)
    assert [end_reason(tmp_path / name) for name in "ab"] == ["win", "paused"]


def test_each_game_gets_a_folder_of_its_own(tmp_path):
    for env, name in [(CORRIDOR, "run-1"), (GAME, "run-2"), (CORRIDOR, "run-1")]:
        with opened(tmp_path, env) as player:
            assert player.controller.recorder.folder.name == name
    with pytest.raises(UsageError, match="Name one"):
        opened(tmp_path, "demo:all")


def test_pictures_do_not_pile_up_and_no_name_is_used_twice(tmp_path, monkeypatch):
    monkeypatch.setattr(handler, "PICTURES_KEPT", 3)
    paths = []
    with opened(tmp_path) as player:
        for _ in range(5):
            shell = handler.ShellHandler(player)
            paths.append(shell.answer(request("play", RIGHT))["parts"][-1]["path"])
            shell.note_receipt()
    assert len(set(paths)) == 5
    assert sorted(map(str, (tmp_path / "run-1" / "pictures").iterdir())) == paths[2:]


@pytest.mark.parametrize("tool", ["history", "briefing"])
def test_a_player_hears_of_a_play_whose_result_it_missed(tmp_path, tool):
    with opened(tmp_path) as player:
        shell = handler.ShellHandler(player)
        shell.answer(request("play", RIGHT))
        answer = shell.answer(request(tool, caller="second"))
    assert "went from t0 to t1" in answer["parts"][0]


def test_a_play_sent_again_after_a_crash_is_not_replayed_if_another_call_came_first(tmp_path):
    with opened(tmp_path) as player:
        handler.ShellHandler(player).answer(request("play", RIGHT))
    with opened(tmp_path) as player:
        shell = handler.ShellHandler(player)
        shell.answer(request("history", caller="second"))
        shell.note_receipt()
        answer = shell.answer(request("play", RIGHT))
        assert player.controller.game.latest.number == 1
        assert "went from t0 to t1" in answer["parts"][0]
