"""A folded plan hides no news, and says nothing that is no longer true."""

import numpy as np

from framekeep.agent.play.folding import Folder
from framekeep.agent.play.movers import PlayedStep, roaming, tracks_of
from framekeep.agent.play.whereabouts import Whereabouts
from framekeep.inspect_tools.changes import Box, Diff, Move
from tests.inspect_tools.test_changes import BLUE, GREEN, GREY, RED, WHITE, YELLOW, scene
from tests.inspect_tools.test_objects_that_last import WORDING, block, play


def folded(*turns, actions):
    folder = Folder(WORDING)
    for turn, change in enumerate(play(*turns, actions=actions)[1:], 1):
        folder.add(turn, actions[turn - 1], change)
    return folder.lines()


def lamp(x, phase):
    """A tile of three stripes, whose colours go round."""
    inks = [GREEN, YELLOW, WHITE]
    return [(inks[(phase + n) % 3], x + n * (n + 1) // 2, 30, n + 1, 6) for n in range(3)]


def test_a_change_in_a_quiet_place_is_told_though_its_like_keeps_happening_elsewhere():
    turns = [scene(block(RED, 4 * n), *lamp(10, n), *lamp(40, n >= 5)) for n in range(8)]
    lines = folded(*turns, actions="R" * 7)
    assert any(line.startswith("t5: ") and "40,30" in line for line in lines)
    assert any(line.endswith("other changes within 6x6 at 10,30") for line in lines)


def test_a_blocked_step_is_known_by_what_its_action_does_later():
    turns = [scene(block(RED, x), *lamp(40, n >= 1)) for n, x in enumerate([4, 4, 8, 12])]
    journey, blocked = folded(*turns, actions="RRR")
    assert journey == "red 4x4: right 4 t2-3"
    assert blocked.startswith("t1: red did not move; ")


def test_a_series_of_turns_is_written_out_or_begun():
    turns = [
        scene(block(RED, 4 * (n // 2)), block(BLUE, 4 * ((n + 1) // 2), 30)) for n in range(11)
    ]
    assert folded(*turns, actions="R" * 10) == [
        "blue 4x4: right 4 t1,3,...,9",
        "red 4x4: right 4 t2,4,...,10",
    ]


def test_the_parts_of_a_patroller_are_one_thing_and_the_player_is_another():
    def move(number, x, dx, width, y=20):
        source = Box(x, y, width, 6)
        mask = np.ones((6, width), bool)
        return (Move(source, source.shifted(dx, 0), mask, (RED,), id=number),)

    steps = []
    for turn, (x, dx) in enumerate([(0, 6), (6, 6), (12, -6), (6, -6), (0, 6)]):
        moves = move(1, x, dx, 5), move(2, x + 5, dx, 1), move(3, x, dx, 4, y=22)
        action = "R" if dx > 0 else "L"
        for each, label in zip(moves, ("WAIT", "WAIT", action), strict=True):
            steps.append(PlayedStep(turn, label, Diff(moves=(each,)), [], "", None, False))
    [track] = roaming(tracks_of(steps))
    assert {group[0].id for _, group in track} == {1, 2}


def test_a_thing_that_left_unseen_is_not_said_to_be_there():
    there = scene(block(RED, 8))
    left = scene(block(RED, 8), (GREY, 9, 11, 1, 1), block(GREY, 12))
    for last, expected in ((there, "red at 8,10"), (left, "")):
        whereabouts, changes = Whereabouts(), play(scene(block(RED, 4)), there, last)
        for change in changes:
            whereabouts.add(change)
        assert whereabouts.describe(changes[-1], WORDING) == expected


def test_animations_of_several_frames_are_said_once():
    def turn(x, colour):
        flashes = [scene(block(RED, x), block(colour, at, 30)) for at in (20, 40)]
        return [*flashes, scene(block(RED, x))]

    turns = scene(block(RED, 0)), turn(4, GREEN), turn(8, YELLOW)
    assert "t1-2: animation" in folded(*turns, actions="RR")
