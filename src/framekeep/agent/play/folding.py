"""A plan's reports, folded: what repeats is said once with its turns, and the rest turn by turn."""

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from framekeep.inspect_tools.changes import Change, Diff, Move, Patch, Wording, describe
from framekeep.inspect_tools.changes.diff import shortened
from framekeep.inspect_tools.changes.facts import Fact, hull
from framekeep.inspect_tools.changes.text import BRIEF_FACTS, Writer
from framekeep.inspect_tools.render.geometry import Box
from framekeep.shared.grouping import group_by

_ANIMATION = re.compile(r"(.*animation) f\d+")
_SAME_AS = re.compile(r"^same as t\d+( except (counter$)?)?")
_NEW_COUNTER = re.compile(r"counter \d+ \(.*\)")


@dataclass(frozen=True, eq=False)
class _Step:
    """What is kept of a turn until the plan ends. It holds no frame."""

    turn: int
    action: str
    diff: Diff
    remarks: Sequence[str]
    """The report's phrases on other things than the diff: animations, counters, no change."""
    text: str
    """What the game said."""
    point: tuple[int, int] | None
    departs: bool


type _Moved = tuple[_Step, tuple[Move, ...]]
type _Patched = tuple[_Step, Patch]
type _Phrase = tuple[_Step, str]


