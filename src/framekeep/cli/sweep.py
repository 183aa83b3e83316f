"""What `framekeep run` says during and after a sweep."""

import contextlib
import os
import shlex
import sqlite3
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from framekeep.cli import options
from framekeep.cli.progress import say, showing
from framekeep.cli.results import print_scores
from framekeep.evaluation.event_log import EventLog
from framekeep.evaluation.report import words
from framekeep.evaluation.sweep.execute import SweepResult, SweepStatus, play_sweep
from framekeep.evaluation.sweep.plan import SweepPlan
from framekeep.evaluation.sweep.throttle import SweepLost
from framekeep.shared.errors import EndReason, FramekeepError, UsageError
from framekeep.shared.grouping import group_by
from framekeep.shared.secrets import HIDDEN, plain_url, without_secrets

INTERRUPTED = 130
_EXAMPLE_MODEL = "anthropic/claude-opus-5-6"
_MAX_NAMES_SHOWN = 3


def play(plan: SweepPlan, events: Path | None, *, as_json: bool) -> int:
    """Returns the exit status."""
    try:
        outcome = play_shown(plan, events)
    except KeyboardInterrupt:
        say(f"Interrupted. To go on: {_same_command(plan)}")
        return INTERRUPTED
    except (FramekeepError, OSError) as error:
        if isinstance(error, UsageError | SweepLost):
            raise
        say(f"framekeep: {without_secrets(str(error))}")
        say(f"To go on: {_same_command(plan)}")
        return 1
    say("")
    print_scores(outcome.runs, [plan.out], as_json=as_json)
    if not as_json:
        _print_next_steps(plan)
    sys.stdout.flush()
    return _tell_failures(plan, outcome)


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
        print(f"  {_command('run', *games, '--model', _EXAMPLE_MODEL)}")
    print(f"To look at the runs:\n  {_command('view', str(plan.out))}")


def _tell_failures(plan: SweepPlan, outcome: SweepResult) -> int:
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
        say(f"The dollar limit is reached. To go on, raise it in: {_same_command(plan)}")
    elif any(failure.reason == EndReason.DEADLINE for failure in failures):
        say(f"The deadline is reached. To go on: {_same_command(plan)}")
    elif any(failure.reason for failure in failures):
        say(f"To go on: {_same_command(plan)}")
    if any(failure.wrong_call for failure in failures):
        return 2
    return 1 if faults else 0


def _same_command(plan: SweepPlan) -> str:
    return same_command(None if plan.options.out else plan.out)


def same_command(new_out: Path | None) -> str:
    """This process's command without its keys. `new_out` is its folder, if it named none."""
    line = _command(*sys.argv[1:], *(["--out", str(new_out)] if new_out else []))
    return f"{line}  # with your own value for each {HIDDEN}" if HIDDEN in line else line


def _command(*arguments: str) -> str:
    quote = subprocess.list2cmdline if os.name == "nt" else shlex.join
    return quote(["framekeep", *map(_without_keys, ["", *arguments], arguments)])


def _without_keys(before: str, argument: str) -> str:
    """An argument with HIDDEN for each key in it. `before` is the argument that precedes it."""
    flag, equals, value = argument.partition("=")
    if equals and flag in ("--set", "--base-url"):
        return f"{flag}={_without_keys(flag, value)}"
    if before == "--base-url":
        argument = plain_url(argument)
    if before == "--set":
        return options.assignment_without_keys(argument)
    return str(without_secrets(argument))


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

    with options.writing(path, "--events"):
        path.parent.mkdir(parents=True, exist_ok=True)
        file = path.open("a", encoding="utf-8", newline="\n")
    with file:
        try:
            yield log
        finally:
            log(logs)
