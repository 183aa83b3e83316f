"""The toolkit's own server, and a faulty proxy before it. Both listen on 127.0.0.1."""

import contextlib
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx2
from werkzeug.serving import WSGIRequestHandler, make_server

from tests.env_adapters.arc import kit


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

    @property
    def cards(self):
        return self.api.arcade.scorecard_manager.scorecards

    def expire(self):
        """What the toolkit's server does to an idle card."""
        for card_id in list(self.cards):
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
        needs_cookies = self.path not in ("/api/games", "/api/scorecard/open")
        if needs_cookies and self.headers.get("Cookie") not in proxy.cookies:
            return self.answer(400, b'{"message": "wrong machine"}')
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

    def forward(self):
        cookies = [f"AWSALB={len(self.server.requests)}", f"USER={self.headers['X-API-Key']}"]
        self.server.cookies.add("; ".join(cookies))
        self.answer(*self.land(), *(("Set-Cookie", f"{cookie}; Path=/") for cookie in cookies))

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
