"""What a report says about scores, in a form that each format lays out in its own way."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePath
from typing import Self

from framekeep.evaluation.benchmarks import shared_benchmark
from framekeep.evaluation.benchmarks.shortest import against_shortest
from framekeep.evaluation.report import words
from framekeep.evaluation.scoring.names import player_name
from framekeep.evaluation.scoring.scores import RHAE, RunScore
from framekeep.evaluation.scoring.summary import Group
from framekeep.shared.errors import EndReason
from framekeep.shared.grouping import group_by

_GAVE_UP = (EndReason.BAD_CALLS, EndReason.NO_TOOL_CALLS, EndReason.MAX_ARGUMENT_BYTES)
"""Ends that are no fault and no limit, and so are explained nowhere else."""


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    figures: Collection[str] = ()
    """The columns that are set flush right."""

    @classmethod
    def of_columns(cls, columns: Mapping[str, Sequence[str]], figures: Collection[str]) -> Self:
        """From each column's cells, by its heading. A column with no text is left out."""
        kept = {name: cells for name, cells in columns.items() if any(cells)}
        rows = list(zip(*kept.values(), strict=True))
        return cls(list(kept), rows, [name for name in kept if name in figures])


@dataclass(frozen=True)
class Drawing:
    """Lines that need a font of fixed width."""

    lines: Sequence[str]


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Table | Drawing | str]


def group_title(group: Group) -> str:
    """Its name, with the player where the name does not have it."""
    first, name, player = group.first, group.name, player_name(group.runs)
    if player not in name:
        name += f": {player}"
    return f"{name} (setup {first.setup})" if first.setup else name


def run_name(run: RunScore) -> str:
    return PurePath(run.path).name


def score_section(group: Group) -> Section:
    """A row for each run, a row for each game where there are repeats, and the overall figure."""
    repeated = len(group.runs) > len(group.games)
    blocks: list[Table | str] = [runs_table(group), *([games_table(group)] if repeated else [])]
    if categories := group.categories:
        rows = [
            [each.category, str(each.questions), words.number(each.accuracy)] for each in categories
        ]
        blocks.append(
            Table(["Category", "Questions", "Right (%)"], rows, ["Questions", "Right (%)"])
        )
    return Section(group_title(group), [*blocks, *caveats(group), spending(group), headline(group)])


def runs_table(group: Group) -> Table:
    runs = [run for game in group.games for run in game.runs]
    repeated = len(runs) > len(group.games)
    columns = {
        "Game": [run.env for run in runs],
        "Seed": [str(run.seed) if repeated and run.seed is not None else "" for run in runs],
        "End": [run.end_reason or "unfinished" for run in runs],
        "Levels": [words.levels(run.levels_completed, run.levels) for run in runs],
        "Actions": [str(run.actions) for run in runs],
        "Score": [words.number(run.score) for run in runs],
    }
    if against_shortest(runs):
        totals = [against_shortest([run]) for run in runs]
        columns["Over shortest"] = [words.number(t.over_shortest if t else None) for t in totals]
    if any(run.usage.input_tokens for run in runs):
        columns["Tokens"] = [words.tokens(run.usage.total_tokens) for run in runs]
        columns["Cost"] = [words.cost(run.usage) for run in runs]
    figures = [name for name in columns if name not in ("Game", "End")]
    against = ""
    if any(run.level_baselines for run in runs):
        against = "/human" if group.first.measure == RHAE else "/baseline"
    columns[f"Actions{against} by level"] = [words.level_actions(run) for run in runs]
    return Table.of_columns(columns, figures)


def games_table(group: Group) -> Table:
    rows = [
        [game.env, str(len(game.runs)), words.number(game.mean), words.number(game.deviation)]
        for game in group.games
    ]
    return Table(["Game", "Repeats", "Mean", "Deviation"], rows, ["Repeats", "Mean", "Deviation"])


