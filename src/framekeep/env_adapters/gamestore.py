"""`gamestore:GAME`: the games of AI GameStore, from the user's checkout of its harness."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from framekeep.env_adapters.browser.chromium import BrowserOptions, find_chromium
from framekeep.env_adapters.browser.copies import check_libraries
from framekeep.env_adapters.browser.page import TICKS_PER_SECOND, GamePage, decode_png, is_number
from framekeep.env_adapters.browser.server import folder_version
from framekeep.shared.errors import Refused, UsageError, unknown
from framekeep.shared.game import Action, ActionSpec, EnvSpec, Frame, Observation, Param, State
from framekeep.shared.settings import Settings
from framekeep.shared.validation import parse_options

# Published by aigamestore.org, as VISTA recorded them on 2026-09-10.
HUMAN_MEDIANS = {
    "game1": 465,
    "game2": 7155,
    "game3": 2100,
    "game4": 1342,
    "game5": 7925,
    "game6": 300,
    "game7": 5950,
    "game8": 6695,
    "game9": 4400,
    "game10": 1160,
}
PAGE = "index.html"
DECISIONS = 120
SEGMENTS = 5
_KEYS = {
    "UP": "ArrowUp",
    "DOWN": "ArrowDown",
    "LEFT": "ArrowLeft",
    "RIGHT": "ArrowRight",
    "SPACE": "Space",
    "Z": "z",
    "SHIFT": "Shift",
    "W": "w",
    "A": "a",
    "S": "s",
    "D": "d",
}
_HARNESS_KEYS = _KEYS | {"ENTER": "Enter", "R": "r"}
"""The benchmark's own harness also offers these two, which VISTA's protocol does not."""
_WINDOW = (1280, 900)
_SEGMENT_TICKS = TICKS_PER_SECOND // SEGMENTS
_TITLE = "START"
_WON = ("GAME_OVER_WIN", "GAME_WON", "WIN")
_LOST = ("GAME_OVER", "GAME_OVER_LOSE", "ENDED")
_THINKING_SEGMENTS = 15
"""The harness cannot pause an ended game, which so runs on while the model answers: here 3 s."""
_KEYS_ACTION = "keys"
_WAIT = ActionSpec("wait", "five segments of NOOP")
_RESTART = ActionSpec("restart", "plays again once the game has ended", restarts=True)

_OBJECTIVE = """\
Reach the highest score that you can in {decisions} actions. Your best score at any time counts, \
so nothing is lost by restarting a game that has ended. The game stands still between actions.
Its title screen, which may explain the rules and controls, is frame 0 of turn 0. The game has \
been started for you. Where it asks for a key to play again, use the action `restart`."""
_OUR_KEYS = re.compile(r"(enter|esc|escape|r)\s*:", re.IGNORECASE)
"""Begins a control for starting, pausing or restarting, which the player does not have."""

_READ_STATE = """() => {
  const state = window.getGameState?.();
  return state && { score: state.score, highScore: state.highScore, phase: state.gamePhase };
}"""
_READ_INSTRUCTIONS = """() => ["gameDescription", "gameControls"].map(
  (id) => document.getElementById(id)?.innerText.trim())"""
# The game's canvas at its own size, with any canvas that lies over it, and none of the page.
_READ_CANVAS = """() => {
  const shown = [...document.querySelectorAll("canvas")].filter((each) => each.checkVisibility());
  const main = shown.find((canvas) => canvas.id === "defaultCanvas0") ?? shown[0];
  if (!main) return null;
  const picture = document.createElement("canvas");
  [picture.width, picture.height] = [main.width, main.height];
  const pen = picture.getContext("2d", { alpha: false });
  const box = main.getBoundingClientRect();
  pen.drawImage(main, 0, 0);
  pen.scale(main.width / box.width, main.height / box.height);
  for (const canvas of shown.filter((other) => other !== main)) {
    const { x, y, width, height } = canvas.getBoundingClientRect();
    pen.drawImage(canvas, x - box.x, y - box.y, width, height);
  }
  return picture.toDataURL().split(",")[1];
}"""


def resolve(name: str, settings: Settings) -> list[str]:
    options = parse_options(BrowserOptions, settings.env, "env.")
    folders = _choose(name, settings)
    find_chromium(options.chromium)
    check_libraries(folders, options, PAGE)
    return [folder.name for folder in folders]


def make(name: str, settings: Settings) -> "GameStoreGame":
    options = parse_options(BrowserOptions, settings.env, "env.")
    folder = _choose(name, settings)[0]
    return GameStoreGame(folder, options, HUMAN_MEDIANS[folder.name], arcade=settings.arcade)


def _choose(name: str, settings: Settings) -> list[Path]:
    names = list(HUMAN_MEDIANS) if name == "all" else [f"game{name}" if name.isdigit() else name]
    if names[0] not in HUMAN_MEDIANS:
        raise UsageError(unknown("AI GameStore game", name, [*HUMAN_MEDIANS, "all"]))
    advice = "Give --games-dir, a checkout of github.com/lance-ying/aigamestore_harness."
    if settings.games_dir is None:
        raise UsageError(f"AI GameStore's games do not come with Framekeep. {advice}")
    root = settings.games_dir.resolve()
    games = root / "games" if (root / "games").is_dir() else root
    for game in names:
        if not (games / game / PAGE).is_file():
            raise UsageError(f"There is no {games / game / PAGE}. {advice}")
    return [games / game for game in names]


def _grammar(keys: Mapping[str, str]) -> str:
    return (
        f"A segment is NOOP, or inputs joined by +. An input is a tap ({', '.join(keys)}) or the "
        "same with HOLD_ before it, which holds the key for the segment's 12 ticks. A tap lasts 1."
    )


def _keys_action(keys: Mapping[str, str]) -> ActionSpec:
    segments = Param(
        "segments",
        "text",
        _grammar(keys),
        maximum=200,
        items=(SEGMENTS, SEGMENTS),
        example=["HOLD_RIGHT", "HOLD_RIGHT+UP", "NOOP", "SPACE", "NOOP"],
    )
    summary = "plays one second as five segments of 0.2 s, with a frame for each"
    return ActionSpec(_KEYS_ACTION, summary, [segments])


@dataclass(frozen=True)
class Segment:
    """The browser keys of a fifth of a second."""

    held: list[str]
    tapped: list[str]


def read_segment(text: str, keys: Mapping[str, str] = _KEYS) -> Segment:
    """Raises Refused for an unknown input. A key that is both tapped and held is held."""
    words = [word for word in re.split(r"[+,\s]+", text.upper()) if word not in ("", "NOOP")]
    for word in words:
        if word.removeprefix("HOLD_") not in keys:
            raise Refused(f"{word[:40]!r} is not an input. {_grammar(keys)}")
    held = [key for name, key in keys.items() if f"HOLD_{name}" in words]
    tapped = dict.fromkeys(keys[word] for word in words if word in keys)
    return Segment(held, [key for key in tapped if key not in held])


def _for_player(instructions: str) -> str:
    lines = re.split(r"\s*[|\n]\s*", instructions)
    return "\n".join(line for line in lines if not _OUR_KEYS.match(line))


class GameStoreGame:
    """One game under the benchmark's protocol, scored by the best score after any decision."""

    spec: EnvSpec

    def __init__(
        self, folder: Path, options: BrowserOptions, human_median: float, *, arcade: bool = False
    ) -> None:
        """With `arcade`, keys and restarts are those of the benchmark's harness, not VISTA's."""
        self._arcade = arcade
        self._keys = _HARNESS_KEYS if arcade else _KEYS
        self._page = GamePage(folder, options, _WINDOW)
        self._version = folder_version(folder)
        self._human_median = human_median
        self._decisions = 0
        self._best = 0.0

    def reset(self, seed: int) -> Observation:
        self._decisions = 0
        self._best = 0.0
        self._page.open(PAGE, seed)
        self._page.advance(_SEGMENT_TICKS)
        title = self._picture()
        instructions = map(_for_player, filter(None, self._page.evaluate(_READ_INSTRUCTIONS)))
        self.spec = EnvSpec(
            objective="\n\n".join([_OBJECTIVE.format(decisions=DECISIONS), *instructions]),
            actions=[_keys_action(self._keys), _WAIT, _RESTART],
            measure="gamestore",
            replayable=self._page.replayable,
            max_actions=DECISIONS,
            version=self._version,
            details={"human_median": self._human_median, **self._page.details},
        )
        opening = self._observe([title, self._start()])
        if opening.info["phase"] == _TITLE:
            raise self._page.failure("The game did not start when Enter was pressed.")
        return opening

    def validate(self, action: Action) -> None:
        for text in action.args.get("segments", ()):
            read_segment(text, self._keys)

    def step(self, action: Action) -> Observation:
        self._decisions += 1
        if action.name == _RESTART.name:
            if self._arcade:
                self._let_it_go_on()
            self._press("r", then_ticks=2 * _SEGMENT_TICKS)
            return self._observe([self._start()])
        segments = action.args.get("segments", ["NOOP"] * SEGMENTS)
        return self._observe([self._play(read_segment(text, self._keys)) for text in segments])

    def close(self) -> None:
        self._page.close()

    def _let_it_go_on(self) -> None:
        """Some games go on to their next level, or retry this one, if left alone for a moment."""
        for _ in range(_THINKING_SEGMENTS):
            if self._state()["phase"] not in (*_WON, *_LOST):
                return
            self._page.advance(_SEGMENT_TICKS)

    def _start(self) -> Frame:
        self._press("Enter", then_ticks=TICKS_PER_SECOND)
        return self._picture()

    def _press(self, key: str, then_ticks: int) -> None:
        self._page.key(key, down=True)
        self._page.advance(1)
        self._page.key(key, down=False)
        self._page.advance(then_ticks)

    def _play(self, segment: Segment) -> Frame:
        for key in [*segment.held, *segment.tapped]:
            self._page.key(key, down=True)
        # A tap lasts one tick, so that a game which polls the keyboard sees it.
        self._page.advance(1)
        for key in segment.tapped:
            self._page.key(key, down=False)
        self._page.advance(_SEGMENT_TICKS - 1)
        for key in segment.held:
            self._page.key(key, down=False)
        return self._picture()

    def _picture(self) -> Frame:
        if png := self._page.evaluate(_READ_CANVAS):
            return decode_png(png)
        raise self._page.failure("The game has drawn no canvas.")

    def _state(self) -> dict[str, Any]:
        if state := self._page.evaluate(_READ_STATE):
            return dict(state)
        raise self._page.failure("The game has no getGameState(), so its score cannot be read.")

    def _observe(self, frames: list[Frame]) -> Observation:
        found = self._state()
        phase = found["phase"]
        scores = {key: found[key] for key in ("score", "highScore") if is_number(found[key])}
        self._best = float(max([self._best, *scores.values()]))
        state = State.GAME_OVER if phase in _LOST else State.PLAYING
        if self._decisions >= DECISIONS:
            state = State.FINISHED
        stopped = phase in (_TITLE, *_WON, *_LOST)
        text = "The game has ended." if stopped and state is State.PLAYING else ""
        if self._arcade and phase in (*_WON, *_LOST):
            text = f"The game has ended: you {'won' if phase in _WON else 'lost'}."
        return Observation(
            frames,
            state,
            available=[_RESTART.name] if stopped else [_KEYS_ACTION, _WAIT.name],
            text=text,
            score=self._best,
            info={"phase": phase, **scores},
        )
