"""What a search found: its files, and its report in words."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from framekeep.agent.lifecycle.recorded import as_recorded
from framekeep.evaluation.improve.candidates import START, Candidate
from framekeep.evaluation.improve.plays import Played, combining
from framekeep.evaluation.improve.request import SearchRequest
from framekeep.evaluation.report import words
from framekeep.evaluation.review.critic import TOOL_MISSING
from framekeep.evaluation.scoring.intervals import CONFIDENCE, bootstrap_interval
from framekeep.inspect_tools.toolbox.python.tool_file import parse_tool
from framekeep.shared.files import replace_file

BEST, RESULT, DIFFERENCE = "best.toml", "result.json", "best.diff"
REWORDING, NEW_TOOL = "rewording", "a new tool"
ENOUGH_TEST_GAMES = 20
_NOT_IN_BEST = ("arm", "code_versions", "headers", "tool_sources")


def remedy_for(causes: Iterable[str]) -> str:
    """A new tool, if a missing one is blamed more often than any other cause."""
    counts = Counter(causes)
    missing = counts.pop(TOOL_MISSING, 0)
    return NEW_TOOL if missing > max(counts.values(), default=0) else REWORDING


@dataclass
class Round:
    number: int
    parent: str
    candidate: str
    remedy: str
    difference: str
    """From the parent."""
    training: Sequence[float] | None = None
    """The parent's score and the candidate's, as is `validation`. None where it was not played."""
    validation: Sequence[float] | None = None
    kept: bool = False
    refusal: str = "the search stopped before it was judged"

    def line(self) -> str:
        scores = {"training": self.training, "validation": self.validation}
        facts = [f"{name} {pair[0]:.2f} to {pair[1]:.2f}" for name, pair in scores.items() if pair]
        kept = "admitted" if self.remedy == NEW_TOOL else "kept"
        verdict = kept if self.kept else f"refused, as {' '.join(self.refusal.split())}"
        return (
            f"Round {self.number}, {self.remedy} for {self.parent}: {'; '.join([*facts, verdict])}"
        )


@dataclass(frozen=True)
class HeldOutScores:
    """The start and the best on the test games."""

    start: float
    best: float
    interval: Sequence[float] | None
    """Of best less start, resampled by game. None for one game."""
    gain_shown: bool
    games: Mapping[str, Sequence[float]]


def compared(start: Sequence[Played], best: Sequence[Played]) -> HeldOutScores:
    combine = combining(start)
    before, after = [game.score for game in start], [game.score for game in best]
    interval = bootstrap_interval(combine, after, less=before)
    games = {old.env: [old.score, new.score] for old, new in zip(start, best, strict=True)}
    return HeldOutScores(
        combine(before), combine(after), interval, bool(interval and interval[0] > 0), games
    )


@dataclass(frozen=True)
class SearchResult:
    """The content of result.json. docs/training.md explains each key."""

    best: str
    ended: str
    test: HeldOutScores | None
    validation: Mapping[str, float | None]
    tested: Sequence[str]
    causes: Mapping[str, int]
    remedy: str | None
    rounds: Sequence[Round]
    plays: int
    dollars: Mapping[str, float | None]
    games: Mapping[str, Sequence[str]]
    difference: str

    def as_json(self) -> str:
        return json.dumps(asdict(self), indent=2)

    def lines(self) -> list[str]:
        start, best = (words.number(self.validation[key]) for key in ("start", "best"))
        spent = ", ".join(f"{who} {words.dollars(cost)}" for who, cost in self.dollars.items())
        lines = [self.difference] if self.difference else []
        lines.append(f"{words.counted(self.plays, 'play')}. Dollars: {spent}.")
        if self.remedy:
            causes = ", ".join(f"{cause} {count}" for cause, count in self.causes.items())
            lines.append(f"The failures pointed to {self.remedy} (model-labelled: {causes}).")
        else:
            lines.append("No critic labelled a failure, so rewording was the only remedy.")
        if self.validation["start"] is None:
            lines.append("The start has not yet played all the validation games.")
        elif self.best == START:
            lines.append(
                f"No candidate beat the start on the validation games, where it has {start}."
            )
        else:
            lines.append(f"Validation games: start {start}, best {best} ({self.best}).")
        return lines + self._test_lines()

    def _test_lines(self) -> list[str]:
        if (test := self.test) is None:
            return [f"There is no test score, and so no gain was shown: {self.ended}."]
        spread = "one game gives no interval"
        if test.interval:
            spread = (
                f"{CONFIDENCE}% paired interval {test.interval[0]:+.2f} to {test.interval[1]:+.2f}"
            )
        verdict = "A gain was shown." if test.gain_shown else "So no gain was shown."
        lines = [
            f"Test games ({len(test.games)}): start {test.start:.2f}, best {test.best:.2f}, "
            f"difference {test.best - test.start:+.2f} ({spread}). {verdict}"
        ]
        if test.gain_shown and len(test.games) < ENOUGH_TEST_GAMES:
            lines.append(f"With fewer than {ENOUGH_TEST_GAMES} games, the interval is too narrow.")
        if len(self.tested) > 1:
            lines.append(
                f"The search went on after a test: these games have now judged {len(self.tested)} "
                "candidates, which the interval does not allow for."
            )
        return lines


def write_result(request: SearchRequest, best: Candidate, result: SearchResult) -> None:
    """best.toml has what the user set, with the candidate's changes. Its tools lie beside it."""
    import tomli_w

    out, settings = request.out, best.settings(request.start)
    files = {parse_tool(source).name: source for source in settings.tool_sources}
    for name, source in files.items():
        (out / "tools").mkdir(exist_ok=True)
        replace_file(out / "tools" / f"{name}.toml", source)
    values = {
        key: value
        for key, value in as_recorded(settings).items()
        if key in settings.model_fields_set and key not in _NOT_IN_BEST
    }
    if files:
        values["tools"] = [
            f"tools/{name}.toml" if name in files else name for name in settings.tools
        ]
    replace_file(out / BEST, tomli_w.dumps(_without_nulls(values), multiline_strings=True))
    replace_file(out / DIFFERENCE, result.difference)
    replace_file(out / RESULT, result.as_json() + "\n")


def _without_nulls(value: Any) -> Any:
    """TOML has none."""
    if not isinstance(value, dict):
        return value
    return {key: _without_nulls(item) for key, item in value.items() if item is not None}
