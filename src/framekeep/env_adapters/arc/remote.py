"""An ARC game on a server.

An action is sent again only when it is known not to have landed. Where its reply is lost and it
did land, or may have, the turn is a gap: it shows the last known screen and says so.
"""

import contextlib
import time
from dataclasses import asdict, dataclass, replace
from typing import Any

from pydantic import BaseModel, PositiveInt

from framekeep.env_adapters.arc import library
from framekeep.env_adapters.arc.files import parse
from framekeep.env_adapters.arc.options import read_arc_options
from framekeep.env_adapters.arc.responses import RESET, Card, CardRun, GameId, Response, our_state
from framekeep.env_adapters.arc.rules import SPEC, observe
from framekeep.env_adapters.arc.server import GAMES, ArcServer, Lost, Rejected
from framekeep.env_adapters.arc.session import OpenGame
from framekeep.shared.errors import EndReason, FramekeepError, RunStopped, UsageError, unknown
from framekeep.shared.game import Action, Frame, Gap, Observation, State, Turn
from framekeep.shared.game_clock import pause
from framekeep.shared.secrets import without_secrets
from framekeep.shared.settings import Settings

REASONING_CHARACTERS = 1_000
"""At up to 12 bytes each in JSON, these stay within the server's 16,384."""
GAME_IDLE_MINUTES = 14
"""The server is reported to drop a game after 14 to 18 idle minutes, though its card lives."""
CARD_IDLE_MINUTES = 15
"""The server closes a card that has had no action for this long."""

_NOT_PLAYING = "GAME_NOT_STARTED"
_STALE = "The picture is the last one that arrived. Your next action will show the game as it is."
_LANDED = f"That action was played, but its result was lost on the way. {_STALE}"
_DOUBTFUL = f"That action may or may not have been played: its result was lost. {_STALE}"
_WAS_OVER = "That action was not played: the attempt had ended during the gap before it."
_WAS_WON = "The game had been won during the gap."
_DROPPED = "It seems to have dropped the game: `framekeep fork` can go on with it offline."
_EXPIRY = f"the server closes one after {CARD_IDLE_MINUTES} idle minutes or 24 hours"


class _Listed(BaseModel):
    game_id: GameId
    baseline_actions: list[PositiveInt] | None = None


class _Listing(BaseModel):
    games: list[_Listed]


@dataclass(frozen=True)
class _ServerPlay:
    """Where the play stands on the server. Every turn's `server` holds it, for reattaching."""

    card_id: str
    guid: str
    levels: int
    offered: list[str]
    fewest: int = 0
    most: int = 0
    """The least and the most actions that the server may have counted."""


def resolve(name: str, settings: Settings) -> list[str]:
    """The server's ids for "all", a name or a full id."""
    # Nothing is at stake yet, so a wrong address is reported in seconds.
    brief = settings.model_copy(update={"retries": min(settings.retries, 2)})
    with contextlib.closing(ArcServer(brief)) as server:
        ids = [game.game_id for game in _listed(server)]
    found = [i for i in ids if name.lower() in ("all", i.lower(), i.lower().partition("-")[0])]
    if not found:
        known = [f"arc:{i if '-' in name else i.partition('-')[0]}" for i in ids] or ["nothing"]
        raise UsageError(unknown("game on the ARC server:", f"arc:{name}", known))
    return sorted(found)


def read_card(server: ArcServer, card_id: str, *, patient: bool = False) -> Any:
    """The card's JSON, or None where the server does not show it.

    Raises RunStopped if the server, asked several times, finds no such card.
    """
    try:
        return server.ask(f"scorecard/{card_id}", patient=patient)
    except Rejected as error:
        if error.status == 403:
            return None
        if error.status == 404:
            raise _card_not_found() from None
        if error.status == 410:
            raise _card_closed() from None
        raise


def is_closed(card: Any) -> bool:
    """Whether the JSON of a card that the server still shows says that it is closed."""
    return isinstance(card, dict) and bool(card.get("published_at"))


def _card_closed() -> RunStopped:
    return RunStopped(
        EndReason.SCORECARD_CLOSED,
        f"The scorecard is closed: {_EXPIRY}. "
        "The run is kept, and `framekeep fork` can go on with it offline.",
    )


def _card_not_found() -> RunStopped:
    return RunStopped(
        EndReason.SCORECARD_CLOSED,
        f"The ARC server does not find the scorecard. It may be closed: {_EXPIRY}. If that time "
        "has not passed, give the same command again soon. Otherwise `framekeep fork` can go on "
        "with a run offline.",
    )


