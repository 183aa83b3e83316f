"""HTTP clients take a proxy and certificates from the environment, which may name unusable ones."""

import os
import ssl
from urllib.request import getproxies

import httpx2

from framekeep.shared.errors import UsageError
from framekeep.shared.validation import split_commas


def check_http_environment() -> None:
    """Call it before making a client. The error names the variable, but no password in it."""
    if file := os.environ.get("SSL_CERT_FILE"):
        try:
            ssl.create_default_context(cafile=file)
        except OSError:
            raise UsageError(
                f"SSL_CERT_FILE names {file}, which is no readable file of certificates. "
                "Correct it, or unset it."
            ) from None
    proxies = getproxies()
    if "*" in split_commas(proxies.get("no", "")):
        return
    for scheme in sorted(proxies.keys() & {"all", "http", "https"}):
        address = proxies[scheme]
        try:
            httpx2.Proxy(address if "://" in address else f"http://{address}")
        except (ValueError, httpx2.InvalidURL):
            raise UsageError(
                f"{scheme.upper()}_PROXY (or {scheme}_proxy) names no proxy that can be used. "
                "Write HOST:PORT after http://, https://, socks5:// or socks5h://."
            ) from None
