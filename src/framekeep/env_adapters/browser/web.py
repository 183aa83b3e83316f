"""`web:FOLDER`: any game that is a folder with a web page in it."""

from pathlib import Path
from typing import Annotated, Any
from urllib.parse import unquote, urlsplit

from pydantic import Field

from framekeep.env_adapters.browser.chromium import BrowserOptions, find_chromium
from framekeep.env_adapters.browser.controls import USUAL_KEYS, Controls, Key, perform, run_on
from framekeep.env_adapters.browser.copies import check_libraries
from framekeep.env_adapters.browser.page import TICKS_PER_SECOND, GamePage, is_number
from framekeep.env_adapters.browser.server import file_inside, folder_version
from framekeep.env_adapters.realtime import IDLE, RealTimeOptions
from framekeep.shared.errors import UsageError
from framekeep.shared.files import expanded
from framekeep.shared.game import Action, ActionSpec, EnvSpec, Frame, Observation, State
from framekeep.shared.settings import Settings
from framekeep.shared.validation import CommaSeparated, parse_options

_RESTART = ActionSpec("restart", "loads the game again", restarts=True)
_ASK = """([expression, convert]) => {
  try {
    return [window[convert](window.eval(expression) ?? undefined), null];
  } catch (error) {
    return [null, String(error).slice(0, 200)];
  }
}"""


class WebOptions(BrowserOptions, RealTimeOptions):
    """docs/browser-games.md explains each."""

    page: str = "index.html"
    width: int = Field(1024, ge=64, le=4096)
    height: int = Field(768, ge=64, le=4096)
    objective: str = "Work out the game's rules and its goal from the screen, and win it."
    keys: Annotated[tuple[Key, ...], CommaSeparated] = USUAL_KEYS
    mouse: bool = True
    hold: float = Field(0.2, gt=0, le=10)
    warm_up: float = Field(0.5, ge=0, le=60)
    score: str | None = None
    won: str | None = None
    lost: str | None = None
    replayable: bool = True


def resolve(name: str, settings: Settings) -> list[str]:
    folder, options = _read(name, settings)
    check_libraries([folder], options, _page_file(options))
    return [str(folder)]


def make(name: str, settings: Settings) -> "WebGame":
    return WebGame(*_read(name, settings))


def _read(name: str, settings: Settings) -> tuple[Path, WebOptions]:
    options = parse_options(WebOptions, settings.env, "env.")
    folder = expanded(name).resolve()
    if folder.is_file():
        raise UsageError(
            f"web: takes a folder. Write web:{folder.parent} --set env.page={folder.name}"
        )
    if not folder.is_dir():
        raise UsageError(f"There is no folder {folder}. Write web:FOLDER, with the game's files.")
    if not file_inside(folder, _page_file(options)):
        raise UsageError(
            f"{folder} has no {_page_file(options)}. Name its page with --set env.page=FILE."
        )
    find_chromium(options.chromium)
    return folder, options


def _page_file(options: WebOptions) -> str:
    return unquote(urlsplit(options.page).path) or "index.html"


class WebGame:
    """A page played by keyboard and mouse. The user's expressions say how the game stands."""

    spec: EnvSpec

    def __init__(self, folder: Path, options: WebOptions) -> None:
        self._options = options
        self._version = folder_version(folder)
        self._page = GamePage(folder, options, (options.width, options.height))
        self._controls = Controls(options.keys, options.mouse, options.hold)
        self._best: float | None = None
        self._held: list[str] = []
        self.pace = options.pace(TICKS_PER_SECOND)

    def reset(self, seed: int) -> Observation:
        options, self._best, self._held = self._options, None, []
        self._page.open(options.page, seed)
        opening = self._observe(self._warm_up())
        objective = f"{options.objective}\n\n{self._controls.timing(paused=not self.pace)}"
        self.spec = EnvSpec(
            objective=options.explained(objective, options.keys_when_idle),
            actions=[*self._controls.actions(), _RESTART],
            replayable=self._options.replayable and self._page.replayable,
            version=self._version,
            details=self._page.details,
        )
        return opening

    def validate(self, action: Action) -> None:
        self._controls.check(action)

    def steps_of(self, action: Action) -> int:
        return self._controls.ticks_of(action)

    def step(self, action: Action) -> Observation:
        if action.name == IDLE:
            return self._observe(run_on(self._page, action.args["steps"]))
        self._release_held()
        if self._options.keeps_keys and action.name in ("press_key", "press_keys"):
            self._held = self._controls.keys_of(action)
            for key in self._held:
                self._page.key(key, down=True)
            return self._observe(run_on(self._page, self.steps_of(action)))
        if action.name == _RESTART.name:
            self._page.load(self._options.page)
            return self._observe(self._warm_up())
        return self._observe(perform(self._page, action, self._controls))

    def close(self) -> None:
        self._page.close()

    def _release_held(self) -> None:
        if self._held:
            for key in reversed(self._held):
                self._page.key(key, down=False)
            self._page.advance(1)
            self._held = []

    def _warm_up(self) -> list[Frame]:
        self._page.advance(round(self._options.warm_up * TICKS_PER_SECOND))
        return [self._page.screenshot()]

    def _observe(self, frames: list[Frame]) -> Observation:
        score = self._ask("score", "Number")
        if is_number(score):
            self._best = score if self._best is None else max(self._best, score)
        state = State.PLAYING
        if self._ask("won", "Boolean"):
            state = State.WIN
        elif self._ask("lost", "Boolean"):
            state = State.GAME_OVER
        return Observation(frames, state, score=self._best)

    def _ask(self, setting: str, convert: str) -> Any:
        """The value of one of the user's expressions, if it is set."""
        expression = getattr(self._options, setting)
        if expression is None:
            return None
        value, error = self._page.evaluate(_ASK, [expression, convert]) or (None, None)
        if error:
            raise self._page.failure(f"Setting env.{setting} cannot be read in the page: {error}.")
        return value
