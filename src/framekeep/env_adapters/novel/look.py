"""A game's colours and shapes. They are drawn from dice of their own, and no rule bears on them."""

import numpy as np

from framekeep.env_adapters.arc.rules import PALETTE
from framekeep.env_adapters.demo.board import CLEAR, COLOURS, draw_at
from framekeep.env_adapters.novel import art
from framekeep.env_adapters.novel.board import DOWN, HERO_SPRITE, LEFT, RIGHT, UP, Sprite
from framekeep.env_adapters.novel.dice import Dice
from framekeep.shared.game import Frame

WHITE, BLACK = COLOURS["white"], COLOURS["black"]
ICON = 5
"""The side of a drawing, in pixels."""
MIN_INKS = 6
"""Pieces take a colour of the scenery only where they would otherwise have fewer."""
WALL_STYLES = ("blocks", "cave", "island", "neon", "masonry", "grove")
"""The last needs a tile that is larger than a drawing."""
FLOOR_STYLES = ("plain", "dots", "grid")

_RGB = [tuple(bytes.fromhex(colour.rgb)) for colour in PALETTE]


def contrast(one: int, other: int) -> int:
    """The sum of the differences between two colours' red, green and blue."""
    return sum(abs(a - b) for a, b in zip(_RGB[one], _RGB[other], strict=True))


def paint(drawing: str, main: int, second: int) -> Frame:
    colours = {"#": main, "o": second, ".": CLEAR}
    return np.array([[colours[c] for c in row] for row in drawing.split()], dtype=np.uint8)


def repeated(pattern: Frame, height: int, width: int) -> Frame:
    rows, columns = np.arange(height) % pattern.shape[0], np.arange(width) % pattern.shape[1]
    return pattern[np.ix_(rows, columns)]


def enlarged(drawing: Frame, side: int) -> Frame:
    """A drawing at a side of 5 to 8 pixels, which keeps its symmetry."""
    lines = {5: "01234", 6: "012234", 7: "0112334", 8: "01122334"}[side]
    indices = [int(line) for line in lines]
    return drawing[indices][:, indices]


