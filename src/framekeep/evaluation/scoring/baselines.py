"""Human baselines: made from people's runs, written as CSV, and read back for scoring."""

import csv
import io
import statistics
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from framekeep.evaluation.copies import without_copies
from framekeep.evaluation.scoring.scores import level_actions
from framekeep.memory.record import Record
from framekeep.memory.schema import Header
from framekeep.shared.errors import UsageError
from framekeep.shared.files import read_text

HUMAN = "human"
"""The `model` of a run that a person played."""
COLUMNS = ("game_id", "level", "human_actions")

type Baselines = Mapping[str, Sequence[int]]
"""For each game id, the actions of its levels in order."""


@dataclass
class HumanPlays:
    """People's runs of one game."""

    by_level: list[list[int]] = field(default_factory=list)
    """For each level, the actions of everyone who completed it."""
    runs: int = 0

    @property
    def baselines(self) -> list[int]:
        """The upper median of each level that anyone completed."""
        return [max(1, statistics.median_high(actions)) for actions in self.by_level if actions]


def game_id(env: str) -> str:
    """An environment's name in the file: ARC's own id, or else its full name."""
    return env.removeprefix("arc:")


def gather_plays(folders: Iterable[Path]) -> dict[str, HumanPlays]:
    """The runs that people played, by game id. A copy of a run counts once."""
    games: dict[str, HumanPlays] = {}
    for folder in without_copies(folders):
        with Record(folder) as record:
            header = record.header
            if header.settings["model"] != HUMAN:
                continue
            actions = level_actions(record)
            plays = games.setdefault(game_id(header.env), HumanPlays([[] for _ in actions]))
            if len(actions) != len(plays.by_level):
                raise UsageError(
                    f"{folder} has {len(actions)} levels, and other runs of its game have "
                    f"{len(plays.by_level)}. Give runs of one version of the game."
                )
            plays.runs += 1
            for level, count in enumerate(actions[: record.latest.levels_completed]):
                plays.by_level[level].append(count)
    return games


def as_csv(baselines: Baselines) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(COLUMNS)
    for game, levels in sorted(baselines.items()):
        writer.writerows((game, level, actions) for level, actions in enumerate(levels, 1))
    return text.getvalue()


def read_baselines(path: Path) -> Baselines:
    """Read a CSV file with the columns game_id, level (from 1) and human_actions."""
    games: dict[str, dict[int, int]] = {}
    for line, (game, level_text, actions_text) in _rows(path):
        where = f"{path}, line {line}"
        if not game:
            raise UsageError(f"{where}: game_id is empty. Write it on every line.")
        level, actions = _count(where, "level", level_text), _count(where, COLUMNS[2], actions_text)
        if games.setdefault(game_id(game), {}).setdefault(level, actions) != actions:
            raise UsageError(f"{where}: level {level} of {game} has a second value. Keep one.")
    if not games:
        raise UsageError(f"{path} has no rows. Make it with `framekeep baselines`.")
    for game, levels in games.items():
        if missing := set(range(1, len(levels) + 1)) - levels.keys():
            raise UsageError(f"{path} lacks level {min(missing)} of {game}. Add a row for it.")
    return {game: [levels[n] for n in sorted(levels)] for game, levels in games.items()}


def baselines_for(baselines: Baselines, header: Header) -> Sequence[int] | None:
    """The baselines of a run's game, or None if the file does not name it.

    They may cover only its first levels.
    """
    found = baselines.get(game_id(header.env))
    levels = max(header.spec.levels or 0, len(header.spec.baselines))
    if found is not None and len(found) > levels:
        raise UsageError(
            f"The baselines give {len(found)} levels of {header.env}, which has "
            f"{levels or 'none'}. Remove the rows of levels that it lacks."
        )
    return found


def _rows(path: Path) -> Iterator[tuple[int, list[str]]]:
    """The line number and the cells of COLUMNS, for each row under the header."""
    lines = read_text(path).splitlines()
    top = next((n for n, line in enumerate(lines) if COLUMNS[0] in line.lower()), len(lines))
    heading = "".join(lines[top : top + 1])
    reader = csv.reader(lines[top:], delimiter=max(",;\t", key=heading.count))
    try:
        names = [name.strip().lower() for name in next(reader, [])]
        if any(names.count(column) != 1 for column in COLUMNS):
            raise UsageError(f"{path} needs a header with each of {', '.join(COLUMNS)} once.")
        for row in reader:
            cells = dict(zip(names, map(str.strip, row), strict=False))
            if any(cells.values()):
                yield top + reader.line_num, [cells.get(column, "") for column in COLUMNS]
            if any(row[len(names) :]):
                raise csv.Error("it has more cells than the header")
    except csv.Error as error:
        raise UsageError(f"{path}, line {top + reader.line_num}: {error}.") from error


def _count(where: str, column: str, text: str) -> int:
    digits = text.removesuffix(".0")
    if not (digits.isdecimal() and len(digits) < 10 and int(digits)):
        raise UsageError(f"{where}: {column} is {text[:40]!r}. Write a whole number from 1 up.")
    return int(digits)