class Folder:
    """Takes consecutive steps of one level, and gives the lines that tell them."""

    def __init__(self, wording: Wording) -> None:
        self._wording = wording
        self._writer = Writer(wording, brief=True)
        self._steps: list[_Step] = []

    def add(self, turn: int, action: str, change: Change, text: str = "") -> None:
        """`action` is as the player would write it in a plan, and `text` is the game's own."""
        diff = change.account
        of_diff = self._writer.parts(shortened(diff, BRIEF_FACTS))
        phrases = describe(change, self._wording, brief=True).split("; ")
        remarks = [phrase for phrase in phrases if phrase not in of_diff]
        self._steps.append(_Step(turn, action, diff, remarks, text, change.point, change.departs))

    def lines(self, *, level_over: bool = False) -> list[str]:
        """A line for each thing that moved again and again, other repeats, then the exceptions.

        Where the plan went on to finish the level, its counter needs no introduction.
        """
        briefs = dict(_sifted(self._steps))
        moved = [(step, group) for step in self._steps for group in step.diff.moves]
        patched = [(step, patch) for step, brief in briefs.items() for patch in brief.patches]
        lines: list[str] = []
        folded: list[tuple[_Step, Fact]] = []
        for of_thing in _by_thing(moved):
            if repeats := _usual_moves(of_thing):
                lines.append(self._journey(repeats))
                folded += repeats
        phrases: list[_Phrase] = []
        for alike in _alike(patched):
            if words := self._repeated_patch(alike):
                phrases += [(step, words) for step, _ in alike]
                folded += alike
        phrases += self._rest(briefs, folded)
        if level_over:
            phrases = [pair for pair in phrases if not _NEW_COUNTER.fullmatch(pair[1])]
        said = [(step, f"the game says: {step.text}") for step in self._steps if step.text]
        return [*lines, *self._by_turns(phrases), *self._by_turns(said)]

    def _journey(self, repeats: Sequence[_Moved]) -> str:
        """One thing's line: each way that it went, then how it turned and what it covered."""
        writer = self._writer
        phrases = [(step, writer.shift(*group[0].offset)) for step, group in repeats]
        phrases += [(step, group[0].spin) for step, group in repeats]
        phrases += [(step, writer.ground(group[0])) for step, group in repeats if len(group) == 1]
        ways = group_by((pair for pair in phrases if pair[1]), lambda pair: pair[1])
        told = [f"{words} {self._when(_steps_of(alike))}" for words, alike in ways.items()]
        moves = [move for _, group in repeats for move in group]
        what = writer.names(tuple(colour for move in moves for colour in move.colours))
        if len(moves) > len(repeats):
            what += " pieces"
        elif len({frozenset(move.target[2:]) for move in moves}) == 1:
            what += f" {writer.size(moves[0].target)}"
        return f"{what}: {'; '.join(told)}"

    def _repeated_patch(self, alike: Sequence[_Patched]) -> str | None:
        """One phrase for like patches of several steps, with their places in order if few."""
        if len(_steps_of(alike)) < 2:
            return None
        first, writer = alike[0][1], self._writer
        if first.sizes and (last := alike[-1][1]).sizes:
            return f"{writer.patch(replace(last, sizes=(first.sizes[0], last.sizes[1])))} in all"
        if all(patch.boxes == first.boxes for _, patch in alike):
            return writer.patch(first)
        if first.kind == "changed":
            return None
        boxes = [box for _, patch in alike for box in patch.boxes]
        size = f"{writer.size(boxes[0])} " if len({box[2:] for box in boxes}) == 1 else ""
        if all(_is_at_point(step, patch) for step, patch in alike):
            where = f"{size}at the click"
        elif writer.can_list(boxes) and len(boxes) == len(alike):
            where = f"{size}at {' then '.join(writer.corners([box]) for box in boxes)}"
        else:
            where = f"{size}within {writer.place(hull(boxes))}"
        return _Placing(self._wording, True, where).patch(first)

    def _rest(
        self, briefs: Mapping[_Step, Diff], folded: Sequence[tuple[_Step, Fact]]
    ) -> list[_Phrase]:
        """Each step's phrases on all that is not folded. Lesser changes share one phrase."""
        said = group_by(folded, lambda pair: pair[0])
        animated = sum(any(map(_ANIMATION.fullmatch, step.remarks)) for step in self._steps)
        phrases: list[_Phrase] = []
        lesser: list[tuple[_Step, Box]] = []
        for step, brief in briefs.items():
            facts = [fact for _, fact in said.get(step, ())]
            rest = _without(brief, facts)
            if len(self._steps) > 1:
                told = [hull(move.span for move in f) for f in facts if not isinstance(f, Patch)]
                lesser += [(step, box) for box in rest.left_out if box not in told]
                rest = replace(rest, left_out=())
            phrases += [(step, words) for words in self._writer.parts(rest)]
            remarks = step.remarks
            if step.diff.facts and step is not self._steps[-1]:
                # A picture that returns midway is no news, but its counter's may be.
                remarks = list(filter(None, (_SAME_AS.sub("", remark) for remark in remarks)))
            if animated > 1:
                remarks = [_ANIMATION.sub(r"\1", remark) for remark in remarks]
            phrases += [(step, remark) for remark in remarks]
        if lesser:
            words = f"other changes within {self._writer.place(hull(box for _, box in lesser))}"
            phrases += [(step, words) for step, _ in lesser]
        return phrases

    def _by_turns(self, phrases: Sequence[_Phrase]) -> Iterator[str]:
        """A line for each set of steps that share phrases. Those of single steps come last."""
        alike = group_by(phrases, lambda pair: pair[1])
        together = group_by(alike, lambda words: _steps_of(alike[words]))
        for steps in sorted(together, key=lambda steps: (len(steps) == 1, steps[0].turn)):
            yield f"{self._when(steps)}: {'; '.join(together[steps])}"

    def _when(self, steps: Sequence[_Step]) -> str:
        """Some of the plan's steps in the fewest numbers: by their turns, or by their action."""
        turns, action = [step.turn for step in steps], steps[0].action
        ways = [turn_list(turns)]
        unbroken = turns[-1] - turns[0] < len(turns)
        if not unbroken and all(step.action == action for step in steps):
            missed = [s.turn for s in self._steps if s.action == action and s.turn not in turns]
            if len(missed) < len(turns):
                ways.insert(0, f"each {action}" + (f" but {turn_list(missed)}" if missed else ""))
        return min(ways, key=lambda way: len(re.findall(r"\d+", way)))


@dataclass(frozen=True)
class _Placing(Writer):
    """Words a patch with other words in place of its own places."""

    where: str

    def places(self, boxes: Sequence[Box]) -> str:
        return self.where


def _by_thing(moved: Sequence[_Moved]) -> list[list[_Moved]]:
    """The moves of each mover, known by its number or else by its colours and breadth."""
    things: list[list[_Moved]] = []
    known: dict[Hashable, list[_Moved]] = {}
    for step, group in moved:
        move = group[0]
        look = frozenset(move.colours), min(move.target[2:])
        marks: list[Hashable] = ["pieces"] if len(group) > 1 else [move.id or look, look]
        thing = next((known[mark] for mark in marks if mark in known), None)
        if thing is None:
            things.append(thing := [])
        thing.append((step, group))
        known |= dict.fromkeys(marks, thing)
    return things


