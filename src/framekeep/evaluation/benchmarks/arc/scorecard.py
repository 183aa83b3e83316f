"""One ARC scorecard for a sweep: opened, kept open, closed, and compared with our scores."""

import contextlib
import json
import logging
import math
import threading
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import Any

from framekeep.env_adapters.arc.files import parse, read_document
from framekeep.env_adapters.arc.options import read_arc_options
from framekeep.env_adapters.arc.remote import GAME_IDLE_MINUTES, is_closed, read_card
from framekeep.env_adapters.arc.responses import Card
from framekeep.env_adapters.arc.server import ArcServer, Rejected
from framekeep.evaluation.benchmarks.arc.leaderboard import submission
from framekeep.evaluation.benchmarks.arc.official import card_run_score
from framekeep.evaluation.report.words import counted
from framekeep.evaluation.scoring.scores import RunScore, score_run
from framekeep.memory.database import find_runs
from framekeep.memory.lock import unwritable, write_lock
from framekeep.memory.record import Record
from framekeep.memory.recorder import Recorder
from framekeep.memory.schema import Mark
from framekeep.shared.errors import EndReason, FramekeepError, RunStopped, UsageError
from framekeep.shared.files import replace_file
from framekeep.shared.secrets import without_secrets
from framekeep.shared.settings import Settings

CARD = "scorecard.json"
SESSION = ".scorecard-session"

log = logging.getLogger(__name__)


@contextlib.contextmanager
def scorecard(out: Path, envs: Sequence[str], settings: Settings) -> Iterator[Settings]:
    """The settings for a sweep's runs. `envs` has an entry for each run, repeats included.

    Online, they name the sweep's scorecard, which is opened unless `out` has one. When the block
    ends the card is closed and stored in `out`, unless it raised or a run can still be resumed.
    """
    if settings.env.get("mode", "offline") == "offline":
        yield settings
        return

    with contextlib.closing(SweepCard(out / CARD, envs, settings)) as card:
        card.open()
        try:
            with card.kept_open():
                yield card.settings
        except (Exception, KeyboardInterrupt):
            card.leave_open()
            raise
        card.finish()


def comparison(out: Path) -> list[str]:
    """Lines that give the stored card's score, and every way in which our runs differ from it.

    Those of a competition card end with its entry for the leaderboard.
    """
    path = out / CARD
    if not path.is_file():
        return []
    card = parse(Card, read_document(path), str(path))
    official = dict(_card_runs(card, path))
    differences, played = [], 0.0
    ours: list[RunScore] = []
    for folder in find_runs(out):
        try:
            with Record(folder) as record:
                place = record.latest.server
                if place.get("card_id") == card.card_id:
                    run, played = score_run(record), max(played, record.latest.time)
                    if run.id not in {other.id for other in ours}:
                        ours.append(run)
                        differences += _difference(run, official.get(place["guid"]))
        except FramekeepError:
            differences.append(f"{folder} cannot be read, so it could not be compared.")
    total = f"{card.score or 0:.2f} over {counted(len(card.environments), 'game')}"
    headline = f"Official scorecard {card.card_id}: {total}."
    lines = [headline, *differences] if differences else [f"{headline} Our runs agree with it."]
    if card.competition_mode and ours:
        lines += submission(card, ours, date.fromtimestamp(played))
    return lines


def _card_runs(card: Card, path: Path) -> Iterator[tuple[str | None, RunScore]]:
    """Each run's guid, and its figures with the card's own score."""
    for game in card.environments:
        for run in game.played:
            yield run.guid, replace(card_run_score(path, game.id, run), score=run.score)


def _difference(ours: RunScore, card: RunScore | None) -> list[str]:
    if card is None:
        return [f"{ours.path} is not on the card."] if ours.actions else []
    same_score = (
        not ours.level_baselines
        or ours.score is None
        or math.isclose(ours.score, card.score or 0, abs_tol=1e-9)
    )
    same_counts = ours.actions == card.actions and ours.levels_completed == card.levels_completed
    if same_score and same_counts:
        return []
    return [f"{ours.path} differs: ours {_figures(ours)}; the card's {_figures(card)}."]


def _figures(run: RunScore) -> str:
    return f"{run.score or 0:.2f} ({run.levels_completed} levels, {run.actions} actions)"


