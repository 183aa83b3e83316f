"""One GameWorld task. Roles act in turn on one page, and the first role's turns are judged."""

import hashlib
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from pydantic import PositiveInt

from framekeep.env_adapters.browser.chromium import BrowserOptions
from framekeep.env_adapters.browser.controls import Controls, perform
from framekeep.env_adapters.browser.page import TICKS_PER_SECOND, GamePage
from framekeep.env_adapters.browser.server import folder_version
from framekeep.env_adapters.gameworld.catalog import PAGE, GameEntry, Role, TaskEntry
from framekeep.env_adapters.gameworld.judges import GameState, TaskStatus, judge_for, value_at
from framekeep.shared.errors import Refused
from framekeep.shared.game import Action, EnvSpec, Frame, Observation, State

# The limits with which VISTA played the benchmark.
_MAX_SECONDS = 2
_MAX_KEYS = 2
_MAX_TEXT = 5
_OPPOSED = ({"ArrowLeft", "ArrowRight"}, {"ArrowUp", "ArrowDown"}, {"a", "d"}, {"w", "s"})


def controls_of(roles: Sequence[Role]) -> Controls:
    """All that any of these roles may do, at the first one's pace."""
    each = [role.computer_use_controls for role in roles]
    return Controls(
        keys=list(dict.fromkeys(key for controls in each for key in controls.allowed_keys)),
        mouse=any(controls.allow_clicks for controls in each),
        hold=each[0].hold_duration,
        key_holds=each[0].key_durations,
        max_seconds=_MAX_SECONDS,
        max_keys=_MAX_KEYS,
        max_text=_MAX_TEXT,
    )


def check_action(action: Action, controls: Controls) -> None:
    controls.check(action)
    if action.name == "press_keys" and set(action.args["keys"]) in _OPPOSED:
        raise Refused("Keys for opposite directions cannot be held together.")


def instructions_for(role: Role) -> str:
    controls = controls_of([role])
    parts = [
        role.prompt.role_section.strip(),
        role.prompt.computer_use_controls_section.strip(),
        f"Keys: {', '.join(controls.keys) or 'none'}. Mouse: {'yes' if controls.mouse else 'no'}.",
        controls.timing(),
    ]
    return "\n".join(filter(None, parts))


_POLL_TICKS = 6
_MENU_POLLS = 5 * TICKS_PER_SECOND // _POLL_TICKS

_VIEW = """(function find(view) {
  try {
    const frames = Array.from({ length: view.length }, (_, index) => view[index]);
    return view.gameAPI ? view : frames.map(find).find(Boolean);
  } catch {}
})(window)"""
_EXISTS = f"() => Boolean({_VIEW})"
_GET_STATE = f"async () => JSON.parse(JSON.stringify((await {_VIEW}?.gameAPI.getState()) ?? null))"
# Not awaited here: a game may finish the call only on an animation frame, or by reloading.
_CALL = f"""(method) => {{
  const view = {_VIEW};
  if (!view) return;
  const call = (view.__framekeepCall = {{ status: "running" }});
  const finish = (ok) => (call.status = ok ? "done" : "failed");
  (async () => view.gameAPI[method]({{}}))().then(
    (result) => finish(result !== false && result?.ok !== false),
    (error) => (reportError(error), finish(false)),
  );
}}"""
_CALL_STATUS = f"() => {_VIEW}?.__framekeepCall?.status ?? 'reloaded'"


class GameApi:
    """The game's clock runs while these methods wait, for at most the page's timeout each."""

    def __init__(self, page: GamePage) -> None:
        self._page = page

    def state(self) -> GameState:
        state = self._page.evaluate(_GET_STATE)
        return state if isinstance(state, dict) else {}

    def start(self) -> None:
        """Bring a page that has just loaded to where the player can act."""
        self._wait_for_api()
        self._call("init")
        # Some games stay in their menu until they are reset.
        for _ in range(_MENU_POLLS):
            if self._actionable():
                return
            self._page.advance(_POLL_TICKS)
        if self.state().get("status") == "menu" and self.reset():
            return
        if not self._wait_until(self._actionable):
            raise self._page.failure(f"The game was not ready to play in {self._page.timeout:g} s.")

    def reset(self) -> bool:
        """Begin a new episode. Returns whether the game did."""
        status = self._call("reset")
        if status == "reloaded":
            self._wait_for_api()
            self._call("init")
        return status in ("done", "reloaded") and self._wait_until(self._actionable)

    def _call(self, method: str) -> str:
        self._page.evaluate(_CALL, method)
        # These ticks draw the new screen, and let a game that reloads on a timer do so.
        self._page.advance(_POLL_TICKS)
        self._wait_until(lambda: self._page.evaluate(_CALL_STATUS) != "running")
        return str(self._page.evaluate(_CALL_STATUS))

    def _wait_for_api(self) -> None:
        if not self._wait_until(lambda: self._page.evaluate(_EXISTS)):
            raise self._page.failure("The game's page has no window.gameAPI.")

    def _actionable(self) -> bool:
        state = self.state()
        return bool(state.get("is_actionable", state.get("status") in ("ready", "playing")))

    def _wait_until(self, condition: Callable[[], bool]) -> bool:
        deadline = time.monotonic() + self._page.timeout
        while not condition():
            if time.monotonic() > deadline:
                return False
            self._page.advance(_POLL_TICKS)
        return True


