"""A run as one HTML file: the viewer's own page, with every answer of the server inside it."""

import base64
import gzip
import hashlib
import itertools
import json
import re
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any

from framekeep.inspect_tools.changes.reports import Reports
from framekeep.inspect_tools.render.screens import Screens
from framekeep.memory.record import Record
from framekeep.shared.errors import UsageError
from framekeep.shared.jsonable import to_json
from framekeep.shared.progress import counted
from framekeep.viewer.analyses import describe_map, describe_moves
from framekeep.viewer.app import STATIC
from framekeep.viewer.looks import Looks
from framekeep.viewer.overview import overview, passages
from framekeep.viewer.pictures import data_url, frame_png, picture_png
from framekeep.viewer.turns import describe_note, describe_turn

MAX_BYTES = 200_000_000
"""Of pictures and text before compression. A browser holds all of it as one string."""
_PASSAGES_A_PAGE = 1000
_BLOCK_BYTES = 3 * 2**18
"""A multiple of three, so that the blocks' base64 can be joined."""

type _Answers = Iterator[tuple[str, object]]


def export_html(record: Record, to: Path) -> None:
    """The run is written as it is read, and never held in memory. A refusal leaves no file."""
    before, after = _page().encode().split(b"<!-- bundle -->")
    with tempfile.TemporaryFile(dir=to.parent) as bundle:
        _write_bundle(_answers(record), bundle)
        bundle.seek(0)
        with to.open("wb") as page:
            page.write(before + b'<script type="application/gzip" id="bundle">')
            while block := bundle.read(_BLOCK_BYTES):
                page.write(base64.b64encode(block))
            page.write(b"</script>" + after)


def _page() -> str:
    """index.html, with its styles and scripts inside it."""
    # A module in a data: URL has no folder, so its neighbours are named through an import map.
    modules = {
        file.name: data_url("text/javascript", file.read_bytes().replace(b'from "./', b'from "'))
        for file in sorted(STATIC.glob("*.js"))
    }
    import_map = json.dumps({"imports": modules})
    digest = base64.b64encode(hashlib.sha256(import_map.encode()).digest()).decode()
    policy = (
        f"default-src 'none'; img-src data:; style-src data:; script-src data: 'sha256-{digest}'"
    )
    page = re.sub(
        r"static/(\w+\.css)",
        lambda found: data_url("text/css", (STATIC / found[1]).read_bytes()),
        (STATIC / "index.html").read_text(encoding="utf-8"),
    )
    head = (
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">\n'
        f'<script type="importmap">{import_map}</script>\n<!-- bundle -->'
    )
    return page.replace("static/main.js", modules["main.js"]).replace("<!-- bundle -->", head)


def _write_bundle(answers: Iterable[tuple[str, object]], file: IO[bytes]) -> None:
    """Compressed JSON: a list of paths, each with its answer or the index of an equal, earlier."""
    earlier: dict[bytes, int] = {}
    size = 0
    with gzip.open(file, "wt", compresslevel=6, encoding="utf-8") as text:
        for index, (path, content) in enumerate(answers):
            answer = _as_text(content)
            first = earlier.setdefault(hashlib.sha256(answer.encode()).digest()[:16], index)
            size += len(answer) if first == index else 0
            if size > MAX_BYTES:
                raise UsageError(
                    f"This run's pictures and text take over {MAX_BYTES // 10**6} MB: too much "
                    "for one page. Share its folder for `framekeep view`, or use --format gif."
                )
            text.write("," if index else "[")
            text.write(to_json([path, answer if first == index else first]))
        text.write("]")


def _as_text(content: object) -> str:
    return data_url("image/png", content) if isinstance(content, bytes) else to_json(content)


def _answers(record: Record) -> _Answers:
    run = overview(record.folder.resolve().name, record)
    yield "runs", [run]
    yield "run", run
    screens = Screens(record)
    reports = Reports(screens)
    written: set[str] = set()
    for each in counted("Exporting", record.turns(0, run["last_turn"]), run["last_turn"]):
        number = each.number
        turn = describe_turn(record, number)
        yield f"turn/{number}", turn
        yield f"moves/{number}", describe_moves(screens, reports, number)
        pngs = [frame_png(record, frame) for frame in record.frames(number)]
        yield from ((f"frame/{number}/{index}", png) for index, png in enumerate(pngs))
        yield f"frame/{number}/last", pngs[-1]
        yield from _notes_and_pictures(record, turn, written)
        last = number == run["last_turn"]
        if last or record.turn(number + 1).levels_completed != turn["levels_completed"]:
            yield f"map/{number}", describe_map(record, number)
    yield "looks", Looks().of(record)
    for index, page in enumerate(itertools.batched(passages(record), _PASSAGES_A_PAGE)):
        yield f"text/{index}", page


def _notes_and_pictures(record: Record, turn: dict[str, Any], written: set[str]) -> _Answers:
    """Those that the turn shows, less the paths in `written`, to which they are added."""
    for version in filter(None, turn["notes"].values()):
        if (path := f"note/{version}") not in written:
            written.add(path)
            yield path, describe_note(record, version)
    for event in turn["cause"] + turn["then"]:
        for index, part in enumerate(event.get("parts", [])):
            path = f"picture/{event['id']}/{index}"
            if not isinstance(part, str) and path not in written:
                written.add(path)
                yield path, picture_png(record, event["id"], index)
