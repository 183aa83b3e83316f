"""Lists in an environment's settings."""

from typing import Any

from pydantic import BeforeValidator


def _split_commas(value: Any) -> Any:
    return [part.strip() for part in value.split(",")] if isinstance(value, str) else value


CommaSeparated = BeforeValidator(_split_commas)
"""Lets a list be written as `a,b` on the command line."""
