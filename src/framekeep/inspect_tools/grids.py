"""A level's grid of tiles: the one that is suggested, and the tool that declares one."""

from dataclasses import dataclass, field

from pydantic import Field

from framekeep.inspect_tools.board import common_step, frame_of_tiles, suggest_grid
from framekeep.inspect_tools.changes.facts import Move
from framekeep.inspect_tools.changes.reports import Reports
from framekeep.inspect_tools.render.geometry import Box
from framekeep.inspect_tools.render.recipes import panel
from framekeep.inspect_tools.render.screens import BoxArgument, Screen, Screens
from framekeep.inspect_tools.render.tiles import TileGrid, named
from framekeep.memory.recorder import Recorder
from framekeep.memory.schema import GRIDS, DeclaredGrid
from framekeep.shared.errors import Refused
from framekeep.shared.messages import Part
from framekeep.shared.tools import Arguments, Tool

GRID = "set_grid"
WATCHED_TURNS = 24
"""A level's first turns, in which the steps of what moves may show its grid."""
MAX_TILES = 256
"""Along each side."""


@dataclass
class _Watch:
    """What the first turns of one level have shown."""

    level: int
    start: int
    last: int
    """The latest turn that is known to be of this level."""
    reports: Reports
    from_edges: TileGrid | None
    read: int
    """The latest turn whose moves are in `moves`."""
    moves: list[Move] = field(default_factory=list)
    settled_at: int | None = None
    from_steps: TileGrid | None = None


class Suggestions:
    """The grid suggested at a turn. It depends on the record up to that turn alone."""

    def __init__(self, screens: Screens) -> None:
        self._screens = screens
        self._record = screens.record
        self._watch: _Watch | None = None
        # Moves come from the change reports, which a run without them must not pay for.
        self._from_moves = screens.has_grids and self._record.header.settings["reports"]

    def at(self, turn: int) -> TileGrid | None:
        """That of the level's opening frame, unless moves have since shown other tiles.

        Moves count only until the scene scrolls, which takes the tiles off their lines.
        """
        watch = self._watching(turn)
        last = min(turn, watch.start + WATCHED_TURNS) if self._from_moves else watch.start
        while watch.settled_at is None and watch.read < last:
            watch.read += 1
            change = watch.reports.change(watch.read)
            watch.moves += () if change.restarted else change.moves
            if change.scroll:
                watch.settled_at = watch.read
            elif common_step(watch.moves):
                watch.settled_at = watch.read
                watch.from_steps = suggest_grid(self._record.frame(watch.read), watch.moves)
        settled = watch.settled_at is not None and watch.settled_at <= turn
        first, second = watch.from_edges, watch.from_steps if settled else None
        agreed = first and second and first.pitch == second.pitch and _same_lines(first, second)
        return first if agreed else second or first

    def on(self, screen: Screen) -> TileGrid | None:
        """The grid suggested for a picture: its level's, unless its own edges have moved since."""
        own, turn = suggest_grid(screen.pixels), screen.address.get("turn")
        if turn is None:
            return own
        told, watch = self.at(turn), self._watching(turn)
        if told is None or self._record.frame(watch.start).shape != screen.pixels.shape:
            return own
        scrolled = own and own.pitch == told.pitch and not _same_lines(own, told)
        return own if scrolled and told is watch.from_edges else told

    def _watching(self, number: int) -> _Watch:
        """That of a turn's level. Only the turns since the last question are read."""
        if (watch := self._watch) and watch.start <= number:
            since = self._record.turns(watch.last + 1, number)
            if all(turn.levels_completed == watch.level for turn in since):
                watch.last = max(watch.last, number)
                return watch
        turn = self._record.turn(number)
        start = self._record.level_start(turn)
        reports, from_edges = Reports(self._screens, start), suggest_grid(self._record.frame(start))
        self._watch = _Watch(turn.levels_completed, start, number, reports, from_edges, start)
        return self._watch


def _same_lines(one: TileGrid, other: TileGrid) -> bool:
    return one.steps(other.box.x - one.box.x, other.box.y - one.box.y) is not None


def grid_for(screens: Screens, suggestions: Suggestions, screen: Screen) -> TileGrid:
    """A picture's grid: declared, else suggested, else all its tiles. Raises Refused if none."""
    if grid := screens.grid(screen) or suggestions.on(screen) or frame_of_tiles(screen.pixels):
        return grid
    declare = f", or call `{GRID}`" if screens.has_grids else ""
    raise Refused(f"{screen.label} shows no clear tiles. Give `rows` and `columns`{declare}.")


