"""Finds how far the scene shifted between two frames, from the edges that each shows.

Only edges that changed have a say in which shift it is, so neither a status bar nor a repeating
floor can hold the answer at zero. Edges that stayed put then have a say in whether it was the scene
that shifted, or only some things in it.
"""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from framekeep.inspect_tools.changes.facts import Mask, Scroll
from framekeep.inspect_tools.changes.shades import channels, differ, is_rgb, is_shaded
from framekeep.inspect_tools.render.colours import Grid
from framekeep.inspect_tools.render.geometry import Box

type Slopes = NDArray[np.complex64]
"""For each pixel, the change in tone from its left (real) and from above it (imaginary)."""

LEAST_TOUCHED = 0.1
LEAST_SHADED_TOUCHED = 0.04
"""The share of the frame's cells in which a shift must change something."""
LEAST_SPAN = (0.2, 0.5)
"""The shares of the frame's two sides, in either order, over which the shifted edges must lie."""
LEAST_EDGES = 40
"""With fewer edges found again than this, a fit may be chance."""
LEAST_FIT = 0.65
LEAST_BLURRED_FIT = 0.35
"""The share of the changed edges that stay in view which must be found again."""
RIVAL = 0.8
"""A shift that finds this share of the best one's edges fits about as well."""
FARTHEST = 0.8
"""Two frames are compared under shifts of up to this share of their sides."""
LEAST_VIEW = 0.4
"""The share of the frame that the scene must fill."""
BORDER = 0.2
"""Scores and gauges are expected within this share of the frame from its sides."""
BORDER_WEIGHT = 0.4
INNER_WEIGHT = 2
"""What a place that stayed put counts against one that shifted, in the border and inside it."""
FLAT_WEIGHT = 2
"""It counts this many times as much in flat colours, where it cannot be chance."""
ISLAND_WEIGHT = 2
"""It counts this many times as much if nothing shifted into the view or out of it."""
CENTRE = 1 / 8
"""A camera keeps the player within this share of the view from its middle."""
RULE = 0.8
"""An edge along this share of a whole row or column may be where a status bar begins."""
WIDEST_BAR = 1 / 3
BAR_SHARE = 0.8
"""A bar holds this share of what stayed put on its side of the frame."""
LEAST_SLOPE = 3
SLOPE_LEEWAY = 0.5
"""Edges of shaded pictures are alike if their slopes differ by at most this share."""
SEARCH_SIDE = 128
"""Larger frames are searched at about this size, and the result is refined at their own."""
CELLS = 16
TRIES = 4
MAX_POINTS = 3000
REFINING_POINTS = 400
_TONES = np.random.default_rng(0).permutation(4096).astype(np.float32) * 2 * LEAST_SLOPE


