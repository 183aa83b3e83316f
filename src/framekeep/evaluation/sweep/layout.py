"""The subfolder of a sweep that each run gets. Whatever was asked for before keeps its place."""

import contextlib
import hashlib
import os
import re
import sqlite3
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from framekeep.agent.lifecycle.recorded import differences
from framekeep.env_adapters.registry import short_name
from framekeep.evaluation.sweep.folders import MANIFEST, StoredJob, has_begun
from framekeep.memory.database import DATABASE
from framekeep.memory.record import Record
from framekeep.memory.schema import Header, Mark
from framekeep.shared.errors import FramekeepError, UsageError
from framekeep.shared.settings import IDENTITY, PLUMBING, Settings, completed, settings_of_kind


class PlayerKey(NamedTuple):
    """What tells the players of one sweep apart."""

    arm: str | None
    model: str
    preset: str


def key_of(settings: Settings | Mapping[str, Any]) -> PlayerKey:
    values = vars(settings) if isinstance(settings, Settings) else settings
    return PlayerKey(values.get("arm"), values["model"], values["preset"])


def moved_runs(jobs: Mapping[Path, StoredJob], unlisted: Iterable[Path]) -> dict[Path, Path]:
    """For each job whose folder holds no run, the one of the `unlisted` that holds it now.

    Of several copies it is the furthest.
    """
    absent = {folder: job for folder, job in jobs.items() if not (folder / DATABASE).exists()}
    found = []
    for folder in unlisted if absent else ():
        # A damaged run is reported where it is scored.
        with contextlib.suppress(FramekeepError, sqlite3.Error), Record(folder) as record:
            found.append((record.last_turn, folder, record.header))
    moved = {}
    for _, folder, header in sorted(found, key=lambda run: -run[0]):
        if old := next((old for old in absent if _is_run_of(absent[old], header)), None):
            moved[old] = folder
            del absent[old]
    return moved


def _is_run_of(job: StoredJob, header: Header) -> bool:
    if header.env != job.env or Mark.FORKED in header.marks:
        return False
    asked, played = completed(job.settings), completed(header.settings)
    same = all(asked[name] == played[name] for name in settings_of_kind(IDENTITY))
    return same and played["arm"] in (None, asked["arm"])


def renamed_runs(out: Path, manifest: Mapping[str, StoredJob]) -> dict[str, str]:
    """For each run of the manifest whose folder was renamed within `out`, its present name."""
    jobs = {out / name: job for name, job in manifest.items()}
    moved = moved_runs(jobs, _unlisted_runs(out, jobs))
    return {
        name: moved[out / name].relative_to(out).as_posix()
        for name in manifest
        if out / name in moved
    }


def _unlisted_runs(out: Path, listed: Container[Path]) -> Iterator[Path]:
    for folder, folders, files in out.walk():
        folders.sort()
        if folder != out and (DATABASE in files or MANIFEST in files):
            folders.clear()
            if DATABASE in files and folder not in listed:
                yield folder


def adopted_by_arms(
    earlier: Mapping[str, StoredJob], players: Sequence[Settings]
) -> dict[str, StoredJob]:
    """The manifest, in which a new arm has the jobs of a player without one that is set the same.

    So a sweep that is rewritten with arms pays for no run twice.
    """
    jobs = dict(earlier)
    known = {key_of(job.settings) for job in jobs.values()}
    harmless = settings_of_kind(PLUMBING) - {"base_url"}
    for player in players:
        if key_of(player) in known:
            continue
        unnamed = key_of(player)._replace(arm=None)
        own = {name: job for name, job in jobs.items() if key_of(job.settings) == unnamed}
        firsts = (job for job in own.values() if job.repeat == 1)
        if any(differences(player, job.settings).keys() <= harmless for job in firsts):
            for name, job in own.items():
                jobs[name] = replace(job, settings={**job.settings, "arm": player.arm})
    return jobs


def withdrawn_runs(
    out: Path, earlier: Mapping[str, StoredJob], games: Mapping[PlayerKey, Sequence[str]]
) -> list[str]:
    """The runs of players that new ones replace, as when a mistyped model is corrected.

    Raises UsageError if such a player has begun to play, unless it is of another arm.
    """
    asked = {env for envs in games.values() for env in envs}
    before = dict.fromkeys(key_of(job.settings) for job in earlier.values() if job.env in asked)
    new = [player for player in games if player not in before]
    withdrawn = []
    for old in [player for player in before if new and player not in games]:
        names = [name for name, job in earlier.items() if key_of(job.settings) == old]
        if not any(has_begun(out / name) for name in names):
            withdrawn += names
        elif successor := next((player for player in new if player.arm == old.arm), None):
            changes = "; ".join(
                f"{what} was {then!r}, not {now!r}"
                for what, then, now in zip(old._fields, old, successor, strict=True)
                if then != now
            )
            if old.arm:
                raise UsageError(
                    f"{out} holds other runs of the arm {old.arm!r}: {changes}. Give the same "
                    "settings to go on with them, or give the new arm another name."
                )
            raise UsageError(
                f"{out} holds other runs: {changes}. Give the same settings to go on "
                "with them, name both to add one, or give another --out."
            )
    return withdrawn


def parts(
    earlier: Mapping[str, StoredJob], games: Mapping[PlayerKey, Sequence[str]]
) -> dict[tuple[PlayerKey, str], str]:
    """The subfolder for each player and game. It is empty for a sweep's only player."""
    places = {(key_of(job.settings), job.env): job.part for job in earlier.values()}
    usual = {player: part for (player, _), part in places.items()}
    taken = {(part.casefold(), env) for (_, env), part in places.items()}
    for player, envs in games.items():
        slug = _slug(player, alone=sum(other.arm == player.arm for other in games) == 1)
        choices = usual.get(player, "" if len(games) == 1 and not player.arm else slug), slug
        for env in envs:
            if (player, env) not in places:
                free = (part for part in choices if (part.casefold(), env) not in taken)
                places[player, env] = next(free, _distinct(slug, repr(player)))
                taken.add((places[player, env].casefold(), env))
    return places


def folder_names(earlier: Mapping[str, StoredJob], envs: Sequence[str]) -> dict[str, str]:
    """A new version of a game gets the old one's folder, where it is then refused."""
    kept = {
        job.env: Path(name).name
        for name, job in earlier.items()
        if job.repeat == 1 and Path(name).name.startswith(f"{job.env.partition(':')[0]}-")
    }
    names = {env: kept[env] for env in envs if env in kept}
    taken = {name.casefold() for name in names.values()}
    for env in envs:
        if env not in names:
            short = short_name(env)
            names[env] = _distinct(short, env) if short.casefold() in taken else short
            taken.add(short.casefold())
    return names


def _slug(player: PlayerKey, *, alone: bool) -> str:
    words = [player.arm] if player.arm else []
    if not (player.arm and alone):
        words += [player.model] if player.preset == "default" else [player.model, player.preset]
    slug = re.sub(r"[^\w.]+", "-", "-".join(words))[-80:].strip("-.")
    reserved = slug.casefold() in ("", MANIFEST, DATABASE)
    return _distinct("arm", repr(player)) if reserved else slug


def _distinct(name: str, identity: str) -> str:
    return f"{name}-{hashlib.sha256(os.fsencode(identity)).hexdigest()[:6]}"
