"""The only place where an environment is stepped: its rules, its limits and its record."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace

from framekeep.agent.play.actions import LabelledAction
from framekeep.env_adapters.contract import allowed_actions, observation_problem, spec_problem
from framekeep.env_adapters.protocol import Cautious, Environment, Remote, Validates
from framekeep.memory.recorder import Recorder
from framekeep.memory.schema import EndEvent, Mark
from framekeep.notes.notebook import WORKING, Notebook
from framekeep.shared.errors import EndReason, FramekeepError, Refused, RunStopped, UsageError
from framekeep.shared.game import Action, EnvSpec, Observation, State, Turn
from framekeep.shared.game_clock import game_time
from framekeep.shared.settings import Settings
from framekeep.shared.user_code import describe


class Game:
    """A run's environment, with the turn that it has reached."""

    def __init__(
        self, env: Environment, recorder: Recorder, notebook: Notebook, settings: Settings
    ) -> None:
        self._env = env
        self._recorder = recorder
        self._notebook = notebook
        self._settings = settings
        self.spec = recorder.header.spec
        self.latest = recorder.latest
        self._level_start = recorder.level_start(self.latest)
        self._stuck_at = self.latest.number if _failed_twice(recorder) else None
        self._fatal_action = recorder.pending[0] if recorder.pending else None

    def validate(self, action: Action) -> None:
        """Apply the environment's own rules for arguments. Raises Refused if they forbid it.

        Any other error ends the run. Once the game has done so twice at this turn, the action is
        refused instead, so that a resumed run can get past it.
        """
        if not isinstance(self._env, Validates):
            return
        try:
            with environment_errors("validate", passing=Refused):
                self._env.validate(action)
        except RunStopped as stop:
            if stop.reason == EndReason.ENVIRONMENT_ERROR and self.latest.number == self._stuck_at:
                message = f"The game fails on this {action.name}. Choose another."
                raise Refused(message, "game_fails") from stop
            raise

    def reason_to_look(self, action: Action) -> str | None:
        if not isinstance(self._env, Cautious):
            return None
        with environment_errors("reason_to_look"):
            return self._env.reason_to_look(action)

    def explain(self, reasoning: str) -> None:
        if isinstance(self._env, Remote):
            with environment_errors("explain"):
                self._env.explain(reasoning)

    def require_available(self, name: str, turn: Turn) -> None:
        """Refuse an action that may not follow `turn`."""
        if name in turn.available:
            return
        if turn.state == State.GAME_OVER:
            why = "this attempt is over"
        elif self.spec.levels and any(a.restarts and a.name == name for a in self.spec.actions):
            why = "the level is at its start already"
        else:
            why = "the game does not offer it now"
        raise Refused(
            f"{name} is not available: {why}. Available: {', '.join(turn.available)}.",
            "unavailable_action",
        )

    def fails_on(self, action: Action, turn: Turn) -> bool:
        """Whether the game has twice ended the run by failing on this action after `turn`."""
        return turn.number == self._stuck_at and action == self._fatal_action

    def act(self, move: LabelledAction) -> Turn:
        """Play a valid move. It is recorded before it is sent, and its result before it is seen."""
        self._recorder.announce(self.latest.number + 1, move.action, move.label)
        with environment_errors():
            observation = self._env.step(move.action)
        return self.record(move, observation)

    def record(self, move: LabelledAction, observation: Observation) -> Turn:
        observation = checked(self.spec, observation)
        with self._recorder.transaction():
            turn = self._recorder.add_turn(move.action, move.label, observation)
            if turn.levels_completed != self.latest.levels_completed:
                self._level_start = turn.number
                self._notebook.write(WORKING, "")
            if turn.gap:
                self._recorder.mark(Mark.GAP)
        self.latest = turn
        return turn

    @property
    def ended(self) -> EndReason | None:
        """Why no further action may be played, if that is so."""
        turn, settings = self.latest, self._settings
        if turn.state == State.WIN:
            return EndReason.WIN
        if turn.state == State.FINISHED or not turn.available:
            return EndReason.GAME_OVER if turn.state == State.GAME_OVER else EndReason.FINISHED
        if turn.number >= min(settings.max_actions, self.spec.max_actions or settings.max_actions):
            return EndReason.MAX_ACTIONS
        if settings.max_level_factor and turn.levels_completed < len(self.spec.baselines):
            allowed = settings.max_level_factor * self.spec.baselines[turn.levels_completed]
            if turn.number - self._level_start >= allowed:
                return EndReason.MAX_LEVEL_ACTIONS
        return None


def _failed_twice(recorder: Recorder) -> bool:
    """Whether a local game's errors were the run's last two ends, both at its latest turn."""
    ends = [(end.turn, end.reason) for end in recorder.events(EndEvent)]
    twice = ends[-2:] == [(recorder.last_turn, EndReason.ENVIRONMENT_ERROR)] * 2
    return twice and Mark.ONLINE not in recorder.header.marks


def reset_game(env: Environment, seed: int) -> Observation:
    """The opening screen. A UsageError stays one, as a game may check its settings only now."""
    with environment_errors(passing=UsageError):
        return env.reset(seed)


def spec_of(env: Environment) -> EnvSpec:
    """The spec of an environment that has been reset. A faulty one ends the run."""
    with environment_errors("spec", passing=UsageError):
        spec = env.spec
        if problem := spec_problem(spec):
            raise FramekeepError(f"{problem}.")
    return spec


def checked(spec: EnvSpec, observation: Observation) -> Observation:
    """The observation, with `available` naming exactly the actions that may follow it."""
    with environment_errors():
        problem = observation_problem(spec, observation)
    if problem:
        raise RunStopped(EndReason.ENVIRONMENT_ERROR, f"The environment is at fault: {problem}.")
    allowed = sorted(allowed_actions(spec, observation), key=lambda action: action.restarts)
    available = [action.name for action in allowed]
    return replace(observation, available=available, text=str(observation.text or ""))


@contextlib.contextmanager
def environment_errors(hook: str = "", passing: type[Exception] = RunStopped) -> Iterator[None]:
    """End the run as `environment_error` if the block, which calls the game's `hook`, raises.

    RunStopped and errors of the type `passing` are raised as they are. The block is timed as one
    question to the game.
    """
    try:
        with game_time():
            yield
    except (RunStopped, passing):
        raise
    except (Exception, SystemExit) as error:
        cause = str(error) if isinstance(error, FramekeepError) else describe(error)
        where = f" in `{hook}`" if hook else ""
        message = f"The environment failed{where}: {cause}"
        raise RunStopped(EndReason.ENVIRONMENT_ERROR, message) from error
