"""Percentile bootstrap intervals. The draws are seeded, so the same scores give the same one."""

import statistics
from collections.abc import Callable, Sequence

RESAMPLES = 10_000
CONFIDENCE = 95
_DRAWS_AT_ONCE = 1_000_000


def bootstrap_interval(
    combine: Callable[[Sequence[float]], float],
    values: Sequence[float],
    less: Sequence[float] | None = None,
) -> list[float] | None:
    """The interval of `combine(values)`, or of that minus `combine(less)`, resampled in pairs.

    None for fewer than two values.
    """
    if (count := len(values)) < 2:
        return None
    import numpy as np

    def combined(sample: Sequence[float], draws: "np.ndarray") -> "np.ndarray":
        rows = np.array(sample, float)[draws]
        if combine is statistics.fmean:
            return np.asarray(rows.mean(axis=1))
        return np.array([combine(row) for row in rows.tolist()])

    chance, step, figures = np.random.default_rng(0), max(1, _DRAWS_AT_ONCE // count), []
    for done in range(0, RESAMPLES, step):
        draws = chance.integers(count, size=(min(step, RESAMPLES - done), count))
        figures.append(combined(values, draws) - (0 if less is None else combined(less, draws)))
    tail = (100 - CONFIDENCE) / 2
    return [float(end) for end in np.percentile(np.concatenate(figures), [tail, 100 - tail])]