def headline(group: Group) -> str:
    if not any(game.scores for game in group.games):
        if any(game.no_score for game in group.games):
            return "There is no score: no game has a baseline for every level."
        return "There is no score: these games have no baselines and no measure of their own."
    if group.score is None:
        return f"Scores are each game's own {group.measure.title}, and are not averaged over games."
    figure = words.with_deviation(group.score, group.deviation)
    line = f"{group.measure.title}: {figure} over {coverage(group)}."
    if totals := against_shortest(group.runs):
        line += f" Levels completed: {totals.levels_completed} of {totals.levels}"
        times = totals.over_shortest
        line += f", in {words.number(times)} times the fewest actions." if times else "."
    if group.only_separators_differ is not None:
        line += f" Wrong answers that differ only in separators: {group.only_separators_differ}."
    if group.success_rate is not None:
        line += f" Success rate: {group.success_rate:.2f}%."
    if group.first.measure == RHAE and words.number(group.best) != words.number(group.score):
        line += f" By the toolkit's rule (each game's best run): {words.number(group.best)}."
    return line


def coverage(group: Group) -> str:
    """The games behind the score. They are called public only if each one is."""
    envs = [game.env for game in group.games if game.scores]
    benchmark = shared_benchmark(envs)
    if benchmark and group.first.measure == benchmark.measure and benchmark.are_public(envs):
        return f"{len(envs)} of the {len(benchmark.public_games)} public games"
    return words.counted(len(envs), "question" if any(r.question for r in group.runs) else "game")


def caveats(group: Group) -> list[str]:
    """What a reader must know before quoting the figure."""
    lines = []
    played = sum(run.frames > 0 for run in group.runs)
    for mark in group.marks:
        marked = [run_name(run) for run in group.runs if mark in run.marks]
        which = "" if len(marked) >= played else f" ({', '.join(marked)})"
        lines.append(f"Marked: {mark}{which}.")
    failed = [run for game in group.games if not game.no_score for run in game.runs if run.failed]
    for reason, runs in group_by(failed, lambda run: run.end_reason).items():
        names = ", ".join(map(run_name, runs))
        lines.append(f"Counted as {group.failure_worth} ({reason}): {names}.")
    gave_up = [run for run in group.runs if run.end_reason in _GAVE_UP and run.end_message]
    for (reason, message), runs in group_by(
        gave_up, lambda r: (r.end_reason, r.end_message)
    ).items():
        lines.append(f"Ended as {reason} ({', '.join(map(run_name, runs))}): {message}")
    if miscounted := [run_name(run) for run in group.runs if _won_with_levels_left(run)]:
        lines.append(
            f"Won with levels left, which score nothing: {', '.join(miscounted)}. "
            "Does the game give levels_completed in every observation?"
        )
    if unfinished := [
        run_name(run) for run in group.runs if run.unfinished and not run.earlier_end
    ]:
        lines.append(f"Unfinished, and counted as they stand: {', '.join(unfinished)}.")
    extended = [run for run in group.runs if run.earlier_end]
    for (then, now), runs in group_by(extended, lambda r: (r.earlier_end, r.end_reason)).items():
        names = ", ".join(map(run_name, runs))
        lines.append(f"Counted as they stand (going on after {then} failed: {now}): {names}.")
    for game in group.games:
        if game.no_score:
            lines.append(f"No score for {game.env}: {game.no_score}.")
    return lines


def _won_with_levels_left(run: RunScore) -> bool:
    return run.end_reason == EndReason.WIN and run.levels_completed < len(run.level_baselines)


def spending(group: Group) -> str:
    usage = group.usage
    times = [run.seconds for run in group.runs if run.seconds is not None]
    parts = [words.counted(sum(run.actions for run in group.runs), "action")]
    if usage.input_tokens:
        parts += [
            f"{words.tokens(usage.input_tokens)} tokens in ({words.cache_share(usage)} from cache)",
            f"{words.tokens(usage.output_tokens)} out",
            f"cost {words.cost(usage)}",
        ]
    if usage.estimated_requests:
        share = f" ({words.dollars(usage.estimated_cost)})" if usage.estimated_cost else ""
        parts.append(f"{words.counted(usage.estimated_requests, 'request')} estimated{share}")
    if times:
        parts.append(f"{words.duration(sum(times))} of play")
    return f"In all: {', '.join(parts)}."
