"""A run as one HTML file: the viewer's own page, with every answer of the server inside it."""

import base64
import gzip
import hashlib
import json
import re
from collections.abc import Iterator
from pathlib import Path

from framekeep.memory.record import Record
from framekeep.shared.errors import UsageError
from framekeep.shared.jsonable import to_json
from framekeep.viewer.app import STATIC
from framekeep.viewer.overview import overview, passages
from framekeep.viewer.pictures import frame_png, picture_png
from framekeep.viewer.turns import describe_note, describe_turn

MAX_BYTES = 200_000_000
"""Of pictures and text before compression. A browser holds all of it as one string."""


def export_html(record: Record, to: Path) -> None:
    bundle = _base64(gzip.compress(_bundle(record).encode(), compresslevel=6))
    # A module in a data: URL has no folder, so its neighbours are named through an import map.
    modules = {
        file.name: _data_url("text/javascript", file.read_bytes().replace(b'from "./', b'from "'))
        for file in sorted(STATIC.glob("*.js"))
    }
    import_map = json.dumps({"imports": modules})
    digest = _base64(hashlib.sha256(import_map.encode()).digest())
    policy = (
        f"default-src 'none'; img-src data:; style-src data:; script-src data: 'sha256-{digest}'"
    )
    page = re.sub(
        r"static/(\w+\.css)",
        lambda found: _data_url("text/css", (STATIC / found[1]).read_bytes()),
        (STATIC / "index.html").read_text(encoding="utf-8"),
    )
    head = (
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">\n'
        f'<script type="importmap">{import_map}</script>\n'
        f'<script type="application/gzip" id="bundle">{bundle}</script>'
    )
    page = page.replace("static/main.js", modules["main.js"]).replace("<!-- bundle -->", head)
    to.write_text(page, encoding="utf-8")


def _bundle(record: Record) -> str:
    """JSON in which each path leads to its answer, and equal answers are stored once."""
    paths: dict[str, int] = {}
    answers: dict[str, int] = {}
    size = 0
    for path, content in _answers(record):
        answer = _data_url("image/png", content) if isinstance(content, bytes) else to_json(content)
        size += 0 if answer in answers else len(answer)
        if size > MAX_BYTES:
            raise UsageError(
                f"This run's pictures and text take over {MAX_BYTES // 10**6} MB: too much "
                "for one page. Share its folder for `framekeep view`, or use --format gif."
            )
        paths[path] = answers.setdefault(answer, len(answers))
    return to_json({"paths": paths, "answers": list(answers)})


def _answers(record: Record) -> Iterator[tuple[str, object]]:
    run = overview(record.folder.resolve().name, record)
    yield "runs", [run]
    yield "run", run
    yield "text", passages(record)
    notes: set[int | None] = {None}
    events: set[int] = set()
    for number in range(run["last_turn"] + 1):
        turn = describe_turn(record, number)
        yield f"turn/{number}", turn
        for index, frame in enumerate(record.frames(number)):
            yield f"frame/{number}/{index}", frame_png(record, frame)
        yield f"frame/{number}/last", frame_png(record, record.frame(number))
        for version in set(turn["notes"].values()) - notes:
            notes.add(version)
            yield f"note/{version}", describe_note(record, version)
        for event in (event for event in turn["cause"] + turn["then"] if event["id"] not in events):
            events.add(event["id"])
            for index, part in enumerate(event.get("parts", [])):
                if not isinstance(part, str):
                    yield f"picture/{event['id']}/{index}", picture_png(record, event["id"], index)


def _data_url(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{_base64(content)}"


def _base64(content: bytes) -> str:
    return base64.b64encode(content).decode()
