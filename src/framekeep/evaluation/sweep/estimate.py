"""What a sweep may cost: from stated assumptions, or from the runs of an earlier sweep."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from framekeep.env_adapters.registry import environment_kind
from framekeep.evaluation.scoring.scores import RunScore
from framekeep.evaluation.sweep.layout import PlayerKey, key_of
from framekeep.evaluation.sweep.plan import Job, SweepPlan
from framekeep.evaluation.sweep.request import provider_of
from framekeep.models.kinds import argument_of, kind_of
from framekeep.models.pricing import cost_of
from framekeep.shared.errors import EndReason, UsageError
from framekeep.shared.grouping import group_by
from framekeep.shared.messages import Usage
from framekeep.shared.settings import Price, Settings

OPENING_TOKENS = 3_000
"""The prompt, the tools and the briefing."""
RESULT_TOKENS = 100
FRAME_TOKENS = {"image": 400, "text": 4_200}
_QUESTION_KINDS = ("babyvision", "image", "questions")
_SMALL_REQUEST = 1_000
"""Tokens by which a price is looked up, as a long request may cost more for each."""

type Range = tuple[float, float]


@dataclass(frozen=True)
class Scenario:
    actions: int | None
    """Of a game. None plays until `max_actions`."""
    actions_per_call: int
    calls_per_question: int
    output_tokens: int
    """Of each reply, thinking included."""


LOW = Scenario(actions=200, actions_per_call=10, calls_per_question=1, output_tokens=300)
HIGH = Scenario(actions=None, actions_per_call=1, calls_per_question=10, output_tokens=2_000)


@dataclass(frozen=True)
class ArmEstimate:
    arm: str | None
    model: str
    preset: str
    runs: int
    """Those left to play, which `cost` is for."""
    price: Price | None
    """None where it is unknown, as is `cost`."""
    cost: Range | None
    basis: str
    """The earlier runs that `cost` comes from. Empty where it comes from the assumptions."""


def estimate_arms(plan: SweepPlan, earlier: Sequence[RunScore] | None = None) -> list[ArmEstimate]:
    """An estimate for each player. No model is asked, and no game is started."""
    usable = [r for r in earlier or () if r.usage.input_tokens and not (r.failed or r.unfinished)]
    if earlier is not None and not usable:
        raise UsageError(
            "--estimate-from names no finished run that used tokens. "
            "Give the --out folder of a sweep that a model played."
        )
    left = group_by(plan.unfinished, lambda job: key_of(job.settings))
    estimates = []
    for key, jobs in group_by(plan.jobs, lambda job: key_of(job.settings)).items():
        settings, unplayed = jobs[0].settings, left.get(key, [])
        price, cost, basis = _price(settings), None, ""
        if not kind_of(key.model).paid or not unplayed:
            cost = (0.0, 0.0)
        elif price and usable:
            alike, basis = _most_alike(key, usable)
            cost = _total(unplayed, partial(_from_earlier, settings, alike))
        elif price:
            cost = _total(unplayed, partial(_assumed, settings))
        estimates.append(ArmEstimate(*key, len(unplayed), price, cost, basis))
    return estimates


def assumptions(from_earlier: bool) -> list[str]:
    """How the range is worked out, in words."""
    common = (
        "A run that has begun counts whole, and none for more than its max_cost or max_tokens. "
        "This is an estimate: only the limits bound what is spent."
    )
    if from_earlier:
        return [
            "Each run takes the tokens of the cheapest (low) or dearest (high) earlier run of its "
            "game, or of any game where there is none, at this arm's prices. They are scaled to "
            "max_actions where an earlier run went past it, or (high) was stopped by a lower one.",
            common,
        ]
    return [
        f"Low: a game ends after {LOW.actions} actions, with {LOW.actions_per_call} in each call "
        f"(1 without plans), and a reply has {LOW.output_tokens} tokens. High: a game goes on to "
        f"max_actions, with {HIGH.actions_per_call} in each call, and a reply has "
        f"{HIGH.output_tokens:,}. A question takes {LOW.calls_per_question} or "
        f"{HIGH.calls_per_question} calls.",
        f"A context opens with {OPENING_TOKENS:,} tokens and grows to context_tokens. Each call "
        f"adds its reply, {RESULT_TOKENS} tokens and its frames ({FRAME_TOKENS['image']} each, or "
        f"{FRAME_TOKENS['text']:,} as text). All that was sent before is read from the cache.",
        f"{common} For a closer one, play a few games and give --estimate-from their --out.",
    ]


def _total(jobs: Sequence[Job], of_game: Callable[[str], Range]) -> Range:
    games = [(len(runs), of_game(env)) for env, runs in group_by(jobs, lambda j: j.env).items()]
    return sum(n * low for n, (low, _) in games), sum(n * high for n, (_, high) in games)


def _cost(settings: Settings, usage: Usage) -> float | None:
    """Of one request."""
    provider, model_id = provider_of(settings.model), argument_of(settings.model)
    url, hour = settings.base_url, settings.cache_ttl == "1h"
    return cost_of(usage, provider, model_id, settings.price, base_url=url, hour_cache=hour)


def _price(settings: Settings) -> Price | None:
    if not kind_of(settings.model).paid:
        return Price(input=0, output=0, cache_read=0, cache_write=0)
    some = _SMALL_REQUEST
    requests = Usage(some), Usage(0, some), Usage(some, 0, some), Usage(some, 0, 0, some)
    costs = [cost for usage in requests if (cost := _cost(settings, usage)) is not None]
    if len(costs) < len(requests):
        return None
    fresh, output, read, write = (round(cost * 1e6 / some, 6) for cost in costs)
    return Price(input=fresh, output=output, cache_read=read, cache_write=write)


def _run_cost(settings: Settings, total: Usage, calls: int, scale: float = 1) -> float:
    """`scale` times the cost of a run that uses `total` in equal requests, within its limits."""
    each = Usage(
        round(total.input_tokens / calls),
        round(total.output_tokens / calls),
        total.cache_read_tokens // calls,
        total.cache_write_tokens // calls,
    )
    if settings.max_tokens:
        scale = min(scale, settings.max_tokens / total.total_tokens)
    cost = scale * calls * (_cost(settings, each) or 0)
    return min(cost, settings.max_cost or cost)


def _assumed(settings: Settings, env: str) -> Range:
    question = environment_kind(env) in _QUESTION_KINDS
    low, high = (_in_scenario(settings, scenario, question) for scenario in (LOW, HIGH))
    return low, high


def _in_scenario(settings: Settings, scenario: Scenario, question: bool) -> float:
    actions = min(settings.max_actions, scenario.actions or settings.max_actions)
    calls = -(-actions // (scenario.actions_per_call if settings.plans else 1))
    if not (calls := scenario.calls_per_question if question else calls):
        return 0.0
    frames = FRAME_TOKENS[settings.frames_as] * settings.frames_shown
    growth = scenario.output_tokens + RESULT_TOKENS + frames
    # Every context is taken to be like the first.
    length = min(calls, max(1, (settings.context_tokens - OPENING_TOKENS) // growth))
    sent = length * OPENING_TOKENS + growth * length * (length - 1) // 2
    new = OPENING_TOKENS + growth * (length - 1)
    context = Usage(sent, length * scenario.output_tokens, sent - new, new)
    return _run_cost(settings, context, length, calls / length)


def _most_alike(key: PlayerKey, runs: Sequence[RunScore]) -> tuple[Sequence[RunScore], str]:
    """The runs of the same arm, or else of the same model and preset, or model, or else all."""
    same_model = [run for run in runs if run.model == key.model]
    same_preset = [run for run in same_model if run.preset == key.preset]
    same_arm = [run for run in same_preset if key.arm and run.arm == key.arm]
    if same_arm:
        return same_arm, "this arm"
    return (same_preset or same_model, "this model") if same_model else (runs, "other models")


def _from_earlier(settings: Settings, runs: Sequence[RunScore], env: str) -> Range:
    lows, highs = [], []
    for run in [run for run in runs if run.env == env] or runs:
        scale = settings.max_actions / run.actions if run.actions else 1
        could_go_on = run.end_reason == EndReason.MAX_ACTIONS
        cost = partial(_run_cost, settings, run.usage, max(1, run.calls))
        lows.append(cost(min(scale, 1)))
        highs.append(cost(scale) if could_go_on else lows[-1])
    return min(lows), max(highs)
