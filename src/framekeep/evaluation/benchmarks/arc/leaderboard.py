"""A competition scorecard as ARC Prize's community leaderboard asks for it."""

import importlib.metadata
import json
from collections.abc import Sequence
from datetime import date
from urllib.parse import quote

from framekeep.env_adapters.arc.responses import Card
from framekeep.evaluation.benchmarks import shared_benchmark
from framekeep.evaluation.scoring.scores import RunScore
from framekeep.models.kinds import argument_of, kind_of
from framekeep.shared.messages import total_usage

REPOSITORY = "https://github.com/arcprize/ARC-AGI-Community-Leaderboard"


def submission(card: Card, runs: Sequence[RunScore], played: date) -> list[str]:
    """The card's address, and a `submission.yaml` in which what only the user knows is empty.

    It has no score: the leaderboard takes that from the card, and refuses one that is stated.
    """
    url = f"https://arcprize.org/scorecards/{quote(card.card_id, safe='')}"
    envs = [f"arc:{game.id}" for game in card.environments]
    benchmark = shared_benchmark(envs)
    public = benchmark is not None and benchmark.are_public(envs)
    cost = total_usage([run.usage for run in runs]).cost
    models = dict.fromkeys(_model_name(run.model) for run in runs)
    version = f"framekeep {importlib.metadata.version('framekeep')}"
    return [
        f"Scorecard: {url}",
        f"For {REPOSITORY}, fill in the empty fields of this submission.yaml:",
        '  name: ""',
        "  authors:",
        '    - name: ""',
        '      url: ""',
        '  description: ""',
        f"  code_url: {json.dumps(card.source_url or '')}",
        "  versions:",
        f"    - version: {json.dumps(version)}",
        f'      date: "{played}"',
        "      models:",
        *(f"        - name: {json.dumps(model)}" for model in models),
        "      scores:",
        '        - benchmark: "arc-agi-3"',
        f'          scorecard_url: "{url}"',
        f"          set: {json.dumps('public' if public else '')}",
        *([f"          cost: {cost:.2f}"] if cost else []),
    ]


def _model_name(spec: str) -> str:
    kind = kind_of(spec)
    return argument_of(spec) if kind.argument == "ID" else kind.name if kind.reads_path else spec
