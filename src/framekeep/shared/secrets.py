"""Keeping keys out of what is recorded or shown."""

import os
import re
from typing import Any

HIDDEN = "[hidden]"
_SECRET_NAME = re.compile(r"(api[-_]?key|token|secret|password|authorization)$", re.IGNORECASE)
_URL_SECRETS = re.compile(
    r"(?<=://)[^/\s@]+@|(?<=[?&])([\w-]*(?:key|token|sig)[\w-]*=)[^&\s]+", re.I
)
_MIN_KEY = 8
MIN_SECRET_IN_PATH = 16


def plain_url(url: str) -> str:
    """A URL without its user, its query's values, or any part of its path that could be a key."""
    address = re.sub(r"(?<=://)[^/@]+@", "", url)
    address = re.sub(r"(?<=[?&])([^=&]*)=[^&]*", rf"\1={HIDDEN}", address)
    return re.sub(rf"(?<=[^/]/)[^/?]{{{MIN_SECRET_IN_PATH},}}", HIDDEN, address)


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
    for name in filter(_SECRET_NAME.search, os.environ):
        if len(os.environ[name]) >= _MIN_KEY:
            value = value.replace(os.environ[name], HIDDEN)
    return _URL_SECRETS.sub(lambda found: f"{found[1]}{HIDDEN}" if found[1] else "", value)
