"""Local copies of what a page loads from other hosts: npm packages, and the user's own routes."""

import json
import re
import shlex
from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatch
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote, urlsplit

from framekeep.env_adapters.browser.chromium import BrowserOptions
from framekeep.env_adapters.browser.server import file_inside
from framekeep.shared.errors import UsageError
from framekeep.shared.files import expanded

_WORD = r"\w[\w.-]*"
_NPM = re.compile(
    rf"(?:unpkg\.com|cdn\.jsdelivr\.net/npm)/(?P<name>(?:@{_WORD}/)?{_WORD})"
    rf"(?:@(?P<version>{_WORD}))?(?:/(?P<path>.*))?",
    re.ASCII,
)
_CDNJS = re.compile(
    rf"cdnjs\.cloudflare\.com/ajax/libs/(?P<name>{_WORD})/(?P<version>{_WORD})/(?P<path>.+)",
    re.ASCII,
)
_NPM_NAMES = {"p5.js": "p5", "three.js": "three", "lodash.js": "lodash"}


@dataclass(frozen=True)
class _PackageFile:
    """What the address of a file on a CDN says about it."""

    name: str
    version: str
    path: str

    @property
    def alias(self) -> str:
        """The package's folder. It names the version, so that several can be installed."""
        return f"{self.name.lstrip('@').replace('/', '-')}-{self.version}".lower()


class Copies:
    """Finds the local file that stands in for an address."""

    def __init__(self, game: Path, options: BrowserOptions) -> None:
        self._options = options
        self._routes = {url: game / expanded(path) for url, path in options.routes.items()}
        for url, path in self._routes.items():
            if not path.exists():
                raise UsageError(f"Setting env.routes sends {url} to {path}, which does not exist.")

    def find(self, url: str) -> Path | None:
        for prefix in sorted(self._routes, key=len, reverse=True):
            if url.startswith(prefix):
                target, rest = self._routes[prefix], urlsplit(url.removeprefix(prefix)).path
                return target if target.is_file() else file_inside(target, unquote(rest))
        wanted = _package_file(url)
        if wanted and self._folder_of(wanted).is_dir():
            return _find_in_package(self._folder_of(wanted), wanted.path)
        return None

    def allows(self, url: str) -> bool:
        """Whether the user lets the page fetch this address from its own host."""
        parts = urlsplit(url)
        names = (parts.hostname or "", parts.netloc)
        return any(fnmatch(name, host) for host in self._options.allow_hosts for name in names)

    def require_libraries(self, scripts: Iterable[str]) -> None:
        """Raise UsageError, with the command that installs them, if any of these has no copy."""
        wanted = (_package_file(url) for url in scripts if not (self.allows(url) or self.find(url)))
        missing = {
            f"{file.alias}@npm:{file.name}@{file.version}"
            for file in wanted
            if file and not self._folder_of(file).is_dir()
        }
        if missing:
            command = ["npm", "install", "--ignore-scripts", "--prefix", self._options.libraries]
            raise UsageError(
                "The game loads libraries from a CDN, and games are played offline. Copy them once "
                f"with: {shlex.join(map(str, [*command, *sorted(missing)]))}"
            )

    def _folder_of(self, file: _PackageFile) -> Path:
        return self._options.libraries / "node_modules" / file.alias


def check_libraries(folders: Iterable[Path], options: BrowserOptions, page: str) -> None:
    """Raise UsageError unless each library in the games' script tags has a local copy."""
    parser = _ScriptTags()
    copies = []
    for folder in folders:
        parser.reset()
        parser.feed((folder / page).read_text(encoding="utf-8", errors="replace"))
        copies.append(Copies(folder, options))
    # One message names the libraries of all the games, so that one command installs them.
    for of_one_game in copies:
        of_one_game.require_libraries(parser.sources)


class _ScriptTags(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.sources: list[str] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag == "script" and (source := dict(attrs).get("src")):
            self.sources.append(source.strip())


def _package_file(url: str) -> _PackageFile | None:
    address = unquote(re.split(r"[?#]", url)[0].partition("//")[2])
    if match := _NPM.fullmatch(address):
        return _PackageFile(match["name"], match["version"] or "latest", match["path"] or "")
    if match := _CDNJS.fullmatch(address):
        version = re.sub(r"^r(\d+)$", r"0.\1.0", match["version"])  # three.js r128 is 0.128.0
        return _PackageFile(_NPM_NAMES.get(match["name"], match["name"]), version, match["path"])
    return None


def _find_in_package(package: Path, path: str) -> Path | None:
    if not path:
        about = json.loads((package / "package.json").read_bytes())
        entries = (about.get(key) for key in ("unpkg", "jsdelivr", "browser", "main"))
        path = next((e for e in entries if isinstance(e, str)), "index.js").removeprefix("./")
    # cdnjs leaves out a package's build folder, and CDNs make up ".min" files that it lacks.
    for name in (path, path.replace(".min.", ".")):
        for folder in ("", "dist", "build", "lib"):
            if file := file_inside(package, f"{folder}/{name}"):
                return file
    return None
