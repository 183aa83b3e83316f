"""Whether a recorded run may go on under the settings now given, and bringing its game back."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from framekeep.agent.game import environment_errors, reset_game, spec_of
from framekeep.agent.lifecycle.rebuild import replay
from framekeep.agent.lifecycle.recorded import as_recorded, differences, recorded_settings
from framekeep.env_adapters.protocol import Environment, Remote
from framekeep.memory.record import Record
from framekeep.memory.schema import CallEvent, Mark, ReplyEvent
from framekeep.shared.errors import EndReason, FramekeepError, UsageError
from framekeep.shared.game import Action, EnvSpec, Observation
from framekeep.shared.settings import IDENTITY, LIMIT, Settings, settings_of_kind


@dataclass(frozen=True)
class EndedEnvironment:
    """Stands in for a game that has ended. Its record can be looked at without rebuilding it."""

    spec: EnvSpec

    def reset(self, seed: int) -> Observation:
        raise FramekeepError("The game has ended.")

    def step(self, action: Action) -> Observation:
        raise FramekeepError("The game has ended.")


def changed_settings(record: Record, env: str, settings: Settings) -> dict[str, Any]:
    """The settings that differ from the run's. Raises UsageError if any makes it another run."""
    then = {"environment": record.header.env, **as_recorded(recorded_settings(record))}
    changed = differences(settings, record.header.settings)
    if env != record.header.env:
        changed = {"environment": env, **changed}
    # A request that the provider rejected can be put right only by changing it.
    mendable = {"request"} if record.end_reason == EndReason.MODEL_ERROR else set()
    # How long the cache lasts has no bearing on play.
    if "request" in changed and _but_cache(changed["request"]) == _but_cache(then["request"]):
        mendable = {"request"}
    identity = {"environment", *settings_of_kind(IDENTITY)} - mendable
    if fixed := [key for key in changed if key in identity]:
        listed = "; ".join(
            f"{key} was {then[key]!r:.80}, not {changed[key]!r:.80}" for key in fixed
        )
        raise UsageError(
            f"{record.folder} holds another run: {listed}. "
            "Give the same settings to go on with it, or another --out."
        )
    return changed


def _but_cache(request: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in request.items() if name != "cache_control"}


def never_began(record: Record) -> bool:
    """Whether it failed before any reply, action or cost, so that beginning again loses nothing."""
    reason = record.end_reason
    untouched = not record.last_turn and not record.last_event(ReplyEvent, CallEvent)
    elsewhere = played_elsewhere(record) or Mark.FORKED in record.header.marks
    failed = reason is not None and reason.failed and reason != EndReason.INTERRUPTED
    return failed and untouched and not elsewhere and not record.usage().cost


def is_finished(record: Record, changed: Mapping[str, Any]) -> bool:
    """Whether the run is to be left alone: its game is over, or it stands at unchanged limits."""
    reason = record.end_reason
    if reason is None or reason.failed or reason.waiting:
        return False
    return reason.final or not (settings_of_kind(LIMIT) | {"max_output_tokens"}) & changed.keys()


def played_elsewhere(record: Record) -> bool:
    """Whether another machine drew the frames, whose animations may be random there."""
    return bool({Mark.ONLINE, Mark.IMPORTED} & set(record.header.marks))


def restore_game(env: Environment, record: Record, seed: int) -> Observation | None:
    """Bring `env` to the record's latest turn, writing nothing.

    Returns the result of the record's pending action, if a server shows that it was played.
    """
    spec, latest = record.header.spec, record.latest
    if isinstance(env, Remote):
        pending = record.pending
        with environment_errors(passing=UsageError):
            return env.reattach(
                latest, record.frame(latest.number), pending[0] if pending else None
            )
    if not spec.replayable:
        raise FramekeepError(
            f"{record.folder} cannot go on: its game cannot be rebuilt by replay. The record is "
            "kept, and can be scored and viewed. Start again in another --out; --guide takes "
            "this run's GUIDE.md."
        )
    opening = reset_game(env, seed)
    version = spec_of(env).version
    if version != spec.version:
        raise UsageError(
            f"{record.folder} was played on version {spec.version} of the game, and this is "
            f"{version}. Use that version to go on, or another --out."
        )
    for difference in replay(env, record, opening, latest.number):
        if not (difference.animation_only and played_elsewhere(record)):
            raise FramekeepError(
                f"The game no longer plays as {record.folder} recorded it ({difference}). "
                "Nothing was written. If its files have changed, restore them. If not, it is "
                "nondeterministic: draw all its randomness from the seed, or declare "
                "replayable=False, and use another --out."
            )
    return None
