"""ARC-AGI-3 as a benchmark: its scorecards and its recordings."""

from framekeep.evaluation.benchmarks import Benchmark
from framekeep.evaluation.benchmarks.arc import official, recordings, scorecard
from framekeep.evaluation.scoring.scores import RHAE

_PUBLIC_GAMES = """
    102b51d188 285caf612b 37211497cb 39bd382257 46da2c459a
    4d041ee3bd 4d0ae88027 52e84b3c2d 560bbc5724 765e86fa23
    766aebf526 7dd32e4a4a 80b88f4d25 95417aad5a 9f3713d898
    a09b6dbdc7 a34360314f a63100f6c1 ac8ba502d4 bb7b0456d1
    cb29c82a7a ddb3bf0c23 e443eebaa6 ea5b2ba3a1 ecd6486b89
"""
"""The 25 games of 183 levels whose human baselines sum to 17,135."""

BENCHMARK = Benchmark(
    measure=RHAE,
    public_games=frozenset(_PUBLIC_GAMES.split()),
    scorecard_settings=("mode", "tags", "source_url"),
    scorecard=scorecard.scorecard,
    comparison=scorecard.comparison,
    score_file=official.score_file,
    import_file=recordings.import_recording,
)
