"""What the player is told of the game: each step, where it stands now, and a fresh briefing."""

from framekeep.agent.play.telling import Telling
from framekeep.inspect_tools import history
from framekeep.inspect_tools.changes.atlas import camera_place
from framekeep.inspect_tools.changes.recall import similar_turn
from framekeep.inspect_tools.changes.reports import Reports
from framekeep.inspect_tools.grids import Suggestions
from framekeep.inspect_tools.render.colours import as_grid
from framekeep.inspect_tools.render.maps import describe_camera
from framekeep.inspect_tools.render.recipes import frames_sheet, spread
from framekeep.inspect_tools.render.screens import Screen, Screens
from framekeep.notes.notebook import Notebook
from framekeep.shared.game import State, Turn
from framekeep.shared.messages import Part
from framekeep.shared.settings import Settings

RECENT_TURNS = 8
RECENT_ATTEMPTS = 4


class Narrator:
    def __init__(
        self, screens: Screens, reports: Reports, notebook: Notebook, settings: Settings
    ) -> None:
        self._screens = screens
        self._reports = reports
        self._notebook = notebook
        self._settings = settings
        self._record = screens.record
        self._spec = self._record.header.spec
        self._suggestions = Suggestions(screens)
        self._attempts = history.Attempts(self._record, 0, RECENT_ATTEMPTS)

    def telling(self, steps: int) -> Telling:
        """What takes the steps of one call, as they are played."""
        return Telling(self._reports, self._spec, self._settings, steps)

    def outcome(self, turn: Turn, before: Turn, start: Turn, told: Telling) -> list[Part]:
        """Where the game stands after a call that began at `start` and ended with `turn`."""
        if self._spec.still:
            return []
        screen = self._screens.get(turn.number)
        new_level = turn.levels_completed != before.levels_completed
        news = new_level or (turn.available, turn.role) != (start.available, start.role)
        single = before.number == start.number
        parts: list[Part] = []
        if self._settings.reports and not single and (now := told.now(turn)):
            parts.append(f"Now: {now}.")
        parts += self._camera(turn, start)
        if self._settings.key_frames and turn.state != State.WIN:
            parts += self._eventful_frames(turn)
            parts += [part for address in told.passing for part in self._passing_frames(*address)]
            parts += self._deciding_frame(turn, before, brief=told.folds)
        if told.folds and turn.state == start.state == State.PLAYING and turn.role == start.role:
            parts += self._what_differs(turn, start)
        elif news or not self._settings.reports:
            parts.append(self._standing(turn))
        if turn.state == State.PLAYING:
            parts += self._tiles(turn, start)
            parts += self._recalled(turn) if new_level else []
        return [*parts, *self._frames(turn, screen)]

    def briefing(self, turn: Turn) -> list[Part]:
        """All that a player with no context needs in order to go on."""
        if self._spec.still:
            return self._question(turn)
        screen = self._screens.get(turn.number)
        settings = self._settings
        parts: list[Part] = [*self._notebook.tagged()] if settings.notes else []
        if turn.number:
            recent = history.events(
                self._record, max(0, turn.number - RECENT_TURNS + 1), turn.number
            )
            if (start := self._record.level_start(turn)) != self._attempts.first:
                self._attempts = history.Attempts(self._record, start, RECENT_ATTEMPTS)
            parts.append(f"You are continuing a game. Latest turns:\n{recent}")
            parts.append(f"Attempts at this level:\n{self._attempts.up_to(turn.number)}")
        parts += [self._picture_facts(screen), *self._tiles(turn), *self._camera(turn)]
        parts.append(f"t{turn.number}: {self._standing(turn)}")
        return [*parts, *([turn.text] if turn.text else []), *self._frames(turn, screen)]

    def _question(self, turn: Turn) -> list[Part]:
        """Every picture of a question, each after its size."""
        parts: list[Part] = [turn.text] if turn.text else []
        for index in range(turn.frame_count):
            screen = self._screens.get(turn.number, index)
            parts += [self._picture_facts(screen), *self._shown(screen)]
        return parts

    def _picture_facts(self, screen: Screen) -> str:
        settings, geometry = self._settings, screen.geometry
        facts = [f"The picture is {geometry.width}x{geometry.height}."]
        if screen.units != "pixels":
            facts.append(f"Coordinates are {screen.units}: {screen.coordinates.ranges}.")
        legend = self._screens.legend(screen).explain()
        if legend and (settings.reports or settings.frames_as == "text"):
            facts.append(f"Colours: {legend}.")
        return " ".join(facts)

    def _standing(self, turn: Turn) -> str:
        facts = []
        if levels := self._spec.levels:
            facts.append(f"Level {min(turn.levels_completed + 1, levels)} of {levels}.")
        if turn.state != State.PLAYING:
            facts.append(f"{turn.state}.")
        if turn.role:
            facts.append(f"Your role: {turn.role}.")
        if turn.available:
            facts.append(f"Available: {', '.join(turn.available)}.")
        return " ".join(facts) or "No action is available."

    def _what_differs(self, turn: Turn, start: Turn) -> list[Part]:
        """As `_standing`, but only what is not as it was at `start`."""
        facts = []
        if self._spec.levels and turn.levels_completed != start.levels_completed:
            level = min(turn.levels_completed + 1, self._spec.levels)
            facts.append(f"Level {level} of {self._spec.levels}.")
        if added := [name for name in turn.available if name not in start.available]:
            facts.append(f"Also available: {', '.join(added)}.")
        if removed := [name for name in start.available if name not in turn.available]:
            facts.append(f"Not available: {', '.join(removed)}.")
        return [" ".join(facts)] if facts else []

    def _deciding_frame(self, turn: Turn, before: Turn, *, brief: bool) -> list[Part]:
        """Where to see how a level was won or lost, which the turn's last frame does not show."""
        how = 'inspect it with "show": "animation"' if self._settings.rich_views else "inspect it"
        if turn.levels_completed > before.levels_completed:
            if turn.frame_count == 1:
                return [f"The finished level was last seen at t{before.number}."]
            last = self._screens.get(turn.number, turn.frame_count - 2)
            inside = f"It was won within t{turn.number}: {how}. " if turn.frame_count > 2 else ""
            if inside and brief:
                inside = "It was won in the animation. "
            return [f"{inside}The finished level's last frame:", *self._shown(last)]
        if turn.state == State.GAME_OVER:
            inside = f" It was lost within t{turn.number}: {how}." if turn.frame_count > 1 else ""
            return [f"The attempt was last alive at t{before.number}.{inside}"]
        return []

    def _passing_frames(self, turn: int, frames: tuple[int, ...]) -> list[Part]:
        lead = "Seen only during the animation:"
        if len(frames) > 1 and self._settings.frames_as == "image":
            return [lead, frames_sheet(self._screens, turn, frames)]
        return [lead, *self._shown(self._screens.get(turn, frames[0]))]

    def _eventful_frames(self, turn: Turn) -> list[Part]:
        settings = self._settings
        if not settings.reports or settings.frames_as != "image" or settings.frames_shown > 1:
            return []
        frames = self._reports.change(turn.number).eventful_frames
        return ["On the way:", frames_sheet(self._screens, turn.number, frames)] if frames else []

    def _camera(self, turn: Turn, since: Turn | None = None) -> list[Part]:
        """The camera's offset in a level that scrolls, unless it was the same at `since`."""
        if not (self._settings.map and self._settings.reports):
            return []
        if not self._reports.change(turn.number).level_scrolls:
            return []
        place = camera_place(self._record, turn.number)
        same_level = since and since.levels_completed == turn.levels_completed
        if since and same_level and camera_place(self._record, since.number).spot == place.spot:
            return []
        return [describe_camera(self._screens, turn.number)]

    def _recalled(self, turn: Turn) -> list[Part]:
        earlier = similar_turn(self._record, turn.number) if self._settings.recall else None
        return [] if earlier is None else [f"This level looks like t{earlier}."]

    def _tiles(self, turn: Turn, since: Turn | None = None) -> list[Part]:
        """The grid declared at a turn, or else suggested, unless it was so at `since` too."""
        if not self._settings.tiles:
            return []
        screen = self._screens.get(turn.number)
        if declared := self._screens.grid(screen):
            return [] if since else [f"Your grid: {declared.describe(screen.coordinates)}."]
        same_level = since and since.levels_completed == turn.levels_completed
        told = self._suggestions.at(since.number) if since and same_level else None
        lost = since and self._screens.grid(self._screens.get(since.number))
        parts: list[Part] = ["Your grid no longer holds."] if lost else []
        if (grid := self._suggestions.at(turn.number)) and grid != told:
            lead = "By the moves, the board is rather" if told else "The board looks like"
            parts.append(f"{lead} {grid.describe(screen.coordinates)}.")
        return parts

    def _frames(self, turn: Turn, last: Screen) -> list[Part]:
        *earlier, _ = spread(range(turn.frame_count), self._settings.frames_shown)
        screens = [*(self._screens.get(turn.number, index) for index in earlier), last]
        return [part for screen in screens for part in self._shown(screen)]

    def _shown(self, screen: Screen) -> list[Part]:
        if self._settings.frames_as == "image":
            return [screen.picture]
        symbol = self._screens.legend(screen).symbol
        rows = (" ".join(map(symbol, row)) for row in as_grid(screen.pixels).tolist())
        return ["\n".join([f"[{screen.label}]", *rows])]
