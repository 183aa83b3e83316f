"""Keeping keys out of what is recorded or shown."""

import os
import re
from collections.abc import Iterable
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

HIDDEN = "[hidden]"
_KEY_NAME = re.compile(
    r"(api[-_]?key|authorization|(access|auth|api|bearer)[-_]?token|client[-_]?secret)$", re.I
)
_SECRET_NAME = re.compile(r"(api[-_]?key|token|secret|password|authorization)$", re.I)
"""Names of keys, and names that a game may also give to a part of its puzzle."""
_AWS_KEY_VARIABLES = ("AWS_BEARER_TOKEN_BEDROCK", "AWS_SECRET_ACCESS_KEY")
_URL_SECRETS = re.compile(
    r"(?<=://)[^/\s@]+@|(?<=[?&])([\w-]*(?:key|token|sig)[\w-]*)=([^&\s]+)", re.I
)
_PROVIDER_KEY = re.compile(r"\bsk-[\w*.-]{8,}")
_MIN_KNOWN_SECRET = 4
_MIN_KEY_IN_VARIABLE = 8
_MIN_SUSPECTED_KEY = 16


def plain_url(url: str) -> str:
    """A URL without its user, its query's values, or any part of its path that could be a key."""
    address = re.sub(r"(?<=://)[^/@]+@", "", url)
    address = re.sub(r"(?<=[?&])([^=&]*)=[^&]*", rf"\1={HIDDEN}", address)
    return re.sub(rf"(?<=[^/]/)[^/?]{{{_MIN_SUSPECTED_KEY},}}", HIDDEN, address)


def without_secrets(value: Any) -> Any:
    """Text or JSON data, less the environment's keys, fields named as keys, and keys in URLs."""
    if isinstance(value, dict):
        return {
            name: HIDDEN
            if isinstance(item, str) and _SECRET_NAME.search(name)
            else without_secrets(item)
            for name, item in value.items()
        }
    if isinstance(value, list):
        return [without_secrets(item) for item in value]
    if not isinstance(value, str):
        return value
    text = _hide(value, _keys_in_variables())
    return _URL_SECRETS.sub(lambda found: f"{found[1]}={HIDDEN}" if found[1] else "", text)


def without_credentials(message: str, key: str, url: str, others: Iterable[str] = ()) -> str:
    """A server's message, less the key and `others` sent to `url`, and what in it could be one."""
    parts = urlsplit(url)
    user = parts.netloc.rpartition("@")[0]
    secrets = [
        key,
        *others,
        user,
        *map(unquote, user.split(":", 1)),
        parts.query,
        *(value for _, value in parse_qsl(parts.query)),
        *(unquote(step) for step in parts.path.split("/") if len(step) >= _MIN_SUSPECTED_KEY),
    ]
    return _PROVIDER_KEY.sub(HIDDEN, _hide(message, secrets))


def game_settings_without_keys(value: Any, name: str = "") -> Any:
    """A game's settings, with HIDDEN for each text that holds a key, and all else as it is.

    The game is rebuilt from these, so a name such as `secret` is not enough to hide a short value.
    """
    if isinstance(value, dict):
        return {key: game_settings_without_keys(item, key) for key, item in value.items()}
    if isinstance(value, list):
        return [game_settings_without_keys(item, name) for item in value]
    if isinstance(value, str) and _holds_key(name, value):
        return HIDDEN
    return value


def _holds_key(name: str, text: str) -> bool:
    if _KEY_NAME.search(name) or any(key in text for key in _keys_in_variables()):
        return True
    if _SECRET_NAME.search(name) and len(text) >= _MIN_SUSPECTED_KEY:
        return True
    for found in _URL_SECRETS.finditer(text):
        parameter, value = found.groups()
        if not parameter or _KEY_NAME.search(parameter) or len(value) >= _MIN_SUSPECTED_KEY:
            return True
    return bool(_PROVIDER_KEY.search(text))


def _keys_in_variables() -> list[str]:
    names = [name for name in os.environ if _SECRET_NAME.search(name) or name in _AWS_KEY_VARIABLES]
    values = (os.environ[name] for name in names)
    return [value for value in values if len(value) >= _MIN_KEY_IN_VARIABLE]


def _hide(text: str, secrets: Iterable[str]) -> str:
    for secret in sorted(secrets, key=len, reverse=True):
        if len(secret) >= _MIN_KNOWN_SECRET:
            text = text.replace(secret, HIDDEN)
    return text
