"""The ARC games on disk: a folder laid out as the toolkit's `environment_files`."""

import json
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from framekeep.shared.errors import UsageError

MAX_METADATA_BYTES = 1_000_000
_VERSION = re.compile("[0-9a-f]{8}")
_DEPTHS = ("metadata.json", "*/metadata.json", "*/*/metadata.json", "*/*/*/metadata.json")


@dataclass(frozen=True)
class LocalGame:
    id: str
    """With its version, as in "ab12-0123abcd"."""
    folder: Path
    baselines: Sequence[int]
    metadata: dict[str, Any]
    superseded: bool = False
    """The server had a newer version when this one was downloaded by its id."""

    @property
    def name(self) -> str:
        return self.id.partition("-")[0]


def download_folder() -> Path:
    """Where games go when no folder is given."""
    cache = os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA")
    return Path(cache or Path.home() / ".cache") / "framekeep" / "environment_files"


def scan(folder: Path) -> list[LocalGame]:
    """The games below `folder`, by name, the newest version of each last."""
    games = [_read(path) for pattern in _DEPTHS for path in folder.glob(pattern)]
    return sorted((game for game in games if game), key=_age_order)


def _age_order(game: LocalGame) -> tuple[str, bool, str, str]:
    return game.name, not game.superseded, str(game.metadata.get("date_downloaded", "")), game.id


def select(games: Sequence[LocalGame], name: str) -> list[LocalGame]:
    """The games that "all", a name or a full id stands for: one version of each."""
    named = [game for game in games if name.lower() in ("all", game.name.lower(), game.id.lower())]
    return list({game.name: game for game in named}.values())


def at_hand(game_id: str, games_dir: Path | None) -> LocalGame | None:
    """The game, if it is in `games_dir` or else was downloaded before. Nothing is downloaded."""
    found = select(games_in(games_dir) if games_dir else scan(download_folder()), game_id)
    return found[0] if found and game_id.lower() != "all" else None


def games_in(games_dir: Path) -> list[LocalGame]:
    """The games in a folder that the user named, which must hold some."""
    if games := scan(games_dir):
        return games
    problem = "holds no ARC game" if games_dir.is_dir() else "is not a folder"
    raise UsageError(
        f"{games_dir} {problem}. Give --games-dir the toolkit's environment_files folder "
        "(GAME/VERSION/metadata.json), or leave it out."
    )


def _read(path: Path) -> LocalGame | None:
    try:
        if path.stat().st_size > MAX_METADATA_BYTES:
            raise ValueError(f"it is larger than {MAX_METADATA_BYTES:,} bytes")
        metadata = json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError) as error:
        raise UsageError(f"Cannot read {path}: {error}. Download that game again.") from error
    if not isinstance(metadata, dict) or "game_id" not in metadata:
        return None
    baselines = metadata.get("baseline_actions") or []
    if not isinstance(baselines, list) or not all(type(n) is int and n > 0 for n in baselines):
        raise UsageError(f"In {path}, baseline_actions must be a list of positive whole numbers.")
    game_id, folder = str(metadata["game_id"]), path.parent
    name, _, version = game_id.partition("-")
    in_layout = folder.parent.name == name and _VERSION.fullmatch(folder.name)
    if in_layout and version and version != folder.name:
        # Asked for an older version, the toolkit stores its source with the newest's metadata.
        return LocalGame(f"{name}-{folder.name}", folder, [], metadata, superseded=True)
    return LocalGame(game_id, folder, baselines, metadata)