class Edges:
    """A frame, prepared for comparing. The costly parts are worked out when first needed."""

    def __init__(self, grid: Grid, shaded: bool | None = None) -> None:
        self.grid = grid
        self.shaded = is_shaded(grid) if shaded is None else shaded
        self.reduction = -(-max(grid.shape) // SEARCH_SIDE)
        self.blurred = self.shaded and self.reduction > 1

    @cached_property
    def tones(self) -> NDArray[np.float32]:
        """Brightness if the picture is shaded, or else an arbitrary tone for each colour."""
        if not self.shaded:
            return _TONES[self.grid % 4093 if is_rgb(self.grid) else self.grid]
        red, green, blue = channels(self.grid)
        return np.asarray(red * np.float32(0.35) + green * np.float32(0.45) + blue / np.float32(5))

    @cached_property
    def slopes(self) -> Slopes:
        tones = self.tones
        if self.blurred:  # Blurring evens out shifts by part of a pixel.
            tones = np.pad(tones, 1, "edge")
            tones = tones[:-2] + tones[1:-1] + tones[2:]
            tones = np.asarray((tones[:, :-2] + tones[:, 1:-1] + tones[:, 2:]) / 9, np.float32)
        return _slopes(tones)

    @cached_property
    def coarse(self) -> Slopes:
        if self.reduction == 1:
            return self.slopes
        return _slopes(np.asarray(Image.fromarray(self.tones).reduce(self.reduction)))

    @cached_property
    def mask(self) -> Mask:
        mask = np.abs(self.slopes) >= LEAST_SLOPE
        mask[0] = mask[:, 0] = False  # These lack one of their two slopes.
        return mask

    @cached_property
    def points(self) -> tuple[Grid, Grid]:
        """The rows and columns of its edges, or of an even sample of them."""
        found = np.flatnonzero(self.mask)
        if len(found) > MAX_POINTS:
            found = found[np.arange(MAX_POINTS) * len(found) // MAX_POINTS]
        return np.divmod(found, self.grid.shape[1])

    def alike(self, first: Slopes, second: Slopes) -> Mask:
        if not self.shaded:
            return np.equal(first, second)
        return np.abs(first - second) <= SLOPE_LEEWAY * np.maximum(np.abs(first), np.abs(second))


@dataclass(frozen=True)
class _Votes:
    """Edges of both frames, each at its own place, and what they say of one shift."""

    ys: Grid
    xs: Grid
    shifted: Mask
    """It changed, and the shift says how."""
    missed: Mask
    """It changed, should have stayed in view, and is not found."""
    fixed: Mask
    """It stayed put, and the shift neither brought it there nor carried it on."""

    @property
    def found(self) -> int:
        return int(np.count_nonzero(self.shifted))


def widespread(before: Grid, after: Grid, least: float = LEAST_TOUCHED) -> bool:
    """Whether the frames differ in enough places for a shift of the scene. It is quick to ask."""
    changed = before != after
    if np.count_nonzero(changed) < LEAST_EDGES:
        return False
    touched = np.bincount(_cell_numbers(*changed.shape)[changed])
    return bool(np.count_nonzero(touched) >= least * CELLS**2)


@lru_cache(maxsize=4)
def _cell_numbers(height: int, width: int) -> Grid:
    """For each pixel of a frame, which of its `CELLS` by `CELLS` parts it lies in."""
    down, across = (((np.arange(side) + 1) * CELLS - 1) // side for side in (height, width))
    return np.asarray(down[:, None] * CELLS + across, np.uint8)


def find_shift(before: Edges, after: Edges) -> Scroll | None:
    """The shift of the scene, with the part of the frame that shows it, if one fits."""
    if not widespread(before.grid, after.grid, LEAST_SHADED_TOUCHED):
        return None
    pair = _Pair(before, after)
    tried = {shift: pair.votes(*shift) for shift in pair.likely_shifts()}
    if not tried:
        return None
    # A repeating backdrop fits several shifts, and sampling may favour any of them.
    enough = max(votes.found for votes in tried.values()) * (RIVAL if after.blurred else 1)
    fitting = [shift for shift, votes in tried.items() if votes.found >= enough]
    dx, dy = min(fitting, key=lambda shift: math.hypot(*shift))
    votes = tried[dx, dy]
    least = LEAST_BLURRED_FIT if after.blurred else LEAST_FIT
    if votes.found < max(LEAST_EDGES, least * np.count_nonzero(votes.shifted | votes.missed)):
        return None
    # One thing that steps along a patterned floor fits the opposite shift nearly as well.
    if (-dx, -dy) in tried and tried[-dx, -dy].found >= RIVAL * votes.found:
        return None
    scroll = Scroll(_view(before.grid, after.grid, votes), dx, dy)
    return scroll if _is_the_scene(votes, scroll, after) else None


def refine(before: Edges, after: Edges, dx: int, dy: int, reach: int) -> tuple[int, int]:
    """The shift within `reach` of this one that lines the frames up best."""
    return _Pair(before, after).refined(dx, dy, reach)


def centre(view: Box) -> Box:
    """Where a camera keeps the player."""
    width, height = (int(2 * CENTRE * side) for side in view[2:])
    return Box(
        view.x + (view.width - width) // 2, view.y + (view.height - height) // 2, width, height
    )


def inside_border(shape: tuple[int, ...]) -> Box:
    """The part of a frame where scores and gauges are not expected."""
    y, x = (int(side * BORDER) for side in shape)
    return Box(x, y, shape[1] - 2 * x, shape[0] - 2 * y)


class _Pair:
    def __init__(self, before: Edges, after: Edges) -> None:
        self._before, self._after = before, after
        self._stayed = [
            after.alike(before.slopes[each.points], after.slopes[each.points])
            for each in (before, after)
        ]

    def likely_shifts(self) -> list[tuple[int, int]]:
        """The peaks of the correlation between the edges that changed."""
        old, new, reduction = self._before.coarse, self._after.coarse, self._after.reduction
        changed = ~self._after.alike(old, new)
        size = [2 * side for side in old.shape]
        spectra = [
            np.fft.fft2(each * changed / (np.abs(each) + LEAST_SLOPE), size) for each in (old, new)
        ]
        scores = np.fft.fftshift(np.fft.ifft2(spectra[0].conj() * spectra[1]).real)
        shifts = []
        for _ in range(TRIES):
            y, x = map(int, np.unravel_index(scores.argmax(), scores.shape))
            if scores[y, x] <= 0:
                break
            scores[Box(x, y, 1, 1).grown(int(reduction > 1)).slices] = 0
            dx, dy = (x - size[1] // 2) * reduction, (y - size[0] // 2) * reduction
            shifts.append(self.refined(dx, dy, reduction) if reduction > 1 else (dx, dy))
        down, across = (FARTHEST * side for side in self._after.grid.shape)
        return [(x, y) for x, y in shifts if (x or y) and abs(x) <= across and abs(y) <= down]

    def refined(self, dx: int, dy: int, reach: int) -> tuple[int, int]:
        ys, xs = (axis[~self._stayed[1]] for axis in self._after.points)
        sample = slice(None, None, len(ys) // REFINING_POINTS + 1)
        ys, xs = ys[sample], xs[sample]
        steps = sorted(range(-reach, reach + 1), key=abs)
        tries = np.array([(dx + across, dy + down) for across in steps for down in steps])
        old, _ = _at(self._before.slopes, ys - tries[:, 1:], xs - tries[:, :1])
        new = self._after.slopes[ys, xs]
        errors = (np.abs(old - new) / (np.abs(old) + np.abs(new))).sum(axis=1)
        best = tries[errors.argmin()]
        return int(best[0]), int(best[1])

    def votes(self, dx: int, dy: int) -> _Votes:
        parts = []
        ends = ((self._before, self._after, 1), (self._after, self._before, -1))
        for (own, other, way), stayed in zip(ends, self._stayed, strict=True):
            ys, xs = own.points
            slopes = own.slopes[ys, xs]
            there, in_view = _at(other.slopes, ys + way * dy, xs + way * dx)
            found = in_view & own.alike(slopes, there)
            behind, was_in_view = _at(own.slopes, ys - way * dy, xs - way * dx)
            brought = was_in_view & own.alike(slopes, behind)
            fixed = stayed & ~found & ~brought & (in_view | was_in_view)
            parts.append((ys, xs, found & ~stayed, in_view & ~found & ~stayed, fixed))
        return _Votes(*map(np.concatenate, zip(*parts, strict=True)))


def _slopes(tones: NDArray[np.float32]) -> Slopes:
    slopes = np.zeros(tones.shape, np.complex64)
    slopes.real[:, 1:] = tones[:, 1:] - tones[:, :-1]
    slopes.imag[1:] = tones[1:] - tones[:-1]
    return slopes


def _at(slopes: Slopes, ys: Grid, xs: Grid) -> tuple[Slopes, Mask]:
    """The slopes at these places, and which of the places have one."""
    height, width = slopes.shape
    inside = (ys > 0) & (ys < height) & (xs > 0) & (xs < width)
    return slopes.ravel()[(ys * width + xs) * inside], inside


def _view(before: Grid, after: Grid, votes: _Votes) -> Box:
    """The frame without its bars: strips behind a straight edge, which did not shift."""
    ys, xs = votes.ys, votes.xs
    rim = after.shape[1] // CELLS
    between = votes.fixed & (xs > rim) & (xs < after.shape[1] - rim)
    top, bottom = _between_bars(before, after, ys[votes.shifted], ys[between])
    beside = votes.fixed & (ys > top) & (ys < bottom)
    rows = slice(top, bottom)
    left, right = _between_bars(before[rows].T, after[rows].T, xs[votes.shifted], xs[beside])
    return Box(left, top, right - left, bottom - top)


def _between_bars(before: Grid, after: Grid, shifted: Grid, fixed: Grid) -> tuple[int, int]:
    """The scene's first row and the one past its last, given the rows of those two votes."""
    size, columns = len(after), slice(None, None, after.shape[1] // SEARCH_SIDE + 1)
    old, new = before[:, columns], after[:, columns]
    ruled = (differ(old[1:], old[:-1]) & differ(new[1:], new[:-1])).mean(axis=1)
    rules = np.flatnonzero(ruled >= RULE) + 1

    def thickness(rules: Grid, shifted: Grid, fixed: Grid) -> int:
        """Of the thinnest bar that fits. Places are counted from the bar's side of the frame."""
        reach = min(np.quantile(shifted, 0.02) + 1, size * WIDEST_BAR)
        near = fixed[fixed <= reach]
        if len(near) < LEAST_EDGES / 4:
            return 0
        fitting = (rules <= reach) & (rules + 1 >= np.quantile(near, BAR_SHARE))
        return int(min(rules[fitting], default=0))

    far = thickness(size - rules, size - shifted, size - fixed)
    return thickness(rules, shifted, fixed), size - far


def _is_the_scene(votes: _Votes, scroll: Scroll, frame: Edges) -> bool:
    """Whether what shifted is spread widely, and outweighs what stayed put among it."""
    (height, width), view = frame.grid.shape, scroll.box
    ys, xs = votes.ys[votes.shifted], votes.xs[votes.shifted]
    spans = sorted((np.ptp(ys) / view.height, np.ptp(xs) / view.width))
    if view.area < LEAST_VIEW * height * width or np.less(spans, LEAST_SPAN).any():
        return False
    cells = votes.ys * CELLS // height * CELLS + votes.xs * CELLS // width
    counted = votes.fixed & _within(votes, view)
    weights = np.full((CELLS, CELLS), BORDER_WEIGHT)
    weights[inside_border(weights.shape).slices] = INNER_WEIGHT
    crossed = _near_an_end(xs - view.x, view.width, scroll.dx)
    if crossed or frame.shaded or _near_an_end(ys - view.y, view.height, scroll.dy):
        counted &= ~_within(votes, centre(view))
    else:
        weights *= ISLAND_WEIGHT
    shifted = np.bincount(cells[votes.shifted], minlength=CELLS**2).reshape(CELLS, CELLS)
    fixed = np.bincount(cells[counted], minlength=CELLS**2).reshape(CELLS, CELLS)
    against = weights[fixed > shifted].sum() * (1 if frame.shaded else FLAT_WEIGHT)
    return bool(np.count_nonzero(shifted > fixed) > against)


def _within(votes: _Votes, box: Box) -> Mask:
    ys, xs = votes.ys, votes.xs
    return (ys > box.y) & (ys < box.bottom) & (xs > box.x) & (xs < box.right)


def _near_an_end(places: Grid, size: int, shift: int) -> bool:
    return bool(shift and min(places.min(), size - places.max()) <= abs(shift) + 1)
