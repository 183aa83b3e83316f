"""The rows of a question set's file: JSON lines, or a table as a spreadsheet saves it."""

import csv
import io
import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from framekeep.shared.errors import UsageError
from framekeep.shared.files import read_text

MAX_BYTES = 50_000_000
_TABLES = (".csv", ".tsv")
_JSON_LINES = (".jsonl", ".ndjson")
_DELIMITERS = ",;\t|"
_MAX_TITLE_ROWS = 20

type PlacedRows = Iterator[tuple[str, dict[str, Any]]]
"""Each row's place in the file, in words, and its values by column."""


def read_rows(path: Path, columns: Sequence[str]) -> PlacedRows:
    """Names of columns come in lower case. A table's header is the row that has all `columns`."""
    if path.suffix.lower() not in (*_TABLES, *_JSON_LINES):
        raise UsageError(f"{path} is not a .jsonl, .csv or .tsv file. Save it as one.")
    if path.suffix.lower() in _TABLES:
        return _table(path, columns)
    return ((place, _by_column(place, list(row), row.values())) for place, row in json_lines(path))


def json_lines(path: Path) -> PlacedRows:
    for number, line in enumerate(read_text(path, MAX_BYTES).split("\n"), 1):
        if not line.strip():
            continue
        place = f"{path}, line {number}"
        try:
            row = json.loads(line)
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", "it is too large")
            raise UsageError(f"{place} is not JSON ({cause}). Write one object a line.") from None
        if not isinstance(row, dict):
            raise UsageError(f"{place} is not a JSON object. Write one object a line.")
        yield place, row


def _table(path: Path, columns: Sequence[str]) -> PlacedRows:
    text = read_text(path, MAX_BYTES)
    delimiter, header_row = _find_header(path, text, columns)
    header: list[str] = []
    number = 0
    try:
        for number, cells in enumerate(_reader(text, delimiter, strict=True), 1):
            place = f"{path}, row {number}"
            if number == header_row:
                header = cells
            elif number > header_row and any(map(str.strip, cells)) and cells != header:
                if any(map(str.strip, cells[len(header) :])):
                    raise UsageError(
                        f"{place} has more cells than the header. "
                        f"Put text that holds {delimiter!r} in double quotes."
                    )
                yield place, _by_column(place, header, cells)
    except csv.Error as error:
        raise UsageError(f"{path}, row {number + 1}: {error}. Check its quotes.") from None


def _find_header(path: Path, text: str, columns: Sequence[str]) -> tuple[str, int]:
    """The table's delimiter and the number of its header's row, which may be below a title."""
    top = "\n".join(text.split("\n", _MAX_TITLE_ROWS)[:_MAX_TITLE_ROWS])[: csv.field_size_limit()]
    missing = list(columns)
    for delimiter in _DELIMITERS:
        for number, cells in enumerate(_reader(top, delimiter, strict=False), 1):
            lacking = [name for name in columns if name not in map(_column, cells)]
            if not lacking:
                return delimiter, number
            missing = min(missing, lacking, key=len)
    raise UsageError(f"{path} has no column named {' or '.join(missing)}. Add it to the header.")


def _reader(text: str, delimiter: str, *, strict: bool) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=strict)


def _by_column(place: str, names: Sequence[str], values: Iterable[Any]) -> dict[str, Any]:
    columns = [_column(name) for name in names]
    for name, count in Counter(columns).items():
        if name and count > 1:
            raise UsageError(f"{place} has two columns named {name[:40]!r}. Rename one.")
    return dict(zip(columns, values, strict=False))


def _column(name: str) -> str:
    return name.strip().lower()
