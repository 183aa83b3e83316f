"""How a frame's pixels map to those of the picture that the player is shown."""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

USUAL_SIDE = 512
# The largest picture that every provider takes without shrinking it.
MAX_SIDE = 1568
MAX_PATCHES = 1568
PATCH = 28


class Box(NamedTuple):
    """A rectangle of pixels."""

    x: int
    y: int
    width: int
    height: int

    def __str__(self) -> str:
        return f"{self.width}x{self.height} at ({self.x},{self.y})"

    @property
    def right(self) -> int:
        return self.x + self.width

    @property
    def bottom(self) -> int:
        return self.y + self.height

    @property
    def area(self) -> int:
        return self.width * self.height

    @property
    def slices(self) -> tuple[slice, slice]:
        """For indexing a frame: `frame[box.slices]`."""
        return slice(self.y, self.y + self.height), slice(self.x, self.x + self.width)

    def grown(self, margin: int) -> "Box":
        """With a margin all round, except above or left of the frame."""
        x, y = max(self.x - margin, 0), max(self.y - margin, 0)
        return Box(x, y, self.right + margin - x, self.bottom + margin - y)

    def shifted(self, dx: int, dy: int) -> "Box":
        return Box(self.x + dx, self.y + dy, self.width, self.height)

    def overlaps(self, other: "Box") -> bool:
        """Whether the two share a pixel."""
        x, y, width, height = other
        return -width < x - self.x < self.width and -height < y - self.y < self.height

    def shared(self, other: "Box") -> "Box | None":
        """The pixels that the two have in common, if any."""
        x, y = max(self.x, other.x), max(self.y, other.y)
        width, height = min(self.right, other.right) - x, min(self.bottom, other.bottom) - y
        return Box(x, y, width, height) if width > 0 and height > 0 else None

    def touches(self, other: "Box") -> bool:
        """Whether the two overlap or meet, if only at a corner."""
        x, y, width, height = other
        return -width <= x - self.x <= self.width and -height <= y - self.y <= self.height


def patches(width: int, height: int) -> int:
    """About the number of tokens that a picture costs."""
    return math.ceil(width / PATCH) * math.ceil(height / PATCH)


def _fits(width: int, height: int) -> bool:
    return max(width, height) <= MAX_SIDE and patches(width, height) <= MAX_PATCHES


def fitted(width: int, height: int, side: int, margin: tuple[int, int] = (0, 0)) -> tuple[int, int]:
    """The shape with its longer side at `side`, or as near as a provider takes with the margin."""
    longer, side = max(width, height), min(side, MAX_SIDE)
    while True:
        size = max(1, round(width * side / longer)), max(1, round(height * side / longer))
        if _fits(size[0] + margin[0], size[1] + margin[1]):
            return size
        side -= 1


@dataclass(frozen=True)
class Geometry:
    frame_width: int
    frame_height: int
    width: int
    height: int

    @classmethod
    def of(cls, shape: tuple[int, ...], scale: int | None) -> Self:
        """Enlarge by a whole number. A frame is shrunk only if a provider would shrink it."""
        height, width = shape[:2]
        for factor in range(scale or max(1, round(USUAL_SIDE / max(width, height))), 0, -1):
            if _fits(width * factor, height * factor):
                return cls(width, height, width * factor, height * factor)
        return cls(width, height, *fitted(width, height, MAX_SIDE))

    @property
    def whole(self) -> Box:
        return Box(0, 0, self.width, self.height)

    def column(self, x: int) -> int:
        """The frame's column under the centre of the picture's column `x`."""
        return (2 * x + 1) * self.frame_width // (2 * self.width)

    def row(self, y: int) -> int:
        return (2 * y + 1) * self.frame_height // (2 * self.height)

    def centre(self, column: int, row: int) -> tuple[int, int]:
        """The picture's pixel at the centre of a frame's pixel."""
        return (
            (2 * column + 1) * self.width // (2 * self.frame_width),
            (2 * row + 1) * self.height // (2 * self.frame_height),
        )

    def to_picture(self, x: int, y: int, width: int, height: int) -> Box:
        """The part of the picture that covers a rectangle of the frame."""
        return _covering(
            Box(x, y, width, height), (self.frame_width, self.frame_height), self.whole[2:]
        )

    def to_frame(self, box: Box) -> Box:
        """The part of the frame that covers a rectangle of the picture."""
        return _covering(box, self.whole[2:], (self.frame_width, self.frame_height))


def _covering(box: Box, source: tuple[int, ...], target: tuple[int, ...]) -> Box:
    left, top = box.x * target[0] // source[0], box.y * target[1] // source[1]
    right = -(-(box.x + box.width) * target[0] // source[0])
    bottom = -(-(box.y + box.height) * target[1] // source[1])
    return Box(left, top, right - left, bottom - top)
