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


def part(number, x, dx, width, y=20, **fields):
    source = Box(x, y, width, 6)
    mask = np.ones((6, width), bool)
    return (Move(source, source.shifted(dx, 0), mask, (RED,), id=number, **fields),)


def test_the_parts_of_a_patroller_are_one_thing_and_the_player_is_another():
    steps = []
    for turn, (x, dx) in enumerate([(0, 6), (6, 6), (12, -6), (6, -6), (0, 6)]):
        moves = part(1, x, dx, 5), part(2, x + 5, dx, 1), part(3, x, dx, 4, y=22)
        action = "R" if dx > 0 else "L"
        for each, label in zip(moves, ("WAIT", "WAIT", action), strict=True):
            steps.append(PlayedStep(turn, label, Diff(moves=(each,)), [], "", None, False))
    [track] = roaming(tracks_of(steps))
    assert {group[0].id for _, group in track} == {1, 2}


def test_a_patrollers_return_to_its_start_keeps_its_line():
    steps = []
    for turn, (x, dx) in enumerate([(0, 6), (6, 6), (12, -6), (6, 6), (12, -12)]):
        parts = part(1, x, dx, 5, back_at_start=dx == -12), part(2, x + 5, dx, 1)
        steps.append(PlayedStep(turn, "WAIT", Diff(moves=parts), [], "", None, False))
    [track] = roaming(tracks_of(steps))
    assert [step.turn for step, group in track if group[0].id == 1] == [0, 1, 2, 3]


def test_a_crowds_moves_are_not_each_compared_with_every_other(monkeypatch):
    compared, overlaps = [], Box.overlaps
    monkeypatch.setattr(Box, "overlaps", lambda *boxes: compared.append(1) or overlaps(*boxes))
    steps = []
    for turn in range(100):
        x, dx = (6, -6) if turn % 2 else (0, 6)
        parts = part(1, x, dx, 5), part(2, x + 5, dx, 1), part(3, x, dx, 4, y=40)
        steps.append(PlayedStep(turn, "WAIT", Diff(moves=parts), [], "", None, False))
    assert len(roaming(tracks_of(steps))) == 1
    assert len(compared) < 1000


def test_unlike_groups_that_go_different_ways_do_not_share_a_line():
    def turn(red, blue):
        reds = block(RED, red, 2), block(RED, red, 12)
        return scene(*reds, block(BLUE, blue, 30), block(BLUE, blue, 40))

    turns = turn(0, 40), turn(4, 40), turn(8, 40), turn(8, 36), turn(8, 32)
    lines = folded(*turns, actions="AABB")
    assert lines[:2] == ["red pieces: right 4 t1-2", "blue pieces: left 4 t3-4"]


def test_a_group_is_not_taken_for_the_thing_whose_number_is_its_colours():
    moves = part(RED, 0, 6, 5), part(20, 0, -6, 3, y=30) + part(21, 0, -6, 3, y=40)
    assert len(tracks_of([PlayedStep(1, "WAIT", Diff(moves=moves), [], "", None, False)])) == 2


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


def test_a_thing_that_began_by_pushing_another_is_named_by_its_own_colour():
    places = [(4, 10, 8), (8, 10, 12), (8, 14, 12), (8, 18, 12), (12, 18, 12)]
    turns = (scene(block(BLUE, x, y), (RED, crate, 9, 5, 5)) for x, y, crate in places)
    assert folded(*turns, actions="RDDR")[0].startswith("blue")
