"""The score of one run."""

import itertools
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from framekeep.evaluation.scoring import rhae
from framekeep.evaluation.scoring.fingerprint import counted_settings, setup_hash
from framekeep.evaluation.scoring.questions import Answered, answered
from framekeep.memory.record import Record
from framekeep.memory.schema import CallEvent, EndEvent, HandoffEvent, Mark, StartEvent
from framekeep.models.kinds import kind_of
from framekeep.shared.errors import EndReason
from framekeep.shared.game import EnvSpec, State
from framekeep.shared.messages import Usage

RHAE = "rhae"
AGAINST_SHORTEST = "efficiency against a shortest solution"
MISSING = "missing"
"""The end reason of a run that a sweep asked for and that has no record."""
UNREADABLE = "unreadable"
OWN_BASELINES = "baselines from a file"

_STOPPED = {None, EndReason.INTERRUPTED, *(reason for reason in EndReason if reason.waiting)}
_FAULTS = {UNREADABLE, *(reason for reason in EndReason if reason.failed)} - _STOPPED


@dataclass(frozen=True)
class RunScore:
    env: str
    path: str
    model: str
    end_reason: str | None
    """None for a run that is going on or was killed."""
    levels_completed: int = 0
    levels: int | None = None
    level_actions: Sequence[int] = ()
    level_baselines: Sequence[int] = ()
    level_scores: Sequence[float] = ()
    actions: int = 0
    frames: int = 0
    handoffs: int = 0
    measure: str = RHAE
    score: float | None = None
    usage: Usage = field(default_factory=Usage)
    marks: Sequence[str] = ()
    end_message: str = ""
    preset: str = ""
    seed: int | None = None
    seconds: float | None = None
    setup: str = ""
    """The hash of prompt, tools and settings. Empty where they are not known."""
    part: str = ""
    """Runs of different parts, such as the paths of a comparison, are never pooled."""
    human_median: float | None = None
    arm: str | None = None
    id: str | None = None
    """The same for all copies of a run. None where there is no record."""
    calls: int = 0
    """To its model, or to the tools where the player has its own loop."""
    no_score: str = ""
    """Why its game can have no score, though it has baselines."""
    earlier_end: str | None = None
    """Where a try to go on with it failed: how it had ended before."""
    settings: Mapping[str, Any] = field(default_factory=dict, repr=False)
    """Those under which it is pooled. Empty where they are not known."""
    question: Answered | None = None
    """For a question whose true answer is known."""

    @property
    def failed(self) -> bool:
        """Whether a fault stopped it, or it never began. It then counts as zero."""
        return (self.end_reason in _FAULTS or self.end_reason == MISSING) and not self.earlier_end

    @property
    def unfinished(self) -> bool:
        """Whether it is going on or was stopped from outside. It counts with what it has."""
        return self.end_reason in _STOPPED or bool(self.earlier_end)

    @property
    def over_shortest(self) -> float | None:
        """None unless it is scored against shortest solutions, and has completed a level."""
        return over_shortest([self]) if self.measure == AGAINST_SHORTEST else None


def over_shortest(runs: Sequence[RunScore]) -> float | None:
    """The actions spent on the completed levels, over those of their shortest solutions."""
    actions = sum(sum(run.level_actions[: run.levels_completed]) for run in runs)
    shortest = sum(sum(run.level_baselines[: run.levels_completed]) for run in runs)
    return actions / shortest if shortest else None


def score_run(
    record: Record,
    human_baselines: Sequence[int] | None = None,
    planned: Mapping[str, Any] | None = None,
) -> RunScore:
    """`planned` are the settings under which its sweep last asked for the run."""
    header, latest = record.header, record.latest
    spec, marks = header.spec, header.marks
    actions = level_actions(record)
    levels = spec.levels or len(spec.baselines)
    if not spec.levels and latest.state == State.PLAYING:
        levels = max(levels, latest.levels_completed + 1)
    if human_baselines:
        spec = replace(spec, baselines=human_baselines, baseline_source="human")
        marks = [*marks, OWN_BASELINES]
    no_score = uncovered(spec.baselines, max(levels, latest.levels_completed))
    scores = rhae.level_scores(spec.baselines, actions, latest.levels_completed)
    # An imported recording is scored by its baselines or not at all, as its file is.
    own_score = None if Mark.IMPORTED in marks else latest.score
    score = rhae.game_score(scores) if spec.baselines else own_score
    end, external = record.end, kind_of(header.settings["model"]).external
    return RunScore(
        env=header.env,
        path=str(record.folder),
        model=header.settings["model"],
        end_reason=end.reason.value if end else None,
        levels_completed=latest.levels_completed,
        levels=spec.levels,
        level_actions=actions,
        level_baselines=spec.baselines,
        level_scores=scores,
        actions=latest.number,
        frames=record.frame_count,
        handoffs=record.count(HandoffEvent),
        measure=measure_of(spec),
        score=None if no_score else score,
        usage=record.usage(),
        marks=marks,
        end_message=end.message if end else "",
        preset=header.settings["preset"],
        seed=header.settings["seed"],
        seconds=record.seconds(),
        setup=setup_hash(record, planned),
        human_median=spec.details.get("human_median"),
        arm=(planned or header.settings).get("arm"),
        id=header.id,
        calls=record.count(CallEvent) if external else len(record.latencies()),
        no_score=no_score,
        earlier_end=_earlier_end(record) if end and end.reason in _FAULTS else None,
        settings=counted_settings(record, planned),
        question=answered(record),
    )


def uncovered(baselines: Sequence[int], levels: int) -> str:
    """Why a game of this many levels can have no score from these baselines, or else nothing."""
    if not baselines or len(baselines) >= levels:
        return ""
    return f"baselines cover only {len(baselines)} of its {levels} levels"


def _earlier_end(record: Record) -> str | None:
    """The last limit at which the run had finished, or a stop after which nothing was played."""
    # A hung game's worker records `interrupted`, and its supervisor then the true end.
    starts = record.first_events(StartEvent, 0, sys.maxsize)
    before_starts = [record.event(start.id - 1) for start in starts]
    for end in reversed([event for event in before_starts if isinstance(event, EndEvent)]):
        if end.reason not in _FAULTS and (
            end.reason not in _STOPPED or end.turn == record.last_turn
        ):
            return end.reason.value
    return None


def measure_of(spec: EnvSpec) -> str:
    """The name of what a run's score is."""
    if not spec.baselines:
        return spec.measure
    source = spec.baseline_source
    return RHAE if source == "human" else f"efficiency against a {source}"


def level_actions(record: Record) -> list[int]:
    """The actions spent on each level, restarts included. Empty where there are no levels."""
    spec = record.header.spec
    levels = max(spec.levels or 0, len(spec.baselines))
    firsts = record.level_starts().items()
    ends = [
        min((turn for done, turn in firsts if done >= level), default=record.last_turn)
        for level in range(1, levels + 1)
    ]
    return [end - start for start, end in itertools.pairwise([0, *ends])]
