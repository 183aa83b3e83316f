"""Turning what a run holds into JSON."""

import dataclasses
import json
from collections.abc import Mapping
from typing import Any


def _plain(value: Any) -> Any:
    if dataclasses.is_dataclass(value):
        return vars(value)
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"{type(value).__name__} is not JSON data")


to_json = json.JSONEncoder(separators=(",", ":"), default=_plain).encode
"""Compact JSON that also takes dataclasses and numpy values."""
