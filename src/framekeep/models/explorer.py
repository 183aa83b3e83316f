"""The explorer: a baseline with no model behind it, which searches the screens it has seen."""

import hashlib
import io
import json
import random
from collections import Counter, deque
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from framekeep.inspect_tools.changes.counter import CounterFinder, without_counters
from framekeep.inspect_tools.changes.regions import split
from framekeep.inspect_tools.render.colours import Grid, as_grid
from framekeep.inspect_tools.render.coordinates import Coordinates
from framekeep.notes.tools import CHECKPOINT
from framekeep.shared.errors import EndReason, RunStopped, UsageError
from framekeep.shared.game import ActionSpec, Param, State
from framekeep.shared.messages import Picture, Reply, ToolCall, Usage
from framekeep.shared.model import Model, Request, Status
from framekeep.shared.settings import Settings
from framekeep.shared.tools import PLAY

THINNED_SIDE = 128
"""Larger screens are thinned to at most this, which `split` never finds too busy."""
MAX_TARGETS = 96


class Target(NamedTuple):
    """A point on an object, in picture pixels. Look-alikes share a `look`: colour and area."""

    x: int
    y: int
    look: tuple[int, int]


def read_screen(png: bytes, frame_size: tuple[int, int]) -> Grid:
    """Undo a picture's enlargement. Sampling each pixel's middle leaves out any grid lines."""
    image = Image.open(io.BytesIO(png)).resize(frame_size, Image.Resampling.NEAREST)
    return as_grid(np.asarray(image.convert("RGB")))


