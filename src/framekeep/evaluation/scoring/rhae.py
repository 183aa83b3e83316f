"""Relative Human Action Efficiency, by ARC Prize's rule."""

from collections.abc import Sequence

LEVEL_CAP = 115.0


def level_score(baseline: int, actions: int) -> float:
    """The score of a completed level."""
    return min(LEVEL_CAP, (baseline / actions) ** 2 * 100) if actions else 0.0


def level_scores(baselines: Sequence[int], actions: Sequence[int], completed: int) -> list[float]:
    return [
        level_score(baseline, actions[index]) if index < completed else 0.0
        for index, baseline in enumerate(baselines)
    ]


def game_score(scores: Sequence[float]) -> float:
    """Levels weigh as their numbers, and no game scores more than the share that was completed."""
    total = earned = completed = 0.0
    for weight, score in enumerate(scores, 1):
        total += weight
        earned += weight * score
        if score > 0:
            completed += weight
    return min(earned / total, completed / total * 100) if total else 0.0
