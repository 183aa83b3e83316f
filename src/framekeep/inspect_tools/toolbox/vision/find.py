"""The `find` tool: every place that looks like a crop or has a colour."""

import hashlib
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from framekeep.inspect_tools.changes.regions import split
from framekeep.inspect_tools.render.colour_words import colour_word, is_colour_word, plain_colours
from framekeep.inspect_tools.render.colours import as_grid
from framekeep.inspect_tools.render.geometry import Box
from framekeep.inspect_tools.render.screens import Screen, Screens
from framekeep.inspect_tools.toolbox.capability import Backend, Capability
from framekeep.inspect_tools.toolbox.context import (
    Source,
    cropped,
    origin_of,
    resampled,
    spread_over_original,
    to_original,
)
from framekeep.inspect_tools.toolbox.vision.evidence import (
    ROWS_LISTED,
    Found,
    in_reading_order,
    last_few,
)
from framekeep.memory.artifacts import HANDLE
from framekeep.shared.errors import Refused
from framekeep.shared.game import Frame
from framekeep.shared.messages import Part
from framekeep.shared.tools import COLOUR

MAX_MATCHES = 2_000
"""In one frame."""
MAX_RUNS = 2_000_000
"""Stretches of a row that are all inside a colour's mask, or all outside it."""
NOISE = 8
"""Levels of 255 that count as contrast even in a flat crop, so that it can match at all."""
_TOO_MANY = f"There are over {MAX_MATCHES:,} matches in one picture."

type Labels = NDArray[np.int16]
"""For each pixel, the number of the match that covers it, or 0."""