def declared_grid(screens: Screens, screen: Screen) -> TileGrid:
    """The grid that the player has declared for a frame's level. Raises Refused if none is."""
    if grid := screens.grid(screen):
        return grid
    how = f"Call `{GRID}` first" if screens.has_grids else "Give x and y"
    raise Refused(f"This level has no grid of tiles. {how}.")


def divided(screen: Screen, region: BoxArgument | None, columns: int, rows: int) -> TileGrid:
    """A region of a picture as a grid. Raises Refused if it cannot be divided as asked."""
    within = screen.within(region)
    if region and within != (region.x, region.y, region.width, region.height):
        raise Refused(f"A grid must lie wholly on the picture: {screen.coordinates.ranges}.")
    box = screen.coordinates.to_frame(within)
    if columns > box.width or rows > box.height:
        raise Refused(
            f"The region holds {box.width}x{box.height} game pixels, too few for "
            f"{columns}x{rows} tiles."
        )
    return TileGrid(box, columns, rows)


class GridArguments(Arguments):
    region: BoxArgument | None = Field(None, description="The whole board")
    columns: int | None = Field(None, ge=1, le=MAX_TILES)
    rows: int | None = Field(None, ge=1, le=MAX_TILES)
    off: bool | None = None


def grid_tool(recorder: Recorder, screens: Screens) -> Tool[GridArguments]:
    suggestions = Suggestions(screens)

    def chosen(args: GridArguments, screen: Screen) -> TileGrid:
        if args.columns and args.rows:
            return divided(screen, args.region, args.columns, args.rows)
        if args.columns or args.rows or args.region:
            raise Refused("Give both `columns` and `rows`, or no argument to take the suggestion.")
        if grid := suggestions.on(screen):
            return grid
        raise Refused("No grid is suggested here. Give the board's `region`, `columns` and `rows`.")

    def run(args: GridArguments) -> list[Part]:
        screen, level = screens.get(), recorder.latest.levels_completed
        others = [each for each in recorder.get(GRIDS) or [] if each.level != level]
        if args.off:
            recorder.set(GRIDS, others)
            return ["This level has no grid now."]
        grid, size = chosen(args, screen), screen.pixels.shape[1::-1]
        declared = DeclaredGrid(level, size, grid.box, grid.columns, grid.rows)
        recorder.set(GRIDS, [*others, declared])
        box = screen.geometry.to_picture(*on_frame(screen, grid, grid.whole))
        return [
            f"This level's grid is {grid.describe(screen.coordinates)}, {named(grid.whole)}. "
            "c3r4 is column 3, row 4. Reports now use tiles, and a plan takes one in place of x,y.",
            panel(screen, box, max(screen.geometry.whole[2:]), rulers=True, tiles=grid),
        ]

    description = (
        "Set this level's grid of tiles, to click, read and be told in tiles such as c3r4. "
        "Without arguments, take the suggested one."
    )
    example = {"region": {"x": 0, "y": 0, "width": 64, "height": 64}, "columns": 4, "rows": 4}
    return Tool(GRID, description, GridArguments, run, example, read_only=False)


def on_frame(screen: Screen, grid: TileGrid, tiles: Box) -> Box:
    """The frame's pixels under some tiles, without what overhangs it."""
    x, y, width, height = grid.pixels(tiles)
    rows, columns = screen.pixels.shape[:2]
    return Box(x, y, min(width, columns - x), min(height, rows - y))


def chosen_tiles(
    screen: Screen, grid: TileGrid, region: BoxArgument | None, tiles: bool | str
) -> Box:
    """The tiles that a view names: a range, or else those whose middles its region holds."""
    if isinstance(tiles, str):
        return grid.read(tiles)
    box = screen.coordinates.to_frame(screen.within(region))
    columns = [c for c in range(grid.columns) if box.x <= grid.centre(c, 0)[0] < box.right]
    rows = [r for r in range(grid.rows) if box.y <= grid.centre(0, r)[1] < box.bottom]
    if not columns or not rows:
        raise Refused(f"The region holds no tile: {grid.describe(screen.coordinates)}.")
    return Box(columns[0], rows[0], len(columns), len(rows))
