"""A plan's reports, folded: what repeats is said once with its turns, and the rest turn by turn."""

import re
from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from framekeep.agent.play.minor_changes import minor_changes
from framekeep.agent.play.movers import (
    PlayedStep,
    Track,
    blocked,
    roaming,
    steps_of,
    tracks_of,
    usual_moves,
)
from framekeep.inspect_tools.changes import Change, Diff, Patch, Wording, describe
from framekeep.inspect_tools.changes.diff import shortened
from framekeep.inspect_tools.changes.facts import Fact, boxes_of, hull
from framekeep.inspect_tools.changes.text import BRIEF_FACTS, Writer
from framekeep.inspect_tools.render.geometry import Box
from framekeep.shared.grouping import group_by

LEAST_SERIES = 5
"""Fewer evenly spaced turns than these are all written out."""

_ANIMATION = re.compile(r"(.*animation) f[\d,]+")
_SAME_AS = re.compile(r"^same as t\d+( except (counter$)?)?")
_NEW_COUNTER = re.compile(r"counter \d+ \(.*\)")


type _Patched = tuple[PlayedStep, Patch]
type _Phrase = tuple[PlayedStep, str]


class Folder:
    """Takes consecutive steps of one level, and gives the lines that tell them."""

    def __init__(self, wording: Wording) -> None:
        self._wording = wording
        self._writer = Writer(wording, brief=True)
        self._steps: list[PlayedStep] = []

    def add(self, turn: int, action: str, change: Change, text: str = "") -> None:
        """`action` is as the player would write it in a plan, and `text` is the game's own."""
        diff = change.account
        of_diff = self._writer.parts(shortened(diff, BRIEF_FACTS))
        phrases = describe(change, self._wording, brief=True).split("; ")
        remarks = [phrase for phrase in phrases if phrase not in of_diff]
        self._steps.append(
            PlayedStep(turn, action, diff, remarks, text, change.point, change.departs)
        )

    def lines(self, *, level_over: bool = False) -> list[str]:
        """A line for each thing that moved again and again, other repeats, then the exceptions.

        Where the plan went on to finish the level, the state that it left no longer matters, and
        its counter needs no introduction.
        """
        tracks = tracks_of(self._steps)
        roamers = roaming(tracks)
        roamed = {group[0] for track in roamers for _, group in track}
        folded: list[tuple[PlayedStep, Fact]] = []
        lines: list[str] = []
        for track in tracks:
            folded += [pair for pair in track if roamed.issuperset(pair[1])]
            if repeats := usual_moves([pair for pair in track if not roamed.issuperset(pair[1])]):
                lines.append(self._journey(repeats))
                folded += repeats
        lines += map(self._to_and_fro, roamers)
        minor = {step: minor_changes(step, self._steps, level_over) for step in self._steps}
        patched = [
            (step, patch)
            for step in self._steps
            for patch in step.diff.patches
            if patch not in minor[step].facts
        ]
        phrases = self._blocked(tracks)
        for alike in _alike(patched):
            if words := self._repeated_patch(alike):
                phrases += [(step, words) for step, _ in alike]
                folded += alike
        phrases += self._rest(folded, minor)
        if level_over:
            phrases = [pair for pair in phrases if not _NEW_COUNTER.fullmatch(pair[1])]
        said = [(step, f"the game says: {step.text}") for step in self._steps if step.text]
        return [*lines, *self._by_turns(phrases), *self._by_turns(said)]

    def _journey(self, repeats: Track) -> str:
        """One thing's line: each way that it went, then how it turned and what it covered."""
        writer = self._writer
        phrases = [(step, writer.shift(*group[0].offset)) for step, group in repeats]
        phrases += [(step, group[0].spin) for step, group in repeats]
        phrases += [(step, writer.ground(group[0])) for step, group in repeats if len(group) == 1]
        ways = group_by((pair for pair in phrases if pair[1]), lambda pair: pair[1])
        told = [f"{words} {self._when(steps_of(alike))}" for words, alike in ways.items()]
        moves = [move for _, group in repeats for move in group]
        colours = Counter(colour for move in moves for colour in move.colours)
        what = writer.names(tuple(colour for colour, _ in colours.most_common()))
        if len(moves) > len(repeats):
            what += " pieces"
        elif len({frozenset(move.target[2:]) for move in moves}) == 1:
            what += f" {writer.size(moves[0].target)}"
        return f"{what}: {'; '.join(told)}"

    def _to_and_fro(self, track: Track) -> str:
        """The line of a thing whose single moves are not to be trusted: where it has been."""
        writer, moves = (
            self._writer,
            sorted((group[0] for _, group in track), key=lambda m: -m.size),
        )
        what = writer.names(tuple(colour for move in moves for colour in move.colours))
        where = writer.place(hull(move.span for move in moves))
        return f"{what}: to and fro within {where} {self._when(steps_of(track))}"

    def _blocked(self, tracks: Sequence[Track]) -> list[_Phrase]:
        """A phrase for each step that did not move the player's piece, if no remark says so."""
        return [
            (step, words)
            for step, move in blocked(tracks, self._steps)
            if step.diff.facts and (words := self._writer.stayed(move.colours)) not in step.remarks
        ]

    def _repeated_patch(self, alike: Sequence[_Patched]) -> str | None:
        """One phrase for like patches of several steps, with their places in order if few."""
        if len(steps_of(alike)) < 2:
            return None
        first, writer = alike[0][1], self._writer
        if first.sizes and (last := alike[-1][1]).sizes:
            return f"{writer.patch(replace(last, sizes=(first.sizes[0], last.sizes[1])))} in all"
        if all(patch.boxes == first.boxes for _, patch in alike):
            return writer.patch(first)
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
        self, folded: Sequence[tuple[PlayedStep, Fact]], minor: Mapping[PlayedStep, Diff]
    ) -> list[_Phrase]:
        """Each step's phrases on all that is not folded. Minor changes share one phrase."""
        said = group_by(folded, lambda pair: pair[0])
        animated = sum(any(map(_ANIMATION.fullmatch, step.remarks)) for step in self._steps)
        phrases: list[_Phrase] = []
        lesser: list[tuple[PlayedStep, Box]] = []
        for step in self._steps:
            facts = [fact for _, fact in said.get(step, ())]
            unsaid = _without(minor[step], facts)
            boxes = [*unsaid.left_out, *(box for fact in unsaid.facts for box in boxes_of(fact))]
            lesser += [(step, box) for box in boxes]
            rest = _without(step.diff, [*facts, *unsaid.facts])
            if unsaid.left_out:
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
        together = group_by(alike, lambda words: steps_of(alike[words]))
        for steps in sorted(together, key=lambda steps: (len(steps) == 1, steps[0].turn)):
            yield f"{self._when(steps)}: {'; '.join(together[steps])}"

    def _when(self, steps: Sequence[PlayedStep]) -> str:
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


def _without(diff: Diff, facts: Sequence[Fact]) -> Diff:
    moves = tuple(group for group in diff.moves if group not in facts)
    return replace(diff, moves=moves, patches=tuple(p for p in diff.patches if p not in facts))


def _is_at_point(step: PlayedStep, patch: Patch) -> bool:
    if step.point is None or len(patch.boxes) > 1:
        return False
    return patch.boxes[0].touches(Box(*step.point, 1, 1))


def turn_list(turns: Sequence[int]) -> str:
    """Rising turns, as in "t3-7,9,12,15,...,30"."""
    words, at = [], 0
    while at < len(turns):
        end = at + 1
        stride = turns[end] - turns[at] if end < len(turns) else 0
        while end < len(turns) and turns[end] - turns[end - 1] == stride:
            end += 1
        if stride == 1:
            words.append(f"{turns[at]}-{turns[end - 1]}")
            at = end
        elif end - at >= LEAST_SERIES:
            words.append(f"{turns[at]},{turns[at + 1]},...,{turns[end - 1]}")
            at = end
        else:
            words.append(str(turns[at]))
            at += 1
    return "t" + ",".join(words)
