"""The toolkit's own server, and a faulty proxy before it. Both listen on 127.0.0.1."""

import contextlib
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx2
from werkzeug.serving import WSGIRequestHandler, make_server

from tests.env_adapters.arc import kit

ELSEWHERE = ("Set-Cookie", "AWSALBAPP-0=another-machine")


@contextlib.contextmanager
def serving(server):
    thread = threading.Thread(target=server.serve_forever, args=[0.01], daemon=True)
    thread.start()
    try:
        yield f"http://127.0.0.1:{server.server_address[1]}"
    finally:
        server.shutdown()
        server.server_close()


class _Quiet(WSGIRequestHandler):
    def log(self, *_):
        pass


def serving_app(app):
    return serving(make_server("127.0.0.1", 0, app, threaded=True, request_handler=_Quiet))


class Proxy(ThreadingHTTPServer):
    """Demands the cookies that it set with the scorecard, and fails as `faults` says.

    `faults` maps the number of a game action's request, from 1, to a method of `_Handler`.
    """

    def __init__(self, upstream, api):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.upstream = httpx2.Client(base_url=upstream, trust_env=False, timeout=60)
        self.api = api
        self.faults = {}
        self.actions = []
        self.requests = []
        self.held, self.released = threading.Event(), threading.Event()
        self.cookies = set()
        self.misrouted = {}
        """How many of the next requests whose path starts so go to a machine without the card."""
        self.shows_closed_cards = False
        self.closed_card = None

    @property
    def cards(self):
        return self.api.arcade.scorecard_manager.scorecards

    def expire(self):
        """What the toolkit's server does to an idle card."""
        for card_id in list(self.cards):
            if self.shows_closed_cards:
                card = self.upstream.get(f"/api/scorecard/{card_id}", headers=self.key).json()
                self.closed_card = card | {"published_at": "2026-12-01T10:00:00Z"}
            _, guids, _ = self.api.arcade.scorecard_manager.close_scorecard(card_id, None)
            for guid in guids:
                self.api.cleanup_environment(guid)


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        proxy = self.server
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        sent = json.loads(self.body or "{}")
        proxy.requests.append((self.path, sent))
        proxy.key = {"X-API-Key": self.headers["X-API-Key"]}
        cookies = frozenset(self.headers.get("Cookie", "").split("; "))
        if self.path == "/api/games":
            return self.list_games()
        if self.path != "/api/scorecard/open" and cookies not in proxy.cookies:
            return self.misroute()
        for start, count in proxy.misrouted.items():
            if count and self.path.startswith(start):
                proxy.misrouted[start] -= 1
                return self.misroute()
        if proxy.closed_card and self.command == "GET":
            return self.answer(200, json.dumps(proxy.closed_card).encode())
        fault = proxy.faults.pop(self.path, "forward")
        if "guid" in sent:
            proxy.actions.append(sent)
            fault = proxy.faults.get(len(proxy.actions), "forward")
        return getattr(self, fault)()

    def do_POST(self):
        self.do_GET()

    def land(self):
        headers = {name: self.headers[name] for name in ("X-API-Key", "Content-Type")}
        reply = self.server.upstream.request(
            self.command, self.path, content=self.body, headers=headers
        )
        return reply.status_code, reply.content

    def answer(self, status, body, *headers):
        self.send_response(status)
        for header in (("Content-Length", len(body)), *headers):
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(body)

    def forward(self, *parts):
        """The load balancer's cookie comes in four parts, and marks those that it does not use."""
        parts = parts or [len(self.server.requests)]
        cookies = [f"AWSALBAPP-{number}={part}" for number, part in enumerate(parts)]
        cookies.append(f"USER={self.headers['X-API-Key']}")
        self.server.cookies.add(frozenset(cookies))
        cookies += [f"AWSALBAPP-{number}=_remove_" for number in range(len(parts), 4)]
        self.answer(*self.land(), *(("Set-Cookie", f"{cookie}; Path=/") for cookie in cookies))

    def long_cookie(self):
        self.forward("first", "second")

    def no_cookie(self):
        self.answer(*self.land(), *(("Set-Cookie", f"AWSALBAPP-{n}=_remove_") for n in range(4)))

    def list_games(self):
        if "Cookie" in self.headers:
            return self.answer(403, b"The toolkit sends no cookies here.")
        return self.answer(*self.land(), ELSEWHERE)

    def misroute(self):
        status, what = (400, "game") if "/cmd/" in self.path else (404, "card_id")
        self.answer(status, json.dumps({"message": f"{what} X not found"}).encode(), ELSEWHERE)

    def bad_request(self):
        self.answer(400, b"Bad Request")

    def reject_after_landing(self):
        self.land()
        self.bad_request()

    def drop_game(self):
        self.server.api.cleanup_environment(json.loads(self.body)["guid"])
        self.forward()

    def drop_reply(self):
        self.land()

    def drop_request(self):
        pass

    def bad_gateway(self):
        self.land()
        self.answer(502, b"Bad gateway")

    def garble(self):
        self.land()
        self.answer(200, b'{"frame": "?"}')

    def too_many(self):
        self.answer(429, b"{}", ("Retry-After", "0.01"))

    def unauthorized(self):
        self.answer(401, b"{}")

    def quote_key(self):
        self.answer(400, f"guid does not match API key {self.headers['X-API-Key']}".encode())

    def expire(self):
        self.server.expire()
        self.forward()

    def stall(self):
        time.sleep(1.5)

    def hold_reply(self):
        self.land()
        self.hold_request()

    def hold_request(self):
        self.server.held.set()
        self.server.released.wait(60)


@contextlib.contextmanager
def arc_server(games, *, proxied=True):
    """Yields the proxy, and the address of it or of the server behind it."""
    official = kit.arcade(games)
    from arc_agi.server import create_app

    app, api = create_app(official)
    with serving_app(app) as direct:
        proxy = Proxy(direct, api)
        with serving(proxy) as address, proxy.upstream:
            yield proxy, address if proxied else direct
            proxy.released.set()
