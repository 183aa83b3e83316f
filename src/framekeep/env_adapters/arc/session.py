"""What the processes that play on one scorecard share, in files that outlast a crash.

Its cookies give access to the card, so they are kept with the user and not in the sweep's folder.
"""

import contextlib
import hashlib
import json
import os
import secrets
from collections.abc import Iterator
from pathlib import Path

import filelock
from pydantic import BaseModel, Field

from framekeep.shared.errors import UsageError
from framekeep.shared.files import replace_file


class OpenGame(BaseModel):
    game_id: str
    last_action: float


class CardSession(BaseModel):
    card_id: str = ""
    mode: str = ""
    key_check: str = ""
    """Tells the key that opened the card from another, and does not reveal it."""
    closed: bool = False
    cookies: dict[str, str] = {}
    cookie_jar: str = Field(default_factory=lambda: secrets.token_hex(16), pattern="^[0-9a-f]+$")
    """The name of the file in `cookie_folder` that holds them."""
    paced_until: float = 0
    """When the requests sent so far would have ended, at the allowed rate."""
    last_action: float = 0
    last_game: str = ""
    playing: dict[str, OpenGame] = {}
    """The games being played now, by their guid."""
    unsent: list[str] = []
    """Plays whose pending action is known not to have reached the game."""

    def check_of(self, key: str) -> str:
        return hashlib.sha256(f"{self.card_id} {key}".encode()).hexdigest()[:8]


def cookie_folder() -> Path:
    state = os.environ.get("XDG_STATE_HOME") or os.environ.get("LOCALAPPDATA")
    return Path(state or Path.home() / ".local" / "state") / "framekeep" / "cookies"


class SessionFile:
    def __init__(self, path: Path | None) -> None:
        """With no path, the session lasts as long as this object."""
        self._path = path
        self._memory = CardSession()

    def read(self) -> CardSession:
        with self.changing() as session:
            return session

    @contextlib.contextmanager
    def changing(self) -> Iterator[CardSession]:
        """The session, which is saved when the block ends. No other process has it meanwhile."""
        if self._path is None:
            yield self._memory
            return
        with filelock.FileLock(self._path.with_suffix(".lock")):
            saved = self._path.read_bytes() if self._path.exists() else b"{}"
            try:
                session = CardSession.model_validate_json(saved)
            except ValueError:
                raise UsageError(
                    f"{self._path} is damaged. Restore it, or use another --out."
                ) from None
            jar = cookie_folder() / f"{session.cookie_jar}.json"
            kept = _read_cookies(jar)
            session.cookies = kept | session.cookies  # Release 0.1.0 had them in the session.
            yield session
            if session.cookies != kept:
                _write_cookies(jar, session.cookies)
            if (changed := session.model_dump_json(exclude={"cookies"})).encode() != saved:
                replace_file(self._path, changed)


def _read_cookies(jar: Path) -> dict[str, str]:
    try:
        return dict(json.loads(jar.read_bytes()))
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (OSError, ValueError, TypeError) as error:
        raise UsageError(f"Cannot read the scorecard's cookies in {jar}: {error}.") from None


def _write_cookies(jar: Path, cookies: dict[str, str]) -> None:
    try:
        if cookies:
            jar.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            replace_file(jar, json.dumps(cookies))
            jar.chmod(0o600)
        else:
            jar.unlink()
    except OSError as error:
        raise UsageError(
            f"Cannot keep the scorecard's cookies in {jar.parent}: {error.strerror}. "
            "Set XDG_STATE_HOME to a folder of your own."
        ) from None
