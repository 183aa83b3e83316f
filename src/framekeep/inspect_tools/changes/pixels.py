"""Sets of a frame's pixels, held as the bits of an integer.

Matching tries hundreds of shifts a turn. On integers, `&`, `|` and a shift each take a small
fraction of the time of a numpy call.
"""

from collections.abc import Iterator, Mapping
from functools import cached_property, lru_cache

import numpy as np

from framekeep.inspect_tools.changes.facts import Colours, Mask
from framekeep.inspect_tools.changes.regions import Regions, blobs, colours_of, floor_colours, split
from framekeep.inspect_tools.render.colours import Grid
from framekeep.inspect_tools.render.geometry import Box

FEW = 4
"""Up to this many colours are counted by their planes, and more by numpy."""
LARGE = 100
"""A region of this many pixels."""
SMALL = 10_000
"""On frames of up to this many pixels, regions are found sooner by spreading than by numpy."""

type Pixels = int
"""Bit `y * Canvas.stride + x` is set if the pixel at x, y is in the set."""
type Parts = Mapping[int, Pixels]
"""Pixels by colour, the most used first."""


class Canvas:
    """The geometry of sets of pixels on frames of one size."""

    def __init__(self, height: int, width: int) -> None:
        self.height, self.width = height, width
        self.stride = 16 * (width // 8 + 1)
        """Over twice the width, so that nothing shifted sideways wraps on to the next row."""
        self.small = height * width <= SMALL
        self.whole = self.pack(np.ones((height, width), bool))
        self._first_column = self.pack(np.ones((height, 1), bool))

    def pack(self, mask: Mask, x: int = 0, y: int = 0) -> Pixels:
        """The set pixels of a mask whose top left corner is at x, y."""
        padded = np.zeros((len(mask), self.stride), bool)
        padded[:, : mask.shape[1]] = mask
        packed = np.packbits(padded, None, "little")
        return int.from_bytes(packed.tobytes(), "little") << y * self.stride + x

    def unpack(self, pixels: Pixels, box: Box) -> Mask:
        """The mask of a box that holds all of the pixels."""
        data = (pixels >> box.y * self.stride + box.x).to_bytes(
            box.height * self.stride // 8, "little"
        )
        rows = np.frombuffer(data, np.uint8).reshape(box.height, -1)
        return np.unpackbits(rows, axis=1, count=box.width, bitorder="little").view(bool)

    def filled(self, box: Box) -> Pixels:
        """The frame's pixels within a box that starts inside it."""
        width = min(box.width, self.width - box.x)
        column = self._first_column & (1 << box.height * self.stride) - 1
        return ((column << width) - column << box.y * self.stride + box.x) & self.whole

    def shifted(self, pixels: Pixels, dx: int, dy: int) -> Pixels:
        """Without those that leave the frame."""
        if abs(dx) >= self.width:
            return 0
        by = dy * self.stride + dx
        return (pixels << by if by >= 0 else pixels >> -by) & self.whole

    def grown(self, pixels: Pixels) -> Pixels:
        """With every pixel that touches one of them, if only at a corner."""
        wide = pixels | pixels << 1 | pixels >> 1
        return (wide | wide << self.stride | wide >> self.stride) & self.whole

    def joined(self, seed: Pixels, within: Pixels) -> Pixels:
        """The pixels of `within` that are connected to the seed's, if only by corners."""
        stride, last = self.stride, 0
        while seed != last:
            last, wide = seed, seed | seed << 1 | seed >> 1
            seed = (wide | wide << stride | wide >> stride) & within
            seed |= (within + seed ^ within) & within  # The carry runs to the end of each row.
        return seed

    def groups(self, pixels: Pixels, most: int) -> list[Pixels] | None:
        """Each connected group of the pixels, in reading order. None if there are too many."""
        if not self.small:
            found = blobs(self.unpack(pixels, Box(0, 0, self.width, self.height)), most)
            return None if found is None else [self.pack(mask, *box[:2]) for box, mask in found]
        groups: list[Pixels] = []
        while pixels and len(groups) < most:
            groups.append(self.joined(pixels & -pixels, pixels))
            pixels ^= groups[-1]
        return None if pixels else groups

    def holds(self, box: Box) -> bool:
        x, y, width, height = box
        return 0 <= x <= self.width - width and 0 <= y <= self.height - height

    def first(self, pixels: Pixels) -> tuple[int, int]:
        """The x and y of the first pixel in reading order. There must be one."""
        return self.last(pixels & -pixels)

    def last(self, pixels: Pixels) -> tuple[int, int]:
        y, x = divmod(pixels.bit_length() - 1, self.stride)
        return x, y

    def points(self, pixels: Pixels) -> Iterator[tuple[int, int]]:
        """The x and y of each pixel, from the last to the first."""
        while pixels:
            yield self.last(pixels)
            pixels ^= 1 << pixels.bit_length() - 1

    def box(self, pixels: Pixels) -> Box:
        """The smallest box that holds the pixels. There must be one."""
        top = _lowest(pixels) // self.stride
        left, width, height = _extent(pixels >> top * self.stride, self.stride)
        return Box(left, top, width, height)


def _lowest(pixels: Pixels) -> int:
    """The number of the first pixel's bit."""
    return (pixels ^ pixels - 1).bit_length() - 1


@lru_cache(maxsize=256)
def _extent(pixels: Pixels, stride: int) -> tuple[int, int, int]:
    """The first column, width and height of pixels that begin in the top row."""
    rows = height = (pixels.bit_length() - 1) // stride + 1
    while rows > 1:  # Folds the lower half of the rows on to the upper.
        rows -= rows // 2
        pixels = pixels >> rows * stride | pixels & (1 << rows * stride) - 1
    left = _lowest(pixels)
    return left, pixels.bit_length() - left, height


@lru_cache(maxsize=4)
def canvas_of(height: int, width: int) -> Canvas:
    return Canvas(height, width)


class Planes(dict[int, Pixels]):
    """A frame as the set of pixels of each colour. A set is made when first asked for."""

    def __init__(self, grid: Grid) -> None:
        self.grid = grid
        self.canvas = canvas_of(*grid.shape)
        self._large: list[Pixels] = []
        self._padded = np.zeros((len(grid), self.canvas.stride), grid.dtype)
        self._padded[:, : self.canvas.width] = grid

    @cached_property
    def regions(self) -> Regions | None:
        return split(self.grid)

    @cached_property
    def floor(self) -> Colours:
        return floor_colours(self.grid)

    def __missing__(self, colour: int) -> Pixels:
        packed = np.packbits(self._padded == colour, None, "little")
        self[colour] = plane = int.from_bytes(packed.tobytes(), "little") & self.canvas.whole
        return plane

    def colours(self, pixels: Pixels) -> Colours:
        """The colours of these pixels, the most used first."""
        if not pixels:
            return ()
        ranks: list[tuple[int, int]] = []
        rest = pixels
        while rest and len(ranks) < FEW:
            colour = self.grid.item(divmod(rest.bit_length() - 1, self.canvas.stride))
            if (own := rest & self[colour]) == pixels:
                return (colour,)
            ranks.append((-own.bit_count(), colour))
            rest ^= own
        if not rest:
            return tuple([colour for _, colour in sorted(ranks)])
        box = self.canvas.box(pixels)
        return colours_of(self.grid[box.slices][self.canvas.unpack(pixels, box)])

    def regions_at(self, pixels: Pixels, most: int) -> list[Pixels]:
        """The regions that have one of the pixels, in reading order. Empty if more than `most`."""
        canvas, found = self.canvas, list[Pixels]()
        if canvas.small:
            while pixels and len(found) < most:
                found.append(self._region_of(pixels & -pixels))
                pixels &= ~found[-1]
            return [] if pixels else sorted(found, key=lambda region: region & -region)
        mask = canvas.unpack(pixels, Box(0, 0, canvas.width, canvas.height))
        if self.regions and len(labels := self.regions.under(mask)) <= most:
            for label in labels:
                box = self.regions.box(label)
                found.append(canvas.pack(self.regions.labels[box.slices] == label, box.x, box.y))
        return found

    def _region_of(self, pixel: Pixels) -> Pixels:
        """Large ones are remembered, since the floor is asked for again on the next turn."""
        for region in self._large:
            if region & pixel:
                return region
        x, y = self.canvas.last(pixel)
        region = self.canvas.joined(pixel, self[self.grid.item(y, x)])
        if region.bit_count() >= LARGE:
            self._large.append(region)
        return region

    def parts(self, pixels: Pixels) -> Parts:
        """These pixels by colour."""
        return {colour: pixels & self[colour] for colour in self.colours(pixels)}

    def shows(self, parts: Parts) -> bool:
        """Whether each set of pixels has the colour that is its key."""
        return all(pixels & self[colour] == pixels for colour, pixels in parts.items())

    def copies(self, parts: Parts, box: Box) -> Iterator[Box]:
        """The other places that show a figure which lies in the box, in reading order."""
        canvas, origin = self.canvas, box.y * self.canvas.stride + box.x
        shapes = {colour: pixels >> origin for colour, pixels in parts.items()}
        corners = canvas.whole & ~(1 << origin)
        while corners:
            at = _lowest(corners)
            for colour, shape in shapes.items():
                if missing := shape & ~(self[colour] >> at):
                    # The pixel that this place lacks rules out most others too.
                    corners &= self[colour] >> _lowest(missing)
                    break
            else:
                corners ^= 1 << at
                yield Box(at % canvas.stride, at // canvas.stride, box.width, box.height)

    def among(self, colours: Colours) -> Pixels:
        """The pixels that have one of these colours."""
        pixels = 0
        for colour in colours:
            pixels |= self[colour]
        return pixels


def planes_of(grid: Grid) -> Planes:
    """Remembered, since one turn's last frame is the next turn's earlier one."""
    return _planes_of_bytes(grid.tobytes(), grid.dtype.str, grid.shape)


@lru_cache(maxsize=2)
def _planes_of_bytes(data: bytes, dtype: str, shape: tuple[int, ...]) -> Planes:
    return Planes(np.frombuffer(data, dtype).reshape(shape))
