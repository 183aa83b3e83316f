"""Reports say nothing false and leave no changed pixel out; and the check of that can fail."""

import json
import logging
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from framekeep.inspect_tools.changes import Box, Diff, Transient, describe
from framekeep.inspect_tools.changes.pixels import Planes
from tests.inspect_tools.report_check import WORDING, check_run, faults, text_faults
from tests.inspect_tools.test_changes import scene


def random_run(seed, rgb):
    """Sprites that move, turn, come, go and overlap, on a view that scrolls, with a counter."""
    rng = np.random.default_rng(seed)
    height, width = rng.integers(26, 70, 2)
    palette = rng.integers(0, 256, (12, 3), np.uint8)
    world = np.zeros((height + 40, width + 40), np.uint8)
    for y, x in rng.integers(0, world.shape, (rng.choice([0, 8, 150]), 2)):
        world[y : y + rng.integers(1, 7), x : x + rng.integers(1, 7)] = rng.integers(1, 4)
    camera, sprites = np.array([20, 20]), [random_sprite(rng) for _ in range(rng.integers(1, 7))]

    def draw(spent):
        scene = world.copy()
        for (y, x), pixels in sprites:
            spot = scene[y : y + pixels.shape[0], x : x + pixels.shape[1]]
            pixels = pixels[: spot.shape[0], : spot.shape[1]]
            np.copyto(spot, pixels, where=pixels > 0)
        view = scene[camera[0] : camera[0] + height, camera[1] : camera[1] + width]
        view[-1], view[-1, :spent] = 10, 11
        return palette[view] if rgb else view

    yield [draw(0)], True, False
    for turn in range(1, 12):
        frames = []
        for _ in range(rng.choice([1, 1, 1, 3])):
            disturb(rng, sprites, camera, world)
            frames.append(draw(turn))
        yield frames, False, False


def random_sprite(rng):
    colours = [*rng.integers(3, 10, rng.integers(1, 4))] * 4 + [0]
    return rng.integers(18, 50, 2), rng.choice(colours, rng.integers(1, 9, 2)).astype(np.uint8)


def disturb(rng, sprites, camera, world):
    for event in rng.choice(["move"] * 5 + ["turn", "swap", "paint", "scroll", "noise"], 2):
        index = rng.integers(len(sprites))
        place, pixels = sprites[index]
        if event == "move":
            sprites[index] = np.clip(place + rng.integers(-5, 6, 2), 0, 60), pixels
        elif event == "turn":
            sprites[index] = place, np.rot90(pixels[:: rng.choice([1, -1])], rng.integers(4))
        elif event == "swap":
            sprites[index] = random_sprite(rng)
        elif event == "paint":
            pixels[pixels > 0] = rng.integers(3, 10)
        elif event == "scroll":
            camera[:] = np.clip(camera + rng.integers(-6, 7, 2), 0, 40)
        else:
            world[rng.random(world.shape) < rng.choice([0.001, 0.001, 0.01, 0.2])] = 2


@given(seed=st.integers(0, 2**32), rgb=st.booleans())
def test_reports_on_random_scenes_are_true_and_complete(seed, rgb):
    for change in list(check_run(random_run(seed, rgb)))[1:]:
        assert describe(change, WORDING, brief=True)


def test_the_random_scenes_bring_out_every_kind_of_fact():
    changes = [change for seed in range(30) for change in check_run(random_run(seed, False))]
    text = " ".join(describe(change, WORDING) for change in changes)
    kinds = "moved rotated hidden appeared vanished became changed shifted animation counter more"
    assert [kind for kind in kinds.split() if kind not in text] == []


@given(
    seed=st.integers(0, 2**32),
    shape=st.tuples(st.integers(1, 12), st.integers(1, 12)),
    colours=st.integers(1, 4),
)
def test_reports_on_tiny_noisy_frames_are_true_and_complete(seed, shape, colours):
    frames = np.random.default_rng(seed).integers(0, colours, (6, *shape), np.uint8)
    assert len(list(check_run(([f], turn == 0, False) for turn, f in enumerate(frames)))) == 6


@given(seed=st.integers(0, 2**32), size=st.tuples(st.integers(1, 3), st.integers(1, 3)))
def test_a_figures_copies_are_all_found_in_reading_order(seed, size):
    grid = np.random.default_rng(seed).integers(0, 2, (9, 14), np.uint8)
    planes, box = Planes(grid), Box(4, 3, *size)
    places = (Box(x, y, *size) for y, x in np.ndindex(grid.shape) if (x, y) != box[:2])
    alike = [each for each in places if np.array_equal(grid[each.slices], grid[box.slices])]
    assert list(planes.copies(planes.parts(planes.canvas.filled(box)), box)) == alike


