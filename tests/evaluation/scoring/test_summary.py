"""From the scores of runs to a benchmark's figure, and from two figures to a comparison."""

import json
import math
import random
import statistics

import pytest

from framekeep.cli.results import print_scores
from framekeep.evaluation.report.tables import score_section
from framekeep.evaluation.report.text import as_text
from framekeep.evaluation.scoring.compare import comparisons
from framekeep.evaluation.scoring.scores import RunScore
from framekeep.evaluation.scoring.summary import grouped, summarise
from framekeep.shared.messages import Usage


def run(env, score, end="max_actions", setup="s1", **fields):
    return RunScore(env, f"out/{env}", "m", end, score=score, setup=setup, frames=1, **fields)


def text(runs):
    return as_text(map(score_section, grouped(runs)))


def test_repeats_are_averaged_and_then_the_games():
    runs = [run("arc:a", 10), run("arc:a", 30), run("arc:a", 80), run("arc:b", 100)]
    result = summarise(runs)
    assert (result["rhae"], result["official_rhae"]) == (70, 90)
    assert result["groups"][0]["games"][0]["deviation"] == pytest.approx(math.sqrt(1300))
    assert "RHAE: 70.00 over 2 games." in text(runs)


def test_games_are_called_public_only_if_each_one_is():
    public = [run("arc:ls20-9607627b", 10), run("arc:ft09-0d8bbf25", 30)]
    assert "over 2 of the 25 public games." in text(public)
    assert "over 3 games." in text([*public, run("arc:es01-63be02fb", 5)])
    assert "over 1 game." in text([run("arc:ft09-b8377d4b7815", 5)])


def test_the_public_set_is_that_of_the_published_traces(reference_data):
    runs = [run(f"arc:{trace.stem}", 1) for trace in (reference_data / "traces").glob("*.json")]
    assert "over 25 of the 25 public games." in text(runs)


def test_an_arms_interval_is_over_games_or_the_repeats_of_an_only_game():
    chance = random.Random(2)
    scores = [chance.uniform(0, 100) for _ in range(200)]
    mean, half = statistics.fmean(scores), 1.96 * statistics.pstdev(scores) / math.sqrt(200)
    for env in "g{}", "g":
        [group] = grouped(run(env.format(n), score) for n, score in enumerate(scores))
        assert group.interval == pytest.approx([mean - half, mean + half], abs=0.15)
    assert grouped([run("g", 5)])[0].interval is None


def test_the_deviation_is_between_passes_over_all_games():
    runs = [run("arc:a", 0), run("arc:b", 40), run("arc:a", 20), run("arc:b", 60)]
    assert "RHAE: 30.00 ± 14.14" in text(runs)


def test_a_failed_or_missing_game_is_zero_and_an_unfinished_one_counts_as_it_stands():
    runs = [run("arc:a", 60, "quota"), run("arc:b", None, "missing"), run("arc:c", 30, None)]
    result = summarise(runs)
    assert (result["rhae"], result["games_requested"], result["games_scored"]) == (10, 3, 1)
    for line in ("zero (quota): arc:a", "zero (missing): arc:b", "as they stand: arc:c"):
        assert line in text(runs)


def test_a_failure_never_raises_a_mean_of_negative_scores():
    runs = [run("gym:a", -200, measure="return"), run("gym:a", -3, "crashed", measure="return")]
    result = summarise(runs)
    assert result["groups"][0]["games"][0]["mean"] == -200
    assert [each["failed"] for each in result["runs"]] == [False, True]
    assert "worst score if that is lower (crashed)" in text(runs)


def test_a_null_rhae_is_explained_beside_the_json(capsys):
    print_scores([run("arc:a", 10), run("arc:a", 30, setup="s2")], [], as_json=True)
    out, errors = capsys.readouterr()
    assert json.loads(out)["rhae"] is None and "2 setups" in errors


def test_different_setups_and_measures_are_never_pooled():
    result = summarise([run("arc:a", 10), run("arc:a", 30, setup="s2")])
    assert result["rhae"] is None and [group["score"] for group in result["groups"]] == [10, 30]
    result = summarise([run("arc:a", 10), run("gym:b", 500, measure="episode_return")])
    assert (result["rhae"], result["games_requested"]) == (10, 1)
    assert result["groups"][1]["score"] is None and result["groups"][1]["games"][0]["mean"] == 500


def test_a_game_without_baselines_has_actions_and_no_score():
    runs = [
        run("arc:a", None, measure="levels_completed", level_actions=[7, 3], levels_completed=1)
    ]
    assert summarise(runs)["rhae"] is None
    assert "7 (3)" in text(runs) and "There is no score" in text(runs)


def test_gameworld_has_mean_progress_and_a_success_rate():
    runs = [
        run("t1", 100, "win", measure="progress"),
        run("t2", 50, "finished", measure="progress"),
    ]
    [group] = summarise(runs)["groups"]
    assert (group["score"], group["success_rate"]) == (75, 50)


def test_gamestore_averages_raw_scores_then_clamps_and_takes_the_geometric_mean():
    raw = [("a", 0, 200), ("a", 800, 200), ("b", 0, 50), ("c", 10**9, 10)]
    runs = [run(env, score, measure="gamestore", human_median=human) for env, score, human in raw]
    assert summarise(runs)["groups"][0]["score"] == pytest.approx((200 * 1 * 10_000) ** (1 / 3))


def test_one_unknown_price_makes_the_total_unknown():
    runs = [run("a", 1, usage=Usage(1000, 10, 750, 0, cost)) for cost in (1.5, None)]
    assert "2.0K tokens in (75% from cache), 20 out, cost unknown" in text(runs)
    assert "cost $1.50" in text(runs[:1])


def compared(first, second):
    runs = [run(f"g{n}", score) for n, score in enumerate(first)]
    runs += [run(f"g{n}", score, setup="s2") for n, score in enumerate(second)]
    [comparison] = comparisons(grouped(runs))
    return comparison


def test_the_bootstrap_is_paired_and_agrees_with_the_normal_interval():
    chance = random.Random(1)
    first = [chance.uniform(0, 90) for _ in range(60)]
    gains = [chance.gauss(3, 2) for _ in first]
    comparison = compared(first, [a + gain for a, gain in zip(first, gains, strict=True)])
    mean, half = statistics.fmean(gains), 1.96 * statistics.pstdev(gains) / math.sqrt(60)
    assert comparison.difference == pytest.approx(mean)
    assert comparison.interval == pytest.approx([mean - half, mean + half], abs=0.03)


def test_one_shared_game_gives_no_interval_and_the_rest_are_named():
    comparison = compared([10, 20], [15])
    assert (comparison.difference, comparison.interval, comparison.left_out) == (5, None, ["g1"])
