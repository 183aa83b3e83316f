"""Checks change reports against the pixels, using none of the code that made them.

`faults` applies a report's facts to the earlier frame. `text_faults` does the same with the words
that the player reads, taking from the facts only where the counters and a scrolled view lie. Both
return what is false or missing.
"""

import re

import numpy as np

from framekeep.inspect_tools.changes import Tracker, Wording, describe

SCALE = 8
WORDING = Wording(box=lambda *box: tuple(SCALE * n for n in box), colour=lambda value: f"c{value}")
SPUN = {
    "": lambda pixels: pixels,
    "rotated cw": lambda pixels: np.rot90(pixels, -1),
    "rotated ccw": np.rot90,
    "rotated 90": np.rot90,
    "rotated 180": lambda pixels: np.rot90(pixels, 2),
    "mirrored": np.fliplr,
    "flipped": np.flipud,
}


def check_run(turns, actions=None):
    """Feeds (frames, new_level, restarted) to a tracker; yields each change once it is checked.

    `actions` names the action of each turn, by its number.
    """
    tracker, finals = Tracker(), []
    for turn, (frames, new_level, restarted) in enumerate(turns):
        change = tracker.observe(
            turn,
            frames,
            new_level=new_level,
            restarted=restarted,
            action=(actions or {}).get(turn, ""),
        )
        if not new_level:
            text = describe(change, WORDING)
            found = faults(change, finals, frames) + text_faults(text, change, finals, frames)
            assert not found, f"t{turn}: {found} in {text!r}"
        finals.append(frames[-1])
        yield change


def faults(change, finals, frames):
    """`finals` holds the last frame of each earlier turn, and `frames` this turn's."""
    before, after = numbers(finals[-1]), numbers(frames[-1])
    ledger, account = Ledger(before, after), change.account
    for counter in change.ticked:
        ledger.counter(counter)
    if account.scroll:
        ledger.scroll(account.scroll.box, account.scroll.dx, account.scroll.dy)
    for group in account.moves:
        for move in group:
            ledger.move(move)
    for patch in account.patches:
        ledger.patch(patch)
    for box in account.left_out:
        ledger.box(box)
    if change.same_as is not None:
        ledger.same_as(numbers(finals[change.same_as]), change)
    if change.transient:
        ledger.transient(change.transient, frames)
    if not change.effective:
        still = (not differs(before, numbers(frame), change.counters).any() for frame in frames)
        ledger.claim(all(still), "ineffective")
    return ledger.close()


def text_faults(text, change, finals, frames):
    before, after = numbers(finals[-1]), numbers(frames[-1])
    ledger = Ledger(before, after)
    if "counter" in text:
        for counter in change.counters:
            ledger.open &= differs(before, after, [counter])
    if same := re.search(r"same as t(\d+)", text):
        ledger.same_as(numbers(finals[int(same[1])]), change)
    for part in text.split("; "):
        if "scene shifted" in part:
            ledger.scroll(change.account.scroll.box, *read_shift(part))
        elif part.endswith("did not move"):
            colour = int(re.search(r"c(\d+)", part)[1])
            ledger.claim(((before == colour) & (after == colour)).any(), part)
        elif not re.search("animation|counter", part):
            ledger.words(part)
    return ledger.close()


