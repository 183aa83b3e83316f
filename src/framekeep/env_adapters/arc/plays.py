"""A recording's steps as the toolkit's scorecard counts them: in plays, each from an opening."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from framekeep.env_adapters.arc.recordings import Step, read_steps
from framekeep.env_adapters.arc.responses import RESET
from framekeep.env_adapters.protocol import Environment
from framekeep.shared.errors import UsageError
from framekeep.shared.game import Action, Observation, State

UNKNOWN = "UNKNOWN"
"""The name of an action that was played, but not logged."""


@dataclass(frozen=True)
class Play:
    game_id: str
    guid: str
    opening: Step | None
    """The RESET that began it, which costs nothing. Some agents do not log it."""
    steps: list[Step] = field(default_factory=list)
    """Each costs one action, whether the game offered it or not."""

    @property
    def lines(self) -> list[Step]:
        return [self.opening, *self.steps] if self.opening else self.steps

    @property
    def last(self) -> Step:
        return self.steps[-1] if self.steps else self.lines[-1]

    @property
    def actions_known(self) -> bool:
        return all(step.action.name != UNKNOWN for step in self.steps)

    @property
    def level_untouched(self) -> bool:
        """Whether a RESET now would restart the whole game."""
        if not self.steps or self.last.action.name == RESET:
            return True
        before = self.steps[-2].levels_completed if len(self.steps) > 1 else 0
        return self.last.levels_completed != before

    def level_actions(self) -> list[int]:
        """The actions spent on each completed level, and then those since the last of them."""
        done = [0, *(step.levels_completed for step in self.steps)]
        ends = [count for count in range(1, len(done)) if done[count] != done[count - 1]]
        return [end - start for start, end in itertools.pairwise([0, *ends, len(self.steps)])]


def read_plays(path: Path, *, keep_frames: bool = False) -> list[Play]:
    """Every play in a recording."""
    by_session: dict[tuple[str, str], list[Step]] = {}
    for step in read_steps(path, keep_frames=keep_frames):
        by_session.setdefault((step.game_id, step.guid), []).append(step)
    plays = [play for steps in by_session.values() for play in split(_unknown_named(steps))]
    if not plays:
        raise UsageError(f"{path} holds no action that a game took: every line's frame is empty.")
    return without_empty(plays)


def without_empty(plays: Sequence[Play]) -> list[Play]:
    """A game that was opened twice and played once has one play."""
    played = {play.game_id for play in plays if play.steps}
    empty = {play.game_id: play for play in plays if play.game_id not in played}
    return [*(play for play in plays if play.steps), *empty.values()]


def split(steps: Sequence[Step]) -> list[Play]:
    """The plays in the steps of one session. A RESET that restarts the whole game opens one."""
    # The toolkit marks such a RESET, starting with the first. Its server never does.
    marked = any(step.full_reset for step in steps[:1])
    plays: list[Play] = []
    for step in steps:
        play = plays[-1] if plays else None
        if step.frame_count == 0:
            continue
        if step.action.name == RESET and (play is None or _restarts(play, step, marked)):
            plays.append(Play(step.game_id, step.guid, step))
        elif play is None:
            plays.append(Play(step.game_id, step.guid, None, [step]))
        elif step.action.name in (RESET, UNKNOWN) or play.last.state in (None, State.PLAYING):
            play.steps.append(step)
    return plays


def _restarts(play: Play, reset: Step, marked: bool) -> bool:
    if reset.full_reset or play.last.state == State.WIN:
        return True
    if reset.levels_completed < play.last.levels_completed:
        return True
    on_first_level = reset.state is not None and reset.levels_completed == 0
    return not marked and on_first_level and play.level_untouched


def _unknown_named(steps: list[Step]) -> list[Step]:
    """One official agent logs every action as RESET. Real ones would all show one screen."""
    if len({step.screen for step in steps if step.frame_count}) < 2:
        return steps
    if any(step.action.name != RESET for step in steps):
        return steps
    return [step if step.full_reset else replace(step, action=Action(UNKNOWN)) for step in steps]


def played_again(play: Play, game: Environment, path: Path) -> list[Play]:
    """The plays that these actions give on the game, for a file that does not hold the results."""
    return without_empty(split(list(_with_results(play, game, path))))


def _with_results(play: Play, game: Environment, path: Path) -> Iterator[Step]:
    def result(step: Step, seen: Observation, full_reset: bool = False) -> Step:
        return replace(
            step,
            state=seen.state,
            levels_completed=seen.levels_completed,
            levels=game.spec.levels or 0,
            offered=seen.available or (),
            full_reset=full_reset,
            frame_count=len(seen.frames),
            frames=seen.frames,
        )

    seen = game.reset(0)
    yield result(replace(play.lines[0], action=Action(RESET), reasoning=""), seen, full_reset=True)
    for step in play.steps:
        is_reset = step.action.name == RESET
        if is_reset and (seen.state == State.WIN or RESET not in (seen.available or ())):
            seen = game.reset(0)
            yield result(step, seen, full_reset=True)
        elif is_reset or seen.state == State.PLAYING:
            try:
                seen = game.step(step.action)
            except Exception as error:
                raise UsageError(
                    f"{path}, line {step.line}: the game fails on this action ({error!r:.200})."
                ) from error
            yield result(step, seen)
