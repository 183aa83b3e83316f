import numpy as np
import pytest

from framekeep.env_adapters.blocks import Blocks, BlockScene
from framekeep.env_adapters.check import check_environment
from framekeep.shared.errors import Refused, UsageError
from framekeep.shared.game import POINT, Action, ActionSpec, Colour, EnvSpec, Observation

PALETTE = [Colour("black", "000000"), Colour("grey", "999999"), Colour("red", "FF0000")]


class Board:
    """A click clears a cell."""

    spec = EnvSpec("Clear it.", [ActionSpec("click", params=POINT)], PALETTE)

    def __init__(self, grid):
        self.grid = np.array(grid, np.uint8)
        self.clicks = []

    def reset(self, seed):
        return Observation([self.grid.copy()], score=0)

    def step(self, action):
        before = self.grid.copy()
        self.clicks.append((action.args["x"], action.args["y"]))
        self.grid[action.args["y"], action.args["x"]] = 0
        return Observation([before, self.grid.copy()], score=len(self.clicks))


def click(x, y):
    return Action("click", {"x": int(x), "y": int(y)})


def red_pixels(picture):
    return np.argwhere(picture[..., 0].astype(int) > picture[..., 2] + 50)[:, ::-1]


@pytest.mark.parametrize("shape", [(64, 64), (5, 9), (100, 70)])
def test_every_cell_shows_whatever_stands_around_it(shape):
    grid = np.random.default_rng(0).choice([0, 1, 2], shape, p=[0.15, 0.1, 0.75]).astype(np.uint8)
    ids = BlockScene(*shape, PALETTE).ids(grid, floor=0)
    assert np.bincount(ids[ids >= 0] // 4, minlength=grid.size).min() >= 20


@pytest.mark.parametrize("cell", [(0, 0), (63, 0), (0, 63), (63, 63), (17, 40)])
def test_a_click_on_any_face_of_a_block_reaches_its_cell(cell):
    grid = np.zeros((64, 64))
    grid[cell[1], cell[0]] = 2
    seen = []
    board = Board(grid)
    board.validate = lambda action: seen.append((action.args["x"], action.args["y"]))
    env = Blocks(board)
    points = red_pixels(env.reset(0).frames[0])
    for point in points:
        env.validate(click(*point))
    assert len(seen) > 100 and set(seen) == {cell}
    before, after = env.step(click(*points[0])).frames
    assert board.clicks == [cell]
    assert len(red_pixels(before)) and not len(red_pixels(after))


def test_a_click_beside_the_scene_is_refused():
    env = Blocks(Board(np.zeros((64, 64))))
    env.reset(0)
    with pytest.raises(Refused, match="on a block"):
        env.validate(click(0, 0))


def test_a_planned_click_still_lands_after_its_block_has_sunk():
    board = Board([[2, 0], [0, 0]])
    env = Blocks(board)
    highest = click(*red_pixels(env.reset(0).frames[0])[0])
    env.validate(highest)
    env.step(highest)
    with pytest.raises(Refused):
        env.validate(highest)
    env.step(highest)
    assert board.clicks == [(0, 0), (0, 0)]


def test_the_scene_passes_the_check():
    report = check_environment(lambda: Blocks(Board(np.eye(64) * 2)), steps=3)
    assert report.ok and report.actions_played == 6


@pytest.mark.parametrize(("shape", "message"), [((4, 4, 3), "palette"), ((129, 4), "up to 128")])
def test_frames_that_it_cannot_show(shape, message):
    with pytest.raises(UsageError, match=message):
        Blocks(Board(np.zeros(shape))).reset(0)
