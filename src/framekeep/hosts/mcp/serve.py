"""One run, served to whichever MCP client connects."""

import os
import queue
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from mcp.server import Server

from framekeep.hosts.external import BRIEFING, ExternalPlayer, open_door, place_run
from framekeep.hosts.mcp.stdio import Stdio
from framekeep.shared.errors import RunStopped
from framekeep.shared.mcp_server import TOKEN_VARIABLE, Http, Question, make_server
from framekeep.shared.secrets import without_secrets
from framekeep.shared.settings import Settings

type Inbox = queue.Queue[Question | None]
"""None says that the client has left."""


def serve_stdio(name: str, out: Path, settings: Settings) -> None:
    """Serve until the client leaves."""
    stdio, inbox = Stdio(), queue.Queue[Question | None]()
    with open_door(*place_run(name, out, settings), settings) as door:
        stdio.serve(_server(door, inbox), on_close=lambda: inbox.put(None))
        _answer_all(door, inbox)


def serve_http(name: str, out: Path, settings: Settings, port: int) -> None:
    """Serve until interrupted."""
    inbox, own_token = queue.Queue[Question | None](), os.environ.get(TOKEN_VARIABLE)
    with (
        Http(port, own_token) as http,
        open_door(*place_run(name, out, settings), settings) as door,
        http.serving(_server(door, inbox)),
    ):
        token = f"${TOKEN_VARIABLE}" if own_token else http.token
        print(f"Serving {http.url}\nAuthorization: Bearer {token}", file=sys.stderr, flush=True)
        _answer_all(door, inbox)


def _server(door: ExternalPlayer, inbox: Inbox) -> Server[Any]:
    instructions = f"{door.controller.prompt}\n\nBegin by calling `{BRIEFING.name}`."
    return make_server(door.tools, instructions, inbox.put)


def _answer_all(door: ExternalPlayer, inbox: Inbox) -> None:
    for question in _questions(inbox):
        try:
            result = door.call(question.name, question.arguments)
        except RunStopped as stop:
            words = f"The run has stopped, and is kept. {without_secrets(str(stop))}"
            question.refuse(words)
            _refuse_all(inbox, words, stop)
        else:
            door.record_the_end()
            question.answer(result, door.controller.renderer.png)


def _refuse_all(inbox: Inbox, words: str, stop: RunStopped) -> None:
    """A client shows a tool's error, but of a server that exits it only says that it is gone."""
    print(words, file=sys.stderr)
    try:
        for question in _questions(inbox):
            question.refuse(words)
    finally:
        raise stop


def _questions(inbox: Inbox) -> Iterator[Question]:
    while True:
        try:
            # On Windows, Ctrl-C does not end a wait that has no timeout.
            question = inbox.get(timeout=1)
        except queue.Empty:
            continue
        if question is None:
            return
        if question.take():
            yield question
