"""Where a provider is, the key that it takes, and keeping that key out of messages."""

import os
import re
from dataclasses import dataclass, field

import httpx2

from framekeep.shared.errors import UsageError
from framekeep.shared.secrets import MIN_SECRET_IN_PATH

KEY_LIKE = r"\bsk-[\w*.-]{8,}"
MIN_SECRET = 4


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

    @property
    def base_url(self) -> httpx2.URL:
        """The URL without its query, which the SDKs take apart."""
        return self.url.copy_with(query=None)

    def redact(self, text: str) -> str:
        """`text` without the key, and without whatever in the URL could be one."""
        url = self.url
        secrets = [
            self.key,
            url.username,
            url.password,
            url.userinfo.decode(),
            url.query.decode(),
            *url.params.values(),
            *(part for part in url.path.split("/") if len(part) >= MIN_SECRET_IN_PATH),
        ]
        for secret in sorted(secrets, key=len, reverse=True):
            if len(secret) >= MIN_SECRET:
                text = text.replace(secret, "[key]")
        return re.sub(KEY_LIKE, "[key]", text)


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