class SweepCard:
    def __init__(self, path: Path, envs: Sequence[str], settings: Settings) -> None:
        """`path` is where the official card is stored, in the sweep's folder."""
        self._path, self._out = path, path.parent
        self._wanted = Counter(envs)
        self._options = read_arc_options(settings)
        self._competition = self._options.mode == "competition"
        if self._competition and max(self._wanted.values()) > 1:
            raise UsageError(
                "A competition scorecard takes one run of each game. "
                "Give each repeat, arm, model and preset its own --out."
            )
        self.settings = settings.model_copy(update={"scorecard": self._out.resolve() / SESSION})
        self._server = ArcServer(self.settings)

    def close(self) -> None:
        self._server.close()

    def open(self) -> None:
        """Open a card, or take up the one that the folder has."""
        try:
            self._out.mkdir(parents=True, exist_ok=True)
            session = self._server.session.read()
        except OSError as error:
            raise unwritable(self._out, error) from error
        if not session.card_id:
            self._open_new()
        elif session.mode != self._options.mode:
            raise UsageError(
                f"{self._out} has a scorecard with env.mode={session.mode}. Use another --out."
            )
        elif not session.closed and session.key_check != session.check_of(self._server.key):
            raise UsageError(
                f"The scorecard in {self._out} was opened with another ARC_API_KEY. "
                "Set that key to go on, or use another --out."
            )
        with self._server.session.changing() as session:
            session.playing = {}  # A crash leaves them behind.

    def _open_new(self) -> None:
        options = self._options
        body: dict[str, Any] = {"tags": list(dict.fromkeys(["framekeep", *options.tags]))}
        if options.source_url:
            body["source_url"] = options.source_url
        # The server takes any value here, even false, as a yes.
        if self._competition:
            body["competition_mode"] = True
        reply = self._server.ask("scorecard/open", body)
        if not (isinstance(reply, dict) and isinstance(reply.get("card_id"), str)):
            raise FramekeepError("The ARC server opened no scorecard. Check ARC_BASE_URL.")
        with self._server.session.changing() as session:
            session.card_id, session.mode = reply["card_id"], options.mode
            session.key_check = session.check_of(self._server.key)
            session.last_action = time.time()

    @contextlib.contextmanager
    def kept_open(self) -> Iterator[None]:
        done = threading.Event()
        threading.Thread(target=self._watch, args=[done], daemon=True).start()
        try:
            yield
        finally:
            done.set()

    def _watch(self, done: threading.Event) -> None:
        patience, warned = self._options.idle_seconds, 0.0
        games_warned_of: dict[str, float] = {}
        while not done.wait(patience / 20):
            session = self._server.session.read()
            for guid, game in session.playing.items():
                idle = time.time() - game.last_action
                if idle >= patience and games_warned_of.get(guid) != game.last_action:
                    games_warned_of[guid] = game.last_action
                    log.warning(
                        "warning: arc:%s has had no action for %.0f minutes. The server may drop a "
                        "game after %d, though its scorecard stays open.",
                        game.game_id,
                        idle / 60,
                        GAME_IDLE_MINUTES,
                    )
            if session.closed or time.time() - max(session.last_action, warned) < patience:
                continue
            minutes, warned = (time.time() - session.last_action) / 60, time.time()
            kept = not self._competition and self._touch(session.card_id, session.last_game)
            outcome = "It was kept open, at no cost." if kept else "The server closes it at 15."
            log.warning(
                "warning: the scorecard has been idle for %.0f minutes. %s", minutes, outcome
            )

    def _touch(self, card_id: str, game_id: str) -> bool:
        """Open a game that is on the card once more. An empty run is free, and changes no score."""
        if not game_id:
            return False
        try:
            with contextlib.closing(ArcServer(self.settings)) as server:
                server.ask("cmd/RESET", {"game_id": game_id, "card_id": card_id})
                with server.session.changing() as session:
                    session.last_action = time.time()
        except FramekeepError:
            return False
        return True

    def leave_open(self) -> None:
        if not self._server.session.read().closed:
            log.warning(
                "warning: the scorecard is still open. To go on with it, give the same command "
                "again before it has been idle for 15 minutes."
            )

    def finish(self) -> None:
        """Close the card and store it, unless a run can still be resumed.

        A failure here is a warning: it must not cost the user our own scores.
        """
        session = self._server.session.read()
        if session.closed:
            return
        try:
            # It is read first, because a server may close and forget it while the reply is lost.
            card = read_card(self._server, session.card_id)
            if is_closed(card):
                self._store(card)
            elif self._all_settled():
                self._store(self._close(session.card_id, card))
            else:
                self.leave_open()
        except (FramekeepError, OSError) as error:
            log.warning("warning: no official score for card %s. %s", session.card_id, error)

    def _all_settled(self) -> bool:
        ends = self._ends()
        settled = Counter(env for env, reason in ends if not _resumable(reason))
        return not self._wanted - settled and settled.total() == len(ends)

    def _close(self, card_id: str, open_card: Any) -> Any:
        """The closed card. A rejection may follow a request that closed it and lost its reply."""
        try:
            return self._server.ask("scorecard/close", {"card_id": card_id})
        except Rejected as rejection:
            try:
                card = read_card(self._server, card_id)
            except RunStopped as error:
                if _is_gone(error) and open_card is not None:
                    return open_card
                raise
            if is_closed(card):
                return card
            raise FramekeepError(f"{rejection} Give the same command again to close it.") from None

    def _ends(self) -> list[tuple[str, EndReason | None]]:
        ends = []
        for folder in find_runs(self._out):
            with contextlib.suppress(FramekeepError), Record(folder) as record:
                if Mark.ONLINE in record.header.marks:
                    ends.append((record.header.env, record.end_reason))
        return ends

    def _store(self, reply: Any) -> None:
        replace_file(self._path, json.dumps(without_secrets(reply), indent=1))
        card = parse(Card, reply, f"The ARC server's scorecard, stored as {self._path}")
        for folder in find_runs(self._out):
            with contextlib.suppress(FramekeepError):
                _take_baselines(folder, card)
        with self._server.session.changing() as session:
            session.closed, session.cookies = True, {}


def _is_gone(error: Exception) -> bool:
    return isinstance(error, RunStopped) and error.reason == EndReason.SCORECARD_CLOSED


def _resumable(reason: EndReason | None) -> bool:
    return (
        reason is None or reason.waiting or (reason.failed and reason != EndReason.REPLAY_REFUSED)
    )


def _take_baselines(folder: Path, card: Card) -> None:
    """A server may show a game's baselines only on the closed card."""
    with Record(folder) as record:
        spec, place = record.header.spec, record.latest.server
    run = card.run(place["guid"]) if "guid" in place and not spec.baselines else None
    if run and run.baselines:
        with write_lock(folder), Recorder.open(folder) as recorder:
            recorder.amend_header(spec=replace(spec, baselines=run.baselines))
