"""A game's folder, and the loopback server that is Chromium's proxy.

The server gives out the files of that folder that a page may read, and refuses all else.
"""

import hashlib
import mimetypes
import shutil
import socket
import threading
from collections.abc import Iterator
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from itertools import islice
from pathlib import Path
from socketserver import ThreadingTCPServer
from typing import Any
from urllib.parse import unquote, urlsplit

from framekeep.shared.errors import UsageError

MAX_FILES = 20_000
MAX_BYTES = 2 * 1024**3
ORIGIN = "http://game.localhost"
"""Every game's address. It names no game and no port, so a page is the same on every run."""
_RUN_FILES = ("sweep.json", "run.sqlite", "*/run.sqlite")
"""These mark a folder of runs. One may lie inside the game's, and grows as the game is played."""

# The built-in table alone: some systems' own tables call scripts plain text.
_TYPES = mimetypes.MimeTypes()


def file_inside(folder: Path, relative: str) -> Path | None:
    """The file at this path, unless it is missing, hidden or outside the folder."""
    parts = [part for part in relative.replace("\\", "/").split("/") if part]
    if any(part.startswith(".") for part in parts):
        return None
    try:
        file = folder.joinpath(*parts).resolve()
        return file if file.is_relative_to(folder.resolve()) and file.is_file() else None
    except (OSError, ValueError):
        return None


def headers_for(file: Path) -> dict[str, str]:
    """The HTTP headers that tell a browser what the file holds."""
    kind, encoding = _TYPES.guess_type(file.name)
    headers = {"Content-Type": kind or "application/octet-stream"}
    # Unity's web builds are stored compressed, and rely on the browser to unpack them.
    return headers | {"Content-Encoding": encoding} if encoding else headers


def folder_version(folder: Path) -> str:
    """A short hash that changes whenever a file of the game does."""
    files = list(islice(_game_files(folder), MAX_FILES + 1))
    if len(files) > MAX_FILES or sum(file.stat().st_size for file in files) > MAX_BYTES:
        raise UsageError(
            f"{folder} holds more than {MAX_FILES:,} files or {MAX_BYTES // 1024**3} GiB. "
            "Name a folder that holds the game alone."
        )
    digest = hashlib.sha256()
    for file in files:
        digest.update(file.relative_to(folder).as_posix().encode(errors="replace"))
        with file.open("rb") as content:
            digest.update(hashlib.file_digest(content, "sha256").digest())
    return digest.hexdigest()[:16]


def _game_files(folder: Path) -> Iterator[Path]:
    for parent, folders, names in folder.walk():
        folders[:] = sorted(name for name in folders if _belongs_to_game(parent / name))
        own = [name for name in names if not name.startswith(".") and name not in _RUN_FILES]
        yield from filter(Path.is_file, (parent / name for name in sorted(own)))


def _belongs_to_game(folder: Path) -> bool:
    holds_runs = any(any(folder.glob(pattern)) for pattern in _RUN_FILES)
    return not (holds_runs or folder.name.startswith(".") or folder.name == "node_modules")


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
        """Print nothing: Chromium often drops connections."""


class _Handler(BaseHTTPRequestHandler):
    """Serves the folder's files. Other methods are refused, so HTTPS and WebSockets fail."""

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
