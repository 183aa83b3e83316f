"""What a user asks of a search, checked before anything is played."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from framekeep.agent.presets import make_settings
from framekeep.agent.runner import check_player
from framekeep.env_adapters.registry import resolve_environments
from framekeep.evaluation.sweep.folders import MANIFEST
from framekeep.evaluation.sweep.request import SweepOptions, provider_of, read_request
from framekeep.memory.database import DATABASE
from framekeep.models.kinds import make_model, require_provider
from framekeep.shared.errors import UsageError, require
from framekeep.shared.settings import Settings
from framekeep.shared.user_code import PY, anchored

TRAIN, VALIDATION, TEST = SETS = ("train", "validation", "test")


@dataclass(frozen=True)
class SearchRequest:
    out: Path
    start: Settings
    games: Mapping[str, Sequence[str]]
    """The full names of the games in each of SETS."""
    proposer: Settings
    critic: Settings | None
    max_plays: int
    options: SweepOptions
    deadline: float | None

    def plays_of(self, game_set: str) -> int:
        """The runs in which one candidate plays a whole set."""
        return len(self.games[game_set]) * self.options.repeats


def read_search(
    values: Mapping[str, Any],
    *,
    validate: Sequence[str],
    test: Sequence[str],
    proposer: str,
    critic: str | None,
    max_plays: int,
) -> SearchRequest:
    """`values` are a sweep's, and may have tables `proposer` and `critic` of those two's settings.

    Raises UsageError for whatever would stop the search.
    """
    require("gepa", "improve")
    require("tomli_w", "improve")
    if "envs" not in values:
        raise UsageError("Name the training games, as in: framekeep improve novel:train ...")
    if "critic" in values and not critic:
        raise UsageError("There are settings for a critic, and no critic. Name one with --critic.")
    sweep = read_request({k: v for k, v in values.items() if k not in ("proposer", "critic")})
    if sweep.options.arms or len(sweep.players) > 1:
        raise UsageError("A search is for one model and one preset, and takes no arms.")
    if (sweep.out / MANIFEST).exists() or (sweep.out / DATABASE).exists():
        raise UsageError(f"{sweep.out} holds other runs. Give the search an --out of its own.")
    start, limit = sweep.players[0].settings, sweep.options.max_total_cost
    named = zip(SETS, (sweep.options.envs, validate, test), strict=True)
    games = {name: resolve_environments(list(envs), start) for name, envs in named}
    _check_apart(games, start.tuned_on)
    check_player(games[TRAIN][0], start.model_copy(update={"max_cost": start.max_cost or limit}))
    request = SearchRequest(
        sweep.out,
        start,
        games,
        _adviser("proposer", proposer, values, start, limit),
        _adviser("critic", critic, values, start, limit) if critic else None,
        max_plays,
        sweep.options,
        sweep.deadline,
    )
    if max_plays < (least := request.plays_of(VALIDATION) + 2 * request.plays_of(TEST)):
        raise UsageError(
            f"--max-plays {max_plays} is too few. It counts every run: the validation games once "
            f"and the test games twice take {least}, and each round takes more."
        )
    return request


def _check_apart(games: Mapping[str, Sequence[str]], tuned_on: Sequence[str]) -> None:
    for one, other in itertools.combinations(SETS, 2):
        if shared := set(games[one]) & set(games[other]):
            raise UsageError(
                f"The {one} and {other} games overlap: both have {min(shared)}. "
                "Give three sets that share no game."
            )
    if shared := set(games[TEST]) & set(tuned_on):
        raise UsageError(
            f"The test games overlap those that these settings were tuned on: {min(shared)}. "
            "Give other test games."
        )


def _adviser(
    role: str, model: str, values: Mapping[str, Any], player: Settings, limit: float | None
) -> Settings:
    """The proposer's or critic's settings."""
    own = values.get(role, {})
    if not isinstance(own, Mapping):
        raise UsageError(f"Name the {role} with --{role}, and set it with --set {role}.KEY=VALUE.")
    try:
        taken = _taken_from(player, anchored(model), own_server="base_url" in own)
        settings = make_settings({**taken, **own, "model": model})
        require_provider(settings, f"be a {role}", f"--{role}")
        make_model(settings.model_copy(update={"max_cost": settings.max_cost or limit})).close()
    except UsageError as error:
        raise UsageError(f"The {role}: {str(error).replace('--set ', f'--set {role}.')}") from None
    return settings


def _taken_from(player: Settings, model: str, *, own_server: bool) -> dict[str, Any]:
    """The player's settings that also hold for `model`.

    A server and its headers are one provider's, and a price is one model's. Two `py:` classes
    have no provider in common.
    """
    keys = ["retries", "retry_seconds", "stall_seconds"]
    if not own_server:
        if model == player.model:
            keys += ["base_url", "headers", "price"]
        elif provider_of(model) == provider_of(player.model) and not model.startswith(PY):
            keys += ["base_url", "headers"]
    return {key: getattr(player, key) for key in keys}