_USUAL_STEPS = 100
_WAIT = Action("wait")
_STATES = {TaskStatus.SUCCESS: State.WIN, TaskStatus.FAILURE: State.FINISHED}


class GameWorldOptions(BrowserOptions):
    """docs/browser-games.md explains each."""

    steps: PositiveInt | None = None


class GameWorldTask:
    """The score is the task's progress, from 0 to 100, and a success is State.WIN."""

    spec: EnvSpec

    def __init__(
        self, folder: Path, game: GameEntry, task: TaskEntry, options: GameWorldOptions
    ) -> None:
        self._game = game
        self._task = task
        self._roles = game.game_roles
        self._all_controls = controls_of(self._roles)
        self._budget = (options.steps or task.max_steps or _USUAL_STEPS) * len(self._roles)
        entries = [entry.model_dump_json(exclude_defaults=True) for entry in (game, task)]
        described = "".join([folder_version(folder), *entries])
        self._version = hashlib.sha256(described.encode()).hexdigest()[:16]
        self._page = GamePage(folder, options, (game.width, game.height), game.speed_multiplier)
        self._api = GameApi(self._page)
        self._judge = judge_for(task)
        self._spent = 0

    def reset(self, seed: int) -> Observation:
        self._judge = judge_for(self._task)
        self._spent = 0
        self._page.open(PAGE + self._task.game_url_suffix, seed)
        self._api.start()
        self.spec = self._declare()
        return self._observe([self._page.screenshot()], self._api.state())

    def validate(self, action: Action) -> None:
        check_action(action, self._all_controls)

    def step(self, action: Action) -> Observation:
        frames, words = self._act(action)
        judged = self._role is self._roles[0]
        self._spent += 1
        state = self._api.state()
        verdict = TaskStatus.GO_ON
        if judged or self._spent == self._budget:
            first_role_plays_again = self._budget - self._spent >= len(self._roles)
            verdict = self._judge.judge(state, steps_left=first_role_plays_again)
        if verdict is TaskStatus.RESET and self._api.reset():
            frames.append(self._page.screenshot())
            words.append("That attempt was lost, and the game has started again.")
        elif verdict is TaskStatus.RESET:
            words.append("That attempt was lost, and the game could not be started again.")
            verdict = TaskStatus.FAILURE
        elif verdict is TaskStatus.GO_ON and self._spent == self._budget:
            verdict = TaskStatus.FAILURE
        return self._observe(frames, state, _STATES.get(verdict, State.PLAYING), " ".join(words))

    def close(self) -> None:
        self._page.close()

    @property
    def _role(self) -> Role:
        return self._roles[self._spent % len(self._roles)]

    def _act(self, action: Action) -> tuple[list[Frame], list[str]]:
        """Play the action for the role whose turn it is. Another role's key only costs the step."""
        controls = controls_of([self._role])
        try:
            check_action(action, controls)
        except Refused as refusal:
            return perform(self._page, _WAIT, controls), [f"{self._role.name} waited. {refusal}"]
        return perform(self._page, action, controls), []

    def _declare(self) -> EnvSpec:
        roles = {role.name: instructions_for(role) for role in self._roles}
        several = len(roles) > 1
        parts = [
            self._game.game_rules.strip(),
            f"Your task: {self._task.task_prompt.strip()}",
            "You play each role in turn, one action each." if several else roles[self._role.name],
            f"You have {self._budget} actions. An invalid one is spent too.",
        ]
        return EnvSpec(
            objective="\n\n".join(filter(None, parts)),
            actions=self._all_controls.actions(),
            roles=roles if several else {},
            measure="progress",
            replayable=self._page.replayable,
            max_actions=self._budget,
            refusal_action=_WAIT.name,
            version=self._version,
            details={"game": self._task.game_id, **self._page.details},
        )

    def _observe(
        self, frames: list[Frame], found: GameState, state: State = State.PLAYING, text: str = ""
    ) -> Observation:
        reported = ["status", "terminal.outcome", *self._task.evaluator_config.metrics_fields]
        return Observation(
            frames,
            state,
            available=[action.name for action in controls_of([self._role]).actions()],
            text=text,
            role=self._role.name if len(self._roles) > 1 else "",
            score=100 * self._judge.progress,
            info={path: value_at(found, path) for path in reported},
        )
