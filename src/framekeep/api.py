"""The Python counterparts of the commands."""

import io
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from framekeep.evaluation.event_log import run_facts, turn_facts
from framekeep.evaluation.scoring.scores import RunScore, score_run
from framekeep.evaluation.scoring.summary import summarise
from framekeep.hosts.external import place_run, player_settings
from framekeep.inspect_tools.changes import Change
from framekeep.inspect_tools.changes.reports import Reports
from framekeep.inspect_tools.render.screens import Screens
from framekeep.live_game import LiveGame
from framekeep.memory.database import find_run
from framekeep.memory.record import NoteVersion, Record
from framekeep.models.kinds import PYTHON
from framekeep.notes.notebook import GUIDE, WORKING
from framekeep.shared import user_code
from framekeep.shared.errors import UsageError
from framekeep.shared.files import expanded
from framekeep.shared.game import Frame, Turn

type PathLike = str | os.PathLike[str]
type GameOrName = str | type
"""A game's name, or its class."""

_METHOD_OF = {"envs": "step", "model": "reply", "context_policy": "make_room"}
"""The settings that may be a class or an object, each with the method that marks one."""


class Run:
    """A stored run, read-only. It may still be going on."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._record = Record(path)
        self._record.warn_of_missing_log()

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

    def turn_table(self) -> list[dict[str, Any]]:
        """A flat row for each turn, as `pandas.DataFrame` takes them."""
        facts = run_facts(self._record)
        return [facts | turn_facts(turn) for turn in self._record.turns()]

    def conversations(self) -> Iterator[dict[str, Any]]:
        """The rows that `export --format messages` writes, with PIL pictures as `images`."""
        from PIL import Image

        from framekeep.evaluation.conversations import conversations

        return conversations(self._record, lambda png: Image.open(io.BytesIO(png)))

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
        return self._record.note(GUIDE.name)

    @property
    def working(self) -> str:
        return self._record.note(WORKING.name)

    @property
    def note_versions(self) -> list[NoteVersion]:
        return self._record.note_versions()

    @property
    def score(self) -> RunScore:
        return score_run(self._record)


def open_run(path: PathLike) -> Run:
    """Open a run's folder, or a folder with exactly one run in it."""
    return Run(find_run(expanded(Path(path))))


def run(
    envs: GameOrName | Sequence[GameOrName] = "demo:all",
    *,
    out: PathLike | None = None,
    **settings: Any,
) -> dict[str, Any]:
    """Do what `framekeep run` does, and return what `framekeep score --json` prints.

    `settings` are those of a run, and the sweep's own: `repeats`, `jobs`, `scheduler`,
    `max_total_cost`, `deadline`, `hang_seconds`, and `arms`, which maps each arm's name to its own
    settings. `model` and `preset` may be lists. Without `jobs`, the games are played in this
    process. A run that fails is listed with its `end_reason`; a wrong call raises UsageError, and
    a record that cannot go on raises FramekeepError.

    A game may be given as its class, and `model` and `context_policy` as a class or an object.
    An object plays all its games, in this process, and is not closed.
    """
    from framekeep.evaluation.sweep.execute import play_sweep
    from framekeep.evaluation.sweep.plan import make_plan
    from framekeep.evaluation.sweep.request import read_request

    objects: dict[str, object] = {}
    values = _by_name({**settings, "envs": envs, "out": out}, objects)
    if values.get("jobs") or values.get("scheduler"):
        _check_workers_can_load(objects.values())
    with user_code.giving(objects):
        outcome = play_sweep(make_plan(read_request(values)))
    outcome.raise_refusal()
    return summarise(outcome.runs)


def start(
    game: GameOrName,
    /,
    *,
    out: PathLike | None = None,
    new: bool = False,
    player: str | None = None,
    **settings: Any,
) -> LiveGame:
    """Open a game in this process, for the caller to play through its tools.

    The newest run of this game and player in `out` is resumed, unless `new` asks for another.
    `player`, or `model`, is a name for the record. `settings` are those of a run.
    """
    from framekeep.evaluation.sweep.request import new_out

    model = settings.pop("model", None)
    if not isinstance(model, str | None):
        raise UsageError("With `start`, your own code plays. Give a Model to framekeep.run.")
    objects: dict[str, object] = {}
    values = _by_name({**settings, "envs": game}, objects)
    name = values.pop("envs")
    if not isinstance(name, str):
        raise UsageError("`start` opens one game. Give its name or its class.")
    with user_code.giving(objects):
        chosen = player_settings(PYTHON, player or model, values)
        folder = expanded(Path(out)) if out else new_out()
        return LiveGame(*place_run(name, folder, chosen, new=new or not out), chosen)


def _by_name(settings: Mapping[str, Any], objects: dict[str, object]) -> dict[str, Any]:
    """The settings with a name in place of each class or object, which is put in `objects`."""
    values = dict(settings)
    for key in values.keys() & _METHOD_OF.keys():
        if isinstance(values[key], list | tuple):
            values[key] = [_name(key, each, objects) for each in values[key]]
        else:
            values[key] = _name(key, values[key], objects)
    if isinstance(values.get("preset"), os.PathLike):
        values["preset"] = os.fspath(values["preset"])
    if isinstance(values.get("arms"), Mapping):
        values["arms"] = {
            name: _by_name(arm, objects) if isinstance(arm, Mapping) else arm
            for name, arm in values["arms"].items()
        }
    return values


def _name(key: str, given: Any, objects: dict[str, object]) -> Any:
    if not hasattr(given, _METHOD_OF[key]):
        return given
    if key == "envs" and not isinstance(given, type):
        raise UsageError(
            f"Give the class {type(given).__name__}, and its arguments as env={{...}}: "
            "a resume makes the game anew."
        )
    name = user_code.name_of(given)
    if objects.setdefault(name, given) is not given:
        raise UsageError(
            f"Two of these would be recorded as py:{name}. Have the constructor take what tells "
            "them apart, as a number or text, and keep it in an attribute of the same name."
        )
    return user_code.PY + name


def _check_workers_can_load(objects: Iterable[object]) -> None:
    for given in objects:
        if not user_code.loads_by_name(given):
            name = (given if isinstance(given, type) else type(given)).__name__
            raise UsageError(
                f"This {name} exists only in this process. Leave out jobs and scheduler, or keep "
                f'the class in a file of its own and name it: "py:FILE.py:{name}".'
            )
