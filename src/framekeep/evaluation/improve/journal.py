"""`search.json`: what a search cannot read from its runs.

With the runs it decides every step, so a search is resumed by going through it again from the
start, which plays and asks nothing that it has before.
"""

from pathlib import Path

from pydantic import BaseModel, ValidationError

from framekeep.agent.lifecycle.recorded import as_recorded
from framekeep.evaluation.improve.candidates import CandidateEdit
from framekeep.evaluation.improve.request import SETS, SearchRequest
from framekeep.evaluation.sweep.folders import has_begun
from framekeep.memory.database import find_runs
from framekeep.shared.errors import FramekeepError, UsageError
from framekeep.shared.files import read_text, replace_file
from framekeep.shared.messages import Usage
from framekeep.shared.settings import IDENTITY, LIMIT, completed, settings_of_kind

JOURNAL = "search.json"
MAX_BYTES = 100_000_000


class Proposal(BaseModel):
    parent: str
    games: list[str]
    causes: dict[str, str]
    """The critic's, by run."""
    remedy: str
    edit: CandidateEdit
    refusal: str = ""
    """Why a new tool did not run on the recorded inputs."""


class SearchEnding(BaseModel):
    """Why the search ended, and under which limits. Only other limits take it up again."""

    why: str
    max_plays: int
    max_total_cost: float | None


class Journal(BaseModel):
    games: dict[str, list[str]]
    repeats: int
    settings: dict[str, object]
    proposals: dict[int, Proposal] = {}
    """By round."""
    usage: dict[str, list[Usage]] = {}
    """Of each request to the proposer and to the critic."""
    ending: SearchEnding | None = None
    tested: list[str] = []
    """The candidates that have been compared with the start on the test games."""

    def save(self, out: Path) -> None:
        replace_file(out / JOURNAL, self.model_dump_json(indent=1))


def open_journal(request: SearchRequest) -> Journal:
    """The stored journal, or a new one. Raises UsageError if the folder holds another search."""
    path = request.out / JOURNAL
    asked = Journal(
        games={name: list(games) for name, games in request.games.items()},
        repeats=request.options.repeats,
        settings=as_recorded(request.start),
    )
    if not path.exists():
        if begun_runs(request.out):
            raise UsageError(f"{request.out} holds runs and no {JOURNAL}. Give another --out.")
        return asked
    try:
        stored = Journal.model_validate_json(read_text(path, MAX_BYTES))
    except ValidationError as error:
        raise FramekeepError(
            f"Cannot read {path} ({error.errors()[0]['msg']}). Restore it, or give another --out."
        ) from None
    if not stored.proposals and not begun_runs(request.out):
        return asked
    then, now = _identity(stored), _identity(asked)
    if changed := [key for key in now if then.get(key) != now[key]]:
        raise UsageError(
            f"{request.out} holds another search: {changed[0]} was {then.get(changed[0])!r:.80}, "
            f"not {now[changed[0]]!r:.80}. Give the same to go on with it, or another --out."
        )
    return stored


def begun_runs(out: Path) -> list[Path]:
    sweeps = [out / name for name in SETS if (out / name).is_dir()]
    return [run for sweep in sweeps for run in find_runs(sweep) if has_begun(run)]


def _identity(journal: Journal) -> dict[str, object]:
    """What the scores depend on. A run itself says whether its `request` may be mended."""
    settings = completed(journal.settings)
    deciding = sorted(settings_of_kind(IDENTITY, LIMIT) - {"request"})
    games = {f"the {name} set": games for name, games in journal.games.items()}
    return {**games, "repeats": journal.repeats, **{key: settings[key] for key in deciding}}