def find_targets(screen: Grid, coordinates: Coordinates) -> list[Target]:
    """A point on each region of one colour. Where there are too many, the rarest looks are kept."""
    stride = -(-max(screen.shape) // THINNED_SIDE)
    thinned = screen[::stride, ::stride]
    regions = split(thinned)
    if regions is None:
        return []
    labels = regions.labels.ravel()
    _, areas = np.unique(labels, return_counts=True)
    middles = np.argsort(labels, kind="stable")[np.cumsum(areas) - (areas + 1) // 2]
    rows, columns = np.divmod(middles, thinned.shape[1])
    xs = ((columns * stride + 0.5) * coordinates.width / screen.shape[1]).astype(int)
    ys = ((rows * stride + 0.5) * coordinates.height / screen.shape[0]).astype(int)
    looks = zip(thinned[rows, columns].tolist(), areas.tolist(), strict=True)
    targets = list(map(Target, xs.tolist(), ys.tolist(), looks))
    alike = Counter(target.look for target in targets)
    return sorted(targets, key=lambda target: (alike[target.look], -target.look[1]))[:MAX_TARGETS]


class PlayCall(NamedTuple):
    """A call of `play`. Moves of one `kind`, such as clicks on look-alikes, are judged together."""

    action: str
    arguments: str
    kind: Hashable


def takes_a_point(action: ActionSpec) -> bool:
    return any(param.kind == "x" for param in _required(action))


def moves_for(action: ActionSpec, targets: Sequence[Target]) -> list[PlayCall]:
    """Calls in which each value of each required argument appears, though not each combination.

    There are none for an action that needs free text and gives no example of it.
    """
    columns = {}
    points = {"x": 0, "y": 0}
    for param in _required(action):
        if param.example is not None and param.kind not in points:
            columns[param.name] = [param.example]
            continue
        values = _values(param, targets)
        if param.kind in points:  # A drag leads from one object to the next.
            values = _rotated(values, points[param.kind])
            points[param.kind] += 1
        columns[param.name] = _as_lists(values, param) if param.items else values
    if not all(columns.values()):
        return []
    moves = []
    for index in range(max(map(len, columns.values()), default=1)):
        chosen = {name: values[index % len(values)] for name, values in columns.items()}
        call = json.dumps({"action": action.name, **chosen})
        kind = (action.name, targets[index % len(targets)].look) if points["x"] else call
        moves.append(PlayCall(action.name, call, kind))
    return list(dict.fromkeys(moves))


def _required(action: ActionSpec) -> list[Param]:
    return [param for param in action.params if param.required]


def _values(param: Param, targets: Sequence[Target]) -> list[Any]:
    match param.kind:
        case "x":
            return [target.x for target in targets]
        case "y":
            return [target.y for target in targets]
        case "boolean":
            return [False, True]
        case "text":
            return list(param.choices)
    bounds = [bound for bound in (param.minimum, param.maximum) if bound is not None] or [0, 1]
    numbers = (bounds[0], (bounds[0] + bounds[-1]) / 2, bounds[-1])
    return [round(number) if param.kind == "integer" else number for number in numbers]


def _rotated(values: list[Any], by: int) -> list[Any]:
    return values[by:] + values[:by]


def _as_lists(values: list[Any], param: Param) -> list[list[Any]]:
    """For each value, the shortest list that may begin with it."""
    length = max(param.items[0], 1)
    return [(_rotated(values, first) * length)[:length] for first in range(len(values))]


PATIENCE = 2
"""A kind of move that has found nothing in this many tries is put off until last."""
REPEATS = 20
"""Known moves to play again before giving up: one alone may be too small to show on screen."""


@dataclass(eq=False)
class Node:
    """A screen. `untried` holds moves of the actions that were `available` on the last visit."""

    lost: bool = False
    available: Collection[str] = ()
    untried: list[PlayCall] = field(default_factory=list)
    edges: dict[PlayCall, "Node"] = field(default_factory=dict)


type Route = list[tuple[Node, PlayCall]]
"""Moves, each with the screen on which it is to be played."""


class Navigator:
    """Walks to the nearest untried move, preferring the kinds that have found new screens."""

    def __init__(self, chance: random.Random) -> None:
        self._chance = chance
        self._tries: Counter[Hashable] = Counter()
        self._finds: Counter[Hashable] = Counter()
        self._route: Route = []
        self._repeats = 0

    def learn(self, node: Node, move: PlayCall, result: Node, *, new: bool) -> None:
        """Note where a move led. Where the same move has led to two screens, the latest counts."""
        if move not in node.edges:
            node.untried.remove(move)
            self._tries[move.kind] += 1
            if new:
                self._finds[move.kind] += 1
        if new:
            self._repeats = 0
        node.edges[move] = result

    def choose(self, here: Node) -> PlayCall | None:
        """The next move, or None if no untried move can be reached and repeats find nothing."""
        if not self._on_route(here):
            self._route = (
                self._plan(here, dull=False, deaths=False)
                or self._plan(here, dull=True, deaths=False)
                or self._plan(here, dull=True, deaths=True)
                or self._repeat(here)
            )
        return self._route.pop(0)[1] if self._route else None

    def _on_route(self, here: Node) -> bool:
        if not self._route:
            return False
        expected, move = self._route[0]
        return expected is here and move.action in here.available

    def _plan(self, here: Node, *, dull: bool, deaths: bool) -> Route:
        for node, route in _nearest_first(here, deaths=deaths):
            if moves := [move for move in node.untried if dull or not self._is_dull(move)]:
                return [*route, (node, max(moves, key=self._appeal))]
        return []

    def _repeat(self, here: Node) -> Route:
        safe = [m for m, end in here.edges.items() if m.action in here.available and not end.lost]
        self._repeats += 1
        return [(here, self._chance.choice(safe))] if safe and self._repeats <= REPEATS else []

    def _is_dull(self, move: PlayCall) -> bool:
        return self._tries[move.kind] >= PATIENCE and not self._finds[move.kind]

    def _appeal(self, move: PlayCall) -> float:
        """A random draw, weighted by how often this kind of move has found a new screen."""
        return self._chance.random() * (self._finds[move.kind] + 1) / (self._tries[move.kind] + 1)


def _nearest_first(here: Node, *, deaths: bool) -> Iterator[tuple[Node, Route]]:
    """Each screen that known moves lead to, with a shortest route. Deaths only if `deaths`."""
    seen = {here}
    queue: deque[tuple[Node, Route]] = deque([(here, [])])
    while queue:
        node, route = queue.popleft()
        yield node, route
        for move, result in node.edges.items():
            barred = (result.lost and not deaths) or move.action not in node.available
            if result not in seen and not barred:
                seen.add(result)
                queue.append((result, [*route, (node, move)]))


LOST = b"lost"
"""Stands for every screen on which an attempt has ended."""


class LevelSearch:
    """Explores one level at a time. The same seed and screens always give the same moves."""

    def __init__(self, seed: int) -> None:
        self._navigator = Navigator(random.Random(seed))
        self._finder = CounterFinder()
        self._nodes: dict[bytes, Node] = {}
        self._level: tuple[int, tuple[int, ...]] | None = None
        self._last: tuple[Grid, Node, PlayCall] | None = None

    def next_move(self, status: Status, screen: Grid) -> PlayCall | None:
        """Take in the result of the last move. None means that nothing is left to try."""
        self._forget_if_changed(status, screen)
        lost = status.state is State.GAME_OVER
        plain = without_counters(screen, self._finder.counters)
        key = LOST if lost else hashlib.sha256(plain.tobytes()).digest()
        new = key not in self._nodes
        here = self._nodes.setdefault(key, Node(lost))
        if self._last:
            _, origin, played = self._last
            self._navigator.learn(origin, played, here, new=new and not lost)
        if here.available != set(status.available):
            here.available = set(status.available)
            here.untried = [move for move in self._moves(status, plain) if move not in here.edges]
        move = self._navigator.choose(here)
        self._last = (screen, here, move) if move else None
        return move

    def _forget_if_changed(self, status: Status, screen: Grid) -> None:
        """Forget the known screens on a new level, or when a step counter is recognised."""
        level = (status.levels_completed, screen.shape)
        counters = self._finder.counters
        if level != self._level:
            self._finder.new_level()
        elif self._last:
            self._finder.watch(self._last[0], screen)
        if level != self._level or counters != self._finder.counters:
            self._level, self._nodes = level, {}

    def _moves(self, status: Status, screen: Grid) -> list[PlayCall]:
        actions = [action for action in status.actions if action.name in status.available]
        coordinates = Coordinates.of_status(status)
        targets = find_targets(screen, coordinates) if any(map(takes_a_point, actions)) else []
        return [move for action in actions for move in moves_for(action, targets)]


FREE = Usage(cost=0.0)


class Explorer(Model):
    """The model `explorer`. Each reply stores the status that it answered, for `restore`."""

    def __init__(self, seed: int) -> None:
        self._search = LevelSearch(seed)
        self._to_review: deque[dict[str, Any]] = deque()
        self._calls = 0

    def reply(self, request: Request) -> Reply:
        status = request.status
        if status is None:
            raise UsageError("The explorer can only play games. Name a model, as in openai/ID.")
        if request.handoff:
            summary = f"Explored up to turn {status.turn}; {status.levels_completed} levels done."
            checkpoint = json.dumps({"guide": None, "working_memory": summary})
            return self._call(CHECKPOINT, checkpoint)
        while self._to_review:
            self._move(request, _unpack(self._to_review.popleft(), status))
        move = self._move(request, status)
        if move is None:
            raise RunStopped(EndReason.PLAYER_DONE, "The explorer has nothing left to try.")
        return self._call(PLAY, move.arguments, _pack(status))

    def restore(self, replies: Iterable[Reply]) -> None:
        for reply in replies:
            self._calls += 1
            if reply.native is not None:
                self._to_review.append(reply.native)

    def _move(self, request: Request, status: Status) -> PlayCall | None:
        screen = read_screen(request.png(status.picture), status.frame_size)
        return self._search.next_move(status, screen)

    def _call(self, tool: str, arguments: str, native: Any = None) -> Reply:
        self._calls += 1
        call = ToolCall(f"call_{self._calls}", tool, arguments)
        return Reply(calls=[call], usage=FREE, native=native)


def _pack(status: Status) -> dict[str, Any]:
    return {
        "state": status.state.value,
        "levels_completed": status.levels_completed,
        "available": list(status.available),
        "picture": asdict(status.picture),
        "frame_size": list(status.frame_size),
    }


def _unpack(native: dict[str, Any], current: Status) -> Status:
    return replace(
        current,
        state=State(native["state"]),
        levels_completed=native["levels_completed"],
        available=native["available"],
        picture=Picture(**native["picture"]),
        frame_size=tuple(native["frame_size"]),
    )


def make(settings: Settings) -> Model:
    """An explorer whose choices follow from the run's seed."""
    return Explorer(settings.seed)
