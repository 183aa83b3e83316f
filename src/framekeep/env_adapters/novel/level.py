"""A proven level as the engine plays it: real actions, a budget, and pictures."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from framekeep.env_adapters.arc import responses
from framekeep.env_adapters.demo.board import COLOURS, KEYS, draw_at
from framekeep.env_adapters.novel.board import HERO_SPRITE, WALL, Board, column_and_row
from framekeep.env_adapters.novel.generate import Design
from framekeep.env_adapters.novel.look import BLACK, ICON, WHITE, Look
from framekeep.env_adapters.novel.rules import CLICK, KEY, USE, BoardMove, Referee, Rules
from framekeep.env_adapters.novel.scenery import MARGIN, draw_scenery
from framekeep.env_adapters.novel.screen import BAR_HEIGHT, SIDE, STATUS_HEIGHT, VIEW_HEIGHT
from framekeep.shared.game import Action, Frame, State

USE_KEY = "ACTION5"


class Attempt(NamedTuple):
    board: Board
    actions_left: int
    missed: bool = False
    """Whether nothing took the last action. Only then are the cells that move the hero marked."""


class Level:
    """A `Puzzle`. Every action counts against the budget, and the attempt is lost with the last."""

    def __init__(self, design: Design, rules: Rules, look: Look) -> None:
        self.design = design
        self.start = Attempt(design.start, design.budget)
        self._rules = rules
        self._look = look
        self._view = design.view
        self._referee = Referee(rules, design.mechanics, design.view)
        self._keys: dict[str, BoardMove] = {
            name: (KEY, direction) for name, direction in zip(KEYS, rules.keys, strict=False)
        }
        if rules.takes_use:
            self._keys[USE_KEY] = (USE, 0)

    @cached_property
    def moves(self) -> list[Action]:
        """The keys, and clicks close enough together to reach every cell that is wholly in view."""
        steps = range(0, SIDE, self._look.tile) if self._rules.takes_clicks else ()
        clicks = [Action(responses.CLICK, {"x": x, "y": y}) for y in steps for x in steps]
        return [*map(Action, self._keys), *clicks]

    @cached_property
    def solution(self) -> list[Action]:
        """A shortest one."""
        actions, board = [], self.design.start
        for move in self.design.solution:
            actions.append(self.action(board, move))
            board = self._referee.play(board, move)
        return actions

    def action(self, board: Board, move: BoardMove) -> Action:
        """The action that makes a move on this board."""
        if move[0] == CLICK and (point := self._view.point(board.hero, move[1])):
            return Action(responses.CLICK, {"x": point[0], "y": point[1]})
        return next(Action(name) for name, key in self._keys.items() if key == move)

    def play(self, state: Attempt, action: Action) -> list[Attempt]:
        board, left = state.board, state.actions_left - 1
        move = self._keys.get(action.name)
        if action.name == responses.CLICK:
            cell = self._view.cell(board.hero, action.args["x"], action.args["y"])
            move = None if cell is None else (CLICK, cell)
        film: list[Board] = []
        taken = move in self._referee.moves(board)
        if move and taken:
            board = self._referee.play(board, move, film)
        if film and film[-1]._replace(outcome=board.outcome) == board:
            film.pop()
        if left == 0 and board.outcome is State.PLAYING:
            board = board._replace(outcome=State.GAME_OVER)
        return [*(Attempt(each, left) for each in film), Attempt(board, left, missed=not taken)]

    def outcome(self, state: Attempt) -> State:
        return state.board.outcome

    def draw(self, state: Attempt) -> Frame:
        frame = np.full((SIDE, SIDE), BLACK, dtype=np.uint8)
        top, reach = self._view.screen.top, MARGIN * self._look.tile
        x, y = self._view.origin(state.board.hero)
        world = self._draw_world(state)[reach - y + top :, reach - x :]
        frame[top : top + VIEW_HEIGHT] = world[:VIEW_HEIGHT, :SIDE]
        self._draw_slots(frame, state.board.held)
        self._draw_budget(frame, state.actions_left)
        return frame

    def draw_progress(self, frame: Frame, level: int, levels: int) -> None:
        """A mark for each level in the status strip: done, being played, or still to come."""
        for index in range(levels):
            colour = self._look.bar_colour if index < level else COLOURS["slate"]
            x = 2 + 4 * index
            self._status(frame)[2:5, x : x + 3] = WHITE if index == level else colour

    @cached_property
    def _scenery(self) -> Frame:
        return draw_scenery(self.design.start.ground, self._look)

    @cached_property
    def _pictures(self) -> list[Frame]:
        return [self._look.picture(sprite) for sprite in self._rules.pieces.sprites]

    def _draw_world(self, state: Attempt) -> Frame:
        board, world, tile = state.board, self._scenery.copy(), self._look.tile

        def draw(cell: int, picture: Frame, inset: int = 0) -> None:
            x, y = ((each + MARGIN) * tile + inset for each in column_and_row(cell))
            draw_at(world, x, y, picture)

        for cell, (ground, thing) in enumerate(zip(board.ground, board.things, strict=True)):
            for piece in (ground, thing):
                if piece > WALL:
                    draw(cell, self._pictures[piece])
        hero = self._look.picture(HERO_SPRITE._replace(facing=board.facing))
        draw(board.hero, self._look.fallen(hero) if board.outcome is State.GAME_OVER else hero)
        if board.outcome is State.PLAYING and state.missed:
            marker = self._look.marker()
            for cell in self._rules.movement.routes(board):
                draw(cell, marker, (tile - len(marker)) // 2)
        return world

    def _status(self, frame: Frame) -> Frame:
        return frame[:STATUS_HEIGHT] if self._view.screen.status_on_top else frame[-STATUS_HEIGHT:]

    def _draw_slots(self, frame: Frame, held: bytes) -> None:
        status, sprites = self._status(frame), self._rules.pieces.sprites
        for index, piece in enumerate(held):
            if piece:
                x = SIDE - (index + 1) * (ICON + 2)
                status[:, x : x + ICON + 2] = COLOURS[self._look.scheme.floor]
                draw_at(status, x + 1, 1, self._look.icon(sprites[piece]))

    def _draw_budget(self, frame: Frame, left: int) -> None:
        """Each action takes a column off the bar, or half of one where they would not all fit."""
        bar = frame[-BAR_HEIGHT:] if self._view.screen.status_on_top else frame[:BAR_HEIGHT]
        if self._look.bar_reversed:
            bar = bar[:, ::-1]
        budget = self.design.budget
        pixels_each = BAR_HEIGHT if budget <= SIDE else 1
        order = np.arange(bar.size).reshape(SIDE, BAR_HEIGHT).T
        bar[order < budget * pixels_each] = COLOURS["charcoal"]
        bar[order < left * pixels_each] = self._look.bar_colour
