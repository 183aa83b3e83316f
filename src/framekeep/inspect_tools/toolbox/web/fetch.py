"""Fetching a URL that a model chose: only from public addresses, and within limits."""

import ipaddress
import socket
import threading
from collections.abc import Sequence
from dataclasses import dataclass

import httpx2

from framekeep.shared.errors import Refused

MAX_BYTES = 10_000_000
MAX_REDIRECTS = 5
MAX_URL = 2_000
_NAT64 = ipaddress.IPv6Network("64:ff9b::/96")
_HEADERS = {"User-Agent": "Framekeep", "Accept-Encoding": "gzip"}
_PORTS = {"http": 80, "https": 443}


@dataclass(frozen=True)
class Download:
    url: str
    """After redirects."""
    media_type: str
    encoding: str | None
    data: bytes


def is_web_url(url: str) -> bool:
    return url.startswith(("http://", "https://")) and len(url) <= MAX_URL


def is_public(address: str) -> bool:
    """Whether an IP address belongs to the open internet, also where IPv6 wraps an IPv4 one."""
    ip = ipaddress.ip_address(address)
    if isinstance(ip, ipaddress.IPv6Address):
        translated = ipaddress.IPv4Address(ip.packed[-4:]) if ip in _NAT64 else None
        if inner := ip.ipv4_mapped or ip.sixtofour or translated:
            return is_public(str(inner))
        if ip.is_site_local:
            return False
    return ip.is_global and not (ip.is_multicast or ip.is_reserved)


def check_addresses(host: str, port: int, addresses: Sequence[str], allow: Sequence[str]) -> None:
    """Refuse a host with any address that is not public, unless `allow` has HOST or HOST:PORT."""
    name = f"[{host}]" if ":" in host else host
    allowed = {host, name, f"{name}:{port}"} & {entry.lower() for entry in allow}
    if not allowed and not all(map(is_public, addresses)):
        raise Refused(
            f"{name} is a private or local address. Only the user can allow it, with the setting "
            "toolbox.visit.allow.",
            "private_address",
        )


def fetch(url: str, allow: Sequence[str], seconds: float) -> Download:
    """GET a URL. Raises Refused for anything but a whole answer within `seconds`."""
    # With a transport given, no proxy is used: it would look the name up again. No connection is
    # reused, as names that share an address would then share one check of a certificate.
    limits = httpx2.Limits(max_keepalive_connections=0)
    transport = httpx2.HTTPTransport(limits=limits)
    with httpx2.Client(headers=_HEADERS, timeout=seconds, transport=transport) as client:
        # The client's own limit is for each read, which a dripping server never reaches.
        deadline = threading.Timer(seconds, client.close)
        deadline.start()
        try:
            return _follow(client, url, allow)
        # A client that was closed between two requests raises RuntimeError.
        except (httpx2.HTTPError, httpx2.InvalidURL, OSError, UnicodeError, RuntimeError) as error:
            cause = f"no answer within {seconds:g} s" if client.is_closed else error
            raise Refused(f"{url[:200]} cannot be fetched: {cause}", "unreachable") from error
        finally:
            deadline.cancel()


def _follow(client: httpx2.Client, start: str, allow: Sequence[str]) -> Download:
    url = httpx2.URL(start)
    for _ in range(MAX_REDIRECTS + 1):
        response = _get(client, url, allow)
        try:
            if not response.has_redirect_location:
                return _read(url, response)
            url = url.join(response.headers["location"])
        finally:
            response.close()
    raise Refused(f"{start[:200]} redirects more than {MAX_REDIRECTS} times.", "unreachable")


def _get(client: httpx2.Client, url: httpx2.URL, allow: Sequence[str]) -> httpx2.Response:
    """Connect to an address that was checked, so that a second look-up cannot swap it."""
    if url.scheme not in _PORTS or not url.host or len(str(url)) > MAX_URL:
        raise Refused(f"Give an http:// or https:// URL of at most {MAX_URL:,} characters.")
    host, port = url.raw_host.decode(), url.port or _PORTS[url.scheme]
    found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    addresses = list(dict.fromkeys(str(entry[4][0]) for entry in found))
    check_addresses(host, port, addresses, allow)

    def send(address: str) -> httpx2.Response:
        client.cookies.clear()
        request = client.build_request(
            "GET",
            url.copy_with(host=address),
            headers={"Host": url.netloc.decode()},
            extensions={"sni_hostname": host},
        )
        return client.send(request, stream=True)

    for address in addresses[:-1]:
        try:
            return send(address)
        except httpx2.ConnectError:
            continue
    return send(addresses[-1])


def _read(url: httpx2.URL, response: httpx2.Response) -> Download:
    if not response.is_success:
        raise Refused(f"{str(url)[:200]} answered {response.status_code}.", "unreachable")
    # Other codings, and gzip within gzip, can swell beyond all bounds in one step.
    if response.headers.get("content-encoding", "gzip").lower() not in ("gzip", "identity"):
        raise Refused(f"{str(url)[:200]} came in an encoding that was not asked for.")
    data = bytearray()
    for chunk in response.iter_bytes():
        data += chunk
        if len(data) > MAX_BYTES:
            raise Refused(f"{str(url)[:200]} is over {MAX_BYTES // 10**6} MB.", "too_large")
    media_type = response.headers.get("content-type", "").partition(";")[0].strip().lower()
    # `response.encoding` falls back on UTF-8 where the stated one is unknown.
    encoding = response.charset_encoding and response.encoding
    return Download(str(url), media_type, encoding, bytes(data))
