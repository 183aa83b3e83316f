import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from framekeep.inspect_tools.toolbox.python.sandbox import sandbox_problem
from tests.inspect_tools.toolbox.scenes import KEYS
from tests.players import playing


@pytest.fixture
def keys(tmp_path):
    with playing(KEYS, tmp_path, tools="find") as player:
        yield player


@pytest.fixture
def sandbox():
    if problem := sandbox_problem():
        pytest.skip(problem)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.seen.append((self.headers["Host"], self.path))
        page = self.server.pages.get(self.path.partition("?")[0], (404, {}, b""))
        status, headers, body = page
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        try:
            for chunk in body() if callable(body) else [body]:
                self.wfile.write(chunk)
        except ConnectionError:
            pass

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.posted.append((self.headers, json.loads(body)))
        self.do_GET()

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def serve():
    """Starts servers on loopback. `pages` maps paths to (status, headers, body)."""
    servers = []

    def start(pages=None):
        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        server.pages, server.seen, server.posted = pages or {}, [], []
        server.host = f"127.0.0.1:{server.server_port}"
        server.url = f"http://{server.host}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        servers.append(server)
        return server

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()
