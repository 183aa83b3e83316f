"""The drawings and colour schemes that looks are made from.

In a drawing, `#` is the main colour, `o` a second colour and `.` is clear.
"""

from typing import NamedTuple

ICONS = {
    "ring": "..o.. .###. #...# #...# .###.",
    "eye": "#.#.# .###. #o#o# .###. .....",
    "diamond": "..#.. .###. ##o## .###. ..#..",
    "plus": "..#.. ..#.. ##o## ..#.. ..#..",
    "saltire": "##.## .###. ..o.. .###. ##.##",
    "heart": ".#.#. #o### ##### .###. ..#..",
    "star": "..#.. ##### .#o#. .###. .#.#.",
    "crown": "#.#.# #.#.# ##### #o#o# #####",
    "cup": "##### #ooo# .###. ..#.. .###.",
    "flask": ".ooo. ..#.. .###. ##### .###.",
    "mushroom": ".###. #o#o# ##### ..o.. .ooo.",
    "flower": ".#.#. ##o## .ooo. ##o## .#.#.",
    "anchor": "..o.. .###. ..#.. #.#.# .###.",
    "hourglass": "##### .ooo. ..#.. .#o#. #####",
    "flag": "o###. o#### o###. o.... o....",
    "house": "..#.. .###. ##### .#o#. .#o#.",
    "bolt": "..##. .##.. ####. ..##. .##..",
    "moon": ".###. ##... ##..o ##... .###.",
    "tower": "#.#.# ##### .###. .#o#. .#o#.",
    "note": "..### ..#.o ..#.. ###.. ###..",
    "shield": "##### #ooo# ##o## .###. ..#..",
    "umbrella": ".###. ##### ..o.. ..o.. .oo..",
    "horseshoe": "oo.oo ##.## ##.## ##### .###.",
    "cherries": "...o. ..oo. .o.o. ##.## ##.##",
    "ghost": ".###. #o#o# ##### ##### #.#.#",
    "cat": "#...# ##### #o#o# ##### .###.",
    "robot": "..#.. ##### #o#o# ##### .#.#.",
    "crab": "#...# #.#.# .###. #o#o# .#.#.",
    "duck": ".##.. o##.. .#### .#### ..o..",
    "fish": "..... .##.# #o### .##.# .....",
    "rabbit": ".#.#. .#.#. ##### #o#o# .###.",
    "walker": "..o.. ##### ..#.. .###. .#.#.",
    "frog": "o#.#o ##### .###. ##### #...#",
    "butterfly": "##.## ##o## ..o.. ##o## #...#",
    "snail": "....o ###.o #o#oo ###o. oooo.",
    "rocket": "..#.. .#o#. .###. ##### o.o.o",
    "bat": "#...# ##.## ##### .o#o. ..#..",
    "dog": "...#. o..## ####. ####. #..#.",
}
TEXTURES = {
    "checks": "#o o#",
    "stripes": "# # o",
    "bars": "##o",
    "slants": "##o #o# o##",
    "dots": "### #o# ###",
    "mesh": "ooo o## o##",
    "waves": "oo## ##oo #### ####",
    "zigzags": "o### #o#o ##o# ####",
    "blocks": "##oo ##oo oo## oo##",
    "crosses": "##o## ##o## ooooo ##o## ##o##",
    "frames": "##### #ooo# #o#o# #ooo# #####",
    "lozenges": "##o## #o#o# o###o #o#o# ##o##",
}
"""Each is repeated to fill a tile."""
INKS = {
    "red": "maroon",
    "blue": "sky",
    "yellow": "orange",
    "green": "yellow",
    "orange": "red",
    "purple": "pink",
    "magenta": "maroon",
    "sky": "white",
    "pink": "magenta",
    "maroon": "red",
    "white": "grey",
    "black": "slate",
}
"""The colours of pieces, each with the second colour of its textures."""
BAR_COLOURS = ("red", "blue", "yellow", "green", "orange", "purple", "magenta", "sky", "pink")
PIPS = (
    "... ... ...",
    "... .#. ...",
    "#.. ... ..#",
    "#.. .#. ..#",
    "#.# ... #.#",
    "#.# .#. #.#",
    "#.# #.# #.#",
    "#.# ### #.#",
    "### #.# ###",
    "### ### ###",
)
MASONRY = (
    "oooooo o##### o##### oooooo ###o## ###o##",
    "oooooooo o####### o####### o####### oooooooo ####o### ####o### ####o###",
    "o### #o## ##o# ###o",
    "#### #o## #### ###o",
    "o#### o#### o####",
    "##oo#### #o##o### o####oo# #######o #o###### ##o##oo# ####o##o ########",
    "o####o #o##o# ##oo## ######",
    "#",
)
"""Patterns for walls, repeated over the screen."""
BACKDROPS = (
    "#",
    "############ #oo######### o##o######## ############ ############ #######oo### "
    "######o##o## ############",
    "o############ ############# #######o##### ############# ############# ###o######### "
    "############# ##########o## ############# ############# ######o######",
    "######## #o#o#### ##o##### ######## ######## #####o#o ######o# ########",
    "oooooooo o####### o####### o####### o####### o####### o####### o#######",
    "########## oooo###### ########## ########## #####ooo## ##########",
)
BUSHES = (
    "..#.. .###. .###. ##### ..o..",
    ".###. ##### ##### .#o#. ..o..",
    ".##.. ####. ####o ###oo .ooo.",
    "..#.. .##o. .##o. ###oo ##ooo",
    ".###. .##o. .##o. .##o. ###oo",
    "#.#.. #.#.# ###.# ..### ..o..",
)
"""What stands in each cell of wall, where walls are not solid."""


class Scheme(NamedTuple):
    """The colours of the scenery."""

    floor: str
    floor_mark: str
    wall: str
    wall_light: str
    wall_shade: str
    backdrop: str
    backdrop_mark: str


SCHEMES = tuple(
    Scheme(*line.split())
    for line in (
        "black charcoal blue sky slate charcoal blue",
        "black charcoal purple pink maroon maroon purple",
        "black charcoal green yellow slate charcoal slate",
        "black charcoal orange yellow maroon maroon red",
        "black charcoal grey silver slate blue sky",
        "charcoal black red orange maroon black maroon",
        "charcoal black grey silver slate black white",
        "charcoal slate sky white blue blue sky",
        "charcoal black magenta pink maroon purple magenta",
        "charcoal black orange yellow maroon black slate",
        "slate grey green yellow charcoal charcoal green",
        "maroon black orange yellow red black red",
        "maroon black grey silver slate charcoal slate",
        "white silver sky white blue blue sky",
        "white silver green yellow slate sky blue",
        "white silver pink white magenta purple pink",
        "silver white maroon red black orange yellow",
        "silver grey slate grey charcoal green yellow",
        "silver white purple pink charcoal black purple",
        "yellow white orange white maroon blue sky",
        "yellow white maroon red black sky white",
        "sky white blue white charcoal charcoal slate",
        "sky white slate silver charcoal blue white",
        "silver white green yellow charcoal blue sky",
        "white silver orange yellow maroon green yellow",
        "green slate maroon orange black blue sky",
        "silver white orange yellow maroon blue white",
        "pink white purple white maroon maroon magenta",
        "white sky blue sky charcoal black blue",
        "white silver red orange maroon charcoal slate",
    )
)
