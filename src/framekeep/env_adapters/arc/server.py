"""Requests to ARC's REST API: paced, with cookies kept, and repeated only where that is safe."""

import contextlib
import json
import logging
import os
import string
import time
from typing import Any

import httpx2

from framekeep.env_adapters.arc.options import read_arc_options
from framekeep.env_adapters.arc.session import SessionFile
from framekeep.shared.errors import EndReason, FramekeepError, RunStopped, UsageError
from framekeep.shared.game_clock import pause
from framekeep.shared.http_environment import check_http_environment
from framekeep.shared.secrets import HIDDEN, without_secrets
from framekeep.shared.settings import Settings

PUBLIC_SERVER = "https://three.arcprize.org"
MAX_WAIT = 120.0
_BURST = 0.1
"""The share of a minute's requests that may go at once. The rest are spread over the minute."""
_NEVER_SENT = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.PoolTimeout)
_TIMED_OUT = (408, 504, 524)
_MAY_PASS = (400, 404)
"""What a machine that does not hold the card answers, and the right one when it has a bad spell."""
REJECTION_RETRIES = 4
GAMES = "games"
"""The one route that belongs to no card. Its cookies could point at another machine."""
_REMOVED = "_remove_"
"""The load balancer's value for a cookie that it does not use. Sent back, it unpins the card."""

log = logging.getLogger(__name__)


class Rejected(FramekeepError):
    """The server answered, and did not do what was asked."""

    def __init__(self, status: int, words: str) -> None:
        super().__init__(f"The ARC server answered {status}: {words}")
        self.status = status
        self.may_pass = status in _MAY_PASS


class Lost(FramekeepError):
    """A request may have been carried out, and no usable reply came."""

    def __init__(self, cause: str, *, in_flight: bool = False) -> None:
        super().__init__(f"The ARC server's reply was lost ({cause}).")
        self.in_flight = in_flight
        """The server may yet carry it out."""


class _NotTaken(Exception):
    def __init__(self, cause: str, wait: float = 0) -> None:
        super().__init__(cause)
        self.wait = wait


