"""Numbers and names as every report writes them."""

import re

from framekeep.evaluation.scoring.scores import RunScore
from framekeep.shared.messages import Usage

NONE = "-"
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def number(value: float | None) -> str:
    return NONE if value is None else f"{value:.2f}"


def with_deviation(mean: float | None, deviation: float | None) -> str:
    return number(mean) + ("" if deviation is None else f" ± {deviation:.2f}")


def tokens(count: int) -> str:
    if count >= 1_000_000_000:
        return f"{count / 1e9:.2f}B"
    if count >= 1_000_000:
        return f"{count / 1e6:.2f}M"
    return f"{count / 1e3:.1f}K" if count >= 1000 else str(count)


def dollars(cost: float | None) -> str:
    if cost is None:
        return "unknown"
    return f"${cost:.4f}" if 0 < cost < 0.1 else f"${cost:,.2f}"


def cost(usage: Usage) -> str:
    """Its dollars, after a tilde if a part of them is estimated."""
    return f"~{dollars(usage.cost)}" if usage.cost and usage.estimated_cost else dollars(usage.cost)


def cache_share(usage: Usage) -> str:
    return f"{usage.cache_read_tokens / usage.input_tokens:.0%}" if usage.input_tokens else NONE


def duration(seconds: float | None) -> str:
    if seconds is None:
        return NONE
    if seconds < 60:
        return f"{seconds:.1f}s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes}m{rest:02}s" if minutes < 60 else f"{minutes // 60}h{minutes % 60:02}m"


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def levels(completed: int, total: int | None) -> str:
    return f"{completed}/{total}" if total else NONE


def level_actions(run: RunScore) -> str:
    """As in "12/15 40/22 (9)/30": actions and baseline, in brackets for a level not completed."""
    cells = []
    for index, actions in enumerate(run.level_actions[: run.levels_completed + 1]):
        spent = str(actions) if index < run.levels_completed else f"({actions})"
        baseline = run.level_baselines[index : index + 1]
        cells.append("/".join([spent, *map(str, baseline)]))
    return " ".join(cells)


def printable(text: str) -> str:
    """One line that cannot steer a terminal."""
    return text if text.isprintable() else "".join(c if c.isprintable() else " " for c in text)


def without_controls(text: str) -> str:
    """For a file: it keeps its lines and tabs, and cannot steer a terminal that shows it."""
    return _CONTROLS.sub(" ", text)
