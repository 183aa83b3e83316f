"""One ARC scorecard for a sweep: opened, kept open, closed, and compared with our scores."""

import contextlib
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from framekeep.env_adapters.arc.cards import Card
from framekeep.env_adapters.arc.files import parse, read_document
from framekeep.evaluation.scoring.scores import RunScore, score_run
from framekeep.memory.database import find_runs
from framekeep.memory.record import Record
from framekeep.shared.errors import FramekeepError
from framekeep.shared.settings import Settings

CARD = "scorecard.json"


@contextlib.contextmanager
def scorecard(out: Path, envs: Sequence[str], settings: Settings) -> Iterator[Settings]:
    """The settings for a sweep's runs. `envs` has an entry for each run, repeats included.

    Online, they name the sweep's scorecard, which is opened unless `out` has one. When the block
    ends the card is closed and stored in `out`, unless a run can still be resumed.
    """
    if settings.env.get("mode", "offline") == "offline" or not any(map(_is_arc, envs)):
        yield settings
        return
    from framekeep.evaluation.benchmarks.arc.sweep_card import SweepCard

    with contextlib.closing(SweepCard(out / CARD, envs, settings)) as card:
        card.open()
        try:
            with card.kept_open():
                yield card.settings
        except KeyboardInterrupt:
            card.leave_open()
            raise
        except Exception:
            card.finish()
            raise
        card.finish()


def comparison(out: Path) -> list[str]:
    """Lines that give the stored card's score, and every way in which our runs differ from it."""
    path = out / CARD
    if not path.is_file():
        return []
    card = parse(Card, read_document(path), str(path))
    official = dict(_card_runs(card, path))
    differences = []
    for folder in find_runs(out):
        try:
            with Record(folder) as record:
                place = record.latest.server
                if place.get("card_id") == card.card_id:
                    differences += _difference(score_run(record), official.get(place["guid"]))
        except FramekeepError:
            differences.append(f"{folder} cannot be read, so it could not be compared.")
    games = len(card.environments)
    total = f"{card.score or 0:.2f} over {games} game{'s' * (games != 1)}"
    headline = f"Official scorecard {card.card_id}: {total}."
    return [headline, *differences] if differences else [f"{headline} Our runs agree with it."]


def _is_arc(env: str) -> bool:
    return env.startswith("arc:")


def _card_runs(card: Card, path: Path) -> Iterator[tuple[str | None, RunScore]]:
    """Each run's guid, and its figures with the card's own score."""
    from framekeep.evaluation.benchmarks.arc.official import card_run_score

    for game in card.environments:
        for run in game.played:
            yield run.guid, replace(card_run_score(path, game.id, run), score=run.score)


def _difference(ours: RunScore, card: RunScore | None) -> list[str]:
    if card is None:
        return [f"{ours.path} is not on the card."] if ours.actions else []
    same_score = not ours.level_baselines or math.isclose(
        ours.score or 0, card.score or 0, abs_tol=1e-9
    )
    if same_score and (ours.actions, ours.levels_completed) == (
        card.actions,
        card.levels_completed,
    ):
        return []
    return [f"{ours.path} differs: ours {_figures(ours)}; the card's {_figures(card)}."]


def _figures(run: RunScore) -> str:
    return f"{run.score or 0:.2f} ({run.levels_completed} levels, {run.actions} actions)"
