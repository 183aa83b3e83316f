"""What a user asks of a sweep, read into its own options and the settings of each player."""

import json
import re
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, Field, PositiveFloat, PositiveInt

from framekeep.agent.presets import make_settings
from framekeep.models.kinds import kind_of
from framekeep.shared.errors import UsageError, unknown
from framekeep.shared.files import expanded
from framekeep.shared.secrets import plain_url
from framekeep.shared.settings import Settings
from framekeep.shared.validation import parse_options

MAX_RUNS = 20_000
_MERGED_TABLES = ("env", "request", "toolbox", "tool_descriptions")
_SAME_KEY = {"claude-code": "anthropic", "codex": "openai"}
_WHERE_SETTINGS_ARE = (
    "docs/settings.md lists them all. A game's own go under env, and an argument of your own agent "
    "in its name, as in py:mine.py:Mine(depth=3)."
)
_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86_400}
_MAX_DEADLINE_DAYS = 36_500
_DURATION = re.compile(r"(\d+(?:\.\d+)?) *([smhd]) *")

Names = Annotated[
    list[str],
    BeforeValidator(lambda value: [value] if isinstance(value, str) else value),
    Field(min_length=1),
]


class PlayerOptions(BaseModel, frozen=True, allow_inf_nan=False):
    """The options of a sweep that an arm may also have for itself."""

    envs: Names = ["demo:all"]
    model: Names = [Settings.model_fields["model"].default]
    preset: Names = [Settings.model_fields["preset"].default]
    repeats: int = Field(1, ge=1, le=MAX_RUNS)
    jobs: PositiveInt | None = None
    """Worker processes; with None, games are played in the calling process. In an arm: the most
    of its runs that are played at once."""


class SweepOptions(PlayerOptions, frozen=True):
    arms: dict[str, dict[str, Any]] = {}
    out: Path | None = None
    scheduler: str | None = None
    max_total_cost: PositiveFloat | None = None
    deadline: Any = None
    """As given. `SweepRequest.deadline` has the time that it stands for."""
    hang_seconds: PositiveFloat = 900


@dataclass(frozen=True)
class Player:
    """One model and preset of one arm, with what it is to play."""

    settings: Settings
    envs: Sequence[str]
    repeats: int
    at_once: int | None


@dataclass(frozen=True)
class SweepRequest:
    options: SweepOptions
    out: Path
    players: Sequence[Player]
    deadline: float | None
    """In seconds since the epoch."""


def check_names(names: Iterable[str], also: Iterable[str] = ()) -> None:
    known = dict.fromkeys([*SweepOptions.model_fields, *Settings.model_fields, *also])
    for name in names:
        if name not in known:
            raise UsageError(unknown("setting", name, known, otherwise=_WHERE_SETTINGS_ARE))


def read_request(values: Mapping[str, Any]) -> SweepRequest:
    """Raises UsageError for a wrong or ambiguous setting."""
    check_names(values)
    if isinstance(values.get("arm"), Mapping):
        raise UsageError("Setting arm is a table. Did you mean arms, as in [arms.NAME]?")
    options = parse_options(SweepOptions, _among(values, SweepOptions.model_fields))
    shared = _among(values, [*PlayerOptions.model_fields, *Settings.model_fields])
    shared.pop("jobs", None)
    players: list[Player] = []
    for name, own in options.arms.items():
        try:
            players += _players(_of_arm(name, own, shared))
        except UsageError as error:
            raise UsageError(f"In the arm {name!r:.80}: {error}") from None
    players = players or list(_players(shared))
    _check_one_provider_each([player.settings for player in players], options.arms)
    out = expanded(options.out) if options.out else new_out()
    return SweepRequest(options, out, players, _deadline(options.deadline))


def new_out() -> Path:
    """A folder of runs that does not exist yet, for a command that was given no --out."""
    out = first = Path("runs", time.strftime("%Y%m%d-%H%M%S"))
    number = 1
    while out.exists():
        number += 1
        out = first.with_name(f"{first.name}-{number}")
    return out


def _among(values: Mapping[str, Any], names: Iterable[str]) -> dict[str, Any]:
    return {name: values[name] for name in names if name in values}


def _of_arm(name: str, own: Mapping[str, Any], shared: Mapping[str, Any]) -> dict[str, Any]:
    check_names(own)
    if "arm" in own or "arm" in shared:
        raise UsageError("its name is that of its table. Leave out the setting arm.")
    for key in own:
        if key in SweepOptions.model_fields and key not in PlayerOptions.model_fields:
            hint = " An arm may have max_cost, for each run." if key == "max_total_cost" else ""
            raise UsageError(f"{key} holds for the whole sweep. Put it above the arms.{hint}")
    tables = {key: _merged(shared.get(key), own[key]) for key in _MERGED_TABLES if key in own}
    return {**shared, **own, **tables, "arm": name}


