"""Any palette game shown as a 3D scene: each cell is a block, and clicks are mapped back."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from framekeep.env_adapters.protocol import Closes, Environment, Validates
from framekeep.shared.errors import Refused, UsageError
from framekeep.shared.game import Action, Colour, EnvSpec, Frame, Observation, palette_bytes

MAX_CELLS = 128
"""The longest side of a grid."""

# The camera is a parallel projection from the front right. These are picture pixels, for a grid of
# 64 cells; smaller grids are enlarged.
_ACROSS = np.array([10, 2])
_TOWARDS = np.array([-4, 9])
_MARGIN = 16
_HEIGHTS = (8, 12, 14)
"""Of the floor, of grey blocks and of coloured ones. They differ by less than a row's depth, so no
block hides the whole top of another."""

_GREY_SPREAD = 40

_FACES = _FRONT, _SIDE, _RIM, _TOP = range(4)
_LIGHT = np.array([0.6, 0.4, 0.8, 0.94])
_HAZE = np.array([22, 12, 28, 14])
"""Added light, without which black blocks would have no shape."""
_SKY = (44, 56, 78)

type Ids = NDArray[np.int32]


class BlockScene:
    """Draws grids of one size. An id buffer holds `4 * cell + face` per pixel, or -1 for sky."""

    def __init__(self, rows: int, columns: int, palette: Sequence[Colour]) -> None:
        if max(rows, columns) > MAX_CELLS:
            raise UsageError(f"The 3D scene takes grids of up to {MAX_CELLS} cells a side.")
        zoom = max(1, 64 // max(rows, columns))
        across, towards = _ACROSS * zoom, _TOWARDS * zoom
        start = _MARGIN + np.array([-rows * towards[0], _HEIGHTS[-1] * zoom])
        self._width = int(start[0] + columns * across[0] + _MARGIN)
        self._height = int(start[1] + columns * across[1] + rows * towards[1] + _MARGIN)
        row, column = np.divmod(np.arange(rows * columns), columns)
        corners = start + np.outer(column, across) + np.outer(row, towards)
        self._corners = corners[:, 1] * self._width + corners[:, 0]
        self._stamps = [self._stamp(across, towards, height * zoom) for height in _HEIGHTS]
        rgb = np.frombuffer(palette_bytes(palette), np.uint8).reshape(-1, 3)
        self._storeys = np.where(np.ptp(rgb, axis=1) > _GREY_SPREAD, 2, 1)
        self._shades = (rgb[:, None] * _LIGHT[:, None] + _HAZE[:, None]).astype(np.uint8)

    def ids(self, grid: Frame, floor: int) -> Ids:
        """The scene in which cells of the colour `floor` lie lowest."""
        cells = grid.ravel()
        return self._project(np.where(cells == floor, 0, self._storeys[cells]))

    def tallest_ids(self) -> Ids:
        """The scene with every block at full height, whose outline holds that of any other."""
        return self._project(np.full(len(self._corners), len(_HEIGHTS) - 1))

    def paint(self, grid: Frame, ids: Ids) -> Frame:
        colours = np.vstack([self._shades[grid.ravel()].reshape(-1, 3), np.array(_SKY, np.uint8)])
        return colours.take(ids, axis=0)

    def _project(self, storeys: NDArray[np.int_]) -> Ids:
        """The id in view at each pixel: the greatest, as later cells are nearer the camera."""
        ids = np.full(self._height * self._width, -1, np.int32)
        for storey, (offsets, faces) in enumerate(self._stamps):
            cells = np.flatnonzero(storeys == storey).astype(np.int32)[:, None]
            pixels = self._corners[cells] + offsets
            np.maximum.at(ids, pixels.ravel(), (cells * len(_FACES) + faces).ravel())
        return ids.reshape(self._height, self._width)

    def _stamp(
        self, across: NDArray[np.int_], towards: NDArray[np.int_], height: int
    ) -> tuple[NDArray[np.int_], Ids]:
        """The pixels of one block as offsets from its far corner on the ground, and their faces."""
        far = np.array([-towards[0], height])
        right, near, left = far + across, far + across + towards, far + towards
        up = np.array([0, -height])
        canvas = Image.new("I", (int(right[0]) + 1, int(near[1]) + 1), -1)
        draw = ImageDraw.Draw(canvas)
        for points, fill, outline in (
            ([left, near, near + up, left + up], _FRONT, _FRONT),
            ([near, right, right + up, near + up], _SIDE, _SIDE),
            ([far + up, right + up, near + up, left + up], _TOP, _RIM),
        ):
            draw.polygon(np.ravel(points).tolist(), fill, outline)
        faces = np.asarray(canvas)
        y, x = np.nonzero(faces >= 0)
        return (y - far[1]) * self._width + x - far[0], faces[y, x]


class Blocks:
    """Wraps an environment whose frames are palette indices. Rules and scores stay its own."""

    def __init__(self, game: Environment) -> None:
        self._game = game
        self._scene = cache(lambda rows, columns: BlockScene(rows, columns, game.spec.palette))

    @property
    def spec(self) -> EnvSpec:
        spec = self._game.spec
        return replace(spec, palette=(), scale=1, details={**spec.details, "render": "3d"})

    def reset(self, seed: int) -> Observation:
        self._level = -1
        return self._show(self._game.reset(seed))

    def validate(self, action: Action) -> None:
        on_grid = self._on_grid(action, self._ids)
        if isinstance(self._game, Validates):
            self._game.validate(on_grid)

    def step(self, action: Action) -> Observation:
        try:
            on_grid = self._on_grid(action, self._ids)
        except Refused:
            # A plan was validated on an earlier picture, and the block at its edge has since sunk.
            on_grid = self._on_grid(action, self._scene(*self._shape).tallest_ids())
        return self._show(self._game.step(on_grid))

    def close(self) -> None:
        if isinstance(self._game, Closes):
            self._game.close()

    def _show(self, observation: Observation) -> Observation:
        if any(grid.ndim != 2 for grid in observation.frames):
            raise UsageError("The 3D scene needs a game whose frames are palette indices.")
        if observation.levels_completed != self._level:
            # The commonest colour at a level's start is its floor, so heights hold within a level.
            self._level = observation.levels_completed
            self._floor = int(np.bincount(observation.frames[-1].ravel()).argmax())
        pictures = []
        for grid in observation.frames:
            scene = self._scene(*grid.shape)
            self._shape, self._ids = grid.shape, scene.ids(grid, self._floor)
            pictures.append(scene.paint(grid, self._ids))
        return replace(observation, frames=pictures)

    def _on_grid(self, action: Action, ids: Ids) -> Action:
        """The action with each point of the picture replaced by the cell drawn there."""
        params = next(a.params for a in self._game.spec.actions if a.name == action.name)
        given = [param for param in params if action.args.get(param.name) is not None]
        xs, ys = ([param.name for param in given if param.kind == kind] for kind in "xy")
        args = dict(action.args)
        for x, y in zip(xs, ys, strict=True):
            found = ids[args[y], args[x]]
            if (found < 0).any():
                raise Refused("That point is on the background. Choose a point on a block.")
            row, column = np.divmod(found // len(_FACES), self._shape[1])
            args[x], args[y] = column.tolist(), row.tolist()
        return Action(action.name, args)
