"""Scoring ARC's own files: recordings and scorecards."""

import logging
import math
import uuid
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from framekeep.agent.presets import make_settings
from framekeep.env_adapters.arc import adapter, library
from framekeep.env_adapters.arc.files import parse, read_document
from framekeep.env_adapters.arc.recordings import RecordedPlay, played_again, read_plays
from framekeep.env_adapters.arc.responses import Card, CardRun
from framekeep.env_adapters.arc.rules import SPEC
from framekeep.env_adapters.protocol import Environment
from framekeep.env_adapters.registry import make_environment, resolve_environments
from framekeep.evaluation.scoring import rhae
from framekeep.evaluation.scoring.scores import RunScore, measure_of, uncovered
from framekeep.memory.schema import Mark
from framekeep.shared.errors import EndReason, UsageError
from framekeep.shared.game import EnvSpec, State

UNKNOWN_PLAYER = "unknown"

log = logging.getLogger(__name__)


def score_file(path: Path, games_dir: Path | None = None) -> list[RunScore]:
    """A score for each play in a recording or a scorecard. Nothing is downloaded."""
    document = read_document(path)
    if document is None:
        scores = [_of_play(path, *found) for found in recorded_plays(path, games_dir)]
    elif "environments" in document:
        scores = _of_card(parse(Card, document, str(path)), path, games_dir)
    else:
        raise UsageError(
            f"{path} is not an ARC recording or scorecard: the object at line 1 has no "
            '"environments". A trace is scored by playing it: run --model replay/PATH.'
        )
    if unscored := sorted({score.env for score in scores if not score.level_baselines}):
        log.warning(
            "warning: there is no score for %s in %s, for lack of baselines. "
            "Give --games-dir a folder that holds that version.",
            ", ".join(unscored),
            path,
        )
    return scores


def recorded_plays(
    path: Path, games_dir: Path | None, *, keep_frames: bool = False
) -> Iterator[tuple[RecordedPlay, Environment | None]]:
    """Each play with its game, if that is at hand. What the file lacks is found by replay."""
    for play in read_plays(path, keep_frames=keep_frames):
        game = _game_at_hand(play.game_id, games_dir)
        lacking = any(
            step.state is None or (keep_frames and step.frame_count is None) for step in play.lines
        )
        for whole in played_again(play, game, path) if lacking and game else [play]:
            yield whole, game


def play_id(play: RecordedPlay) -> str | None:
    """The same for a play in any copy of its file, and once imported.

    None where the file has no guid and no times, as two people may play the same actions.
    """
    if not play.guid and play.last.time is None:
        return None
    actions = [step.action for step in play.steps]
    return str(
        uuid.uuid5(uuid.NAMESPACE_OID, repr((play.game_id, play.guid, play.last.time, actions)))
    )


def env_name(game_id: str) -> str:
    """A bundled or generated game's id has its kind already."""
    return game_id if ":" in game_id else f"arc:{game_id}"


def end_reason(state: str | None) -> EndReason:
    """Short of a win the player could have gone on, since RESET follows GAME_OVER."""
    return EndReason.WIN if state == State.WIN else EndReason.PLAYER_DONE


def _of_card(card: Card, path: Path, games_dir: Path | None) -> list[RunScore]:
    scores = []
    for game in card.environments:
        for number, run in enumerate(game.played):
            local = _game_at_hand(game.id, games_dir) if games_dir or not run.baselines else None
            score = card_run_score(path, game.id, run, local, game.level_count)
            scores.append(replace(score, id=run.guid and f"{game.id} {run.guid} {number}"))
    if not scores:
        raise UsageError(f"{path} is a scorecard on which no game was opened.")
    return scores


def _game_at_hand(game_id: str, games_dir: Path | None) -> Environment | None:
    if ":" in game_id:
        settings = make_settings({})
        return make_environment(resolve_environments([game_id], settings)[0], settings)
    game = library.at_hand(game_id, games_dir)
    return adapter.local_game(game) if game else None


def _of_play(path: Path, play: RecordedPlay, game: Environment | None) -> RunScore:
    actions = play.level_actions()
    score = RunScore(
        env=env_name(play.game_id),
        path=str(path),
        model=UNKNOWN_PLAYER,
        end_reason=end_reason(play.last.state),
        levels_completed=play.last.levels_completed,
        levels=play.last.levels or None,
        actions=len(play.steps),
        frames=sum(step.frame_count or 0 for step in play.lines),
        marks=[Mark.IMPORTED],
        id=play_id(play),
    )
    return _scored(score, actions, len(actions) - 1, game.spec if game else SPEC)


def card_run_score(
    path: Path, game_id: str, run: CardRun, game: Environment | None = None, levels: int = 0
) -> RunScore:
    """Worked out from the run's actions, with the baselines of `game` or else the card's.

    `levels` is the card's count of the game's levels, if it has one.
    """
    spec = game.spec if game else replace(SPEC, baselines=run.baselines)
    score = RunScore(
        env=env_name(game_id),
        path=str(path),
        model=UNKNOWN_PLAYER,
        end_reason=end_reason(run.state),
        levels_completed=run.levels_completed,
        levels=_levels_past_baselines(run, spec, levels),
        actions=run.actions,
        marks=[Mark.IMPORTED],
    )
    actions = run.level_actions or []
    if len(actions) < run.levels_completed:
        raise UsageError(
            f"{path}: a run of {game_id} completed {run.levels_completed} levels, but its "
            f"level_actions has {len(actions)}. Give the card as the server returned it."
        )
    score = _scored(score, actions, run.levels_completed, spec)
    ours, theirs = score.score, run.score if run.baselines else None
    if ours is not None and theirs is not None and not math.isclose(ours, theirs, abs_tol=1e-6):
        message = "warning: %s gives %s %.4f, but its actions and baselines give %.4f."
        log.warning(message, path, game_id, theirs, ours)
    return score


def _levels_past_baselines(run: CardRun, spec: EnvSpec, levels: int) -> int | None:
    """The fewest levels that the game can have, where that is more than it has baselines."""
    least = max(levels, run.levels_completed + (run.state not in (None, State.WIN)))
    return least if spec.baselines and least > len(spec.baselines) else None


def _scored(score: RunScore, actions: Sequence[int], completed: int, spec: EnvSpec) -> RunScore:
    """With the actions of every level, and the scores that the game's baselines allow."""
    levels = score.levels or len(spec.baselines) or None
    every_level = list(actions)
    if levels:
        padded = every_level + [0] * levels
        every_level = padded[: max(levels, completed)]
    score = replace(score, levels=levels, level_actions=every_level)
    if not spec.baselines or len(spec.baselines) > len(every_level):
        return replace(score, measure=SPEC.measure)
    scores = rhae.level_scores(spec.baselines, every_level, completed)
    no_score = uncovered(spec.baselines, len(every_level))
    return replace(
        score,
        level_baselines=spec.baselines,
        level_scores=scores,
        measure=measure_of(spec),
        score=None if no_score else rhae.game_score(scores),
        no_score=no_score,
    )
