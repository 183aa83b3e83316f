"""Looks back, as read from the calls of tools that Framekeep does not know."""

import json
from types import SimpleNamespace

import pytest

from framekeep.memory.schema import CallEvent
from framekeep.shared.messages import ToolResult
from framekeep.viewer.looks import Looks


@pytest.mark.parametrize("views", [3, True, "all", []])
def test_a_tools_own_argument_named_views_is_not_taken_for_views(views):
    arguments = json.dumps({"views": views, "turn": 1})
    call = CallEvent("mine", arguments, ToolResult("1", True, ["Done."]), 4, id=9, turn=4)
    record = SimpleNamespace(events=lambda kind, after: [call])
    assert Looks().of(record) == {1: [{"turn": 4, "event": 9, "tool": "mine", "frames": []}]}
