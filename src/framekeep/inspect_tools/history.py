"""The `history` tool: what was played, turn by turn or attempt by attempt."""

import itertools
from collections import deque
from collections.abc import Sequence
from typing import Literal

from pydantic import Field

from framekeep.inspect_tools.changes.reports import Reports
from framekeep.inspect_tools.render.screens import Screens
from framekeep.memory.record import Record
from framekeep.shared.errors import Refused
from framekeep.shared.game import EnvSpec, State, Turn, restart_names
from framekeep.shared.tools import Arguments, Tool

DEFAULT_LIMIT = 64
MAX_LIMIT = 128
MAX_REPORTS = 32
_LEAD_IN = 64
"""Turns read before a page of reports, from which counters and earlier pictures are known."""
_MOVES_SHOWN = 60
_TEXT_SHOWN = 200


class History(Arguments):
    view: Literal["events", "attempts"] = "events"
    start_turn: int | None = Field(None, ge=0)
    end_turn: int | None = Field(None, ge=0)
    limit: int = Field(DEFAULT_LIMIT, ge=1, le=MAX_LIMIT)


def history_tool(record: Record) -> Tool[History]:
    reporting = record.header.settings.get("reports", False)

    def run(args: History) -> list[str]:
        end = record.last_turn if args.end_turn is None else min(args.end_turn, record.last_turn)
        if args.start_turn is not None and args.start_turn > end:
            raise Refused(f"start_turn must be from 0 to {end}.")
        if args.view == "attempts":
            return [attempts(record, args.start_turn, end, args.limit)]
        limit = min(args.limit, MAX_REPORTS) if reporting else args.limit
        start = max(0, end - limit + 1) if args.start_turn is None else args.start_turn
        stop = min(end, start + limit - 1)
        reports = Reports(Screens(record), max(start - _LEAD_IN, 0)) if reporting else None
        more = f"\nFor more, use start_turn={stop + 1}." if stop < end else ""
        return [events(record, start, stop, reports) + more]

    return Tool(
        "history",
        "What was played: `events` lists turns (default: the latest), `attempts` the actions of "
        "each try at this level.",
        History,
        run,
        {"view": "attempts"},
    )


def events(record: Record, start: int, end: int, reports: Reports | None = None) -> str:
    turns = list(record.turns(max(start - 1, 0), end))
    lines = [] if start else [headline(turns[0], None)]
    for before, turn in itertools.pairwise(turns):
        said = f" | {' '.join(turn.text.split())[:_TEXT_SHOWN]}" if turn.text else ""
        report = reports.text(turn.number) if reports else ""
        lines.append(headline(turn, before) + (report and f": {report}") + said)
    return "\n".join(lines)


def headline(turn: Turn, before: Turn | None, *, brief: bool = False) -> str:
    """A turn in a few words: "t12 ACTION1 (5 frames), level 1 complete". Briefly, "t12"."""
    frames = f" ({turn.frame_count} frames)" if turn.frame_count > 1 else ""
    words = [f"t{turn.number}" if brief else f"t{turn.number} {turn.label or 'start'}{frames}"]
    if before and turn.levels_completed > before.levels_completed:
        words.append(f"level {turn.levels_completed} complete")
    if turn.state != State.PLAYING:
        words.append(turn.state)
    return ", ".join(words)


def short_label(turn: Turn, spec: EnvSpec) -> str:
    """A turn's action as a plan has it, by its short name."""
    for action in spec.actions:
        if turn.action and turn.action.name == action.name and action.short:
            return turn.label.replace(action.name, action.short, 1)
    return turn.label


def attempts(record: Record, start: int | None, end: int, limit: int) -> str:
    """The last `limit` attempts from `start`, or else from the start of `end`'s level."""
    first = record.level_start(record.turn(end)) if start is None else max(start - 1, 0)
    return Attempts(record, first, limit).up_to(end)


class Attempts:
    """The last `limit` attempts after the turn `first`. Each turn is read once."""

    def __init__(self, record: Record, first: int, limit: int) -> None:
        self.first = self._read = self._began_after = first
        self._record = record
        self._limit = limit
        self._ended = 0
        self._lines: deque[str] = deque(maxlen=limit)
        self._moves: list[tuple[str, int]] = []
        """Those of the attempt that is going on, each with how often it came in a row."""

    def up_to(self, end: int) -> str:
        """A line for each attempt. `end` is no earlier than the last time."""
        restarting = restart_names(self._record.header.spec)
        for before, turn in itertools.pairwise(self._record.turns(self._read, end)):
            if turn.action and turn.action.name in restarting:
                self._end(turn, f"given up by {turn.label}")
                continue
            self._add(turn)
            if turn.levels_completed > before.levels_completed:
                self._end(turn, f"level {turn.levels_completed} complete")
            elif turn.state != State.PLAYING:
                self._end(turn, turn.state)
        going_on = [self._line("going on")] if self._moves else []
        lines = [*self._lines, *going_on][-self._limit :]
        if left_out := self._ended + len(going_on) - len(lines):
            lines.insert(0, f"({left_out} earlier attempts left out)")
        return "\n".join(lines) or "No action has been played in this level."

    def _add(self, turn: Turn) -> None:
        label = short_label(turn, self._record.header.spec)
        repeats = self._moves.pop()[1] if self._moves and self._moves[-1][0] == label else 0
        self._moves.append((label, repeats + 1))
        self._read = turn.number

    def _end(self, turn: Turn, outcome: str) -> None:
        if self._moves:
            self._lines.append(self._line(outcome))
            self._ended += 1
        self._moves, self._began_after, self._read = [], turn.number, turn.number

    def _line(self, outcome: str) -> str:
        length = self._read - self._began_after
        count = f"{length} action{'s' * (length > 1)}"
        span = f"t{self._began_after + 1}-t{self._read}"
        return f"{span}, {count}, {outcome}: {_as_plan(self._moves)}"


def _as_plan(moves: Sequence[tuple[str, int]]) -> str:
    if len(moves) > _MOVES_SHOWN:
        moves = [*moves[: _MOVES_SHOWN // 2], ("...", 1), *moves[-_MOVES_SHOWN // 2 :]]
    return " ".join(label if count == 1 else f"{label}*{count}" for label, count in moves)
