"""Playing a plan to its end."""

import contextlib
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from framekeep.evaluation.collect import score_runs
from framekeep.evaluation.scores import RunScore
from framekeep.evaluation.sweep.gate import Neighbours
from framekeep.evaluation.sweep.manifest import update_manifest
from framekeep.evaluation.sweep.plan import Plan
from framekeep.evaluation.sweep.pools import open_pool
from framekeep.evaluation.sweep.task import Task, Trouble
from framekeep.models.registry import marks_of
from framekeep.shared.errors import FramekeepError, UsageError

type Ended = Mapping[str, Trouble | None]
"""The jobs that are over, by name."""


@dataclass(frozen=True)
class Outcome:
    runs: Sequence[RunScore]
    troubles: Mapping[str, Trouble]

    def raise_refusal(self) -> None:
        """Raise the first error that no run's end reason tells of."""
        for trouble in self.troubles.values():
            if trouble.reason is None:
                raise (UsageError if trouble.wrong_call else FramekeepError)(trouble.message)


def play_sweep(plan: Plan, on_progress: Callable[[Ended], None] = lambda ended: None) -> Outcome:
    """`on_progress` is called when a run ends, and with workers also a few times a second."""
    entries = {job.name: job.entry for job in plan.jobs}
    ended: dict[str, Trouble | None] = {}
    with open_pool(plan.options, plan.out) as pool:
        update_manifest(plan.out, entries)
        with contextlib.closing(pool(_tasks(plan))) as results:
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
    return Outcome(score_runs({job.folder: entries[job.name] for job in plan.jobs}), troubles)


def _tasks(plan: Plan) -> list[Task]:
    began, limit = time.time(), plan.options.max_total_cost
    everyone = [job.folder.absolute() for job in plan.jobs] if limit else []
    neighbours = {}
    for model in {job.settings.model for job in plan.unfinished}:
        same = [job.folder.absolute() for job in plan.unfinished if job.settings.model == model]
        asks_no_provider = bool(marks_of(model))
        neighbours[model] = (
            Neighbours(began, [], [], None)
            if asks_no_provider
            else Neighbours(began, same, everyone, limit)
        )
    return [
        Task(
            job.env,
            job.folder.absolute(),
            job.settings,
            neighbours[job.settings.model],
            plan.options.hang_seconds,
        )
        for job in plan.unfinished
    ]
