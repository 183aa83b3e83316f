"""What is told of a pool of questions besides its accuracy: categories, and near misses."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from framekeep.env_adapters.question import MEASURE, differ_only_in_separators
from framekeep.memory.record import Record
from framekeep.shared.grouping import group_by

NO_CATEGORY = "(none)"


@dataclass(frozen=True)
class Answered:
    """A run of a question whose true answer is known."""

    category: str | None
    truth: str
    answer: str | None
    """None where the run gave none."""
    only_separators_differ: bool
    """It is scored as wrong, as `red blue` is for `red,blue`."""


@dataclass(frozen=True)
class Category:
    category: str
    questions: int
    accuracy: float
    """In per cent: the mean over each question's repeats, and then over the questions."""


def answered(record: Record) -> Answered | None:
    """None for a run that is not of a scored question."""
    spec = record.header.spec
    if spec.measure != MEASURE or "truth" not in spec.details:
        return None
    truth, answer = spec.details["truth"], record.latest.info.get("answer")
    near = answer is not None and differ_only_in_separators(answer, truth)
    # BabyVision calls its categories types.
    return Answered(spec.details.get("category") or spec.details.get("type"), truth, answer, near)


def by_category(questions: Sequence[tuple[str | None, float]]) -> list[Category]:
    """From each question's category and score. Case is ignored. Empty if none has one."""
    if not any(category for category, _ in questions):
        return []
    groups = group_by(questions, lambda question: (question[0] or "").casefold())
    return [
        Category(
            members[0][0] or NO_CATEGORY,
            len(members),
            statistics.fmean(score for _, score in members),
        )
        for _, members in sorted(groups.items())
    ]
