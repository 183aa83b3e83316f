"""Everything that a report tells, gathered once for all its formats."""

import csv
import io
import logging
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from framekeep.evaluation.report.words import without_controls
from framekeep.evaluation.review.diagnosis import Diagnosis, diagnose
from framekeep.evaluation.scoring.compare import Comparison, comparisons
from framekeep.evaluation.scoring.scores import RunScore
from framekeep.evaluation.scoring.summary import Group, grouped, summarise
from framekeep.memory.database import DATABASE, DamagedRun
from framekeep.memory.record import Record

if TYPE_CHECKING:
    from framekeep.evaluation.review.critic import Critique

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


@dataclass(frozen=True)
class Findings:
    runs: Sequence[RunScore]
    groups: Sequence[Group]
    comparisons: Sequence[Comparison]
    diagnoses: Mapping[str, Diagnosis]
    """By each run's path, as are the critiques."""
    critiques: dict[str, "Critique"] = field(default_factory=dict)
    scorecards: Sequence[str] = ()
    """Lines about the official scorecards of these runs."""
    brief: bool = False
    """Whether to tell only of the arms, and of no single game or run."""

    def diagnosed(self, group: Group) -> list[tuple[RunScore, Diagnosis]]:
        return [(run, self.diagnoses[run.path]) for run in group.runs if run.path in self.diagnoses]

    @property
    def lost(self) -> list[RunScore]:
        """The runs that a player brought to an end without winning."""
        return [
            run
            for run in self.runs
            if run.actions and not run.failed and not run.unfinished
            if (found := self.diagnoses.get(run.path)) and found.stalled_turn is not None
        ]


def gather_findings(
    runs: Sequence[RunScore], scorecards: Sequence[str] = (), *, brief: bool = False
) -> Findings:
    diagnoses = {}
    for run in () if brief else runs:
        if run.frames and (Path(run.path) / DATABASE).exists():
            try:
                with Record(Path(run.path)) as record:
                    diagnoses[run.path] = diagnose(record)
            except DamagedRun as error:
                logging.getLogger(__name__).warning("warning: %s: %s", run.path, error)
    groups = grouped(runs)
    return Findings(runs, groups, list(comparisons(groups)), diagnoses, {}, scorecards, brief)


def as_data(findings: Findings) -> dict[str, Any]:
    """What `score --json` prints, and more."""
    data = summarise(findings.runs)
    for run in data["runs"]:
        found, critique = findings.diagnoses.get(run["path"]), findings.critiques.get(run["path"])
        run["diagnosis"] = vars(found) if found else None
        run["model_labelled"] = asdict(critique) if critique else None
    return data | {
        "comparisons": [asdict(comparison) for comparison in findings.comparisons],
        "model_labelled_causes": Counter(each.cause for each in findings.critiques.values()),
    }


def as_csv(findings: Findings) -> str:
    """A row for each run, with its arm's name and settings. No cell reads as a formula."""
    groups = {id(run): group for group in findings.groups for run in group.runs}
    rows = []
    for run, data in zip(findings.runs, as_data(findings)["runs"], strict=True):
        group = groups[id(run)]
        row = dict(_columns(data)) | {"arm": group.name}
        rows.append(row | {key: value for key, value in group.settings.items() if key not in row})
    text = io.StringIO()
    names = list(dict.fromkeys(name for row in rows for name in row))
    writer = csv.DictWriter(text, names, lineterminator="\n", quoting=csv.QUOTE_STRINGS)
    writer.writerow({name: _inert(name) for name in names})
    writer.writerows({name: _inert(row.get(name)) for name in names} for row in rows)
    return text.getvalue().removesuffix("\n")


def _columns(run: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    nested = ("question", "usage", "diagnosis", "model_labelled")
    yield from ((name, value) for name, value in run.items() if name not in nested)
    yield from (run["question"] or {}).items()
    yield from run["usage"].items()
    for name, value in (run["diagnosis"] or {}).items():
        if name not in ("handoffs", "tokens_by_turn"):
            yield name, value
    for name in ("cause", "turns", "reason") if run["model_labelled"] else ():
        yield f"model_labelled_{name}", run["model_labelled"][name]


def _inert(value: Any) -> Any:
    if isinstance(value, Mapping):
        value = [f"{name}={count}" for name, count in value.items()]
    if isinstance(value, list):
        value = "; ".join(map(str, value))
    if not isinstance(value, str):
        return value
    text = without_controls(value)
    return f"'{text}" if text.lstrip(" \n").startswith(_FORMULA_STARTS) else text
