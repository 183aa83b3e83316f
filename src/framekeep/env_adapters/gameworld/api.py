"""The `window.gameAPI` that a GameWorld page offers, in the page or in one of its frames."""

import time
from collections.abc import Callable

from framekeep.env_adapters.browser.page import TICKS_PER_SECOND, GamePage
from framekeep.env_adapters.gameworld.judges import GameState

_POLL_TICKS = 6
_MENU_POLLS = 5 * TICKS_PER_SECOND // _POLL_TICKS

_VIEW = """(function find(view) {
  try {
    const frames = Array.from({ length: view.length }, (_, index) => view[index]);
    return view.gameAPI ? view : frames.map(find).find(Boolean);
  } catch {}
})(window)"""
_EXISTS = f"() => Boolean({_VIEW})"
_GET_STATE = f"async () => JSON.parse(JSON.stringify((await {_VIEW}?.gameAPI.getState()) ?? null))"
# Not awaited here: a game may finish the call only on an animation frame, or by reloading.
_CALL = f"""(method) => {{
  const view = {_VIEW};
  if (!view) return;
  const call = (view.__framekeepCall = {{ status: "running" }});
  const finish = (ok) => (call.status = ok ? "done" : "failed");
  (async () => view.gameAPI[method]({{}}))().then(
    (result) => finish(result !== false && result?.ok !== false),
    (error) => (reportError(error), finish(false)),
  );
}}"""
_CALL_STATUS = f"() => {_VIEW}?.__framekeepCall?.status ?? 'reloaded'"


class GameApi:
    """The game's clock runs while these methods wait, for at most the page's timeout each."""

    def __init__(self, page: GamePage) -> None:
        self._page = page

    def state(self) -> GameState:
        state = self._page.evaluate(_GET_STATE)
        return state if isinstance(state, dict) else {}

    def start(self) -> None:
        """Bring a page that has just loaded to where the player can act."""
        self._wait_for_api()
        self._call("init")
        # Some games stay in their menu until they are reset.
        for _ in range(_MENU_POLLS):
            if self._actionable():
                return
            self._page.advance(_POLL_TICKS)
        if self.state().get("status") == "menu" and self.reset():
            return
        if not self._wait_until(self._actionable):
            raise self._page.failure(f"The game was not ready to play in {self._page.timeout:g} s.")

    def reset(self) -> bool:
        """Begin a new episode. Returns whether the game did."""
        status = self._call("reset")
        if status == "reloaded":
            self._wait_for_api()
            self._call("init")
        return status in ("done", "reloaded") and self._wait_until(self._actionable)

    def _call(self, method: str) -> str:
        self._page.evaluate(_CALL, method)
        # These ticks draw the new screen, and let a game that reloads on a timer do so.
        self._page.advance(_POLL_TICKS)
        self._wait_until(lambda: self._page.evaluate(_CALL_STATUS) != "running")
        return str(self._page.evaluate(_CALL_STATUS))

    def _wait_for_api(self) -> None:
        if not self._wait_until(lambda: self._page.evaluate(_EXISTS)):
            raise self._page.failure("The game's page has no window.gameAPI.")

    def _actionable(self) -> bool:
        state = self.state()
        return bool(state.get("is_actionable", state.get("status") in ("ready", "playing")))

    def _wait_until(self, condition: Callable[[], bool]) -> bool:
        deadline = time.monotonic() + self._page.timeout
        while not condition():
            if time.monotonic() > deadline:
                return False
            self._page.advance(_POLL_TICKS)
        return True