def _listed(server: ArcServer) -> list[_Listed]:
    return parse(_Listing, {"games": server.ask(GAMES)}, "The ARC server's list of games").games


class RemoteGame:
    def __init__(self, game_id: str, settings: Settings) -> None:
        if settings.scorecard is None:
            raise UsageError("Online play needs the scorecard that `framekeep run` opens. Use it.")
        self._game_id = game_id
        self._settings = settings
        self._options = read_arc_options(settings)
        self._server = ArcServer(settings)
        self._reasoning = ""
        self._play = _ServerPlay("", "", 0, [])
        self._last_action = time.time()
        self.spec = replace(SPEC, version=game_id)

    def close(self) -> None:
        with contextlib.suppress(OSError, UsageError), self._server.session.changing() as session:
            session.playing.pop(self._play.guid, None)
        self._server.close()

    def explain(self, reasoning: str) -> None:
        if self._options.reasoning:
            self._reasoning = without_secrets(reasoning)[:REASONING_CHARACTERS]

    def reset(self, seed: int) -> Observation:
        card_id, baselines = self._open_card_id(), self._baselines()
        opening = self._response(self._open_game(card_id))
        self._play = _ServerPlay(card_id, opening.guid or "", opening.win_levels, [])
        self.spec = replace(self.spec, levels=opening.win_levels, baselines=baselines)
        return self._arrived(opening, level_untouched=True)

    def reattach(self, latest: Turn, screen: Frame, pending: Action | None) -> Observation | None:
        self._play = _ServerPlay(**latest.server)
        self._seen = Observation([screen], latest.state, latest.levels_completed, gap=latest.gap)
        if self._open_card_id() != self._play.card_id:
            raise _card_closed()
        self._last_action = latest.time
        with self._server.session.changing() as session:
            session.playing[self._play.guid] = self._as_open_game()
        if pending is None or self._play.guid in self._server.session.read().unsent:
            return None
        return self._after_loss(in_flight=False)

    def step(self, action: Action) -> Observation:
        for failures in range(self._settings.retries + 1):
            try:
                response = self._send(action)
            except Rejected as error:
                if gap := self._after_rejection(error, failures):
                    return gap
            except Lost as loss:
                if gap := self._after_loss(in_flight=loss.in_flight):
                    return gap
            else:
                return self._played(action, response)
        raise FramekeepError(f"The ARC server keeps failing on {action.name}. Try again later.")

    def _open_game(self, card_id: str) -> Any:
        """The reply to the opening RESET. A rejected one is sent again once the card is found."""
        body = {"game_id": self._game_id, "card_id": card_id}
        with contextlib.suppress(Rejected):
            return self._server.ask("cmd/RESET", body)
        self._read_open_card(card_id)
        try:
            return self._server.ask("cmd/RESET", body)
        except Rejected as error:
            if self._options.mode == "online":
                raise
            raise FramekeepError(f"{error} A competition card opens each game once.") from None

    def _open_card_id(self) -> str:
        session = self._server.session.read()
        if session.closed:
            raise _card_closed()
        return session.card_id

    def _read_open_card(self, card_id: str) -> Any:
        """A card in recent use has not expired, so "not found" is waited out like any fault."""
        idle_seconds = time.time() - self._server.session.read().last_action
        card = read_card(self._server, card_id, patient=idle_seconds < 60 * CARD_IDLE_MINUTES)
        if is_closed(card):
            raise _card_closed()
        return card

    def _as_open_game(self) -> OpenGame:
        return OpenGame(game_id=self._game_id, last_action=self._last_action)

    def _baselines(self) -> list[int]:
        for game in _listed(self._server):
            if game.game_id == self._game_id and game.baseline_actions:
                return game.baseline_actions
        local = library.at_hand(self._game_id, self._settings.games_dir)
        return list(local.baselines) if local else []

    def _send(self, action: Action) -> Response:
        body = {"game_id": self._game_id, "guid": self._play.guid, **action.args}
        if action.name == RESET:
            body["card_id"] = self._play.card_id
        if self._reasoning:
            body["reasoning"] = {"text": self._reasoning}
        self._note_unsent(False)
        try:
            return self._response(self._server.ask(f"cmd/{action.name}", body, once=True))
        except (Rejected, RunStopped):
            self._note_unsent(True)
            raise

    def _note_unsent(self, unsent: bool) -> None:
        with self._server.session.changing() as session:
            others = [guid for guid in session.unsent if guid != self._play.guid]
            session.unsent = [*others, self._play.guid] if unsent else others

    def _response(self, reply: object) -> Response:
        try:
            response = parse(Response, reply, "it is not a game's response")
        except UsageError as error:
            raise Lost(str(error)) from None
        if not (response.frame and response.state and response.guid):
            raise Lost("it lacks the frames, the state or the guid")
        self._last_action = time.time()
        with self._server.session.changing() as session:
            session.last_action, session.last_game = self._last_action, self._game_id
            session.playing[self._play.guid or response.guid] = self._as_open_game()
        return response

    def _played(self, action: Action, response: Response) -> Observation:
        play, before = self._play, self._seen.levels_completed
        after_gap = self._seen.gap is not None
        self._reasoning = ""
        if action.name == RESET and after_gap and response.levels_completed < before:
            # A game that takes no actions and then restarts whole had been won.
            return self._gap(_WAS_WON, State.WIN, play.levels, Gap.UNCONFIRMED)
        if action.name == RESET and response.levels_completed < before:
            self._note_unsent(True)
            raise FramekeepError(f"The ARC server began this game anew at a RESET. {_DROPPED}")
        self._play = replace(play, fewest=play.fewest + 1, most=play.most + 1)
        # A level-up that a gap hid looks new too, so RESET waits for one more action or a death.
        died_since_gap = after_gap and response.state == State.GAME_OVER
        new_level = response.levels_completed != before and not died_since_gap
        return self._arrived(response, level_untouched=action.name == RESET or new_level)

    def _arrived(self, response: Response, *, level_untouched: bool) -> Observation:
        offered = response.available_actions or self._play.offered
        self._play = replace(self._play, offered=offered)
        state, done = our_state(response.state), response.levels_completed
        seen = observe(response.frame, state, done, offered, level_untouched=level_untouched)
        self._seen = replace(seen, server=asdict(self._play))
        return self._seen

    def _after_rejection(self, error: Rejected, failures: int) -> Observation | None:
        """The gap that explains a rejection, or None once the action may be sent again.

        The error's words do not show that the card is closed: a misrouted request gets the same.
        """
        if _NOT_PLAYING in str(error) and self._seen.gap and self._seen.state == State.PLAYING:
            done = self._seen.levels_completed
            return self._gap(_WAS_OVER, State.GAME_OVER, done, Gap.UNCONFIRMED)
        run = self._run_on(self._read_open_card(self._play.card_id))
        if run and run.actions == self._play.most + 1:
            self._note_unsent(False)
            return self._landed(run)
        if error.may_pass and failures < self._settings.retries:
            self._server.back_off(error, failures)
            return None
        minutes = (time.time() - self._last_action) / 60
        advice = "Give the same command again."
        if minutes >= GAME_IDLE_MINUTES:
            advice = f"This game has had no action for {minutes:.0f} minutes. {_DROPPED}"
        raise FramekeepError(f"{error} The scorecard is still open. {advice}")

    def _after_loss(self, *, in_flight: bool) -> Observation | None:
        """The gap that an unanswered action leaves, or None if it is known not to have landed."""
        play, done = self._play, self._seen.levels_completed
        run = self._counted()
        if run and run.actions == play.most + 1:
            return self._landed(run)
        if run and run.actions == play.fewest and not in_flight:
            self._play = replace(play, most=run.actions)
            self._note_unsent(True)
            return None
        self._play = replace(play, most=play.most + 1)
        return self._gap(_DOUBTFUL, State.PLAYING, done, Gap.UNCONFIRMED)

    def _landed(self, run: CardRun) -> Observation:
        self._play = replace(self._play, fewest=run.actions, most=run.actions)
        # A card goes on saying GAME_OVER after the RESET that follows it.
        stale = run.state == State.GAME_OVER and run.resets != 0
        state = State.PLAYING if stale else our_state(run.state)
        return self._gap(_LANDED, state, run.levels_completed, Gap.LANDED)

    def _counted(self) -> CardRun | None:
        """This play on the open card. A competition card cannot be read."""
        if self._options.mode != "online":
            return None
        # The server may still be busy with the action.
        pause(self._settings.retry_seconds)
        return self._run_on(self._read_open_card(self._play.card_id))

    def _run_on(self, card: Any) -> CardRun | None:
        if card is None:
            return None
        return parse(Card, card, "The ARC server's scorecard").run(self._play.guid)

    def _gap(self, text: str, state: State, done: int, gap: Gap) -> Observation:
        """RESET is withheld unless the attempt is over: the level may be untouched."""
        untouched = state != State.GAME_OVER
        seen = observe(
            self._seen.frames[-1:], state, done, self._play.offered, level_untouched=untouched
        )
        self._seen = replace(seen, text=text, gap=gap, server=asdict(self._play))
        self._reasoning = ""
        return self._seen
