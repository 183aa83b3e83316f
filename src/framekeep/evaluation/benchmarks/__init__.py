"""What a benchmark adds to playing its games: a measure over games, a scorecard, its own files."""

import hashlib
import importlib
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import cast

from framekeep.env_adapters.registry import RECORDING_KIND, environment_kind
from framekeep.evaluation.scoring.scores import RunScore
from framekeep.shared.errors import UsageError
from framekeep.shared.settings import Settings

_KINDS = ("arc",)
"""The kinds of environment with a package here, which holds a `BENCHMARK`."""


@dataclass(frozen=True)
class Benchmark:
    measure: str
    """The measure by which a run that has no record counts."""
    public_games: Collection[str]
    """Its public set. So that the package names no game, each is a `game_digest`."""
    scorecard_settings: Sequence[str]
    """The `env.` settings of its scorecard, in which the arms of a sweep cannot differ."""
    scorecard: Callable[[Path, Sequence[str], Settings], AbstractContextManager[Settings]]
    """See `sweep_setup`."""
    comparison: Callable[[Path], list[str]]
    """Lines that set the official scores stored in a sweep's folder against ours."""
    score_file: Callable[[Path, Path | None], list[RunScore]]
    """From one of its own files, and `games_dir`, to a score for each play."""
    import_file: Callable[[Path, Path, Path | None], list[Path]]
    """From one of its own files, a folder and `games_dir`, to the runs made in that folder."""

    def are_public(self, envs: Iterable[str]) -> bool:
        """Whether all of these games, in these versions, belong to the public set."""
        return all(game_digest(env) in self.public_games for env in envs)


def game_digest(env: str) -> str:
    """Of a game's full name, with its kind and version."""
    return hashlib.sha256(env.encode(errors="replace")).hexdigest()[:10]


def benchmarks_of(envs: Iterable[str]) -> list[Benchmark]:
    """The benchmarks to which any of these environments belongs."""
    kinds = {environment_kind(env) for env in envs}
    return [_load(kind) for kind in _KINDS if kind in kinds]


def shared_benchmark(envs: Iterable[str]) -> Benchmark | None:
    """The benchmark to which all of these environments belong, if there is one."""
    kinds = {environment_kind(env) for env in envs}
    return next((_load(kind) for kind in _KINDS if kinds == {kind}), None)


def recording_benchmark() -> Benchmark:
    """The benchmark that reads a file which is given in place of a run."""
    return _load(RECORDING_KIND)


def check_shared_settings(players: Sequence[tuple[Sequence[str], Settings]]) -> None:
    """Raise UsageError unless these players, each with its games, can share one scorecard."""
    for benchmark in benchmarks_of(env for envs, _ in players for env in envs):
        for name in benchmark.scorecard_settings:
            if len({repr(settings.env.get(name)) for _, settings in players}) > 1:
                raise UsageError(
                    f"A sweep has one scorecard, so its arms cannot differ in env.{name}. "
                    "Put that setting above the arms, or give each arm its own --out."
                )


def sweep_setup(
    out: Path, envs: Sequence[str], settings: Settings
) -> AbstractContextManager[Settings]:
    """Hold what a sweep's runs share, and give the settings that name it.

    `envs` has an entry for each run, repeats included. A sweep has at most one scorecard.
    """
    found = benchmarks_of(envs)
    return found[0].scorecard(out, envs, settings) if found else nullcontext(settings)


def _load(kind: str) -> Benchmark:
    return cast(Benchmark, importlib.import_module(f"{__name__}.{kind}").BENCHMARK)
