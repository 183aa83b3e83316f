"""What the processes that play on one scorecard share. It is a file, so it outlasts a crash."""

import contextlib
import hashlib
from collections.abc import Iterator
from pathlib import Path

import filelock
from pydantic import BaseModel, ValidationError

from framekeep.shared.errors import UsageError
from framekeep.shared.files import replace_file


class Session(BaseModel):
    card_id: str = ""
    mode: str = ""
    key_check: str = ""
    """Tells the key that opened the card from another, and does not reveal it."""
    closed: bool = False
    cookies: dict[str, str] = {}
    paced_until: float = 0
    """When the requests sent so far would have ended, at the allowed rate."""
    last_action: float = 0
    last_game: str = ""
    unsent: list[str] = []
    """Plays whose pending action is known not to have reached the game."""

    def check_of(self, key: str) -> str:
        return hashlib.sha256(f"{self.card_id} {key}".encode()).hexdigest()[:8]


class SessionFile:
    def __init__(self, path: Path | None) -> None:
        """With no path, the session lasts as long as this object."""
        self._path = path
        self._memory = Session()

    def read(self) -> Session:
        with self.changing() as session:
            return session

    @contextlib.contextmanager
    def changing(self) -> Iterator[Session]:
        """The session, which is saved when the block ends. No other process has it meanwhile."""
        if self._path is None:
            yield self._memory
            return
        with filelock.FileLock(self._path.with_suffix(".lock")):
            saved = self._path.read_bytes() if self._path.exists() else b"{}"
            try:
                session = Session.model_validate_json(saved)
            except ValidationError:
                raise UsageError(
                    f"{self._path} is damaged. Restore it, or use another --out."
                ) from None
            yield session
            if (changed := session.model_dump_json()).encode() != saved:
                replace_file(self._path, changed)
