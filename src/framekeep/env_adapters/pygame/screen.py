"""The display of a game's process: it keeps what the game shows."""

from typing import Any

import numpy as np
import pygame

from framekeep.env_adapters.pygame.clock import FRAME_MS, Timeline
from framekeep.env_adapters.pygame.devices import Devices
from framekeep.shared.game import Frame

_SPINS_PER_FLIP = 20


class Screen:
    """Keeps the last frame shown in each `frame_ms` of game time, unless it is a repeat."""

    def __init__(self, timeline: Timeline, devices: Devices, frame_ms: int) -> None:
        self._timeline = timeline
        self._devices = devices
        self._frame_ms = frame_ms
        self._frames: dict[int, Frame] = {}
        # As they stood after the last flip: the time and the ticks, and the reads of the events.
        self._pace, self._polls = (-1, 0), 0

    def take_frames(self) -> list[Frame]:
        """The frames shown since this was last called."""
        frames, self._frames = list(self._frames.values()), {}
        return [f for i, f in enumerate(frames) if i == 0 or not np.array_equal(f, frames[i - 1])]

    def install(self) -> None:
        show = self._show

        def flip(*rectangles: Any, **named: Any) -> None:
            surface = pygame.display.get_surface()
            if surface is None:
                raise pygame.error("Display mode not set")
            show(surface)

        class Window(pygame.Window):
            def flip(self) -> None:
                show(self.get_surface())

        vars(pygame.display).update(flip=flip, update=flip)
        vars(pygame).update(Window=Window)

    def _show(self, surface: pygame.Surface) -> None:
        timeline, polls = self._timeline, self._devices.polls
        pixels = np.frombuffer(pygame.image.tobytes(surface, "RGB"), np.uint8)
        frame = pixels.reshape(surface.get_height(), surface.get_width(), 3)
        self._frames[timeline.now // self._frame_ms] = frame
        if (timeline.now, timeline.ticks) == self._pace and polls > self._polls:
            # A whole turn of the loop has taken no time: pace it as a monitor would.
            timeline.wait(FRAME_MS)
        else:
            timeline.spin(_SPINS_PER_FLIP)
        self._pace, self._polls = (timeline.now, timeline.ticks), polls
