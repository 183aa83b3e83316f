"""What a player expects after a step of a plan, and whether it came true."""

import re

import numpy as np
from pydantic import Field

from framekeep.inspect_tools.changes.reports import Reports
from framekeep.inspect_tools.grids import declared_grid
from framekeep.inspect_tools.render.colours import as_grid
from framekeep.inspect_tools.render.geometry import Box
from framekeep.inspect_tools.render.screens import BoxArgument, Screen, Screens
from framekeep.inspect_tools.render.tiles import TILE, named
from framekeep.shared.errors import Refused
from framekeep.shared.tools import COLOUR, Arguments


class Expect(Arguments):
    colour: str | None = Field(
        default=None, validation_alias=COLOUR, description="At x, y: a name, symbol or #RRGGBB"
    )
    x: int | None = None
    y: int | None = None
    changed: bool | None = None
    same_as: int | None = Field(default=None, description="An earlier turn")
    region: BoxArgument | None = Field(
        default=None, description="For changed and same_as; default: all"
    )


class RetriedExpect(Expect):
    """Where the run allows retries."""

    retries: int | None = Field(
        default=None,
        ge=0,
        description="If it fails, play the step again up to this often, with its point or numbers "
        "slightly changed. Each try is an action. In a plan: [changed, 2 retries]",
    )


class WrittenExpect(RetriedExpect):
    """From a plan's text. Its point may also be the corner that a report gives for a move."""

    tile: Box | None = None
    """In place of a point: the colour is somewhere in this tile of the grid."""


WRITTEN_FORMS = "[blue at 120,48], [changed], [unchanged] or [same as t5]"
_COLOUR_AT = re.compile(
    rf"(.+?) at (?:\(?(\d{{1,9}}) ?, ?(\d{{1,9}})\)?|{TILE.pattern})", re.IGNORECASE
)
_SAME_AS = re.compile(r"same as t?(\d{1,9})", re.IGNORECASE)
_RETRIES = re.compile(r"(.+?),? (\d{1,9}) retr(?:y|ies)", re.IGNORECASE)
_CHANGED = {"changed": True, "unchanged": False, "no change": False}


def read_expectation(text: str) -> WrittenExpect:
    """What stands between brackets in a plan."""
    text = " ".join(text.split())
    if match := _RETRIES.fullmatch(text):
        return _read_condition(match[1]).model_copy(update={"retries": int(match[2])})
    return _read_condition(text)


def _read_condition(text: str) -> WrittenExpect:
    if text.lower() in _CHANGED:
        return WrittenExpect(changed=_CHANGED[text.lower()])
    if match := _SAME_AS.fullmatch(text):
        return WrittenExpect(same_as=int(match[1]))
    if not (match := _COLOUR_AT.fullmatch(text)):
        raise Refused(f"[{text[:40]}] is no expectation. Write {WRITTEN_FORMS}.")
    if match[2]:
        return WrittenExpect(colour=match[1], x=int(match[2]), y=int(match[3]))
    return WrittenExpect(colour=match[1], tile=Box(int(match[4]), int(match[5]), 1, 1))


class Expectations:
    def __init__(self, screens: Screens, reports: Reports) -> None:
        self._screens = screens
        self._reports = reports

    def validate(self, expect: Expect, screen: Screen, turn: int) -> None:
        """Refuse what could not be checked after `turn`. `screen` is the one before the plan."""
        pixel = (expect.colour, expect.x, expect.y)
        if isinstance(expect, WrittenExpect) and expect.tile:
            declared_grid(self._screens, screen).checked(expect.tile)
        elif pixel == (None, None, None) and expect.changed is None and expect.same_as is None:
            raise Refused("`expect` needs `colour` with `x` and `y`, or `changed`, or `same_as`.")
        elif None in pixel and pixel != (None, None, None):
            raise Refused("In `expect`, `colour`, `x` and `y` go together.")
        if expect.x is not None and expect.y is not None:
            last_x, last_y = screen.coordinates.last
            if not (0 <= expect.x <= last_x and 0 <= expect.y <= last_y):
                point = f"({expect.x},{expect.y})"
                raise Refused(f"{point} is off the picture: {screen.coordinates.ranges}.")
        legend = self._screens.legend(screen)
        if expect.colour is not None and not legend.knows(expect.colour):
            known = legend.explain() or "#RRGGBB"
            raise Refused(f"There is no colour {expect.colour[:40]!r}. Use: {known}.")
        if expect.same_as is not None and not 0 <= expect.same_as < turn:
            raise Refused(f"`same_as` must be a turn from 0 to {turn - 1}.")
        screen.clip(expect.region)

    def failure(self, expect: Expect, turn: int) -> str | None:
        """What was not as expected after `turn`."""
        now, before = self._screens.get(turn), self._screens.get(turn - 1)
        if now.pixels.shape != before.pixels.shape:
            return "the picture changed size"
        legend = self._screens.legend(now)
        if isinstance(expect, WrittenExpect) and expect.tile and expect.colour:
            tile = declared_grid(self._screens, before).pixels(expect.tile)
            colours = np.unique(as_grid(now.pixels[tile.slices])).tolist()
            if not any(legend.matches(colour, expect.colour) for colour in colours):
                return f"{named(expect.tile)} has no {expect.colour}"
        if expect.colour is not None and expect.x is not None and expect.y is not None:
            row, column = now.coordinates.row(expect.y), now.coordinates.column(expect.x)
            found = int(as_grid(now.pixels[row : row + 1, column : column + 1])[0, 0])
            arrived = self._arrived(expect, turn, now) if isinstance(expect, WrittenExpect) else []
            if not any(legend.matches(colour, expect.colour) for colour in (found, *arrived)):
                return f"({expect.x},{expect.y}) is {legend.name(found)}, not {expect.colour}"
        what = "the picture" if expect.region is None else f"the region {now.within(expect.region)}"
        if expect.changed is not None and expect.changed == self._same(expect, turn, now, before):
            return f"{what} {'did not change' if expect.changed else 'changed'}"
        if expect.same_as is not None:
            earlier = self._screens.get(expect.same_as)
            if not self._same(expect, turn, now, earlier):
                return f"{what} is not as at t{expect.same_as}"
        return None

    def _arrived(self, expect: Expect, turn: int, now: Screen) -> list[int]:
        """The colours of whatever has just moved its top left corner to the expected point."""
        return [
            colour
            for move in self._reports.change(turn).moves
            if now.coordinates.box(*move.target)[:2] == (expect.x, expect.y)
            for colour in move.colours
        ]

    def _same(self, expect: Expect, turn: int, now: Screen, then: Screen) -> bool:
        """Whether two screens match: exactly in a region, or else everywhere but in counters."""
        if expect.region is None:
            return self._reports.same(turn, now.pixels, then.pixels)
        box = now.clip(expect.region)
        return now.pixels.shape == then.pixels.shape and np.array_equal(now.cut(box), then.cut(box))