def _merged(shared: Any, own: Any) -> Any:
    if not (isinstance(shared, Mapping) and isinstance(own, Mapping)):
        return own
    return {**shared, **{key: _merged(shared.get(key), value) for key, value in own.items()}}


def _players(values: Mapping[str, Any]) -> Iterator[Player]:
    options = parse_options(PlayerOptions, _among(values, PlayerOptions.model_fields))
    of_runs = _among(values, Settings.model_fields)
    for model in dict.fromkeys(options.model):
        for preset in dict.fromkeys(options.preset):
            settings = make_settings({**of_runs, "model": model, "preset": preset})
            yield Player(settings, options.envs, options.repeats, options.jobs)


def _check_one_provider_each(
    players: Sequence[Settings], arms: Mapping[str, Mapping[str, Any]]
) -> None:
    """A server gets the key of whoever is sent to it, and a price decides the dollar limit."""
    risks = {
        "base_url": "one provider's key would go to another's server",
        "headers": "one server's headers would go to another",
        "price": "one model's price would be taken for another's, and the dollar limit with it",
    }
    ambiguous: dict[str, list[Settings]] = {}
    for key in risks:
        by_source: dict[str | None, list[Settings]] = {}  # The arm that gave it, or None.
        for player in players:
            if kind_of(player.model).paid and getattr(player, key):
                source = player.arm if key in arms.get(player.arm or "", ()) else None
                by_source.setdefault(source, []).append(player)
        for alike in by_source.values():
            if len({(provider_of(player.model), player.base_url) for player in alike}) > 1:
                ambiguous[key] = alike
    if not ambiguous:
        return
    first, alike = next(iter(ambiguous.items()))
    models = " and ".join(dict.fromkeys(player.model for player in alike))
    raise UsageError(
        f"One {first} is given for {models}, so {risks[first]}. In a --config file (from Python, "
        f"in arms=), give {' and '.join(ambiguous)} only to the arms that need it:\n"
        + "\n".join(_arms_to_write(alike, list(ambiguous)))
    )


def provider_of(model: str) -> str:
    """Whose key and prices a model has. An agent CLI has those of its maker."""
    kind = kind_of(model).name
    return _SAME_KEY.get(kind, kind)


def _arms_to_write(players: Sequence[Settings], keys: Sequence[str]) -> Iterator[str]:
    """TOML, with the shared values commented out for all but a `chat/` model."""
    distinct = {(player.arm, player.model): player for player in players}
    for (arm, model), player in distinct.items():
        alone = sum(arm == other for other, _ in distinct) == 1
        name = arm if arm and alone else "-".join(filter(None, [arm, model.replace("/", "-")]))
        bare = re.fullmatch(r"[A-Za-z0-9_-]+", name)
        yield f"\n[arms.{name if bare else json.dumps(name)}]\nmodel = {json.dumps(model)}"
        comment = "" if provider_of(model) == "chat" else "# "
        if "base_url" in keys and player.base_url:
            yield f"{comment}base_url = {json.dumps(plain_url(player.base_url))}"
        if "headers" in keys and player.headers:
            names = ", ".join(f'{json.dumps(name)} = "..."' for name in player.headers)
            yield f"{comment}headers = {{ {names} }}"
        if "price" in keys and player.price:
            prices = player.price.model_dump(exclude_none=True).items()
            yield f"{comment}price = {{ {', '.join(f'{k} = {v:g}' for k, v in prices)} }}"


def _deadline(given: Any) -> float | None:
    """Seconds or a duration such as "1h30m" count from now. A date and time is local."""
    if given is None:
        return None
    text, now = str(given).strip(), time.time()
    if re.fullmatch(r"\d+(\.\d+)?", text):
        text += "s"
    if text and not _DURATION.sub("", text):
        due = now + sum(float(count) * _UNITS[unit] for count, unit in _DURATION.findall(text))
    else:
        try:
            due = datetime.fromisoformat(text).timestamp()
        except (ValueError, OverflowError, OSError):
            raise UsageError(
                f"Setting deadline = {text!r:.80}: write seconds, a duration such as 8h or 1h30m, "
                f"or a date and time such as {date.today()}T23:00."
            ) from None
    if due <= now:
        raise UsageError(f"The deadline {text:.80} has passed. Give a later one, or none.")
    if due > now + _MAX_DEADLINE_DAYS * _UNITS["d"]:
        raise UsageError(f"The deadline {text:.80} is over {_MAX_DEADLINE_DAYS:,} days away.")
    return due
