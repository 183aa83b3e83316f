"""One game in one Chromium: input, a clock that moves when told to, and pictures."""

import asyncio
import base64
import io
import json
import math
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, suppress
from importlib.resources import files
from pathlib import Path
from typing import Any, Literal, TypeGuard
from urllib.parse import urlsplit

import numpy as np
from PIL import Image

from framekeep.env_adapters.browser.chromium import BrowserOptions, find_chromium, switches
from framekeep.env_adapters.browser.copies import Copies
from framekeep.env_adapters.browser.server import ORIGIN, GameServer, headers_for
from framekeep.shared.errors import EndReason, RunStopped, require
from framekeep.shared.game import Frame

require("playwright", "browser")

from playwright.async_api import CDPSession, Error, Page, Route, async_playwright  # noqa: E402

TICKS_PER_SECOND = 60
_STRETCH = 12
_LAUNCH_SECONDS = 120
_CLOSE_SECONDS = 40
_PROBLEMS_KEPT = 10

type Button = Literal["left", "right", "middle"]


class PageError(RunStopped):
    """The page crashed, hung or does not work as a game."""

    def __init__(self, message: str) -> None:
        super().__init__(EndReason.ENVIRONMENT_ERROR, message)


class GamePage:
    """The page of the game in `folder`. `speed` scales the game time that a tick stands for.

    Playwright's asynchronous API runs on a private event loop, because only that API lets a call
    into a page that hangs be given up. Playwright's driver ends Chromium as soon as this process
    is gone, however it went.
    """

    _page: Page
    _devtools: CDPSession

    def __init__(
        self, folder: Path, options: BrowserOptions, size: tuple[int, int], speed: float = 1
    ) -> None:
        self.timeout = options.timeout
        self._folder = folder
        self._options = options
        self._size = size
        self._tick_ms = 1000 * speed / TICKS_PER_SECOND
        self._copies = Copies(folder, options)
        self._runner: asyncio.Runner | None = None
        self._cleanup = AsyncExitStack()
        self._browser_version = ""
        self._crashed = False
        self._blocked_scripts: set[str] = set()
        self._problems: dict[str, None] = {}

    def open(self, address: str, seed: int) -> None:
        """Start a browser with nothing stored, and load `address`, a path inside the folder."""
        self.close()
        self._crashed = False
        self._blocked_scripts.clear()
        self._problems.clear()
        self._runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
        program = find_chromium(self._options.chromium)
        try:
            _outside_any_loop(self._runner.run, self._launch(program, seed))
        except Error as error:
            raise PageError(
                f"{program} did not start ({_first_line(error)}). "
                "Name a working Chromium with --set env.chromium=PATH."
            ) from error
        self.load(address)

    def load(self, address: str) -> None:
        """Load a page afresh. What the game has stored in the browser stays."""

        async def go() -> None:
            # Without the blank page, an address with a #fragment would only scroll.
            await self._page.goto("about:blank")
            await self._page.goto(f"{ORIGIN}/{address}")
            await self._until_ready()

        self._run(go)
        self._copies.require_libraries(self._blocked_scripts)

    def close(self) -> None:
        if runner := self._runner:
            self._runner = None
            _outside_any_loop(self._shut_down, runner)

    def _shut_down(self, runner: asyncio.Runner) -> None:
        with runner, suppress(Error, TimeoutError):
            runner.run(asyncio.wait_for(self._cleanup.aclose(), _CLOSE_SECONDS))

    @property
    def replayable(self) -> bool:
        """False if the page uses other hosts or worker threads, which our clock cannot drive."""
        return not (self._options.allow_hosts or self.evaluate("__framekeep.usesWorkers"))

    @property
    def details(self) -> dict[str, Any]:
        """What the record keeps about the browser."""
        return {"browser": self._browser_version, "page_problems": sorted(self._problems)}

    def failure(self, what: str) -> PageError:
        """An error that says `what`, and what the page itself ran into."""
        problems = "; ".join(list(self._problems)[-3:])
        return PageError(f"{what} The page reported: {problems}" if problems else what)

    def advance(self, ticks: int) -> None:
        """Let game time pass. A page that reloads itself on the way may lose a few ticks."""
        # In short stretches, so that a game which is only slow does not seem to hang.
        for done in range(0, ticks, _STRETCH):
            self.evaluate("count => __framekeep.advance(count)", min(_STRETCH, ticks - done))
        self._copies.require_libraries(self._blocked_scripts)

    def evaluate(self, script: str, argument: Any = None) -> Any:
        """The value of a script, or None if the page was replaced while it ran."""
        return self._run(lambda: self._evaluate(script, argument))

    def key(self, key: str, *, down: bool) -> None:
        keyboard = self._page.keyboard
        self._run(lambda: keyboard.down(key) if down else keyboard.up(key))

    def button(self, button: Button, *, down: bool) -> None:
        mouse = self._page.mouse
        self._run(lambda: mouse.down(button=button) if down else mouse.up(button=button))

    def move(self, x: float, y: float) -> None:
        self._run(lambda: self._page.mouse.move(x, y))

    def scroll(self, right: float, down: float) -> None:
        self._run(lambda: self._page.mouse.wheel(right, down))
        # The page hears of the wheel when the browser next paints, and of the scroll a paint later.
        self.evaluate("() => __framekeep.nextPaint().then(__framekeep.nextPaint)")

    def screenshot(self) -> Frame:
        request = {"format": "png", "optimizeForSpeed": True}
        shot = self._run(lambda: self._devtools.send("Page.captureScreenshot", request))
        return decode_png(shot["data"])

    def _run[T](self, operation: Callable[[], Awaitable[T]]) -> T:
        """Do one thing to the page once it has finished loading, or say why it cannot be done."""

        async def when_ready() -> T:
            async with asyncio.timeout(self.timeout):
                await self._until_ready()
                return await operation()

        if self._runner is None:
            raise PageError("The game's browser is closed.")
        try:
            result: T = _outside_any_loop(self._runner.run, when_ready())
            return result
        except (Error, TimeoutError) as error:
            raise self.failure(self._explain(error)) from error

    def _explain(self, error: Exception) -> str:
        if self._crashed or self._page.is_closed() or "crashed" in str(error):
            return "The game's page crashed. It may have run out of memory."
        if isinstance(error, TimeoutError):
            return (
                f"The game's page hung: no answer in {self.timeout:g} s. "
                "If the game is only slow, raise env.timeout."
            )
        return f"The game's page failed: {_first_line(error)}."

    async def _evaluate(self, script: str, argument: Any = None) -> Any:
        try:
            return await self._page.evaluate(script, argument)
        except Error as error:
            if "context was destroyed" in error.message and not self._page.is_closed():
                return None
            raise

    async def _until_ready(self) -> None:
        while not await self._evaluate("() => window.__framekeep?.ready()"):
            await asyncio.sleep(0.01)

    async def _launch(self, program: Path, seed: int) -> None:
        server = GameServer(self._folder)
        self._cleanup.callback(server.close)
        playwright = await self._cleanup.enter_async_context(async_playwright())
        browser = await playwright.chromium.launch(
            executable_path=program,
            args=switches(server.port, self._options.allow_hosts),
            handle_sigint=False,
            timeout=1000 * _LAUNCH_SECONDS,
        )
        self._browser_version = browser.version
        context = await browser.new_context(
            viewport={"width": self._size[0], "height": self._size[1]},
            locale="en-US",
            timezone_id="UTC",
            service_workers="block",
            accept_downloads=False,
        )
        context.set_default_timeout(0)
        clock = files(__package__).joinpath("clock.js").read_text(encoding="utf-8")
        settings = json.dumps({"seed": seed, "tickMs": self._tick_ms})
        await context.add_init_script(f"{{ const install = {clock} install({settings}); }}")
        await context.route(lambda url: not url.startswith(f"{ORIGIN}/"), self._answer_outside)
        self._page = await context.new_page()
        self._page.on("crash", self._note_crash)
        self._page.on("pageerror", lambda error: self._note(_first_line(error)))
        self._page.on("popup", lambda popup: popup.close())
        self._devtools = await context.new_cdp_session(self._page)
        await self._devtools.send("Animation.enable")
        await self._devtools.send("Animation.setPlaybackRate", {"playbackRate": 0})

    async def _answer_outside(self, route: Route) -> None:
        """Answer a request for another host. What this never sees, the proxy refuses."""
        url = route.request.url
        with suppress(Error):  # The page may have gone meanwhile.
            if file := self._copies.find(url):
                headers = headers_for(file) | {"Access-Control-Allow-Origin": "*"}
                await route.fulfill(body=file.read_bytes(), headers=headers)
            elif self._copies.allows(url):
                await route.continue_()
            else:
                self._note(f"{urlsplit(url).netloc} is blocked (see env.routes, env.allow_hosts)")
                if route.request.resource_type == "script":
                    self._blocked_scripts.add(url)
                await route.abort("blockedbyclient")

    def _note_crash(self, _: Page) -> None:
        self._crashed = True

    def _note(self, problem: str) -> None:
        if len(self._problems) < _PROBLEMS_KEPT:
            self._problems[problem] = None


def _outside_any_loop[A, T](work: Callable[[A], T], argument: A) -> T:
    """A thread whose event loop is running, as a notebook's is, cannot run the page's loop too."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(work, argument).result()
    return work(argument)


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0][:200]


def decode_png(data: str) -> Frame:
    """The RGB pixels of a PNG in base 64."""
    with Image.open(io.BytesIO(base64.b64decode(data))) as picture:
        return np.array(picture.convert("RGB"))


def is_number(value: object) -> TypeGuard[float]:
    """Whether this is a finite number."""
    return isinstance(value, int | float) and not isinstance(value, bool) and math.isfinite(value)
