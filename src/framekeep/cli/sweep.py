"""What `framekeep run` says during and after a sweep."""

import contextlib
import sqlite3
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from framekeep.cli.going_on import command_line, resumable, same_command
from framekeep.cli.output import say, writing
from framekeep.cli.progress import showing
from framekeep.cli.results import print_scores
from framekeep.evaluation.event_log import EventLog
from framekeep.evaluation.report import words
from framekeep.evaluation.sweep.execute import SweepResult, SweepStatus, play_sweep
from framekeep.evaluation.sweep.plan import SweepPlan
from framekeep.shared.errors import EndReason, FramekeepError
from framekeep.shared.grouping import group_by
from framekeep.shared.user_code import PY

_EXAMPLE_MODEL = "anthropic/claude-opus-5-6"
_MAX_NAMES_SHOWN = 3


def play(plan: SweepPlan, events: Path | None, *, as_json: bool) -> int:
    """Returns the exit status."""
    again = same_command(None if plan.options.out else plan.out)
    with resumable(again):
        outcome = play_shown(plan, events)
    say("")
    print_scores(outcome.runs, [plan.out], as_json=as_json)
    if not as_json:
        _print_next_steps(plan)
    sys.stdout.flush()
    return _tell_failures(outcome, again)


def play_shown(plan: SweepPlan, events: Path | None) -> SweepResult:
    """Play it, with its progress on standard error and its events appended to a file."""
    with _logging(plan, events) as log, showing(plan) as show:
        say(opening(plan))

        def on_progress(status: SweepStatus) -> None:
            log([*status.newly_ended, *status.playing])
            show(status)

        return play_sweep(plan, on_progress)


def opening(plan: SweepPlan) -> str:
    finished = len(plan.jobs) - len(plan.unfinished)
    already = f" ({finished} finished already)" if finished else ""
    return f"{words.counted(len(plan.jobs), 'run')} in {plan.out}{already}"


def _print_next_steps(plan: SweepPlan) -> None:
    print()
    if not {"model", "arms"} & plan.options.model_fields_set:
        print("The player was `explorer`, a model-free baseline: this is no model's score.")
        if all(job.env.startswith("demo:") for job in plan.jobs):
            print("The bundled games are scored against a shortest solution, not against people.")
        games = [*plan.options.envs]
        if games_dir := plan.jobs[0].settings.games_dir:
            games += ["--games-dir", str(games_dir)]
        print("To let a model play, set ANTHROPIC_API_KEY and run:")
        print(f"  {command_line('run', *games, '--model', _EXAMPLE_MODEL)}")
    print(f"To look at the runs:\n  {command_line('view', str(plan.out))}")


def _tell_failures(outcome: SweepResult, again: str) -> int:
    """Returns the exit status. `again` is the command that goes on."""
    faults = {
        name: failure.message
        for name, failure in outcome.failures.items()
        if not (failure.reason and failure.reason.waiting)
    }
    for message, names in group_by(faults, lambda name: faults[name]).items():
        shown = ", ".join(names[:_MAX_NAMES_SHOWN])
        if len(names) > _MAX_NAMES_SHOWN:
            shown += f" and {len(names) - _MAX_NAMES_SHOWN} more"
        say(f"framekeep: {shown}: {message}")
    failures = outcome.failures.values()
    reasons = {failure.reason for failure in failures} | {run.end_reason for run in outcome.runs}
    if EndReason.MAX_TOTAL_COST in reasons:
        say(f"The dollar limit is reached. To go on, raise it in: {again}")
    elif any(failure.reason == EndReason.DEADLINE for failure in failures):
        say(f"The deadline is reached. To go on: {again}")
    elif any(failure.reason for failure in failures):
        say(f"To go on: {again}")
    ends = {run.end_reason for run in outcome.runs if run.env.startswith(PY)}
    if EndReason.ENVIRONMENT_ERROR in ends:
        say("A game whose file you change is a new version, and needs another --out.")
    if any(failure.wrong_call for failure in failures):
        return 2
    return 1 if faults else 0


@contextlib.contextmanager
def _logging(plan: SweepPlan, path: Path | None) -> Iterator[Callable[[Iterable[str]], None]]:
    """Gives a function that logs what is new in the runs of these names."""
    if path is None:
        yield lambda names: None
        return
    logs = {job.name: EventLog(job.folder) for job in plan.unfinished}
    for job in plan.unfinished:
        if job.begun:
            logs[job.name].skip_the_past()

    def log(names: Iterable[str]) -> None:
        for name in names:
            # A run that cannot be read just now is read the next time, or at the end.
            with contextlib.suppress(sqlite3.Error, FramekeepError):
                file.writelines(f"{line}\n" for _, line in logs[name].new_lines())
        file.flush()

    with writing(path, "--events"):
        file = path.open("a", encoding="utf-8", newline="\n")
    with file:
        try:
            yield log
        finally:
            log(logs)
