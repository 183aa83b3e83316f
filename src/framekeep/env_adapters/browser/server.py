"""The loopback server. It is Chromium's proxy, serves one folder, and refuses all else."""

import shutil
import socket
import threading
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import ThreadingTCPServer
from typing import Any
from urllib.parse import unquote, urlsplit

from framekeep.env_adapters.browser.folder import file_inside, headers_for

ORIGIN = "http://game.localhost"
"""Every game's address. It names no game and no port, so a page is the same on every run."""


class GameServer(ThreadingTCPServer):
    """Serves `folder` as the root of ORIGIN until it is closed."""

    daemon_threads = True
    request_queue_size = 128

    def __init__(self, folder: Path) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.folder = folder
        self.port: int = self.server_address[1]
        threading.Thread(target=self.serve_forever, args=(0.1,), daemon=True).start()

    def close(self) -> None:
        self.shutdown()
        self.server_close()

    def handle_error(self, request: socket.socket | tuple[bytes, socket.socket], _: Any) -> None:
        """Chromium drops connections whenever it likes, and that is no news."""


class _Handler(BaseHTTPRequestHandler):
    """Any other method is refused too, CONNECT among them: that stops HTTPS and WebSockets."""

    server: GameServer

    def do_GET(self) -> None:
        if file := self._send_headers():
            with file.open("rb") as content:
                shutil.copyfileobj(content, self.wfile)

    def do_HEAD(self) -> None:
        self._send_headers()

    def _send_headers(self) -> Path | None:
        if not self.path.startswith(f"{ORIGIN}/"):
            self.send_error(HTTPStatus.FORBIDDEN)
            return None
        path = unquote(urlsplit(self.path).path)
        file = file_inside(self.server.folder, path + "index.html" if path.endswith("/") else path)
        if file is None:
            self.send_error(HTTPStatus.NOT_FOUND)
            return None
        self.send_response(HTTPStatus.OK)
        for name, value in headers_for(file).items():
            self.send_header(name, value)
        self.send_header("Content-Length", str(file.stat().st_size))
        self.end_headers()
        return file

    def log_message(self, format: str, *args: Any) -> None:
        """Requests are not logged."""
