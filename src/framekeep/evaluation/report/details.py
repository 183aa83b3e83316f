"""The sections that a report adds to the scores: comparisons, and why runs went as they did."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

from framekeep.evaluation.report import words
from framekeep.evaluation.report.arms import arms_section
from framekeep.evaluation.report.cost_plot import cost_plots, cost_section
from framekeep.evaluation.report.findings import Findings
from framekeep.evaluation.report.tables import Drawing, Section, Table, run_name, score_section
from framekeep.evaluation.scoring.compare import Comparison
from framekeep.evaluation.scoring.intervals import CONFIDENCE, RESAMPLES
from framekeep.evaluation.scoring.summary import Group
from framekeep.shared.messages import total_usage


def all_sections(findings: Findings) -> Iterator[Section]:
    groups = findings.groups
    yield arms_section(groups)
    yield from map(cost_section, cost_plots(groups))
    if findings.scorecards:
        yield Section("Official scorecard", [Drawing(findings.scorecards)])
    if findings.brief:
        return
    yield from (comparison_section(findings, each) for each in findings.comparisons)
    for group in groups:
        yield score_section(group)
        yield from group_details(findings, group)


def group_details(findings: Findings, group: Group) -> Iterator[Section]:
    if any(run.level_scores for run in group.runs):
        yield _levels_section(group)
    if findings.diagnosed(group):
        yield _actions_section(findings, group)
        yield _calls_section(findings, group)
    if any(found.waits for _, found in findings.diagnosed(group)):
        yield _waits_section(findings, group)
    if any(run.path in findings.critiques for run in group.runs):
        yield _causes_section(findings, group)


def comparison_section(findings: Findings, comparison: Comparison) -> Section:
    first, second = findings.groups[comparison.first], findings.groups[comparison.second]
    rows = [
        [pair.env, f"{pair.first:.2f}", f"{pair.second:.2f}", f"{pair.second - pair.first:+.2f}"]
        for pair in comparison.games
    ]
    blocks: list[Table | str] = [
        f"A is {first.name}. B is {second.name}.",
        Table(["Game", "A", "B", "B - A"], rows, ["A", "B", "B - A"]),
    ]
    if comparison.left_out:
        blocks.append(f"Not compared, as only one side has them: {', '.join(comparison.left_out)}.")
    if comparison.difference is not None:
        blocks.append(f"{first.measure.title}, B - A: {difference_text(comparison)}")
    return Section(f"Comparison: {second.name} against {first.name}", blocks)


def difference_text(comparison: Comparison) -> str:
    figure = f"{comparison.difference:+.2f} over {words.counted(len(comparison.games), 'game')}"
    if comparison.interval is None:
        return f"{figure}. An interval needs at least two games."
    low, high = comparison.interval
    return (
        f"{figure}, {CONFIDENCE}% interval {low:+.2f} to {high:+.2f} (paired bootstrap over games, "
        f"{RESAMPLES:,} resamples).{' The interval includes zero.' if low <= 0 <= high else ''}"
    )


def _levels_section(group: Group) -> Section:
    runs = [run for game in group.games for run in game.runs if run.level_scores]
    levels = [str(level + 1) for level in range(max(len(run.level_scores) for run in runs))]
    rows = [
        [
            run.env,
            *map(words.number, run.level_scores),
            *[""] * (len(levels) - len(run.level_scores)),
        ]
        for run in runs
    ]
    return Section(f"Score by level: {group.name}", [Table(["Game", *levels], rows, levels)])


def _actions_section(findings: Findings, group: Group) -> Section:
    header = ["Run", "Actions", "Attempts", "Deaths", "No-ops", "Repeated states", "Stalled"]
    rows = []
    for run, found in findings.diagnosed(group):
        counts = run.actions, found.attempts, found.deaths, found.no_ops, found.repeated_states
        level = f"level {run.levels_completed + 1}, " if run.levels else ""
        stalled = words.NONE if found.stalled_turn is None else f"{level}turn {found.stalled_turn}"
        rows.append([run_name(run), *map(str, counts), stalled])
    note = "A run stalled at the last turn that showed a new screen. Step counters are ignored."
    return Section(
        f"Where the actions went: {group.name}", [Table(header, rows, header[1:-1]), note]
    )


def _calls_section(findings: Findings, group: Group) -> Section:
    header = ["Run", "Replies", "Median wait", "Cached", "Handoffs", "Time", "Tool calls"]
    diagnosed = findings.diagnosed(group)
    rows = [
        [
            run_name(run),
            str(found.model_calls),
            words.duration(found.median_latency),
            words.cache_share(run.usage),
            str(run.handoffs),
            words.duration(run.seconds),
            _tallied([found.tool_calls]),
        ]
        for run, found in diagnosed
    ]
    blocks: list[Table | str] = [Table(header, rows, header[1:-1])]
    tools = [found.tool_calls for _, found in diagnosed]
    used = {name for calls in tools for name, count in calls.items() if count}
    if unused := [name for name in dict.fromkeys(n for c in tools for n in c) if name not in used]:
        blocks.append(f"Never called: {', '.join(unused)}.")
    blocks.append(f"Refused calls: {_tallied(found.refusals for _, found in diagnosed)}.")
    blocks.append(f"Retries: {_tallied(found.retries for _, found in diagnosed)}.")
    blocks.append(f"Repairs: {_tallied(found.repairs for _, found in diagnosed)}.")
    notices = dict.fromkeys(notice for _, found in diagnosed for notice in found.notices)
    blocks += [f"Warning: {notice}" for notice in notices]
    return Section(f"Calls: {group.name}", blocks)


def _waits_section(findings: Findings, group: Group) -> Section:
    header = ["Run", "Waits", "Median latency", "Longest", "Queue ran dry", "Reached the cap"]
    rows = [
        [
            run_name(run),
            str(found.waits),
            words.duration(found.median_wait),
            words.duration(found.longest_wait),
            str(found.dry_waits),
            str(found.capped_waits),
        ]
        for run, found in findings.diagnosed(group)
    ]
    note = "A wait is the player's time from one call of play to the next."
    return Section(f"Real time: {group.name}", [Table(header, rows, header[1:]), note])


def _causes_section(findings: Findings, group: Group) -> Section:
    labelled = [(r, findings.critiques[r.path]) for r in group.runs if r.path in findings.critiques]
    rows = [
        [run_name(run), str(each.level), each.cause, " ".join(map(str, each.turns)), each.reason]
        for run, each in labelled
    ]
    cost = words.dollars(total_usage([each.usage for _, each in labelled]).cost)
    totals = _tallied({each.cause: 1} for _, each in labelled)
    return Section(
        f"Model-labelled causes of failure: {group.name}",
        [
            Table(["Run", "Level", "Cause", "Turns", "Reason"], rows, ["Level"]),
            f"Model-labelled by {labelled[0][1].critic} (cost {cost}): {totals}.",
        ],
    )


def _tallied(tallies: Iterable[Mapping[str, int]]) -> str:
    total: Counter[str] = Counter()
    for tally in tallies:
        total.update(tally)
    return ", ".join(f"{name} {count}" for name, count in total.most_common() if count) or "none"