class ArcServer:
    """The server at ARC_BASE_URL, for the scorecard at `settings.scorecard` if there is one."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._options = read_arc_options(settings)
        self.session = SessionFile(settings.scorecard)
        self.key = os.environ.get("ARC_API_KEY", "").strip()
        if not (self.key and self.key.isascii() and self.key.isprintable()):
            raise UsageError("Online play needs your key from arcprize.org in ARC_API_KEY.")
        self.url = os.environ.get("ARC_BASE_URL", "").strip() or PUBLIC_SERVER
        try:
            if httpx2.URL(self.url).scheme not in ("http", "https"):
                raise httpx2.InvalidURL("it must start with http:// or https://")
        except httpx2.InvalidURL as error:
            raise UsageError(f"ARC_BASE_URL is not a server's address: {error}.") from None
        check_http_environment()
        self._client = httpx2.Client(base_url=self.url, timeout=self._options.timeout_seconds)

    def close(self) -> None:
        self._client.close()

    def ask(
        self,
        path: str,
        body: dict[str, Any] | None = None,
        *,
        once: bool = False,
        patient: bool = False,
    ) -> Any:
        """GET `path`, or POST `body` to it, and return the reply's JSON.

        A request that was not taken is sent again. So is one whose reply was lost, and a few times
        one whose rejection may pass, unless it must happen only `once`: then Lost or Rejected is
        raised. If `patient`, a rejection gets as many tries as any other failure. Any other error
        means that the request had no effect.
        """
        retries = self._settings.retries
        patience = retries if patient else min(retries, REJECTION_RETRIES)
        failures = 0
        while True:
            try:
                return self._send(path, body)
            except Rejected as error:
                if once or not error.may_pass or failures >= patience:
                    raise
                self.back_off(error, failures)
            except (Lost, _NotTaken) as error:
                if once and isinstance(error, Lost):
                    raise
                self.back_off(error, failures)
            failures += 1

    def back_off(self, error: Exception, failures: int) -> None:
        """Wait before the next try, or stop the run if `failures` earlier ones were enough."""
        if failures >= self._settings.retries:
            raise RunStopped(
                EndReason.ENVIRONMENT_ERROR,
                f"No answer from {without_secrets(self.url)} after {failures + 1} tries: {error} "
                "Check ARC_BASE_URL and the network, and give the same command again.",
            )
        backoff = self._settings.retry_seconds * 2.0 ** min(failures, 32)
        wait = min(max(backoff, getattr(error, "wait", 0)), MAX_WAIT)
        if isinstance(error, _NotTaken) and error.wait:
            self._hold_back_all(wait)
        log.warning("warning: %s Trying again in %.0f s.", error, wait)
        pause(wait)

    def _send(self, path: str, body: dict[str, Any] | None) -> Any:
        headers = {"X-API-Key": self.key, "Content-Type": "application/json"}
        if (cookies := self._take_turn()) and path != GAMES:
            headers["Cookie"] = cookies
        content = None if body is None else json.dumps(body)
        try:
            reply = self._client.request(
                "GET" if body is None else "POST", f"/api/{path}", content=content, headers=headers
            )
        except _NEVER_SENT as error:
            raise _NotTaken(f"The ARC server cannot be reached ({type(error).__name__}).") from None
        except httpx2.HTTPError as error:
            timed_out = isinstance(error, httpx2.TimeoutException)
            raise Lost(type(error).__name__, in_flight=timed_out) from None
        self._client.cookies.clear()
        # An error may come from a machine that does not hold the card.
        if reply.is_success and path != GAMES:
            self._keep_cookies(reply)
        return self._read(reply)

    def _read(self, reply: httpx2.Response) -> Any:
        status = reply.status_code
        if status == 429:
            raise _NotTaken("The ARC server asks for fewer requests.", _retry_after(reply))
        if status >= 500 or status in _TIMED_OUT:
            raise Lost(f"status {status}", in_flight=status in _TIMED_OUT)
        if status == 401:
            raise RunStopped(EndReason.AUTH, "The ARC server refuses the key. Check ARC_API_KEY.")
        if not reply.is_success:
            raise Rejected(status, " ".join(reply.text.replace(self.key, HIDDEN).split())[:300])
        try:
            return reply.json()
        except (ValueError, RecursionError):
            raise Lost("it is not JSON") from None

    def _take_turn(self) -> str:
        """Wait until the rate limit allows a request, and return the card's cookies."""
        interval = 60 / (self._options.requests_per_minute * (1 - _BURST))
        with self.session.changing() as session:
            now = time.time()
            due = max(session.paced_until, now)
            session.paced_until = due + interval
        pause(max(0, due - now - 60 * _BURST))
        cookies = [
            f"{name}={value}" for name, value in session.cookies.items() if value != _REMOVED
        ]
        return "; ".join(cookies).replace(HIDDEN, self.key)

    def _hold_back_all(self, seconds: float) -> None:
        with self.session.changing() as session:
            session.paced_until = max(session.paced_until, time.time() + seconds + 60 * _BURST)

    def _keep_cookies(self, reply: httpx2.Response) -> None:
        """They tie a scorecard to one of the server's machines. One may hold the key."""
        given = {}
        for cookie in reply.headers.get_list("set-cookie"):
            name, _, value = cookie.partition(";")[0].strip().partition("=")
            given[name] = value.replace(self.key, HIDDEN)
        live = {name: value for name, value in given.items() if value not in ("", _REMOVED)}
        # A long cookie comes in parts, NAME-0 to NAME-3. They are replaced together, or not at all.
        renewed = {_without_part(name) for name in live}
        if live:
            with self.session.changing() as session:
                kept = session.cookies.items()
                stale = {name for name in given if _without_part(name) in renewed}
                session.cookies = {name: value for name, value in kept if name not in stale} | live


def _without_part(cookie_name: str) -> str:
    return cookie_name.rstrip(string.digits)


def _retry_after(reply: httpx2.Response) -> float:
    with contextlib.suppress(ValueError):
        return max(0.0, float(reply.headers.get("retry-after", "")))
    return 0.0
