"""The browser: the settings of every browser game, finding a Chromium, and its switches."""

import shutil
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from framekeep.shared.errors import UsageError, require
from framekeep.shared.files import expanded
from framekeep.shared.validation import CommaSeparated


def _absolute(path: Path) -> Path:
    if not expanded(path).is_absolute():
        raise ValueError("give a full path, so that the run can be resumed from any folder")
    return expanded(path)


def _program(name: str) -> str:
    return name if Path(name).name == name else str(_absolute(Path(name)))


type _Host = Annotated[str, Field(pattern=r"^(\*\.)?[A-Za-z0-9.-]+(:\d+)?$")]


class BrowserOptions(BaseModel):
    """docs/browser-games.md explains each."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True
    )

    chromium: Annotated[str, AfterValidator(_program)] | None = None
    libraries: Annotated[Path, AfterValidator(_absolute)] = Field(
        Path("~/.cache/framekeep/libraries"), validate_default=True
    )
    routes: dict[Annotated[str, Field(pattern=r"^https?://")], Path] = {}
    allow_hosts: Annotated[tuple[_Host, ...], CommaSeparated] = ()
    timeout: float = Field(60, gt=0)


_USUAL = (
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
    "chrome",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    "C:/Program Files/Google/Chrome/Application/chrome.exe",
)

# Drawn in software and all at once, a picture depends on neither the graphics card nor timing.
_SAME_PIXELS = (
    "--use-angle=swiftshader",
    "--enable-unsafe-swiftshader",
    "--disable-gpu-compositing",
    "--disable-gpu-rasterization",
    "--disable-accelerated-2d-canvas",
    "--disable-partial-raster",
    "--disable-checker-imaging",
    "--disable-threaded-animation",
    "--disable-smooth-scrolling",
    "--disable-lcd-text",
)


def find_chromium(chosen: str | None = None) -> Path:
    """The program `chosen`, or else a Chromium or Chrome that is installed, or Playwright's own.

    Raises UsageError if there is none, or if Playwright, which drives it, is not installed.
    """
    require("playwright", "browser")
    if chosen:
        if found := shutil.which(expanded(chosen)):
            return Path(found)
        raise UsageError(f"Setting env.chromium = {chosen!r} is not a program. Give its full path.")
    for name in _USUAL:
        if found := shutil.which(name):
            return Path(found)
    # Playwright's blocking API refuses a thread that has a running event loop.
    with ThreadPoolExecutor(1) as pool:
        own = pool.submit(_playwrights_own).result()
    if not own.is_file():
        raise UsageError(
            "No Chromium was found. Install Chromium or Chrome, run `playwright install chromium`, "
            "or name one with --set env.chromium=PATH."
        )
    return own


def _playwrights_own() -> Path:
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        return Path(playwright.chromium.executable_path)


def switches(proxy_port: int, allowed_hosts: Sequence[str]) -> list[str]:
    """Chromium's switches: all traffic but that for `allowed_hosts` goes to a loopback proxy."""
    names = [host.partition(":")[0] for host in allowed_hosts]
    lookups = ["MAP * ~NOTFOUND", *(f"EXCLUDE {name}" for name in ["127.0.0.1", *names])]
    return [
        *_SAME_PIXELS,
        f"--proxy-server=http://127.0.0.1:{proxy_port}",
        # Without <-loopback>, a page could reach the other servers on this machine.
        f"--proxy-bypass-list={';'.join(['<-loopback>', *allowed_hosts])}",
        f"--host-resolver-rules={', '.join(lookups)}",
        # Chrome and its headless shell spell this switch differently.
        "--webrtc-ip-handling-policy=disable_non_proxied_udp",
        "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    ]
