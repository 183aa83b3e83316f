"""What a player is told of its steps, and where it finds the rest."""

import numpy as np
import pytest

from framekeep import ActionSpec, EnvSpec, Observation
from tests.games import BLUE, CORRIDOR, GREY, RED
from tests.players import playing

STAGE = "py:tests.agent.test_narrator:Stage"


class Stage:
    """Each action lights a square for one frame, and advances a counter."""

    spec = EnvSpec("Watch.", list(map(ActionSpec, ("FLASH", "BLINK", "WIN"))), levels=2, scale=1)

    def reset(self, seed):
        self.spent = 0
        return Observation([self.draw(0)])

    def step(self, action):
        self.spent += 1
        frames = [self.draw(side) for side in (0, 20 if action.name == "FLASH" else 2, 0)]
        return Observation(frames, levels_completed=int(action.name == "WIN"))

    def draw(self, side):
        frame = np.full((64, 64, 3), GREY, np.uint8)
        frame[:side, :side], frame[-1, self.spent :] = RED, BLUE
        return frame


def test_history_has_the_full_reports_of_a_plan(tmp_path):
    with playing(CORRIDOR, tmp_path / "plan") as player:
        assert player.play(plan="RIGHT RIGHT").text.startswith("t1: ")
        listed = player.history(start_turn=1).text.splitlines()
    with playing(CORRIDOR, tmp_path / "singly") as player:
        assert listed == [player.play(action="RIGHT").text.splitlines()[0] for _ in range(2)]
    assert all("moved right" in line for line in listed)


def test_a_page_of_reports_is_bounded(tmp_path):
    with playing(CORRIDOR, tmp_path) as player:
        player.play(plan="(RIGHT LEFT)*60")
        *lines, more = player.history(start_turn=80, limit=128).text.splitlines()
        assert (len(lines), more) == (32, "For more, use start_turn=112.")
        assert all("moved" in line for line in lines)


def test_without_reports_the_steps_of_a_plan_name_their_actions(tmp_path):
    with playing(CORRIDOR, tmp_path, reports=False) as player:
        assert player.play(plan="RIGHT LEFT").text.startswith("t1 RIGHT\nt2 LEFT\n")


def test_a_winning_step_points_at_its_animation(tmp_path):
    with playing(STAGE, tmp_path) as player:
        assert "It was won within t1: inspect it" in player.play(action="WIN").text


@pytest.mark.parametrize(
    ("plan", "settings", "labels"),
    [
        ("FLASH", {}, ["t1 f1", "t1 f2"]),
        ("BLINK", {}, ["t1 f2"]),
        ("FLASH FLASH", {}, ["t1 f1", "t2 f2"]),
        ("FLASH FLASH", {"fold_plans": False}, ["t2 f2"]),
        ("FLASH", {"key_frames": False}, ["t1 f2"]),
    ],
)
def test_something_large_in_one_actions_animation_is_shown(tmp_path, plan, settings, labels):
    with playing(STAGE, tmp_path, **settings) as player:
        assert [picture.label for picture in player.play(plan=plan).pictures] == labels


def test_a_plan_ends_with_the_counter(tmp_path):
    with playing(STAGE, tmp_path, fold_plans=False) as player:
        lines = player.play(plan="BLINK*5").text.splitlines()
        assert lines[4:6] == ["t5: no lasting change", "Now: counter 59/64."]
