"""A whole generated game, and its rules in words."""

from collections.abc import Iterator
from functools import lru_cache

from framekeep.env_adapters.demo.board import KEYS
from framekeep.env_adapters.novel.board import DIRECTION_NAMES, HERO, PIT
from framekeep.env_adapters.novel.dice import Dice
from framekeep.env_adapters.novel.generate import generate
from framekeep.env_adapters.novel.level import Level
from framekeep.env_adapters.novel.look import Look
from framekeep.env_adapters.novel.mechanics.base import Mechanic


class NovelGame:
    def __init__(self, seed: int) -> None:
        self.rules, self.screen, designs = generate(seed)
        self.look = Look(Dice(f"{seed} look"), self.rules.pieces.sprites, self.screen.tile)
        self.levels = [Level(design, self.rules, self.look) for design in designs]

    def describe(self) -> Iterator[str]:
        """The lines of its rules, with what each piece looks like, and of its levels."""
        rules = self.rules
        hero, pit = (self.look.words(rules.pieces.sprites[piece]) for piece in (HERO, PIT))
        yield f"The hero is the {hero}. Tiles are {self.screen.tile} pixels wide."
        yield f"An attempt is lost in a pit ({pit}), or when the bar of actions runs out."
        if rules.keys:
            names = (DIRECTION_NAMES[direction] for direction in rules.keys)
            yield f"Keys: {', '.join(map(' '.join, zip(KEYS, names, strict=True)))}."
        else:
            yield "There are no keys. A click on the hero lets a turn pass."
            yield "After a click that nothing takes, dots mark the cells that move the hero."
        for mechanic in [rules.goal, rules.seal, *rules.mechanics]:
            yield ""
            yield f"{mechanic.name()} ({mechanic.family}): {mechanic.rule}"
            yield from self._legend(mechanic)
        yield ""
        for number, level in enumerate(self.levels, 1):
            design = level.design
            names = (mechanic.name() for mechanic in [rules.movement, *design.mechanics])
            yield (
                f"Level {number}: {', '.join(names)}. Shortest solution {len(design.solution)}, "
                f"budget {design.budget}.{' It scrolls.' if design.view.scrolls else ''}"
            )

    def _legend(self, mechanic: Mechanic) -> Iterator[str]:
        pieces = self.rules.pieces
        looks: dict[str, list[str]] = {}
        for name, sprite, owner in zip(pieces.names, pieces.sprites, pieces.owners, strict=True):
            if owner is mechanic:
                looks.setdefault(name, []).append(self.look.words(sprite))
        for name, words in looks.items():
            yield f"  {name}: {', '.join(dict.fromkeys(words))}"


@lru_cache(maxsize=4)
def novel_game(seed: int) -> NovelGame:
    """The game of a seed. It holds no state of play, so runs may share it."""
    return NovelGame(seed)
