"""The table with which a report opens: a row for each arm, and the notes under it."""

from collections.abc import Sequence

from framekeep.evaluation.report import words
from framekeep.evaluation.report.tables import Section, Table, coverage
from framekeep.evaluation.scoring.intervals import CONFIDENCE
from framekeep.evaluation.scoring.names import player_name
from framekeep.evaluation.scoring.scores import MISSING
from framekeep.evaluation.scoring.summary import ArmSummary, Group, summarise_arm
from framekeep.shared.grouping import group_by

INTERVAL = f"{CONFIDENCE}% interval"


def arms_section(groups: Sequence[Group]) -> Section:
    return Section("Arms", [arms_table(groups), *arm_notes(groups)])


def arms_table(groups: Sequence[Group]) -> Table:
    """A column that would say nothing, such as the settings of a single arm, is left out."""
    arms = list(map(summarise_arm, groups))
    columns = {
        "Arm": [arm.name for arm in arms],
        "Settings": [arm.settings_text if arm.arm else "" for arm in arms],
        "Runs": [str(arm.run_count) for arm in arms],
        "Score": [words.number(arm.score) for arm in arms],
        INTERVAL: list(map(_interval, arms)),
        "Success %": [words.number(group.success_rate) for group in groups],
        "Levels": [words.levels(arm.levels_completed, arm.levels) for arm in arms],
        "Actions": [f"{arm.actions:,}" for arm in arms],
        "Calls": [f"{arm.calls:,}" for arm in arms],
        "Tokens": [words.tokens(arm.usage.total_tokens) for arm in arms],
        "Cost": [words.cost(arm.usage) for arm in arms],
    }
    if all(group.success_rate is None for group in groups):
        del columns["Success %"]
    figures = [name for name in columns if name not in ("Arm", "Settings")]
    return Table.of_columns(columns, figures)


def arm_notes(groups: Sequence[Group]) -> list[str]:
    return [*scope_notes(groups), *caveat_notes(groups)]


def scope_notes(groups: Sequence[Group]) -> list[str]:
    """What the figures are."""
    scopes = group_by(groups, _scope)
    notes = [
        f"Score{'' if len(scopes) == 1 else f' of {_listed(alike)}'}: {scope}."
        for scope, alike in scopes.items()
    ]
    if "model" not in groups[0].settings:
        notes.insert(0, f"Player: {player_name(groups[0].runs)}.")
    over = {"games" if len(g.scaled_means) > 1 else "repeats" for g in groups if g.interval}
    if over:
        notes.append(
            f"The interval is a bootstrap over {' or, for one game, '.join(sorted(over))}."
        )
    return [*notes, "Levels, actions, calls, tokens and cost are totals over an arm's runs."]


def caveat_notes(groups: Sequence[Group]) -> list[str]:
    """What a reader must know before quoting a row."""
    notes = []
    for alike in group_by(groups, lambda group: group.first.measure).values():
        if len({frozenset(g.env for g in group.games if g.scores) for group in alike}) > 1:
            notes.append(f"Not all of these are scored on the same games: {_listed(alike)}.")
    flagged = [(flag, group) for group in groups for flag in _flags(group)]
    for flag, pairs in group_by(flagged, lambda pair: pair[0]).items():
        whose = [group for _, group in pairs]
        notes.append(f"{'Every arm' if len(whose) == len(groups) > 1 else _listed(whose)}: {flag}.")
    return notes


def _interval(arm: ArmSummary) -> str:
    return " to ".join(map(words.number, arm.interval)) if arm.interval else words.NONE


def _scope(group: Group) -> str:
    if group.score is None:
        return f"none over games ({group.measure.title})"
    return f"{group.measure.title} over {coverage(group)}"


def _flags(group: Group) -> list[str]:
    flags = [f"marked as {mark}" for mark in group.marks]
    failed = [run for game in group.games if game.scores for run in game.runs if run.failed]
    for missing, runs in group_by(failed, lambda run: run.end_reason == MISSING).items():
        what = f"{words.counted(len(runs), 'run')} {'not begun' if missing else 'failed'}"
        flags.append(f"{what}, and counted as {group.failure_worth}")
    if unfinished := sum(run.unfinished for run in group.runs):
        flags.append(f"{words.counted(unfinished, 'run')} unfinished, and counted so far")
    if unscored := sum(bool(game.no_score) for game in group.games):
        flags.append(f"{words.counted(unscored, 'game')} left out, for lack of baselines")
    return flags


def _listed(groups: Sequence[Group]) -> str:
    return "; ".join(group.name for group in groups)
