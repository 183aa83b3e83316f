"""Where a provider's requests go, and with which key and headers."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import httpx2

from framekeep.shared.errors import UsageError

_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_OWN_HEADERS = ("content-length", "content-type", "transfer-encoding")
_VARIABLE = re.compile(r"\$\{(\w+)\}")


@dataclass(frozen=True)
class Endpoint:
    url: httpx2.URL = field(repr=False)
    key_variable: str
    key: str = field(repr=False)
    """Empty for a server that takes none."""

    @property
    def name(self) -> str:
        """Host and port: the only part of the URL that cannot hold a key."""
        return self.url.netloc.decode()

    @cached_property
    def base_url(self) -> httpx2.URL:
        """The URL without its query, which the SDKs take apart."""
        return self.url.copy_with(query=None)


def read_url(given: str | None, variable: str, default: str) -> httpx2.URL:
    """The base URL: the one given, or else the one in `variable`, or else the default."""
    try:
        url = httpx2.URL((given or os.environ.get(variable) or default).strip())
        if url.scheme in ("http", "https") and url.host:
            return url
    except httpx2.InvalidURL:
        pass
    source = "--base-url" if given else variable
    raise UsageError(f"{source} is not a web address. Give a whole one, such as {default}")


def read_key(variable: str, *, required: bool = True) -> str:
    """The key in an environment variable, without the line end that a file may have left on it."""
    key = os.environ.get(variable, "").strip()
    if required and not key:
        raise UsageError(f"No API key for this model. Set {variable}.")
    if not (key.isascii() and key.isprintable()):
        raise UsageError(f"{variable} holds characters that no key has. Set it to the key alone.")
    return key


def read_headers(setting: Mapping[str, str]) -> dict[str, str]:
    """The `headers` setting, with names in lower case and each ${VARIABLE} filled in."""

    def filled(found: re.Match[str]) -> str:
        if not (value := os.environ.get(found[1], "").strip()):
            raise UsageError(f"The headers setting needs the variable {found[1]}. Set it.")
        return value

    headers = {}
    for name, given in setting.items():
        if not _HEADER_NAME.fullmatch(name):
            raise UsageError("A header's name has a space or a colon. Write headers.NAME=VALUE.")
        if name.lower() in _OWN_HEADERS:
            raise UsageError(f"Framekeep fills in headers.{name} itself. Remove that setting.")
        value = _VARIABLE.sub(filled, given).strip()
        if not (value.isascii() and value.isprintable()):
            raise UsageError(f"headers.{name} must be one line of ASCII.")
        headers[name.lower()] = value
    return headers
