"""Arguments that a model, or its server, has encoded as JSON strings."""

import json
from collections.abc import Mapping
from typing import Any

_JSON_TYPES: Mapping[type, str] = {dict: "object", list: "array"}
_MAX_LAYERS = 4


def decoded_arguments(text: str, schema: Mapping[str, Any]) -> str | None:
    """A call's JSON text, with each string decoded that holds the array or object due in its place.

    None if there is no such string. Where the schema allows a string, it stays one.
    """
    try:
        given = json.loads(text)
        meant = _decoded(given, schema)
        return None if meant == given else json.dumps(meant, ensure_ascii=False, allow_nan=False)
    except (ValueError, RecursionError):
        return None


def _decoded(value: Any, schema: Mapping[str, Any]) -> Any:
    by_type = {str(choice.get("type")): choice for choice in schema.get("anyOf") or [schema]}
    if isinstance(value, str) and "string" not in by_type:
        inner = _unquoted(value)
        if _JSON_TYPES.get(type(inner)) in by_type:
            value = inner
    if isinstance(value, dict) and "object" in by_type:
        properties = by_type["object"].get("properties", {})
        return {key: _decoded(item, properties.get(key, {})) for key, item in value.items()}
    if isinstance(value, list) and "array" in by_type:
        return [_decoded(item, by_type["array"].get("items", {})) for item in value]
    return value


def _unquoted(value: Any) -> Any:
    """What a string holds as JSON, though it be encoded several times over."""
    for _ in range(_MAX_LAYERS):
        try:
            value = json.loads(value)
        except (ValueError, TypeError):
            break
    return value
