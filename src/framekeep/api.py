"""The Python counterparts of the commands."""

import os
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from framekeep.evaluation.scoring.scores import RunScore, score_run
from framekeep.evaluation.scoring.summary import summarise
from framekeep.inspect_tools.changes import Change
from framekeep.inspect_tools.changes.reports import Reports
from framekeep.inspect_tools.render.screens import Screens
from framekeep.memory.database import find_run
from framekeep.memory.record import NoteVersion, Record
from framekeep.shared.game import Frame, Turn

type PathLike = str | os.PathLike[str]


class Run:
    """A stored run, read-only. It may still be going on."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._record = Record(path)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._record.close()

    @property
    def env(self) -> str:
        return self._record.header.env

    @property
    def settings(self) -> dict[str, Any]:
        return dict(self._record.header.settings)

    @property
    def turns(self) -> list[Turn]:
        """Turn 0 is the opening screen, and each later one follows an action."""
        return list(self._record.turns())

    def frame(self, turn: int, index: int = -1) -> Frame:
        """One frame as the environment returned it. By default the turn's last."""
        return self._record.frame(turn, index)

    def frames(self, turn: int) -> list[Frame]:
        return self._record.frames(turn)

    def all_frames(self) -> Iterator[Frame]:
        """Every frame of every turn, in order."""
        for turn in range(self._record.last_turn + 1):
            yield from self._record.frames(turn)

    def changes(self, turn: int) -> Change:
        """The facts of a turn's change report, whether or not the player was given it.

        `.moves` holds the moves that the full report states, and `.scroll` the scene's shift or
        None. A new level has neither. Asking for turns in order is quickest.
        """
        return self._reports.change(self._record.turn(turn).number)

    @cached_property
    def _reports(self) -> Reports:
        return Reports(Screens(self._record))

    @property
    def guide(self) -> str:
        return self._record.note("GUIDE.md")

    @property
    def working(self) -> str:
        return self._record.note("WORKING.md")

    @property
    def note_versions(self) -> list[NoteVersion]:
        return self._record.note_versions()

    @property
    def score(self) -> RunScore:
        return score_run(self._record)


def open_run(path: PathLike) -> Run:
    """Open a run's folder, or a folder with exactly one run in it."""
    return Run(find_run(Path(path)))


def run(
    envs: str | Sequence[str] = "demo:all", *, out: PathLike | None = None, **settings: Any
) -> dict[str, Any]:
    """Do what `framekeep run` does, and return what `framekeep score --json` prints.

    `settings` are those of a run, and the sweep's own: `repeats`, `jobs`, `scheduler`,
    `max_total_cost` and `hang_seconds`. `model` and `preset` may be lists. Without `jobs`, the
    games are played in this process. A run that fails is listed with its `end_reason`; a wrong
    call raises UsageError, and a record that cannot go on raises FramekeepError.
    """
    from framekeep.evaluation.sweep.execute import play_sweep
    from framekeep.evaluation.sweep.plan import make_plan, read_request

    outcome = play_sweep(make_plan(read_request({**settings, "envs": envs, "out": out})))
    outcome.raise_refusal()
    return summarise(outcome.runs)
