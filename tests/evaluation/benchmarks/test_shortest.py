from framekeep.evaluation.report.tables import headline, runs_table
from framekeep.evaluation.scoring.collect import collect
from framekeep.evaluation.scoring.scores import RunScore
from framekeep.evaluation.scoring.summary import grouped, summarise
from tests.players import arguments_of, playing
from tests.solutions import level_solutions


def test_levels_and_actions_over_the_shortest_stand_beside_the_score(tmp_path):
    first, second, third, *_ = level_solutions("glacier")
    with playing("demo:glacier", tmp_path / "two levels") as player:
        player.play(**arguments_of(first[0]))
        player.play(action="RESET")
        for action in [*first, *second, third[0]]:
            player.play(**arguments_of(action))
    with playing("demo:glacier", tmp_path / "none") as player:
        player.play(**arguments_of(first[0]))
    runs = collect([tmp_path])
    [group] = grouped(runs)
    assert "Levels completed: 2 of 10, in 1.20 times the fewest actions." in headline(group)
    table = runs_table(group)
    assert table.rows[1][table.header.index("Over shortest")] == "1.20"
    summary = summarise(runs)
    assert [run["over_shortest"] for run in summary["runs"]] == [None, 1.2]
    assert (summary["groups"][0]["over_shortest"], summary["rhae"]) == (1.2, None)


def test_human_baselines_are_not_called_shortest():
    run = RunScore("arc:a", "a", "human", "win", 1, 1, [8], [4], [25.0], score=25.0)
    assert "over_shortest" not in summarise([run])["runs"][0]
    assert "Over shortest" not in runs_table(*grouped([run])).header
