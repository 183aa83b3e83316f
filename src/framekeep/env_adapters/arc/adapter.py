"""ARC-AGI-3 games (`arc:NAME`), from a folder, downloaded on first use, or on a server."""

import hashlib
import logging
import shutil
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

from framekeep.env_adapters.arc import library, toolkit, traces
from framekeep.env_adapters.arc.library import LocalGame
from framekeep.env_adapters.arc.options import EngineOptions, read_arc_options
from framekeep.env_adapters.arc.rules import SPEC, EngineGame
from framekeep.env_adapters.protocol import Environment
from framekeep.shared.errors import FramekeepError, UsageError, unknown
from framekeep.shared.secrets import without_secrets
from framekeep.shared.settings import Settings

PUBLIC_SET_SIZE = 25
_HAS_ALL = "all-downloaded"
"""A file that says that the download folder holds all that the server once listed."""

log = logging.getLogger(__name__)

recorded_games = traces.recorded_games
recorded_actions = traces.recorded_actions


def resolve(name: str, settings: Settings) -> list[str]:
    if read_arc_options(settings).online:
        from framekeep.env_adapters.arc import remote

        return remote.resolve(name, settings)
    games = find_games(name, settings.games_dir)
    for game in games:
        if game.superseded:
            log.warning("warning: arc:%s is an older version, with no known baselines.", game.id)
    return [game.id for game in games]


def make(name: str, settings: Settings) -> Environment:
    options = read_arc_options(settings)
    if options.online:
        from framekeep.env_adapters.arc import remote

        return remote.RemoteGame(name, settings)
    [game] = find_games(name, settings.games_dir)
    return options.rendered(local_game(game))


def local_game(game: LocalGame) -> EngineGame:
    sources = b"".join(path.read_bytes() for path in sorted(game.folder.glob("*.py")))
    digest = hashlib.sha256(sources.replace(b"\r\n", b"\n")).hexdigest()[:12]
    spec = replace(
        SPEC, baselines=game.baselines, version=game.id, details={"source_sha256": digest}
    )
    return EngineGame(partial(toolkit.start_local, game.metadata, game.folder), spec)


def without_version(name: str) -> str:
    return name.partition("-")[0]


def list_games(settings: Settings) -> dict[str, str]:
    found = library.scan(settings.games_dir or library.download_folder())
    return {
        game.id: f"{len(game.baselines)} levels, {sum(game.baselines)} human actions"
        for game in (library.select(found, "all") if settings.games_dir else found)
    }


def offline(settings: Settings) -> Settings:
    local = {key: value for key, value in settings.env.items() if key in EngineOptions.model_fields}
    return settings.model_copy(update={"env": local, "scorecard": None})


def find_games(name: str, games_dir: Path | None) -> list[LocalGame]:
    """The games that `name` stands for. Only without `games_dir` is anything downloaded."""
    if games_dir is None:
        return _cached_or_downloaded(name.lower())
    games = library.games_in(games_dir)
    if not (found := library.select(games, name)):
        known = [f"arc:{game.id if '-' in name else game.name}" for game in games]
        raise UsageError(unknown(f"game in {games_dir}:", f"arc:{name}", dict.fromkeys(known)))
    return found


def _cached_or_downloaded(name: str) -> list[LocalGame]:
    folder = library.download_folder()
    games = library.scan(folder)
    found = library.select([game for game in games if game.id == name or not game.superseded], name)
    listed_before = name == "all" and (folder / _HAS_ALL).exists()
    if found and (name != "all" or (listed_before and len(found) >= PUBLIC_SET_SIZE)):
        return found
    try:
        _download(name, folder, {game.id for game in games})
    except (FramekeepError, OSError) as error:
        if not (found and listed_before):
            raise UsageError(
                f"Could not download arc:{name} ({without_secrets(str(error))}). Check the name "
                "and the network, or give --games-dir a folder that holds the games."
            ) from error
    found = find_games(name, folder)
    if name == "all" and len(found) < PUBLIC_SET_SIZE:
        log.warning(
            "warning: arc:all has %d of the %d public games. The server may list only a few to a "
            "user with no key: set ARC_API_KEY.",
            len(found),
            PUBLIC_SET_SIZE,
        )
    return found


def _download(name: str, folder: Path, have: set[str]) -> None:
    """A game appears in `folder` only when all its files have arrived."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        toolkit.download(name, Path(scratch), have)
        for game in library.scan(Path(scratch)):
            target = folder / game.folder.relative_to(scratch)
            if not target.exists():
                target.parent.mkdir(exist_ok=True)
                shutil.move(game.folder, target)
    if name == "all":
        (folder / _HAS_ALL).touch()
