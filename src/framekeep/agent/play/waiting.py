"""Real time: the game time that passes while the player thinks, and what is played in it.

No game runs in the background. When the next `play` arrives, the wait is measured and recorded,
and then played as ordinary turns, so that a replay needs no clock.
"""

from collections.abc import Sequence

from framekeep.agent.play.actions import LabelledAction
from framekeep.env_adapters.protocol import Environment
from framekeep.env_adapters.realtime import IDLE, Pace, RealTime
from framekeep.memory.recorder import Recorder
from framekeep.memory.schema import Mark, QueueEvent, WaitEvent
from framekeep.shared.game import Action, State, Turn


class Waits:
    def __init__(self, env: Environment, recorder: Recorder) -> None:
        self._env = env
        self._recorder = recorder
        self.realtime = Mark.REALTIME in recorder.header.marks
        self._outside_seconds = 0.0

    def add_thinking(self, seconds: float) -> None:
        """Count the time of a player with its own loop. A model's is read from the record."""
        self._outside_seconds += seconds

    def queue(self, moves: Sequence[LabelledAction]) -> None:
        """Keep these for the wait that follows the latest turn."""
        actions, labels = [move.action for move in moves], [move.label for move in moves]
        self._recorder.add_event(QueueEvent(actions, labels))

    def end_wait(self, start: Turn) -> tuple[str, list[LabelledAction]]:
        """What to say of the wait since `start`, and the moves that fill it.

        Asked again for the same turn, as after a crash, it gives the same answer.
        """
        outside, self._outside_seconds = self._outside_seconds, 0.0
        if not self.realtime or start.state != State.PLAYING:
            return "", []
        queued = self._queued(start.number)
        wait = self._recorder.last_event(WaitEvent, turn=start.number)
        if wait is None or wait.turn != start.number:
            seconds = outside + sum(self._recorder.latencies(start.number))
            if start.number < self._recorder.last_turn or not (seconds or queued):
                return "", []
            assert isinstance(self._env, RealTime) and self._env.pace
            lengths = [self._env.steps_of(move.action) for move in queued]
            wait = _measured(seconds, lengths, self._env.pace)
            self._recorder.add_event(wait)
        moves = queued[: wait.played]
        if wait.idle_steps:
            label = f"(idle {wait.idle_steps / wait.step_rate:.3g} s)"
            moves.append(LabelledAction(Action(IDLE, {"steps": wait.idle_steps}), label))
        return _told(wait, len(queued)), moves

    def _queued(self, turn: int) -> list[LabelledAction]:
        event = self._recorder.last_event(QueueEvent, turn=turn)
        if event is None or event.turn != turn:
            return []
        return list(map(LabelledAction, event.actions, event.labels))


def _measured(seconds: float, lengths: Sequence[int], pace: Pace) -> WaitEvent:
    """`lengths` are the steps of each queued action. One that has begun is played to its end."""
    game_seconds = seconds * pace.speed
    due = round(min(game_seconds, pace.max_wait) * pace.step_rate)
    played = busy = 0
    while played < len(lengths) and busy < due:
        busy += lengths[played]
        played += 1
    return WaitEvent(
        seconds=seconds,
        steps=max(due, busy),
        step_rate=pace.step_rate,
        capped=game_seconds > pace.max_wait,
        played=played,
        idle_steps=max(due - busy, 0),
    )


def _told(wait: WaitEvent, queued: int) -> str:
    if not wait.steps and not queued:
        return ""
    cap = " (one wait is capped)" if wait.capped else ""
    passed = wait.steps / wait.step_rate
    words = [f"You took {wait.seconds:.1f} s, which is {passed:.3g} s of game time{cap}."]
    if queued:
        dropped = "; the rest are dropped" if wait.played < queued else ""
        words.append(f"Queued actions that fell in it: {wait.played} of {queued}{dropped}.")
    if wait.idle_steps:
        words.append(f"The queue was empty for {wait.idle_steps / wait.step_rate:.3g} s.")
    return " ".join(words)
