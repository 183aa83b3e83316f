"""What `--dry-run` prints: the runs, and each arm's prices and range of cost."""

from collections.abc import Sequence
from dataclasses import asdict
from datetime import datetime
from pathlib import Path

from framekeep.cli.output import print_json
from framekeep.cli.sweep import opening
from framekeep.evaluation.report import words
from framekeep.evaluation.report.tables import Section, Table
from framekeep.evaluation.report.text import as_text
from framekeep.evaluation.scoring.collect import collect
from framekeep.evaluation.sweep.estimate import ArmEstimate, Range, assumptions, estimate_arms
from framekeep.evaluation.sweep.execute import open_pool
from framekeep.evaluation.sweep.plan import SweepPlan
from framekeep.evaluation.sweep.throttle import SweepThrottle
from framekeep.models.kinds import kind_of

_HEADINGS = {
    "arm": "Arm",
    "env": "Game",
    "model": "Model",
    "preset": "Preset",
    "seed": "Seed",
    "state": "State",
    "path": "Folder",
}
_RATES = {
    "input": "Input",
    "output": "Output",
    "cache_read": "Cache read",
    "cache_write": "Cache write",
}


def print_plan(plan: SweepPlan, earlier: Path | None, *, as_json: bool) -> None:
    """`earlier` is the sweep from which the cost is estimated."""
    with open_pool(plan):  # Opening it checks a cluster's workers.
        estimates = estimate_arms(plan, collect([earlier]) if earlier else None)
    assumed = assumptions(from_earlier=earlier is not None)
    unfinished = {job.name for job in plan.unfinished}
    runs = [
        {
            "arm": job.settings.arm,
            "env": job.env,
            "model": job.settings.model,
            "preset": job.settings.preset,
            "seed": job.settings.seed,
            "state": ("resume" if job.begun else "new") if job.name in unfinished else "finished",
            "path": str(job.folder),
        }
        for job in plan.jobs
    ]
    if as_json:
        arms = [asdict(each) | {"price": each.price and dict(each.price)} for each in estimates]
        about = {"arms": arms, "assumptions": assumed, "deadline": plan.deadline}
        print_json({"out": str(plan.out), "runs": runs, **about})
        return
    columns = {
        heading: ["" if run[key] is None else str(run[key]) for run in runs]
        for key, heading in _HEADINGS.items()
    }
    sections = [Section(opening(plan), [Table.of_columns(columns, ["Seed"])])]
    if any(kind_of(each.model).paid for each in estimates):
        title = "Prices, in dollars per million tokens, and the cost of what is left to play"
        sections.append(Section(title, [_cost_table(estimates), _total(plan, estimates), *assumed]))
    closing = "The games exist and the keys are set. No model was asked, and no run was begun."
    stop = datetime.fromtimestamp(plan.deadline) if plan.deadline else None
    sections.append(Section(closing, [f"It would stop at {stop:%Y-%m-%d %H:%M}."] if stop else []))
    print(as_text(sections))


def _cost_table(estimates: Sequence[ArmEstimate]) -> Table:
    several_presets = len({each.preset for each in estimates}) > 1
    columns = {
        "Arm": [each.arm or "" for each in estimates],
        "Model": [each.model for each in estimates],
        "Preset": [each.preset if several_presets else "" for each in estimates],
    }
    for rate, heading in _RATES.items():
        columns[heading] = [
            f"{getattr(each.price, rate):g}" if each.price else "unknown" for each in estimates
        ]
    columns["Runs"] = [str(each.runs) for each in estimates]
    columns["Cost"] = [_range(each.cost) for each in estimates]
    columns["From earlier runs of"] = [each.basis for each in estimates]
    return Table.of_columns(columns, [*_RATES.values(), "Runs", "Cost"])


def _total(plan: SweepPlan, estimates: Sequence[ArmEstimate]) -> str:
    known = [each.cost for each in estimates if each.cost]
    low, high = sum(low for low, _ in known), sum(high for _, high in known)
    line = f"In all: {_range((low, high) if known else None)}"
    if known and len(known) < len(estimates):
        line += ", without the models that have no known price"
    if (limit := plan.options.max_total_cost) is None:
        return f"{line}. There is no dollar limit: --max-total-cost sets one."
    of_limit = f"The limit of {words.dollars(limit)}"
    if (spent := SweepThrottle(plan).spent if plan.out.exists() else 0.0) is None:
        return f"{line}. {of_limit} cannot be kept: give a price to each model that has played."
    if spent:
        of_limit += f", of which {words.dollars(spent)} is spent,"
    left = max(0.0, limit - spent)
    verb = "is likely to" if low > left else "may" if high > left else "should not"
    return f"{line}. {of_limit} {verb} stop the sweep."


def _range(cost: Range | None) -> str:
    ends = map(words.dollars, cost or [None])
    return " to ".join(dict.fromkeys(ends))
