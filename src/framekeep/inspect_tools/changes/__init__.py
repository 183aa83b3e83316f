"""Change reports: what differs between one turn and the next, found from pixels alone.

A `Tracker` is fed every turn and returns a `Change`; `describe` puts that into words.
"""

from framekeep.inspect_tools.changes.change import Change
from framekeep.inspect_tools.changes.counter import Counter
from framekeep.inspect_tools.changes.facts import Diff, Fact, Move, Patch, Scroll, Transient
from framekeep.inspect_tools.changes.text import Wording, Writer, describe, describe_counters
from framekeep.inspect_tools.changes.tracker import Tracker
from framekeep.inspect_tools.render.geometry import Box

__all__ = [
    "Box",
    "Change",
    "Counter",
    "Diff",
    "Fact",
    "Move",
    "Patch",
    "Scroll",
    "Tracker",
    "Transient",
    "Wording",
    "Writer",
    "describe",
    "describe_counters",
]
