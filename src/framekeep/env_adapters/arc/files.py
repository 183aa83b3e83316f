"""Reading JSON and JSON lines as people save them: gzipped or not, with any BOM and line ends."""

import contextlib
import gzip
import io
import json
import logging
import zlib
from collections.abc import Generator, Iterator
from json import JSONDecodeError
from pathlib import Path
from typing import IO, Any, cast

from pydantic import BaseModel, ValidationError

from framekeep.shared.errors import UsageError
from framekeep.shared.validation import first_problem

MAX_LINE = 32_000_000
"""Characters in a line of a recording, or in the whole of a scorecard or trace."""
_CHUNK = 65_536
_GZIP = b"\x1f\x8b"
_NOT_JSON = (ValueError, RecursionError)

log = logging.getLogger(__name__)


def read_document(path: Path) -> dict[str, Any] | None:
    """The JSON object that is the whole file, or None for JSON lines or an array: a recording."""
    if _is_array(path):
        return None
    with contextlib.closing(_lines(path)) as lines:
        number, first = next(lines, (0, ""))
    if not first:
        raise UsageError(f"{path} is empty. Give a recording or a scorecard.")
    try:
        value = json.loads(first)
    except _NOT_JSON:
        value = _read_whole(path)
    else:
        if isinstance(value, dict) and not {"environments", "actions"} & value.keys():
            return None
        # Nothing may follow it.
        value = _read_whole(path)
    if not isinstance(value, dict):
        raise UsageError(
            f"{path}, line {number}: this is JSON, but not an object. "
            "A recording has one object on each line."
        )
    return value


def read_json_lines(path: Path) -> Iterator[tuple[int, Any]]:
    """Each line's number and value. A last line that was cut short is left out, with a warning.

    The items of a file that is one JSON array are its lines, each numbered by where it begins.
    """
    if _is_array(path):
        yield from _array_items(path)
        return
    with contextlib.closing(_lines(path)) as lines:
        for number, line in lines:
            try:
                value = json.loads(line)
            except _NOT_JSON as error:
                if not _is_unfinished(line.strip()) or next(lines, None):
                    raise _not_json(path, number, error) from None
                log.warning("warning: %s, line %d is cut short, and was left out.", path, number)
            else:
                yield number, value


def parse[T: BaseModel](model: type[T], value: object, place: str) -> T:
    """Validate `value`, or raise one line that starts with `place` and names the field."""
    try:
        return model.model_validate(value)
    except ValidationError as error:
        raise UsageError(f"{place}: {first_problem(error)}.") from None


def _is_array(path: Path) -> bool:
    with _opened(path) as file, contextlib.suppress(EOFError):
        while char := file.read(1):
            if not char.isspace():
                return char == "["
    return False


def _array_items(path: Path) -> Iterator[tuple[int, Any]]:
    """One at a time, as the frames of a long play come to hundreds of megabytes."""
    decoder, line, text = json.JSONDecoder(), 1, ""
    with _opened(path) as file:

        def read_more() -> bool:
            nonlocal text
            if len(text) > MAX_LINE:
                raise _too_long(path, line)
            more = file.read(max(_CHUNK, len(text)))
            text += more
            return bool(more)

        def skip(count: int) -> str:
            """Drop this many characters and the space after them, and return the next one."""
            nonlocal line, text
            while True:
                rest = text[count:].lstrip()
                line, text, count = line + text.count("\n", 0, len(text) - len(rest)), rest, 0
                if text or not read_more():
                    return text[:1]

        skip(0)
        following = skip(1)
        while following != "]":
            try:
                value, end = decoder.raw_decode(text)
            except _NOT_JSON as error:
                if not isinstance(error, RecursionError) and read_more():
                    continue
                raise _not_json(path, line + getattr(error, "lineno", 1) - 1, error) from None
            yield line, value
            if (following := skip(end)) == ",":
                following = skip(1)
            elif following != "]":
                raise _not_json(path, line, JSONDecodeError("Expecting ',' or ']'", "", 0))
        if skip(1):
            raise _not_json(path, line, JSONDecodeError("Extra data", "", 0))


def _too_long(path: Path, line: int) -> UsageError:
    return UsageError(f"{path}, line {line}: longer than the limit of {MAX_LINE:,} characters.")


def _is_unfinished(line: str) -> bool:
    closed = line.endswith("}") and line.count("{") == line.count("}")
    return line.startswith("{") and not closed


def _read_whole(path: Path) -> Any:
    with _opened(path) as file:
        text = file.read(MAX_LINE + 1)
    try:
        return json.loads(text)
    except _NOT_JSON as error:
        line = getattr(error, "lineno", 1)
        if len(text) > MAX_LINE and line > text.count("\n"):
            raise UsageError(f"{path} is over the limit of {MAX_LINE:,} characters.") from None
        raise _not_json(path, line, error) from None


def _lines(path: Path) -> Generator[tuple[int, str], None, None]:
    """The lines that are not blank, with their numbers."""
    with _opened(path) as file:
        try:
            for number, line in enumerate(iter(lambda: file.readline(MAX_LINE + 1), ""), 1):
                if len(line) > MAX_LINE:
                    raise _too_long(path, number)
                if not line.isspace():
                    yield number, line
        except EOFError:
            log.warning("warning: %s is cut short. Its whole lines were read.", path)


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[IO[str]]:
    try:
        with path.open("rb") as raw:
            data = gzip.GzipFile(fileobj=raw) if raw.peek(2).startswith(_GZIP) else raw
            encoding = json.detect_encoding(data.peek(4)[:4])
            with io.TextIOWrapper(cast(IO[bytes], data), encoding, errors="replace") as text:
                yield text
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise UsageError(f"Cannot read {path}: {cause}.") from error


def _not_json(path: Path, line: int, error: Exception) -> UsageError:
    cause = getattr(error, "msg", "too deep or too long a value")
    return UsageError(f"{path}, line {line}: not JSON ({cause}). Repair it, or give another file.")
