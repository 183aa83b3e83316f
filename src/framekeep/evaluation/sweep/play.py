"""Playing a plan to its end."""

import contextlib
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from framekeep.evaluation.benchmarks.arc.online import scorecard
from framekeep.evaluation.scoring.collect import score_runs
from framekeep.evaluation.scoring.scores import RunScore
from framekeep.evaluation.sweep.folders import clear_false_start
from framekeep.evaluation.sweep.manifest import update_manifest
from framekeep.evaluation.sweep.plan import Plan
from framekeep.evaluation.sweep.pools import open_pool
from framekeep.evaluation.sweep.task import RunFailure, Task
from framekeep.evaluation.sweep.throttle import SiblingRuns
from framekeep.memory.schema import Mark
from framekeep.models.kinds import marks_of
from framekeep.shared.errors import FramekeepError, UsageError

type Ended = Mapping[str, RunFailure | None]
"""The jobs that are over, by name."""


@dataclass(frozen=True)
class Outcome:
    runs: Sequence[RunScore]
    troubles: Mapping[str, RunFailure]

    def raise_refusal(self) -> None:
        """Raise the first error that no run's end reason tells of."""
        for trouble in self.troubles.values():
            if trouble.reason is None:
                raise (UsageError if trouble.wrong_call else FramekeepError)(trouble.message)


def play_sweep(plan: Plan, on_progress: Callable[[Ended], None] = lambda ended: None) -> Outcome:
    """`on_progress` is called when a run ends, and with workers also a few times a second."""
    entries = {job.name: job.entry for job in plan.jobs}
    ended: dict[str, RunFailure | None] = {}
    with (
        open_pool(plan.options, plan.out) as pool,
        scorecard(plan.out, [job.env for job in plan.jobs], plan.jobs[0].settings) as settings,
    ):
        for name in [*plan.withdrawn, *(job.name for job in plan.unfinished)]:
            clear_false_start(plan.out / name)
        update_manifest(plan.out, entries, remove=set(plan.withdrawn))
        with contextlib.closing(pool(_tasks(plan, settings.scorecard))) as results:
            for result in results:
                if result:
                    ended[plan.unfinished[result[0]].name] = result[1]
                on_progress(ended)
    troubles = {name: trouble for name, trouble in ended.items() if trouble}
    for job in plan.unfinished:
        if (trouble := troubles.get(job.name)) and not job.begun:
            reason = trouble.reason if trouble.reason and trouble.reason.failed else None
            entries[job.name] = replace(job.entry, end_reason=reason, end_message=trouble.message)
    with contextlib.suppress(UsageError):  # A full disk must not cost the scores.
        update_manifest(plan.out, entries)
    return Outcome(score_runs({job.folder: entries[job.name] for job in plan.jobs}, {}), troubles)


def _tasks(plan: Plan, card: Path | None) -> list[Task]:
    began = time.time()
    models = {job.settings.model for job in plan.unfinished}
    neighbours = {model: _neighbours(plan, model, began) for model in models}
    return [
        Task(
            job.env,
            job.folder.absolute(),
            job.settings.model_copy(update={"scorecard": card}),
            neighbours[job.settings.model],
            plan.options.hang_seconds,
        )
        for job in plan.unfinished
    ]


def _neighbours(plan: Plan, model: str, began: float) -> SiblingRuns:
    if {Mark.BASELINE, Mark.REPLAYED} & set(marks_of(model)):
        return SiblingRuns(began, [], [], None)  # They ask no provider, and cost nothing.
    same = [job.folder.absolute() for job in plan.unfinished if job.settings.model == model]
    everyone = [job.folder.absolute() for job in plan.jobs]
    return SiblingRuns(began, same, everyone, plan.options.max_total_cost)