def test_a_large_figure_is_not_looked_for_pixel_by_pixel():
    class Counting(Planes):
        reads = 0

        def __getitem__(self, colour):
            self.reads += 1
            return super().__getitem__(colour)

    grid, box = np.zeros((100, 100), np.uint8), Box(30, 30, 40, 40)
    grid[box.slices] = 1
    planes = Counting(grid)
    assert not any(planes.copies({1: planes.canvas.filled(box)}, box))
    assert planes.reads < 20


def moved_and_recoloured():
    before = np.zeros((20, 30), np.uint8)
    after = before.copy()
    before[2:5, 2:4], after[2:5, 7:9] = 1, 1
    before[10:12, 20:25], after[10:12, 20:25] = 2, 3
    *_, change = check_run([([before], True, False), ([after], False, False)])
    return change, [before], [after]


def with_move(account, **fields):
    return replace(account, moves=((replace(account.moves[0][0], **fields),),))


def with_patch(account, **fields):
    return replace(account, patches=(replace(account.patches[0], **fields),))


@pytest.mark.parametrize(
    ("name", "lie", "fault"),
    [
        ("account", lambda a: with_move(a, target=Box(8, 2, 2, 3)), "false: a move"),
        ("account", lambda a: with_move(a, colours=(4,)), "false: a move's colours"),
        ("account", lambda a: with_patch(a, new=(4,)), "false: new colours"),
        ("account", lambda a: with_patch(a, boxes=(Box(20, 10, 4, 2),)), "unaccounted: 2"),
        ("account", lambda a: replace(a, moves=()), "unaccounted: 12"),
        ("account", lambda a: Diff(), "unaccounted: 22"),
        ("same_as", lambda _: 0, "false: same as"),
        ("effective", lambda _: False, "false: ineffective"),
        ("transient", lambda _: Transient((0,), (Box(0, 0, 9, 9),), (1,), 0.1), "false: anim"),
    ],
)
def test_the_check_catches_a_false_or_missing_fact(name, lie, fault):
    change, finals, frames = moved_and_recoloured()
    vars(change)[name] = lie(getattr(change, name))
    assert any(found.startswith(fault) for found in faults(change, finals, frames))


@pytest.mark.parametrize(
    ("truth", "lie"),
    [("right 40", "right 16"), ("56,16", "56,64"), ("c2 ", "c5 "), ("40x16", "32x16")],
)
def test_the_check_catches_false_words(truth, lie):
    change, finals, frames = moved_and_recoloured()
    text = describe(change, WORDING)
    assert text_faults(text.replace(truth, lie), change, finals, frames)


@pytest.mark.parametrize(
    ("before", "after", "truth", "lie"),
    [
        ([(1, 5, 5, 6, 2)], [(1, 5, 5, 8, 2)], "grew to 64x16", "grew to 72x16"),
        ([(1, 5, 5, 6, 2)], [(1, 5, 5, 8, 2)], "grew", "shrank"),
        ([(1, 5, 5, 4, 4), (2, 9, 5, 4, 4)], [(2, 9, 5, 4, 4)], "c2 at 72,40", "c3 at 72,40"),
        ([(1, 5, 5, 4, 4), (2, 9, 5, 4, 4)], [(2, 9, 5, 4, 4)], "c2 at 72,40", "c2 at 8,8"),
    ],
)
def test_the_check_catches_a_false_size_or_cover(before, after, truth, lie):
    finals, frames = [scene(*before)], [scene(*after)]
    *_, change = check_run([(finals, True, False), (frames, False, False)])
    text = describe(change, WORDING).replace(truth, lie)
    assert text_faults(text, change, finals, frames)


def replay(trace, games):
    from arc_agi import Arcade, OperationMode
    from arcengine import GameAction

    arcade = Arcade(
        operation_mode=OperationMode.OFFLINE,
        environments_dir=str(games),
        logger=logging.getLogger(__name__),
    )
    np.random.seed(0)
    game = arcade.make(trace["game_id"])
    seen = game.observation_space
    yield np.array(seen.frame, np.uint8), True, False
    for name, *point in trace["actions"]:
        levels = seen.levels_completed
        seen = game.step(GameAction[name], data=dict(zip("xy", point, strict=False)))
        yield np.array(seen.frame, np.uint8), seen.levels_completed != levels, name == "RESET"


def test_reports_on_the_reference_traces_are_true_and_complete(reference_data, arc_games):
    totals = Counter()
    for path in sorted((reference_data / "traces").glob("*.json")):
        turns = replay(json.loads(path.read_bytes()), arc_games)
        ticks = [bool(change.ticked) for change in check_run(turns)]
        totals.update(actions=len(ticks) - 1, with_counter=sum(ticks) >= 10)
    assert totals["actions"] == 11_431
    assert totals["with_counter"] >= 22