class Ledger:
    """Ticks off changed pixels as facts account for them."""

    def __init__(self, before, after):
        self.before, self.after = before, after
        self.unshifted = before
        self.changed = before != after
        self.open = self.changed.copy()
        self.found = []

    def claim(self, holds, what):
        if not holds:
            self.found.append(f"false: {what}")

    def close(self):
        return self.found + ([f"unaccounted: {self.open.sum()}"] if self.open.any() else [])

    def box(self, box):
        self.claim(self.changed[at(box)].any(), f"a change in {box}")
        self.open[at(box)] = False

    def counter(self, counter):
        ticked = self.changed & ~differs(self.before, self.after, [counter])
        self.claim(ticked.any(), "counter")
        self.open &= ~ticked

    def scroll(self, box, dx, dy):
        old, new = self.before[at(box)], self.after[at(box)]
        ys, xs = np.indices(old.shape)
        stayed = (ys >= dy) & (ys - dy < old.shape[0]) & (xs >= dx) & (xs - dx < old.shape[1])
        carried = np.where(stayed, np.roll(old, (dy, dx), (0, 1)), new)
        fits = carried == new
        if stayed.mean() > 0.2:  # A longer shift shows only in the animation.
            self.claim(fits[stayed].mean() > max(0.7, (old == new)[stayed].mean()), "scroll")
        self.open[at(box)] &= ~fits
        # The facts that follow are about what changed against the scene.
        self.before = self.before.copy()
        self.before[at(box)] = carried
        self.changed = self.before != self.after

    def move(self, move):
        source, target, spin = at(move.source), at(move.target), SPUN[move.spin]
        carried, mask, there = spin(self.before[source]), spin(move.mask), self.after[target]
        if carried.shape != there.shape:
            self.claim(False, "a move off the frame")
            return
        kept = (carried == there)[mask]
        if move.spin == "rotated 90":
            self.claim((np.rot90(carried, 2) == there)[np.rot90(mask, 2)].all(), "either way")
        self.claim(self.changed[source].any() or self.changed[target].any(), "a move at all")
        self.claim(set(move.colours) <= set(carried[mask].tolist()), "a move's colours")
        self.claim(set(move.covers) <= set(self.before[target][mask].tolist()), "covers")
        self.claim(set(move.uncovers) <= set(self.after[source][move.mask].tolist()), "uncovers")
        if move.partly_hidden:
            own = [*move.colours, *carried[mask][kept]]
            self.claim(kept.mean() > 0.5, "a hidden move")
            self.open[source] &= ~(mask & np.isin(carried, own))
            self.open[target] &= ~(mask & np.isin(there, own))
        else:
            self.claim(kept.all(), "a move")
            self.open[source] &= ~move.mask
            self.open[target] &= ~mask

    def patch(self, patch):
        for box in patch.boxes:
            if not patch.old:
                self.claim(patch.kind == "changed", "a patch without colours")
                self.box(box)
                continue
            old, new = self.before[at(box)], self.after[at(box)]
            meant = (old != new) & np.isin(old, patch.old) & np.isin(new, patch.new)
            self.claim(set(old[meant].tolist()) == set(patch.old), f"old colours in {box}")
            self.claim(set(new[meant].tolist()) == set(patch.new), f"new colours in {box}")
            came, went = patch.kind in ("appeared", "emerged"), patch.kind in ("vanished", "hidden")
            ground = patch.old if came else patch.new if went else None
            over = patch.kind == "appeared" and len(patch.new) == 1  # The words name the ground.
            self.claim(ground is None or len(ground) == 1 or over, f"{patch.kind} on plain ground")
            self.open[at(box)] &= ~meant
        if patch.sizes:
            self.resized(patch.kind, patch.new if patch.kind == "grew" else patch.old, *patch.sizes)
        elif patch.cover:
            self.cover(patch.kind == "hidden", patch.cover[0], patch.other)
        elif patch.other:
            self.lookalike(patch.boxes[0], patch.other)

    def resized(self, kind, colours, old, new):
        """The colours reach all four sides of each box, and the sizes differ as is said."""
        for frame, box in (self.before, old), (self.after, new):
            own = np.isin(frame[at(box)], colours)
            sides = own[0], own[-1], own[:, 0], own[:, -1]
            self.claim(all(side.any() for side in sides), f"the size of what {kind}")
        small, large = (old, new) if kind == "grew" else (new, old)
        self.claim(small[2] * small[3] < large[2] * large[3], kind)

    def cover(self, hidden, colour, box):
        self.claim(colour in (self.after if hidden else self.before)[at(box)], "a cover")

    def lookalike(self, box, other):
        same = np.array_equal(self.after[at(box)], self.after[at(other)])
        self.claim(same and tuple(box) != tuple(other), "a lookalike")

    def same_as(self, earlier, change):
        counters = [] if change.exactly else change.counters
        self.claim(not differs(earlier, self.after, counters).any(), "same as")
        self.claim(change.exactly or (earlier != self.after).any(), "except counter")
        if change.restarted:
            self.open[:] = False

    def transient(self, transient, frames):
        shown = set()
        for index, box in zip(transient.frames, transient.boxes, strict=True):
            frame = numbers(frames[index])
            passing = ((frame != self.unshifted) & (frame != self.after))[at(box)]
            self.claim(passing.any(), "an animation's place")
            shown |= set(frame[at(box)][passing].tolist())
        self.claim(set(transient.colours) <= shown, "animation")

    def words(self, part):
        """One phrase of a report: its colours must be where it says, moved as it says."""
        if size := re.search(r" (grew|shrank) to ", part):
            old, new = read_boxes(part)
            colours = [int(colour) for colour in re.findall(r"c(\d+)", part)]
            if "+" not in part:
                self.resized(size[1], colours, old, new)
            self.open[at(old)] = self.open[at(new)] = False
            return
        if tail := re.search(
            r" (probably hidden under|came out from under|to match the one) ", part
        ):
            *_, box, other = read_boxes(part)
            if "match" in tail[1]:
                self.lookalike(box, other)
            else:
                colour = int(re.findall(r"c(\d+)", part)[-1])
                # Only the cover's corner is given, and it need not be square: try its top row.
                top = (*other[:2], self.after.shape[1], 1)
                self.cover("hidden" in tail[1], colour, top)
            part = part[: tail.start()] + (" appeared" if "came" in tail[1] else "")
        dx, dy = read_shift(part)
        spin = next((name for name in SPUN if name and name in part), "")
        first = re.search(r"c(\d+)", part)
        boxes, seen = read_boxes(part), set()
        for x, y, width, height in boxes:
            box = x, y, width, height
            self.open[at(box)] = False
            if "moved" in part or "jumped" in part or spin:
                size = (height, width) if "cw" in spin or "90" in spin else (width, height)
                if "within" in part and spin:
                    size = (max(size),) * 2
                self.open[at((x - dx, y - dy, *size))] = False
                was, now = SPUN[spin](self.before[at((x - dx, y - dy, *size))]), self.after[at(box)]
                kept = now if "within" in part and spin else now[was == now]
            else:
                ends = [self.after] if "appeared" in part else [self.before]
                ends += [self.after] if "changed" in part else []
                kept = np.concatenate([end[at(box)][self.changed[at(box)]] for end in ends])
            self.claim(kept.size, part)
            seen |= set(kept.ravel().tolist())
        self.claim(not first or int(first[1]) in seen, part)


def numbers(frame):
    return frame if frame.ndim == 2 else frame.astype(int) @ [1 << 16, 1 << 8, 1]


def at(box):
    x, y, width, height = box
    return np.s_[y : y + height, x : x + width]


def differs(first, second, counters):
    """Where two grids differ, other than by a counter's two colours changing places."""
    different = first != second
    for counter in counters:
        strip, colours = at(counter.box), [counter.fresh, counter.spent]
        different[strip] &= ~(np.isin(first[strip], colours) & np.isin(second[strip], colours))
    return different


def read_shift(part):
    steps = {way: int(n) // SCALE for way, n in re.findall(r"(left|right|up|down) (\d+)", part)}
    return steps.get("right", 0) - steps.get("left", 0), steps.get("down", 0) - steps.get("up", 0)


def read_boxes(part):
    """Each place takes the size last mentioned."""
    boxes, size = [], None
    for first, mark, second in re.findall(r"(\d+)([x,])(\d+)", part):
        pair = int(first) // SCALE, int(second) // SCALE
        if mark == "x":
            size = pair
        else:
            boxes.append((*pair, *size))
    return boxes