class Look:
    """The scenery's style, and a picture for each of these sprites at a tile's size."""

    def __init__(self, dice: Dice, sprites: list[Sprite], tile: int) -> None:
        self.tile = tile
        self.scheme = dice.pick(art.SCHEMES)
        self.wall_style = dice.pick(WALL_STYLES if tile > ICON else WALL_STYLES[:-1])
        self.floor_style = dice.pick(FLOOR_STYLES)
        self.masonry = dice.pick(art.MASONRY)
        self.backdrop = dice.pick(art.BACKDROPS)
        self.bush = dice.pick(art.BUSHES)
        self.bar_colour = COLOURS[dice.pick(art.BAR_COLOURS)]
        self.bar_reversed = dice.chance(50)
        self._floor = COLOURS[self.scheme.floor]
        self._shapes = self._choose_shapes(dice, sprites)
        self._inks = self._choose_inks(dice, sprites)

    def words(self, sprite: Sprite) -> str:
        """What a sprite looks like."""
        colour = PALETTE[self._ink(sprite)].name
        shape = "pips" if sprite.pips is not None else self._shapes[_shape_key(sprite)]
        manner = "faint " if sprite.faint else "boxed " if sprite.boxed else ""
        return f"{manner}{colour} {shape}"

    def picture(self, sprite: Sprite) -> Frame:
        """A sprite at the size of a tile."""
        ink, tile = self._ink(sprite), self.tile
        if sprite.texture:
            return self._texture(sprite, ink)
        picture = np.full((tile, tile), ink if sprite.boxed else CLEAR, dtype=np.uint8)
        icon = self.icon(sprite)
        if tile == 8 and sprite.pips is None:
            icon = enlarged(icon, 6)
        margin = (tile - len(icon)) // 2
        draw_at(picture, margin, margin, icon)
        if sprite.facing:
            self._mark(picture, sprite.facing, ink)
        return picture

    def icon(self, sprite: Sprite) -> Frame:
        """A sprite that is no texture, at five pixels."""
        ink = self._ink(sprite)
        if sprite.pips is not None:
            face, spot = (_opposite(ink), ink) if sprite.boxed else (ink, _opposite(ink))
            icon = np.full((ICON, ICON), face, dtype=np.uint8)
            icon[:: ICON - 1, :: ICON - 1] = ink if sprite.boxed else CLEAR
            draw_at(icon, 1, 1, paint(art.PIPS[sprite.pips], spot, spot))
            return icon
        drawing = art.ICONS[self._shapes[_shape_key(sprite)]]
        if sprite.boxed:
            return paint(drawing.replace(".", "o"), _opposite(ink), ink)
        if sprite.faint:
            return paint(drawing, ink, ink)
        details = _opposite(ink), _tone(ink), WHITE, BLACK
        return paint(drawing, ink, next(d for d in details if contrast(d, self._floor) >= 160))

    def _ink(self, sprite: Sprite) -> int:
        """A faint icon is grey."""
        if sprite.faint and not sprite.texture:
            greys = [COLOURS[name] for name in ("slate", "grey", "silver")]
            return next(grey for grey in greys if contrast(grey, self._floor) >= 150)
        return self._inks[sprite.group, sprite.hue]

    def _texture(self, sprite: Sprite, ink: int) -> Frame:
        """A faint texture is only its corners."""
        tile = self.tile
        if sprite.faint:
            inward = np.minimum(np.arange(tile), np.arange(tile)[::-1])
            return np.where(inward[:, None] + inward <= 1, ink, CLEAR).astype(np.uint8)
        second = _tone(ink) if _tone(ink) != self._floor else _opposite(ink)
        pattern = paint(art.TEXTURES[self._shapes[_shape_key(sprite)]], ink, second)
        return enlarged(pattern, tile) if len(pattern) == ICON else repeated(pattern, tile, tile)

    def marker(self) -> Frame:
        """The dot on each cell whose click moves the hero."""
        side = 2 - self.tile % 2
        return np.full((side, side), self._inks[HERO_SPRITE.group, 0], dtype=np.uint8)

    def fallen(self, hero: Frame) -> Frame:
        """The hero's picture once the attempt is lost: upside down, and grey."""
        return np.where(hero[::-1] == CLEAR, CLEAR, COLOURS["grey"]).astype(np.uint8)

    def _mark(self, picture: Frame, facing: int, ink: int) -> None:
        """Draw a bar along the side that a sprite faces."""
        sides = {UP: picture[0], DOWN: picture[-1], LEFT: picture[:, 0], RIGHT: picture[:, -1]}
        marks = [COLOURS[name] for name in ("white", "black", "red", "yellow", "blue")]
        sides[facing][:] = max(
            marks,
            key=lambda mark: min(contrast(mark, c) for c in (ink, _opposite(ink), self._floor)),
        )

    def _choose_shapes(self, dice: Dice, sprites: list[Sprite]) -> dict[tuple[str, str, bool], str]:
        """No two shapes share a drawing."""
        icons, textures = dice.shuffled(art.ICONS), dice.shuffled(art.TEXTURES)
        keys = dict.fromkeys(_shape_key(sprite) for sprite in sprites if sprite.pips is None)
        return {key: (textures if key[2] else icons).pop() for key in keys}

    def _choose_inks(self, dice: Dice, sprites: list[Sprite]) -> dict[tuple[str, int], int]:
        """Colours that stand out from the floor. The hero's is its own. A group's differ."""
        names = [
            name
            for name in dice.shuffled(art.INKS)
            if name != self.scheme.floor_mark and _stands_out(COLOURS[name], self._floor)
        ]
        for scenery in (self.scheme.wall, self.scheme.backdrop):
            if scenery in names and len(names) > MIN_INKS:
                names.remove(scenery)
        hero, *inks = (COLOURS[name] for name in names)
        chosen = {(HERO_SPRITE.group, 0): hero}
        for sprite in sorted(sprites, key=lambda sprite: sprite.hue):
            if (sprite.group, sprite.hue) in chosen:
                continue
            siblings = [ink for (group, _), ink in chosen.items() if group == sprite.group]
            rivals = [chosen.get(key) for key in _told_apart_by_colour(sprite, sprites)]
            free = [ink for ink in inks if ink not in siblings]
            free = [ink for ink in free if ink not in rivals] or free
            apart = [ink for ink in free if all(contrast(ink, each) >= 150 for each in siblings)]
            least_used = min(apart or free, key=list(chosen.values()).count)
            chosen[sprite.group, sprite.hue] = least_used
        return chosen


def _told_apart_by_colour(sprite: Sprite, sprites: list[Sprite]) -> list[tuple[str, int]]:
    """The groups and hues that, like this sprite's, have pips or have a faint texture."""
    with_pips = [(s.group, s.hue) for s in sprites if s.pips is not None]
    with_corners = [(s.group, s.hue) for s in sprites if s.texture and s.faint]
    own = sprite.group, sprite.hue
    return [key for keys in (with_pips, with_corners) if own in keys for key in keys]


def _shape_key(sprite: Sprite) -> tuple[str, str, bool]:
    return sprite.group, sprite.shape, sprite.texture


def _brightness(colour: int) -> int:
    red, green, blue = _RGB[colour]
    return (3 * red + 6 * green + blue) // 10


def _stands_out(ink: int, floor: int) -> bool:
    """The nearer two colours are in brightness, the more they must differ in hue."""
    apart = abs(_brightness(ink) - _brightness(floor))
    return contrast(ink, floor) >= (200 if apart >= 50 else 295)


def _opposite(ink: int) -> int:
    """Black on a light ink, and white on a dark one."""
    return BLACK if _brightness(ink) > 150 else WHITE


def _tone(ink: int) -> int:
    return COLOURS[art.INKS[PALETTE[ink].name]]
