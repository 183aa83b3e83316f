"""Reading settings and other data into a pydantic model, with errors of one line."""

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, BeforeValidator, ValidationError

from framekeep.shared.errors import UsageError, unknown


def split_commas(value: Any) -> Any:
    """Text such as `a, b` as a list of its stripped items. Any other value stays as it is."""
    return [item.strip() for item in value.split(",")] if isinstance(value, str) else value


CommaSeparated = BeforeValidator(split_commas)
"""Lets a list be written as `a,b` on the command line."""


def parse_options[T: BaseModel](model: type[T], values: Mapping[str, Any], prefix: str = "") -> T:
    """Validate `values`. `prefix` is the table's place in the settings, such as "env."."""
    known = [prefix + name for name in model.model_fields]
    for key in values:
        if prefix + key not in known:
            raise UsageError(unknown("setting", prefix + key, known or ["(there are none here)"]))
    try:
        return model.model_validate(values)
    except ValidationError as error:
        # A mistyped key in an inner table also leaves the right one missing.
        first = min(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
        key = prefix + ".".join(map(str, first["loc"]))
        if first["type"] == "extra_forbidden":
            tables = model.model_json_schema().get("$defs", {}).values()
            inner = [f"{key.rpartition('.')[0]}.{name}" for t in tables for name in t["properties"]]
            raise UsageError(unknown("setting", key, inner)) from None
        if first["type"] == "missing":
            raise UsageError(f"The setting {key} is needed. Give it with --set {key}=...") from None
        if "headers" in first["loc"]:  # Its values are secrets.
            raise UsageError(f"Setting {key}: {first['msg']}. Write headers.NAME=TEXT.") from None
        raise UsageError(f"Setting {key} = {first['input']!r:.80}: {first['msg']}.") from None


def first_problem(error: ValidationError) -> str:
    """The first thing wrong with some data, as `field: cause`. It quotes none of the values."""
    first = error.errors()[0]
    field = ".".join(str(step)[:40] for step in first["loc"])
    cause = first["msg"].removeprefix("Value error, ")
    return f"{field}: {cause}" if field else cause
