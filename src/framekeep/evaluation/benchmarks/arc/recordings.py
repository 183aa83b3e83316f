"""Turning an official ARC recording into runs, and a run into a recording."""

import hashlib
from dataclasses import replace
from pathlib import Path

from framekeep.agent.game import checked, reset_game
from framekeep.agent.lifecycle.recorded import as_recorded
from framekeep.agent.play.actions import label_of
from framekeep.agent.presets import make_settings
from framekeep.env_adapters.arc.files import read_document
from framekeep.env_adapters.arc.recordings import RecordedPlay, RecordedStep, recording_line
from framekeep.env_adapters.arc.responses import ACTION_NAMES
from framekeep.env_adapters.arc.rules import SPEC, observe
from framekeep.env_adapters.protocol import Environment
from framekeep.env_adapters.registry import short_name
from framekeep.evaluation.benchmarks.arc.official import (
    UNKNOWN_PLAYER,
    end_reason,
    env_name,
    play_id,
    recorded_plays,
)
from framekeep.memory.database import DATABASE
from framekeep.memory.lock import write_lock
from framekeep.memory.record import Record
from framekeep.memory.recorder import Recorder
from framekeep.memory.schema import SOURCE, EndEvent, Header, Mark, ReplyEvent
from framekeep.notes.notebook import Notebook
from framekeep.shared.errors import UsageError
from framekeep.shared.game import Gap, Observation, State
from framekeep.shared.messages import Reply
from framekeep.shared.secrets import without_secrets
from framekeep.shared.settings import Settings


def import_recording(path: Path, out: Path, games_dir: Path | None = None) -> list[Path]:
    """Make a run in `out` for each play, and return their folders. None is made twice."""
    if read_document(path) is not None:
        raise UsageError(f"{path} is not a recording. A scorecard can be given to `score`.")
    plays = list(recorded_plays(path, games_dir, keep_frames=True))
    for play, _ in plays:
        if bare := next((step for step in play.lines if not step.frames), None):
            raise UsageError(
                f"{path}, line {bare.line} has no frames, so the game is needed to draw them. "
                f"Give --games-dir a folder that holds {play.game_id}."
            )
    settings = make_settings({"model": UNKNOWN_PLAYER, "games_dir": games_dir})
    folders = []
    for play, game in plays:
        folder = out / f"{short_name(env_name(play.game_id))}-{_digest(play)}"
        with write_lock(folder):
            if not (folder / DATABASE).exists():
                _write(folder, play, game, settings, path)
        folders.append(folder)
    return folders


def _digest(play: RecordedPlay) -> str:
    lines = [(step.action, step.screen, step.time) for step in play.lines]
    return hashlib.sha256(repr((play.game_id, play.guid, lines)).encode()).hexdigest()[:8]


def _write(
    folder: Path, play: RecordedPlay, game: Environment | None, settings: Settings, path: Path
) -> None:
    known = game.spec if game else replace(SPEC, version=play.game_id)
    levels = play.last.levels or len(known.baselines) or None
    spec = replace(
        known,
        levels=levels,
        baselines=known.baselines if len(known.baselines) <= (levels or 0) else (),
        replayable=play.actions_known,
    )
    header = Header(env_name(play.game_id), spec, as_recorded(settings), [Mark.IMPORTED])
    header = replace(header, id=play_id(play) or header.id)
    with Recorder.creating(folder, header) as recorder:
        recorder.set(SOURCE, {"file": path.name, "guid": play.guid})
        recorder.add_turn(None, "", checked(spec, _opening(play, game)), play.lines[0].time)
        so_far = replace(play, steps=[])
        for step in play.steps:
            so_far.steps.append(step)
            if step.reasoning:
                said = Reply(text=without_secrets(step.reasoning))
                recorder.add_event(ReplyEvent(said))
            seen = checked(spec, _observed(step, so_far.level_untouched))
            label = label_of(step.action, spec, seen.frames[-1].shape, None)
            recorder.add_turn(step.action, label, seen, step.time)
        recorder.add_event(EndEvent(end_reason(play.last.state)))
    with Recorder.open(folder) as recorder:
        Notebook(recorder).publish()


def _opening(play: RecordedPlay, game: Environment | None) -> Observation:
    if play.opening:
        return _observed(play.opening, level_untouched=True)
    if game:
        return reset_game(game, 0)
    first = play.steps[0]
    return replace(
        observe(first.frames[:1], State.PLAYING, 0, first.offered, level_untouched=True),
        text="The opening screen was not recorded. This is the first frame after it.",
        gap=Gap.UNCONFIRMED,
    )


def _observed(step: RecordedStep, level_untouched: bool) -> Observation:
    state = step.state or State.PLAYING
    return observe(
        step.frames, state, step.levels_completed, step.offered, level_untouched=level_untouched
    )


def export_recording(record: Record, to: Path) -> None:
    header = record.header
    names = {action.name for action in header.spec.actions}
    if names != set(ACTION_NAMES) or record.frame(0).ndim != 2:
        raise UsageError(
            f"A recording holds only ARC's actions and grids, which {header.env} was not played "
            "with. Use --format html, gif or png."
        )
    game_id, levels = header.env.removeprefix("arc:"), header.spec.levels or 0
    offered = record.turn(0).available
    with to.open("w", encoding="utf-8", newline="\n") as file:
        for turn in record.turns():
            offered = turn.available if turn.state == State.PLAYING else offered
            frames = record.frames(turn.number)
            file.write(recording_line(game_id, header.id, levels, turn, frames, offered) + "\n")
