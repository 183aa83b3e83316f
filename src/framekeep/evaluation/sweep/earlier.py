"""What a sweep's jobs take from its earlier runs, so that all of them pool as one setup."""

import contextlib
import sqlite3
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from framekeep.agent.lifecycle.recorded import continuing, same_identity
from framekeep.agent.lifecycle.resume import never_began
from framekeep.evaluation.sweep.folders import StoredJob
from framekeep.evaluation.sweep.layout import key_of
from framekeep.memory.database import DATABASE
from framekeep.memory.record import Record
from framekeep.memory.schema import PROMPT
from framekeep.shared.errors import FramekeepError
from framekeep.shared.settings import Settings


def following_earlier_runs(
    player: Settings, out: Path, manifest: Mapping[str, StoredJob], names: Iterable[str]
) -> Settings:
    """The player's settings, for going on as the runs that were asked of it before.

    `names` are the folders of its present jobs, which may hold runs that the manifest lacks.
    """
    asked = {
        name: job.settings
        for name, job in manifest.items()
        if key_of(job.settings) == key_of(player)
    }
    recorded: list[Mapping[str, Any]] = []
    follows: dict[bool, Path] = {}  # A game and a question, as the two are worded differently.
    for name in dict.fromkeys([*asked, *names]):
        if not (out / name / DATABASE).exists():
            continue
        # A damaged run is reported where it is played or scored.
        with contextlib.suppress(FramekeepError, sqlite3.Error), Record(out / name) as record:
            header = record.header
            if header.spec.still in follows or never_began(record):
                continue
            if same_identity(player, header.settings):
                recorded.append(header.settings)
                if record.get(PROMPT) is not None:
                    follows[header.spec.still] = (out / name).absolute()
    for settings in (*recorded, *asked.values()):
        if same_identity(player, settings):
            continued = continuing(player, settings)
            return continued.model_copy(update={"follows": tuple(follows.values())})
    return player
