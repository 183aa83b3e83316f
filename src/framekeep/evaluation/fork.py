"""A new run that starts from a turn of another, with its frames and notes and nothing later."""

import hashlib
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from framekeep.agent.lifecycle.rebuild import opened
from framekeep.agent.lifecycle.recorded import as_recorded, same_game_settings
from framekeep.agent.lifecycle.resume import restore_game
from framekeep.agent.play.actions import label_of
from framekeep.agent.presets import make_settings
from framekeep.agent.runner import check_player
from framekeep.env_adapters.registry import short_name
from framekeep.evaluation.verify import local_settings, why_not_replayable
from framekeep.memory.artifacts import copy_artifacts
from framekeep.memory.database import DATABASE
from framekeep.memory.lock import write_lock
from framekeep.memory.record import Record
from framekeep.memory.recorder import Recorder
from framekeep.memory.schema import PARENT, Header, Mark
from framekeep.models.kinds import kind_of
from framekeep.notes.notebook import GUIDE, Notebook
from framekeep.shared.errors import UsageError
from framekeep.shared.game import Observation
from framekeep.shared.progress import counted
from framekeep.shared.secrets import HIDDEN
from framekeep.shared.settings import Settings

_OF_THE_MODEL = (
    "effort",
    "base_url",
    "headers",
    "request",
    "max_output_tokens",
    "price",
    "tool_pictures",
)
_MAY_HOLD_KEYS = ("base_url", "headers", "request", "toolbox")
_NOT_INHERITED = (Mark.GAP, Mark.CONTEXT_CHANGED)


def make_fork(
    parent: Path, turn: int, out: Path | None, given: Mapping[str, Any]
) -> tuple[str, Path, Settings]:
    """Make the fork unless it exists. Returns its environment, folder and settings, to play it.

    `given` are the settings that differ from the parent's.
    """
    with Record(parent) as record:
        record.check()
        _check_turn(record, turn)
        header, settings = record.header, _settings(record, given)
        folder = (out or _default_out(header, settings)) / f"{short_name(header.env)}-t{turn}"
        origin = {"id": header.id, "turn": turn}
        if (folder / DATABASE).exists():
            _check_same_fork(folder, origin)
            return header.env, folder, settings
        check_player(header.env, settings)
        fork = Header(header.env, header.spec, as_recorded(settings), _marks(header, settings))
        with write_lock(folder):
            if not (folder / DATABASE).exists():
                with Recorder.creating(folder, fork) as recorder:
                    about = {"path": str(parent.resolve()), "model": header.settings["model"]}
                    recorder.set(PARENT, origin | about)
                    _copy(record, recorder, turn, settings)
                    copy_artifacts(record, recorder, turn)
                    if "guide" in given:
                        Notebook(recorder).write(GUIDE, settings.guide or "")
                    _check_game(recorder, settings)
        return header.env, folder, settings


def _check_turn(record: Record, turn: int) -> None:
    folder = record.folder
    if not record.header.spec.replayable:
        why = why_not_replayable(record)
        raise UsageError(
            f"{folder} cannot be forked: {why}, so turn {turn} cannot be reached again. "
            "A new run can start with its notes: give --guide its GUIDE.md."
        )
    if not record.has_turn(turn):
        raise UsageError(f"{folder} has turns 0 to {record.last_turn}. Give --turn one of them.")
    if not record.turn(turn).available:
        raise UsageError(f"The game had ended at turn {turn}. Give an earlier --turn.")
    if gap := next((each for each in record.turns(0, turn) if each.gap), None):
        fix = "Give an earlier --turn." if gap.number else "Import it again with --games-dir."
        raise UsageError(f"The frames of turn {gap.number} are not in {folder}. {fix}")


def _settings(record: Record, given: Mapping[str, Any]) -> Settings:
    """What was set for the parent on top of its preset carries over, unless it is set anew."""
    then = local_settings(record)
    preset = make_settings({"preset": then.preset})
    kept = {key: value for key, value in then if value != getattr(preset, key)}
    kept.pop("arm", None)
    kept["tools"] = [tool for tool in then.tools if tool not in preset.tools]
    if given.get("model", then.model) != then.model:
        kept = {key: value for key, value in kept.items() if key not in _OF_THE_MODEL}
    settings = make_settings({"preset": then.preset, **kept, **given})
    if kind_of(settings.model).external:
        raise UsageError(
            f"A fork needs a model to play on, and the player {settings.model!r} is none. "
            "Give --model, as for `framekeep run`."
        )
    for key in _MAY_HOLD_KEYS:
        if HIDDEN in str(getattr(settings, key)):
            raise UsageError(
                f"{record.folder} does not keep its {key} whole, as that may hold a key. "
                "Give that setting again."
            )
    same = {"seed": settings.seed == then.seed, "env": same_game_settings(settings, then.env)}
    for key in same:
        if not same[key]:
            raise UsageError(
                f"A fork plays the same game as its parent, offline, so {key} stays "
                f"{getattr(then, key)!r}. Leave that setting out."
            )
    return settings


def _default_out(parent: Header, settings: Settings) -> Path:
    """The same for the same command, so that it resumes."""
    digest = hashlib.sha256(f"{parent.id} {settings.model} {settings.preset}".encode())
    return Path("runs", f"fork-{digest.hexdigest()[:8]}")


def _check_same_fork(folder: Path, origin: Mapping[str, Any]) -> None:
    with Record(folder) as record:
        if not origin.items() <= (record.get(PARENT) or {}).items():
            raise UsageError(f"{folder} holds another run than this fork. Use another --out.")


def _marks(parent: Header, settings: Settings) -> list[str]:
    """What was true of the parent's play is true of the fork's first turns."""
    inherited = [
        Mark.IMPORTED if mark == Mark.ONLINE else mark
        for mark in parent.marks
        if mark not in _NOT_INHERITED
    ]
    return list(dict.fromkeys([Mark.FORKED, *inherited, *([Mark.GUIDE] if settings.guide else [])]))


def _copy(record: Record, recorder: Recorder, last: int, settings: Settings) -> None:
    header = record.header
    shown = settings.scale, settings.coordinates
    notes = defaultdict(list)
    for version in record.note_versions():
        notes[version.turn].append(version)
    for turn in counted("Copying", record.turns(0, last), last):
        frames, label = record.frames(turn.number), turn.label
        if turn.action and shown != (header.settings["scale"], header.settings["coordinates"]):
            label = label_of(turn.action, header.spec, frames[-1].shape, *shown)
        seen = Observation(
            frames=frames,
            state=turn.state,
            levels_completed=turn.levels_completed,
            available=turn.available,
            text=turn.text,
            role=turn.role,
            score=turn.score,
            info={} if Mark.ONLINE in header.marks else turn.info,
        )
        recorder.add_turn(turn.action, label, seen, turn.time)
        for version in notes[turn.number]:
            recorder.add_note(version.name, version.content)


def _check_game(recorder: Recorder, settings: Settings) -> None:
    """No fork is made that could not be played."""
    with opened(recorder.header.env, settings) as env:
        restore_game(env, recorder, settings.seed)
        # A parent that was imported or played online may have lacked the baselines.
        recorder.amend_header(spec=env.spec)