def _usual_moves(of_thing: Sequence[_Moved]) -> list[_Moved]:
    """A thing's moves by a distance that recurs, less any lone one that departs from a habit."""
    ways = Counter(group[0].offset for _, group in of_thing)
    usual = [pair for pair in of_thing if ways[pair[1][0].offset] > 1 or not pair[0].departs]
    lengths = group_by(usual, lambda pair: tuple(sorted(map(abs, pair[1][0].offset))))
    recurring = [pair for alike in lengths.values() if len(_steps_of(alike)) > 1 for pair in alike]
    return sorted(recurring, key=lambda pair: pair[0].turn)


def _alike(patched: Sequence[_Patched]) -> list[list[_Patched]]:
    """Patches that one phrase can state: those of one look, and each growth that goes on."""
    groups = list(group_by((p for p in patched if not p[1].sizes), lambda p: _look(p[1])).values())
    growing: dict[Hashable, list[_Patched]] = {}
    for step, patch in patched:
        if patch.sizes:
            chain = growing.pop((patch.kind, patch.sizes[0]), [])
            if not chain:
                groups.append(chain)
            chain.append((step, patch))
            growing[patch.kind, patch.sizes[1]] = chain
    return groups


def _look(patch: Patch) -> Hashable:
    """Equal for patches that one phrase can state, but for their places."""
    if patch.other:
        return replace(patch, first=False, answers=False)
    if patch.kind == "changed":
        main = patch.new[:1] if patch.is_replacement else ()
        return patch.boxes, frozenset(patch.old + patch.new), main
    return patch.kind, frozenset(patch.old), frozenset(patch.new)


def _sifted(steps: Sequence[_Step]) -> Iterator[tuple[_Step, Diff]]:
    """Each step with its brief report, less vague changes in colours that earlier steps changed."""
    known: set[int] = set()
    for step in steps:
        brief = shortened(step.diff, BRIEF_FACTS)
        vague = [
            patch
            for patch in brief.patches
            if _is_vague(patch)
            and known.issuperset(patch.old + patch.new)
            and len(brief.facts) > 1
            and not (patch.other or _is_at_point(step, patch))
        ]
        known.update(colour for patch in brief.patches for colour in patch.old + patch.new)
        left_out = (*brief.left_out, *(hull(patch.boxes) for patch in vague))
        yield step, replace(_without(brief, vague), left_out=left_out)


def _is_vague(patch: Patch) -> bool:
    motley = len(patch.old + patch.new) > 2 and not patch.first
    if patch.kind == "changed":
        return not (patch.is_replacement and patch.first)
    return patch.kind == "recoloured" and motley


def _without(diff: Diff, facts: Sequence[Fact]) -> Diff:
    moves = tuple(group for group in diff.moves if group not in facts)
    return replace(diff, moves=moves, patches=tuple(p for p in diff.patches if p not in facts))


def _is_at_point(step: _Step, patch: Patch) -> bool:
    if step.point is None or len(patch.boxes) > 1:
        return False
    return patch.boxes[0].touches(Box(*step.point, 1, 1))


def _steps_of(pairs: Iterable[tuple[_Step, object]]) -> tuple[_Step, ...]:
    return tuple(sorted({step for step, _ in pairs}, key=lambda step: step.turn))


def turn_list(turns: Sequence[int]) -> str:
    """Rising turns, as in "t3-7,9,12-30 every 3"."""
    words, at = [], 0
    while at < len(turns):
        end = at + 1
        stride = turns[end] - turns[at] if end < len(turns) else 0
        while end < len(turns) and turns[end] - turns[end - 1] == stride:
            end += 1
        if end - at < (2 if stride == 1 else 4):
            words.append(str(turns[at]))
            at += 1
        else:
            words.append(
                f"{turns[at]}-{turns[end - 1]}" + (f" every {stride}" if stride > 1 else "")
            )
            at = end
    return "t" + ",".join(words)
