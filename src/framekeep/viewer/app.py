"""The web application. Every answer is read from a record that is opened for that request."""

import asyncio
import sqlite3
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import FileResponse, PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from framekeep.memory.record import Record
from framekeep.shared.calls import CallQueue, PendingCall
from framekeep.shared.errors import EndReason, FramekeepError, Refused
from framekeep.shared.jsonable import to_json
from framekeep.shared.messages import ToolResult
from framekeep.shared.tools import PLAY
from framekeep.viewer.analyses import Analyses
from framekeep.viewer.overview import overview, passages, without_baselines
from framekeep.viewer.pictures import frame_png, picture_png
from framekeep.viewer.run_index import RunIndex
from framekeep.viewer.turns import describe_note, describe_turn, without_words

STATIC = Path(__file__).with_name("static")
MAX_CALL_BYTES = 100_000
# Python on Windows takes these from the registry, which may be wrong. A browser then refuses them.
_TYPES = {".js": "text/javascript", ".css": "text/css"}
_STATUS = {
    LookupError: 404,
    OverflowError: 404,
    Refused: 409,
    FramekeepError: 500,
    sqlite3.Error: 503,
}

type PlayCalls = CallQueue[PendingCall[ToolResult]]


class _Files(StaticFiles):
    async def get_response(self, path: str, scope: Any) -> Response:
        response = await super().get_response(path, scope)
        if media_type := _TYPES.get(Path(path).suffix):
            response.headers["Content-Type"] = f"{media_type}; charset=utf-8"
        return response


def _concealed(calls: PlayCalls | None, end_reason: str | None) -> bool:
    """Whether a person is playing the run, or has stopped and may go on with it."""
    if calls is None:
        return False
    if not calls.closed or end_reason is None:
        return True
    return EndReason(end_reason).waiting or EndReason(end_reason).failed


def _as_seen(calls: PlayCalls | None, run: dict[str, Any]) -> dict[str, Any]:
    if calls and _concealed(calls, run.get("end_reason")):
        return without_baselines(run) | {"playable": not calls.closed}
    return run


def make_app(index: RunIndex, calls: PlayCalls | None = None) -> Starlette:
    """The page's moves are put in `calls`. Without it, no route changes anything."""
    analyses = Analyses()
    concealed, seen = partial(_concealed, calls), partial(_as_seen, calls)

    def runs(_: Request) -> Response:
        return _response([seen(tile) for tile in index.tiles()])

    def experiment(_: Request) -> Response:
        if calls and any(concealed(tile.get("end_reason")) for tile in index.tiles()):
            return _response({"runs": [seen(tile) for tile in index.tiles()]})
        return _response(index.experiment())

    def run(request: Request) -> Response:
        name = request.query_params.get("run", "")
        with index.open(name) as record:
            return _response(seen(overview(name, record)))

    def turn(record: Record, number: int) -> dict[str, Any]:
        described = describe_turn(record, number)
        return without_words(described) if concealed(record.end_reason) else described

    def reading(path: str, read: Callable[..., object], *, spoils: bool = False) -> Route:
        def endpoint(request: Request) -> Response:
            with index.open(request.query_params.get("run", "")) as record:
                if spoils and concealed(record.end_reason):
                    raise Refused("This is hidden until the game has ended.")
                return _response(read(record, **request.path_params))

        return Route(path, endpoint)

    routes = [
        Route("/", lambda _: FileResponse(STATIC / "index.html")),
        Mount("/static", _Files(directory=STATIC)),
        Route("/api/runs", runs),
        Route("/api/experiment", experiment),
        Route("/api/run", run),
        reading("/api/text", lambda record: list(passages(record)), spoils=True),
        reading("/api/turn/{number:int}", turn),
        reading("/api/moves/{number:int}", analyses.moves, spoils=True),
        reading("/api/map/{number:int}", analyses.map, spoils=True),
        reading("/api/looks", analyses.looks),
        reading("/api/note/{version:int}", describe_note),
        reading("/api/frame/{turn:int}/{index:int}", _frame),
        reading("/api/frame/{turn:int}/last", _frame),
        reading("/api/picture/{event:int}/{part:int}", picture_png),
    ]
    if calls:
        routes.append(_play_route(calls))
    return Starlette(routes=routes, exception_handlers=dict.fromkeys(_STATUS, _failure))


def _frame(record: Record, turn: int, index: int = -1) -> bytes:
    return frame_png(record, record.frame(turn, index))


def _play_route(calls: PlayCalls) -> Route:
    async def play(request: Request) -> Response:
        body = b""
        async for chunk in request.stream():
            body += chunk
            if len(body) > MAX_CALL_BYTES:
                return PlainTextResponse(f"A call may take {MAX_CALL_BYTES:,} bytes.", 413)
        call: PendingCall[ToolResult] = PendingCall(PLAY, body.decode(errors="replace"))
        calls.put(call)
        result = await asyncio.wrap_future(call.answer)
        return _response({"ok": result.ok, "text": result.text})

    return Route("/api/play", play, methods=["POST"])


def _response(content: object) -> Response:
    if isinstance(content, bytes):
        return Response(content, media_type="image/png")
    return Response(to_json(content), media_type="application/json")


def _failure(_: Request, error: Exception) -> Response:
    status = next(status for kind, status in _STATUS.items() if isinstance(error, kind))
    return PlainTextResponse(str(error), status)
