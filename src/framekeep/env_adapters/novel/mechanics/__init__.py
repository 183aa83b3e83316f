"""The library. To add a mechanic, write its class in its family's file and list it there."""

from framekeep.env_adapters.novel.mechanics import clicks, goals, movement, movers, objects, states
from framekeep.env_adapters.novel.mechanics.base import Goal, Mechanic, Movement

MOVEMENTS: tuple[type[Movement], ...] = movement.MECHANICS
OTHERS: tuple[type[Mechanic], ...] = (
    *objects.MECHANICS,
    *movers.MECHANICS,
    *states.MECHANICS,
    *clicks.MECHANICS,
)
GOALS: tuple[type[Goal], ...] = goals.GOALS
