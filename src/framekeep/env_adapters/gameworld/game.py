"""One GameWorld task. Roles act in turn on one page, and the first role's turns are judged."""

import hashlib
from pathlib import Path

from pydantic import PositiveInt

from framekeep.env_adapters.browser.folder import fingerprint
from framekeep.env_adapters.browser.options import BrowserOptions
from framekeep.env_adapters.browser.page import GamePage
from framekeep.env_adapters.browser.perform import perform
from framekeep.env_adapters.gameworld.api import GameApi
from framekeep.env_adapters.gameworld.catalog import Game, Role, Task
from framekeep.env_adapters.gameworld.judges import GameState, Verdict, judge_for, value_at
from framekeep.env_adapters.gameworld.roles import check_action, controls_of, instructions_for
from framekeep.shared.errors import Refused
from framekeep.shared.game import Action, EnvSpec, Frame, Observation, State

PAGE = "index.html"
_USUAL_STEPS = 100
_WAIT = Action("wait")
_STATES = {Verdict.SUCCESS: State.WIN, Verdict.FAILURE: State.FINISHED}


class GameWorldOptions(BrowserOptions):
    """docs/browser-games.md explains each."""

    steps: PositiveInt | None = None


class GameWorldTask:
    """The score is the task's progress, from 0 to 100, and a success is State.WIN."""

    spec: EnvSpec

    def __init__(self, folder: Path, game: Game, task: Task, options: GameWorldOptions) -> None:
        self._game = game
        self._task = task
        self._roles = game.game_roles
        self._all_controls = controls_of(self._roles)
        self._budget = (options.steps or task.max_steps or _USUAL_STEPS) * len(self._roles)
        entries = [entry.model_dump_json(exclude_defaults=True) for entry in (game, task)]
        described = "".join([fingerprint(folder), *entries])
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
        verdict = Verdict.GO_ON
        if judged or self._spent == self._budget:
            first_role_plays_again = self._budget - self._spent >= len(self._roles)
            verdict = self._judge.judge(state, steps_left=first_role_plays_again)
        if verdict is Verdict.RESET and self._api.reset():
            frames.append(self._page.screenshot())
            words.append("That attempt was lost, and the game has started again.")
        elif verdict is Verdict.RESET:
            words.append("That attempt was lost, and the game could not be started again.")
            verdict = Verdict.FAILURE
        elif verdict is Verdict.GO_ON and self._spent == self._budget:
            verdict = Verdict.FAILURE
        return self._observe(frames, state, _STATES.get(verdict, State.PLAYING), " ".join(words))

    def close(self) -> None:
        self._page.close()

    @property
    def _role(self) -> Role:
        return self._roles[self._spent % len(self._roles)]

    def _act(self, action: Action) -> tuple[list[Frame], list[str]]:
        """Only now is it known whose action this is. Another role's key costs the step."""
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
