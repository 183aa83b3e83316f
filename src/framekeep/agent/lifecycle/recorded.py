"""A run's settings as its record and its sweep's manifest keep them."""

from collections.abc import Mapping
from typing import Any

from framekeep.memory.record import Record
from framekeep.shared.errors import FramekeepError
from framekeep.shared.secrets import HIDDEN, game_settings_without_keys, plain_url, without_secrets
from framekeep.shared.settings import (
    IDENTITY,
    NOT_RECORDED,
    Settings,
    added_settings,
    completed,
    settings_of_kind,
)


def as_recorded(settings: Settings) -> dict[str, Any]:
    """The settings as JSON data that holds no key."""
    values = settings.model_dump(mode="json", exclude=NOT_RECORDED)
    recorded: dict[str, Any] = without_secrets(values)
    recorded["env"] = game_settings_without_keys(values["env"])
    recorded["base_url"] = settings.base_url and plain_url(settings.base_url)
    recorded["headers"] = dict.fromkeys(settings.headers, HIDDEN)
    return recorded


def recorded_settings(record: Record) -> Settings:
    """The run's settings, with HIDDEN in place of each key."""
    recorded = completed(record.header.settings)
    if later := recorded.keys() - Settings.model_fields.keys():
        raise FramekeepError(
            f"{record.folder} has the setting {min(later)!r:.80}, which this Framekeep lacks. "
            "It was left as it is: upgrade Framekeep."
        )
    return Settings.model_validate(recorded)


def continuing(settings: Settings, recorded: Mapping[str, Any]) -> Settings:
    """`settings` for going on with what was recorded, perhaps by an earlier release.

    What was recorded without a feature stays without it, unless the user names its setting.
    """
    then = completed(recorded)
    kept = {
        name: before
        for name, before in added_settings().items()
        if name in then and then[name] == before and name not in settings.model_fields_set
    }
    typed = Settings.model_validate(kept)
    return settings.model_copy(update={name: getattr(typed, name) for name in kept})


def differences(settings: Settings, recorded: Mapping[str, Any]) -> dict[str, Any]:
    """The settings that differ from the recorded ones, as they would be recorded."""
    then, now = completed(recorded), as_recorded(continuing(settings, recorded))
    if same_game_settings(settings, then["env"]):
        del now["env"]
    return {name: value for name, value in now.items() if value != then[name]}


def same_game_settings(settings: Settings, recorded_env: Mapping[str, Any]) -> bool:
    """Whether `settings.env` is the recorded one, but for the values that the record hides.

    The first release hid every value with a name such as `secret`.
    """
    env = settings.model_dump(mode="json", include={"env"})["env"]
    return recorded_env in (env, game_settings_without_keys(env), without_secrets(env))


def same_identity(settings: Settings, recorded: Mapping[str, Any]) -> bool:
    """Whether the two differ at most in their seed, limits, context and plumbing."""
    return differences(settings, recorded).keys().isdisjoint(settings_of_kind(IDENTITY) - {"seed"})