class Correlation(Backend):
    """Matches a crop at its own size and angle."""

    def like(self, picture: Frame, crop: Frame, similarity: float) -> list[Found]:
        """The places in an RGB picture that look like the crop. No two overlap by over half."""
        scores = _similarities(picture, crop)
        height, width = crop.shape[:2]
        candidates = np.flatnonzero(scores >= similarity)
        candidates = candidates[np.argsort(-scores.flat[candidates], kind="stable")]
        free = np.ones(scores.shape, bool)
        found: list[Found] = []
        for batch in np.array_split(candidates, len(candidates) // 1024 + 1):
            for index in batch[free.flat[batch]].tolist():
                y, x = divmod(index, scores.shape[1])
                if free[y, x]:
                    rows = slice(max(0, y - height // 2), y + height // 2 + 1)
                    free[rows, max(0, x - width // 2) : x + width // 2 + 1] = False
                    score = round(float(scores[y, x]), 2)
                    found.append(Found((x, y, width, height), {"score": score}))
            if len(found) > MAX_MATCHES:
                raise Refused(f"{_TOO_MANY} Give a more distinctive crop, or a region.")
        return found


def _similarities(picture: Frame, crop: Frame) -> NDArray[np.float64]:
    """For each place, 1 - squared difference / the two patches' summed variance.

    That is 1 only for equal pixels. It is the normalised correlation where colour and contrast
    agree, and lower where they do not, so that a red key does not match a blue one.
    """
    size, (height, width) = [_fast_length(side) for side in picture.shape[:2]], crop.shape[:2]
    spectrum: Any = 0
    sums_squared: Any = 0
    for channel in range(3):
        plane = picture[..., channel].astype(float)
        pattern = np.fft.rfft2(crop[..., channel].astype(float), size)
        spectrum = spectrum + np.fft.rfft2(plane, size) * pattern.conj()
        sums_squared = sums_squared + _window_sums(plane, height, width) ** 2
    products = np.rint(np.fft.irfft2(spectrum, size))
    squares = _window_sums(np.square(picture, dtype=np.uint16).sum(axis=2), height, width)
    products = products[: squares.shape[0], : squares.shape[1]]
    difference = squares - 2 * products + np.square(crop, dtype=float).sum()
    count = height * width
    variance = squares - sums_squared / count + count * (crop.var(axis=(0, 1)).sum() + 3 * NOISE**2)
    return np.asarray(1 - difference / variance)


def _fast_length(length: int) -> int:
    """A length no shorter, with only small prime factors."""
    step = 1 << max(0, length.bit_length() - 4)
    return next(n * step for n in (8, 9, 10, 12, 14, 15, 16) if n * step >= length)


def _window_sums(plane: NDArray[Any], height: int, width: int) -> NDArray[np.float64]:
    total = np.zeros((plane.shape[0] + 1, plane.shape[1] + 1))
    total[1:, 1:] = plane.cumsum(axis=0).cumsum(axis=1)
    rows = total[height:] - total[:-height]
    return np.asarray(rows[:, width:] - rows[:, :-width])


def box_labels(found: list[Found], shape: tuple[int, ...]) -> Labels:
    labels = np.zeros(shape[:2], np.int16)
    for number, each in enumerate(found, 1):
        x, y, width, height = (max(0, round(side)) for side in each.box)
        labels[y : y + height, x : x + width] = number
    return labels


def patches(mask: NDArray[np.bool_], pixel_area: float, least: int) -> tuple[list[Found], Labels]:
    """The connected parts of a mask with an area of at least `least`, in reading order."""
    regions = split(mask, MAX_RUNS)
    if regions is None:
        raise Refused("That colour is too scattered to split into patches. Give a region.")
    areas = np.bincount(regions.labels[mask], minlength=regions.edges.shape[1]) * pixel_area
    kept = np.flatnonzero((areas > 0) & (areas >= least))
    if len(kept) > MAX_MATCHES:
        raise Refused(f"{_TOO_MANY} Give `min_area`, or a region.")
    numbers = np.zeros(len(areas), np.int16)
    numbers[kept] = np.arange(1, len(kept) + 1)
    found = [Found(regions.box(label), {"area": round(areas[label])}) for label in kept.tolist()]
    return found, numbers[regions.labels]


RGB_SIMILARITY = 0.8
RGB_TOLERANCE = 24
MAX_PIXELS = 60_000_000
"""Of distinct frames, in one search of memory."""
MAX_ROWS = 50_000

NEAR_MISS = 0.5
"""The share of the similarity asked for down to which a place is a near miss."""
NEAR_EQUAL = 0.8
"""The same where equal pixels are asked for."""
SCORES_LISTED = 24
SPECK = 1 / 2000
"""The share of a picture below which a patch of a colour word is left out by default."""


@dataclass(frozen=True)
class Finder:
    find: Callable[[Screen], tuple[list[Found], Labels]]
    missed: Callable[[Screen, list[Found]], str]
    """Given what was found, a sentence on what a looser search would add, or nothing."""


class FindArguments(Source):
    like: Source | None = Field(None, description="The crop to look for, at its own size")
    similarity: float | None = Field(
        None, gt=0, le=1, description=f"Default: 1 (equal), or {RGB_SIMILARITY} in RGB pictures"
    )
    colour: str | None = Field(
        None,
        validation_alias=COLOUR,
        description="A colour's name (red, dark green) or symbol, or RRGGBB",
    )
    tolerance: int | None = Field(
        None, ge=0, le=255, description=f"Per channel. Default: 0, or {RGB_TOLERANCE} in RGB"
    )
    min_area: int = Field(0, ge=0, description="Of a patch of `colour`")
    since: int | None = Field(
        None, description="Search every frame from this turn to `turn`; 0 is all of memory"
    )


class Find(Capability):
    description = (
        "Find every place that looks `like` a crop or has a `colour`, in one picture or across "
        "memory. Gives boxes, a numbered overlay and masks."
    )
    arguments = FindArguments
    example: ClassVar[Mapping[str, Any]] = {
        "like": {"region": {"x": 0, "y": 0, "width": 32, "height": 32}}
    }
    backends: ClassVar[Mapping[str, type[Backend]]] = {"numpy": Correlation}

    def run(self, args: FindArguments) -> list[Part]:
        if (args.like is None) == (args.colour is None):
            raise Refused("Give either `like` or `colour`.")
        screen = self.context.look(args)
        if args.like:
            crop = self.context.look(args.like)
            what, finder = f"like {crop.label}", self._like(crop, screen, args.similarity)
        else:
            what, finder = f"colour {args.colour}", self._coloured(screen, args)
        if args.since is None:
            return self._report(screen, finder, what)
        if args.handle:
            raise Refused("`since` searches turns, so it takes no `handle` to search in.")
        return self._across(args, finder, what)

    def _report(self, screen: Screen, finder: Finder, what: str) -> list[Part]:
        found, labels = finder.find(screen)
        parts = self.context.report(screen, found, labels.shape, what)
        if found:
            masks = spread_over_original(screen, labels, 0)
            self.context.keep_array(masks, screen.label, "masks: n where match n is, else 0")
        missed = finder.missed(screen, found)
        return [*parts, missed] if missed else parts

    def _like(self, crop: Screen, target: Screen, similarity: float | None) -> Finder:
        pattern = _at_scale(self.context.screens, crop, target)
        least = similarity or (1 if crop.pixels.ndim == target.pixels.ndim == 2 else RGB_SIMILARITY)

        def matches(screen: Screen, threshold: float) -> list[Found]:
            picture = self.context.screens.rgb(screen.pixels)
            if pattern.shape[0] > picture.shape[0] or pattern.shape[1] > picture.shape[1]:
                return []
            return list(self.backend.like(picture, pattern, threshold))

        def find(screen: Screen) -> tuple[list[Found], Labels]:
            found = in_reading_order(matches(screen, least))
            return found, box_labels(found, screen.pixels.shape)

        def missed(screen: Screen, found: list[Found]) -> str:
            lower = NEAR_EQUAL if least == 1 else round(least * NEAR_MISS, 2)
            try:
                near = matches(screen, lower)
            except Refused:
                return f"Near misses: `similarity` {lower:g} finds too many to list."
            return _near_misses(near, len(found), lower)

        return Finder(find, missed)

    def _coloured(self, target: Screen, args: FindArguments) -> Finder:
        colour = self._colour(str(args.colour), target)
        usual = 0 if target.pixels.ndim == 2 else RGB_TOLERANCE
        tolerance = usual if args.tolerance is None else args.tolerance
        drops_specks = isinstance(colour, str) and "min_area" not in args.model_fields_set

        def area(screen: Screen) -> float:
            _, _, width, height = origin_of(screen).box
            told = screen.original_coordinates
            return width * height * told.width * told.height / told.geometry.whole.area

        def least(screen: Screen) -> int:
            return round(area(screen) * SPECK) if drops_specks else args.min_area

        def find(screen: Screen) -> tuple[list[Found], Labels]:
            picture = self.context.screens.rgb(screen.pixels)
            if isinstance(colour, str):
                mask = _called(picture, colour)
            else:
                mask = _distances(picture, colour) <= tolerance
            return patches(mask, area(screen) / mask.size, least(screen))

        def missed(screen: Screen, found: list[Found]) -> str:
            if drops_specks:
                return f"Any patches under `min_area` {least(screen)} are left out."
            if found or isinstance(colour, str) or screen.pixels.ndim == 2:
                return ""
            nearest = _distances(screen.pixels, colour).min()
            return f"The nearest pixel needs `tolerance` {nearest}." if nearest > tolerance else ""

        return Finder(find, missed)

    def _colour(self, word: str, target: Screen) -> bytes | str:
        """The RGB that a word names in this run, or else an everyday word for a range of them."""
        if digits := re.fullmatch(r"#?([0-9a-fA-F]{6})", word.strip()):
            return bytes.fromhex(digits[1])
        screens = self.context.screens
        opening = screens.get(0)
        legend, indexed = screens.legend(opening), opening.pixels.ndim == 2
        everyday = " ".join(word.lower().replace("gray", "grey").split())
        everyday = everyday if everyday == "light grey" else everyday.replace("light ", "pale ")
        is_everyday = target.pixels.ndim == 3 and is_colour_word(everyday)
        # A picture from elsewhere, such as a photograph from the web, has not the game's colours.
        if is_everyday and HANDLE.fullmatch(origin_of(target).label):
            return everyday
        if legend.explain() and legend.knows(word):
            numbers = range(len(screens.palette)) if indexed else np.unique(as_grid(opening.pixels))
            for number in map(int, numbers):
                if legend.matches(number, word):
                    return bytes.fromhex(legend.rgb(number))
        if is_everyday:
            return everyday
        known = f", or one of {legend.explain()}" if legend.explain() else ""
        if target.pixels.ndim == 3:
            known += ", or a plain word such as red, brown, dark green, pale blue or grey"
        raise Refused(f"Unknown colour {word[:40]!r}. Give RRGGBB{known}.")

    def _across(self, args: FindArguments, finder: Finder, what: str) -> list[Part]:
        """Search backwards from `turn`, so that a search that is cut short has the latest."""
        screens = self.context.screens
        first, last = (screens.get(turn).address["turn"] for turn in (args.since, args.turn))
        if first > last:
            raise Refused(f"`since` must be from 0 to {last}.")
        seen: dict[bytes, list[tuple[Box, Mapping[str, Any]]]] = {}
        rows: list[dict[str, Any]] = []
        turn, pixels = last + 1, 0
        while turn > first and pixels < MAX_PIXELS and len(rows) < MAX_ROWS:
            turn -= 1
            for address, screen in self._frames(turn, args):
                key = hashlib.sha256(repr(screen.pixels.shape).encode() + screen.pixels.tobytes())
                if key.digest() not in seen:
                    found, labels = finder.find(screen)
                    boxes = [(to_original(screen, f.box, labels.shape), f.facts) for f in found]
                    seen[key.digest()], pixels = boxes, pixels + labels.size
                rows += [{**address, **box._asdict(), **facts} for box, facts in seen[key.digest()]]
        span = f"t{turn} to t{last}"
        rest = f" Earlier turns are unsearched: use turn={turn - 1}." if turn > first else ""
        if not rows:
            latest = self.context.look(args)
            if missed := finder.missed(latest, []):
                rest += f" In {latest.label}: {missed}"
            return [f"{what}: none in {span}.{rest}"]
        rows.sort(key=lambda row: (row["turn"], row["frame"]))
        best = cropped(screens.get(*_best_frame(rows)), args.region)
        self.context.keep_table(rows, span, what)
        summary = f"{what}: {len(rows)} in {span}.{rest} Most in one frame: {_by_turn(rows)}."
        return [f"{summary} The best frame:", *self._report(best, finder, what)]

    def _frames(self, turn: int, args: FindArguments) -> Iterator[tuple[dict[str, int], Screen]]:
        """A turn's frames, last first."""
        screens = self.context.screens
        last = screens.get(turn)
        for index, pixels in reversed(list(enumerate(screens.record.frames(turn)))):
            alike = pixels.shape == last.pixels.shape
            screen = replace(last, pixels=pixels) if alike else screens.get(turn, index)
            yield {"turn": turn, "frame": index}, cropped(screen, args.region)


def _near_misses(near: list[Found], found: int, lower: float) -> str:
    """A sentence on the matches at a lower similarity, beyond the `found` best."""
    if len(near) <= found:
        return ""
    scores = sorted((each.facts["score"] for each in near if "score" in each.facts), reverse=True)
    listed = " ".join(f"{score:g}" for score in scores[found : found + SCORES_LISTED])
    more = " ..." if len(scores) > found + SCORES_LISTED else ""
    scoring = f", scoring {listed}{more}" if listed else ""
    return f"Near misses: {len(near) - found}{scoring}. `similarity` {lower:g} finds {len(near)}."


def _distances(picture: Frame, colour: bytes) -> NDArray[np.int16]:
    """For each pixel, how far its furthest channel is from the colour's."""
    return np.asarray(np.abs(picture - np.array(list(colour), np.int16)).max(axis=2))


def _called(picture: Frame, word: str) -> NDArray[np.bool_]:
    """The pixels that an everyday word names. "red" takes in dark red and pale red."""
    plain = plain_colours(as_grid(picture))
    named = [c for c in np.unique(plain).tolist() if f" {colour_word(c)}".endswith(f" {word}")]
    return np.isin(plain, named)


def _best_frame(rows: list[dict[str, Any]]) -> tuple[int, int]:
    """The turn and frame with the highest score, then the most area or matches, then the latest."""
    merits: dict[tuple[int, int], tuple[float, int]] = {}
    for row in rows:
        score, amount = merits.get(address := (row["turn"], row["frame"]), (0, 0))
        merits[address] = max(score, row.get("score", 0)), amount + row.get("area", 1)
    return max(merits, key=lambda address: (merits[address], address))


def _at_scale(screens: Screens, crop: Screen, target: Screen) -> Frame:
    """The crop in RGB, with pixels as large as the target's."""
    pattern = screens.rgb(crop.pixels)
    if crop.pixels.ndim == target.pixels.ndim == 2:
        return pattern  # Palette indices are a game's own cells.
    size = np.rint(pattern.shape[1::-1] * _density(screens, target) / _density(screens, crop))
    return resampled(pattern, *np.maximum(size, 1).astype(int).tolist())


def _density(screens: Screens, screen: Screen) -> NDArray[np.float64]:
    """Stored pixels, across and down, to one of a frame as shown or of a tool's own picture."""
    origin = origin_of(screen)
    density = np.divide(screen.pixels.shape[1::-1], origin.box[2:])
    if HANDLE.fullmatch(origin.label):
        density *= np.divide(origin.size, screens.get(handle=origin.label).pixels.shape[1::-1])
    return np.asarray(density)


def _by_turn(rows: list[dict[str, Any]]) -> str:
    """The count of matches in each turn, as in "t0-t7 x3, t9 x2"."""
    counts: dict[int, dict[int, int]] = {}
    for row in rows:
        frames = counts.setdefault(row["turn"], {})
        frames[row["frame"]] = frames.get(row["frame"], 0) + 1
    runs: list[list[int]] = []
    for turn, frames in counts.items():
        most = max(frames.values())
        if runs and runs[-1][1:] == [turn - 1, most]:
            runs[-1][1] = turn
        else:
            runs.append([turn, turn, most])
    words = [f"t{a} x{most}" if a == b else f"t{a}-t{b} x{most}" for a, b, most in runs]
    return last_few(words, ROWS_LISTED)
