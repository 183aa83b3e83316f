"""The keyboard, mouse, speakers and display of a game's process."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import pygame
from pygame.event import Event

from framekeep.env_adapters.pygame.clock import FRAME_MS, Timeline
from framekeep.env_adapters.pygame.wire import KEYS
from framekeep.shared.game import Frame

_MODIFIERS = {"shift": pygame.KMOD_LSHIFT, "ctrl": pygame.KMOD_LCTRL, "alt": pygame.KMOD_LALT}
_WAIT_MS = 4


def post(event: Event) -> None:
    with suppress(pygame.error):  # The game has no event queue yet, or never empties it.
        pygame.event.post(event)


class KeyStates:
    """What `pygame.key.get_pressed` returns: indexed by key code."""

    def __init__(self, names: Iterable[str]) -> None:
        self._codes = {_code("K", name) for name in names}

    def __getitem__(self, code: int) -> bool:
        return code in self._codes

    def __iter__(self) -> Iterator[bool]:
        return (index < len(self._codes) for index in range(len(self)))

    def __len__(self) -> int:
        return 512


def _code(prefix: str, name: str) -> int:
    suffix = KEYS[name][0]
    return int(getattr(pygame, f"{prefix}_{suffix if prefix == 'K' else suffix.upper()}"))


class Devices:
    """Gives the player's input to the game both ways: as events, and as state to poll."""

    def __init__(self, timeline: Timeline) -> None:
        self._timeline = timeline
        self._held: dict[str, int] = {}  # Each key, with the time at which it went down.
        self._buttons: set[int] = set()
        self._position = self._last_read = (0, 0)
        # Presses and releases since the game last read its events, and those it found then.
        self._pending: list[tuple[int, Any]] = []
        self._recent: list[tuple[int, Any]] = []
        self.polls = 0

    def key_down(self, name: str) -> None:
        since = self._held[name] = self._timeline.now
        self._pending.append((pygame.KEYDOWN, name))
        self._type(name)
        delay, interval = pygame.key.get_repeat() if pygame.display.get_init() else (0, 0)

        def repeat() -> None:
            if self._held.get(name) == since:
                self._type(name)
                self._timeline.after(interval or delay, repeat)

        if delay:
            self._timeline.after(delay, repeat)

    def key_up(self, name: str) -> None:
        del self._held[name]
        self._pending.append((pygame.KEYUP, name))
        post(self._key_event(pygame.KEYUP, name))

    def move(self, point: tuple[int, int]) -> None:
        shift = (point[0] - self._position[0], point[1] - self._position[1])
        self._position = point
        buttons = _button_states(self._buttons)
        post(Event(pygame.MOUSEMOTION, pos=point, rel=shift, buttons=buttons, touch=False))

    def button_down(self, button: int) -> None:
        self._buttons.add(button)
        self._button_event(pygame.MOUSEBUTTONDOWN, button)

    def button_up(self, button: int) -> None:
        self._buttons.discard(button)
        self._button_event(pygame.MOUSEBUTTONUP, button)

    def install(self) -> None:
        vars(pygame.key).update(
            get_pressed=self._polled(lambda: KeyStates(self._held)),
            get_just_pressed=lambda: KeyStates(self._just(pygame.KEYDOWN)),
            get_just_released=lambda: KeyStates(self._just(pygame.KEYUP)),
            get_mods=self._modifiers,
            get_focused=lambda: True,
        )
        vars(pygame.mouse).update(
            get_pressed=self._polled(
                lambda num_buttons=3, desktop=False: _button_states(self._buttons, num_buttons)
            ),
            get_just_pressed=lambda: _button_states(self._just(pygame.MOUSEBUTTONDOWN), 5),
            get_just_released=lambda: _button_states(self._just(pygame.MOUSEBUTTONUP), 5),
            get_pos=lambda desktop=False: self._position,
            set_pos=self._set_position,
            get_rel=self._movement,
            get_focused=lambda: True,
        )
        vars(pygame.event).update(
            {name: self._pumped(getattr(pygame.event, name)) for name in ("get", "poll", "pump")},
            peek=self._polled(pygame.event.peek),
            wait=self._wait_for_event,
        )
        _silence()

    def _type(self, name: str) -> None:
        event = self._key_event(pygame.KEYDOWN, name)
        post(event)
        if event.unicode and event.unicode.isprintable():
            post(Event(pygame.TEXTINPUT, text=event.unicode))

    def _key_event(self, kind: int, name: str) -> Event:
        typed = KEYS[name][1].upper() if "shift" in self._held else KEYS[name][1]
        key, scancode = _code("K", name), _code("KSCAN", name)
        return Event(kind, key=key, scancode=scancode, mod=self._modifiers(), unicode=typed)

    def _button_event(self, kind: int, button: int) -> None:
        self._pending.append((kind, button))
        post(Event(kind, pos=self._position, button=button, clicks=1, touch=False))

    def _modifiers(self) -> int:
        return sum(bit for name, bit in _MODIFIERS.items() if name in self._held)

    def _just(self, wanted: int) -> list[Any]:
        return [value for kind, value in self._recent if kind == wanted]

    def _set_position(self, *point: Any) -> None:
        x, y = point[0] if len(point) == 1 else point
        self._position = self._last_read = (int(x), int(y))

    def _movement(self) -> tuple[int, int]:
        (x, y), self._last_read = self._last_read, self._position
        return self._position[0] - x, self._position[1] - y

    def _polled(self, read: Callable[..., Any]) -> Callable[..., Any]:
        def polled(*args: Any, **kwargs: Any) -> Any:
            self._timeline.spin()
            return read(*args, **kwargs)

        return polled

    def _pumped(self, read: Callable[..., Any]) -> Callable[..., Any]:
        def pumped(*args: Any, **kwargs: Any) -> Any:
            self.polls += 1
            self._recent, self._pending = self._pending, []
            return read(*args, **kwargs)

        return self._polled(pumped)

    def _wait_for_event(self, timeout: int = 0) -> Event:
        start = self._timeline.now
        while (event := pygame.event.poll()).type == pygame.NOEVENT:
            if 0 < timeout <= self._timeline.now - start:
                break
            self._timeline.wait(_WAIT_MS)
        return event


def _button_states(down: Iterable[int], count: int = 3) -> tuple[bool, ...]:
    return tuple(button in down for button in range(1, count + 1))


def _silence() -> None:
    """Hide how far a sound has played: that follows real time, and would spoil a replay."""
    if pygame.mixer:
        vars(pygame.mixer).update(get_busy=lambda: False)
        vars(pygame.mixer.music).update(
            get_busy=lambda: False,
            get_pos=lambda: -1,
            set_endevent=lambda event_type=0: None,
            fadeout=lambda time: pygame.mixer.music.stop(),
        )


_SPINS_PER_FLIP = 20


class Display:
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
