"""ARC-AGI-3 as a benchmark: its scorecards and its recordings."""

from framekeep.evaluation.benchmarks import Benchmark
from framekeep.evaluation.benchmarks.arc import official, recordings, scorecard
from framekeep.evaluation.scoring.scores import RHAE

BENCHMARK = Benchmark(
    measure=RHAE,
    public_games=25,
    scorecard_settings=("mode", "tags", "source_url"),
    scorecard=scorecard.scorecard,
    comparison=scorecard.comparison,
    score_file=official.score_file,
    import_file=recordings.import_recording,
)
