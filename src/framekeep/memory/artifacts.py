"""Pictures, arrays, tables and URLs that tools made, kept in the run under short handles."""

import hashlib
import io
import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import numpy as np
import zstandard

from framekeep.memory.database import DamagedRun
from framekeep.memory.record import Record
from framekeep.memory.recorder import Recorder
from framekeep.shared.errors import Refused
from framekeep.shared.jsonable import to_json

MAX_BYTES = 100_000_000
_COLUMNS_NAMED = 12
_URL_SHOWN = 120


class ArtifactKind(StrEnum):
    """What a handle holds. Its first three letters begin the handle."""

    PICTURE = "picture"
    """A frame: palette indices or RGB."""
    ARRAY = "array"
    TABLE = "table"
    """A list of rows, each a JSON object."""
    URL = "url"


HANDLE = re.compile(rf"\b(?:{'|'.join(kind[:3] for kind in ArtifactKind)})[0-9]+\b")


@dataclass(frozen=True)
class Artifact:
    """A handle and its descriptor."""

    handle: str
    kind: ArtifactKind
    turn: int
    """The latest turn when it was made."""
    tool: str
    source: str
    """The frames or handles that it was made from."""
    shape: str
    note: str
    layout: Mapping[str, Any]
    """For a picture: the `size` at which it is shown, and its `origin` if it has one.
    For what code has saved: its `name`, and the `form` in which a table's data was given."""

    def __str__(self) -> str:
        source = f" from {self.source}" if self.source else ""
        note = f": {self.note}" if self.note else ""
        return f"{self.handle} = {self.kind} {self.shape}, by {self.tool}{source}{note}"


def find_artifact(record: Record, handle: str, kind: ArtifactKind | None = None) -> Artifact:
    """The artifact with this handle, or else the latest that code has saved under this name.

    Raises Refused if there is none, or if it holds another kind than `kind`.
    """
    found = _select(record, "WHERE handle = ?", handle) or _last_named(record, handle)
    if not found:
        raise Refused(f"There is no handle {handle[:40]!r}. `artifacts` lists those there are.")
    if kind and found[0].kind != kind:
        raise Refused(f"This takes the handle of a {kind}, such as {kind[:3]}1, not {found[0]}")
    return found[0]


def list_artifacts(record: Record, kind: ArtifactKind | None = None) -> list[Artifact]:
    """All artifacts, or those of one kind, oldest first."""
    return _select(record, "WHERE kind = coalesce(?, kind) ORDER BY rowid", kind)


def load_artifact(record: Record, artifact: Artifact) -> Any:
    rows = record._query(
        "SELECT data FROM artifact_data JOIN artifacts USING (digest) WHERE handle = ?",
        artifact.handle,
    )
    try:
        data = zstandard.decompress(rows[0][0])
    except (IndexError, zstandard.ZstdError) as error:
        raise DamagedRun(f"{artifact.handle} cannot be read: {error}") from error
    if artifact.kind in (ArtifactKind.TABLE, ArtifactKind.URL):
        return json.loads(data)
    return np.load(io.BytesIO(data), allow_pickle=False)


def add_artifact(
    recorder: Recorder,
    kind: ArtifactKind,
    value: Any,
    *,
    tool: str,
    source: str = "",
    note: str = "",
    layout: Mapping[str, Any] | None = None,
) -> tuple[Artifact, bool]:
    """Keep a value, and say whether its handle is new.

    Equal data is stored once. It shares a handle too if it is a URL or has the same descriptor:
    two equal crops of different places need two. So does a name's earlier value that comes back.
    """
    data = _encode(kind, value)
    if len(data) > MAX_BYTES:
        raise Refused(f"An artifact may take at most {MAX_BYTES // 10**6} MB.", "too_large")
    digest = hashlib.sha256(data).hexdigest()
    layout = layout or {}
    shape = "{}x{}".format(*layout["size"]) if "size" in layout else _shape(kind, value)
    descriptor = to_json([tool, source, shape, note, layout])
    same = "WHERE digest = ? AND kind = ? AND (descriptor = ? OR kind = 'url')"
    known = _select(recorder, same, digest, kind, descriptor)
    if "name" in layout:
        known = [each for each in _last_named(recorder, layout["name"]) if each in known]
    if known:
        return known[0], False
    [(count,)] = recorder._query("SELECT count(*) FROM artifacts WHERE kind = ?", kind)
    handle = f"{kind[:3]}{count + 1}"
    packed = zstandard.ZstdCompressor(write_checksum=True).compress(data)
    with recorder.transaction():
        recorder._db.execute("INSERT OR IGNORE INTO artifact_data VALUES (?, ?)", (digest, packed))
        recorder._db.execute(
            "INSERT INTO artifacts VALUES (?, ?, ?, ?, ?)",
            (handle, kind, recorder.last_turn, digest, descriptor),
        )
    return find_artifact(recorder, handle), True


def copy_artifacts(record: Record, recorder: Recorder, last_turn: int) -> None:
    """Give a fork the handles that its parent had at a turn, as its notes may name them."""
    for row in record._query("SELECT * FROM artifacts WHERE turn <= ? ORDER BY rowid", last_turn):
        recorder._db.execute("INSERT INTO artifacts VALUES (?, ?, ?, ?, ?)", row)
    for (digest,) in recorder._query("SELECT DISTINCT digest FROM artifacts"):
        for row in record._query("SELECT * FROM artifact_data WHERE digest = ?", digest):
            recorder._db.execute("INSERT INTO artifact_data VALUES (?, ?)", row)


def _last_named(record: Record, name: str) -> list[Artifact]:
    clause = "WHERE json_extract(descriptor, '$[4].name') = ? ORDER BY rowid DESC LIMIT 1"
    return _select(record, clause, name)


def _select(record: Record, clause: str, *values: object) -> list[Artifact]:
    rows = record._query(f"SELECT handle, kind, turn, descriptor FROM artifacts {clause}", *values)
    return [
        Artifact(handle, ArtifactKind(kind), turn, *json.loads(descriptor))
        for handle, kind, turn, descriptor in rows
    ]


def _encode(kind: ArtifactKind, value: Any) -> bytes:
    if kind in (ArtifactKind.TABLE, ArtifactKind.URL):
        return to_json(value).encode()
    buffer = io.BytesIO()
    np.save(buffer, np.asarray(value, order="C"), allow_pickle=False)
    return buffer.getvalue()


def _shape(kind: ArtifactKind, value: Any) -> str:
    if kind == ArtifactKind.URL:
        return f"{value[:_URL_SHOWN]}..." if len(value) > _URL_SHOWN else str(value)
    if kind == ArtifactKind.TABLE:
        return _table_shape(value)
    return f"{value.dtype}{list(value.shape)}"


def _table_shape(rows: Sequence[Mapping[str, Any]]) -> str:
    columns = [name[:30] for name in dict.fromkeys(name for row in rows for name in row)]
    if len(columns) > _COLUMNS_NAMED:
        columns[_COLUMNS_NAMED:] = ["..."]
    return f"{len(rows)} rows of {{{', '.join(columns)}}}"
