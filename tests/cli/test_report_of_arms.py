"""The table of arms with which a report opens, its plot, and the names of unnamed setups."""

import csv
import io
import json
import re
from dataclasses import replace
from xml.etree import ElementTree

import pytest

import framekeep
from framekeep.agent.lifecycle.recorded import as_recorded
from framekeep.agent.presets import make_settings
from framekeep.evaluation.report.arms import arm_notes, caveat_notes
from framekeep.evaluation.report.cost_plot import cost_plots
from framekeep.evaluation.report.latex import as_latex
from framekeep.evaluation.scoring.scores import RunScore
from framekeep.evaluation.scoring.summary import grouped
from framekeep.shared.messages import Usage
from tests.evaluation.sweeps import invoke
from tests.models.server import Answer, Call, Server
from tests.solutions import level_solutions

FIRST_LEVEL = " ".join(action.name for action in level_solutions("glacier")[0])
TRICK = "\x1b]0;owned\x07\x9b2J"


def script(seen):
    """At high effort it wins a level. At low effort it calls a tool that does not exist."""
    if seen.body["reasoning_effort"] == "low":
        return Answer(calls=[Call(TRICK)])
    return Answer(calls=[Call("play", {"plan": FIRST_LEVEL})])


@pytest.fixture(scope="module")
def sweep(tmp_path_factory):
    out = tmp_path_factory.mktemp("arms")
    arms = {
        "cheap": {"effort": "low", "price": {"input": 0, "output": 0}},
        "dear": {"effort": "high", "price": {"input": 100, "output": 100, "cache_read": 100}},
    }
    limits = {"max_idle_calls": 1, "max_actions": len(FIRST_LEVEL.split()), "repeats": 2}
    with Server(script, key=None) as server:
        player = {"model": "chat/m", "base_url": server.url("chat")}
        return out, framekeep.run("demo:glacier", out=out, arms=arms, **player, **limits)


def test_the_report_opens_with_a_row_for_each_arm_and_then_the_plot(sweep):
    out, result = sweep
    assert [run["arm"] for run in result["runs"]] == ["cheap", "dear"] * 2
    assert [group["arm"] for group in result["groups"]] == ["cheap", "dear"]
    usage = result["groups"][1]["usage"]
    tokens = usage["input_tokens"] + usage["output_tokens"]
    text = invoke("report", out).stdout
    header, _, dear = (re.split(" {2,}", line) for line in text.splitlines()[2:5])
    assert dict(zip(header, dear, strict=True)) == {
        "Arm": "dear",
        "Settings": "effort=high",
        "Runs": "2",
        "Score": "6.67",
        "95% interval": "6.67 to 6.67",
        "Levels": "2/10",
        "Actions": str(2 * len(FIRST_LEVEL.split())),
        "Calls": "2",
        "Tokens": f"{tokens / 1000:.1f}K",
        "Cost": f"${tokens / 10_000:.2f}",
    }
    brief = invoke("report", out, "--brief").stdout
    assert text.startswith(brief.rstrip()) and "against cost" in brief
    assert "Player: chat/m." in brief
    assert "demo:glacier" in text and "demo:glacier" not in brief


def test_the_page_plots_the_better_and_dearer_arm_higher_and_further_right(sweep):
    page = invoke("report", sweep[0], "--format", "html").stdout
    assert page.index("<table") < page.index("<svg") < page.index("<details")
    plot = ElementTree.fromstring(re.search("<svg.*?</svg>", page, re.DOTALL)[0])
    dots = {arm.find("text").text: arm.find("circle").attrib for arm in plot.iter("g")}
    assert float(dots["dear"]["cx"]) > float(dots["cheap"]["cx"])
    assert float(dots["dear"]["cy"]) < float(dots["cheap"]["cy"])


def test_the_csv_has_the_arm_and_its_settings(sweep):
    rows = list(csv.DictReader(io.StringIO(invoke("report", sweep[0], "--format=csv").stdout)))
    assert [(row["arm"], row["effort"]) for row in rows] == [("cheap", "low"), ("dear", "high")] * 2


@pytest.mark.parametrize("kind", ["text", "markdown", "csv", "json", "html"])
def test_a_made_up_tool_name_cannot_steer_a_terminal(sweep, tmp_path, kind):
    invoke("report", sweep[0], "--format", kind, "--to", tmp_path / "report")
    written = (tmp_path / "report").read_text(encoding="utf-8")
    assert "owned" in written and not set("\x1b\x07\x9b") & set(written)


def test_the_latex_table_has_the_same_rows(sweep, tmp_path):
    invoke("report", sweep[0], "--to", tmp_path / "table.tex")
    rows = [line for line in (tmp_path / "table.tex").read_text().splitlines() if " & " in line]
    assert [len(row.split(" & ")) for row in rows] == [10] * 3
    assert rows[2].startswith(r"dear & \raggedright effort=high & 2 & 6.67 & 6.67 to 6.67 & ")


def run(game="g", cost=1.0, **values):
    settings = as_recorded(make_settings(values))
    known = {key: settings[key] for key in ("preset", "arm")}
    setup, usage = json.dumps(values), Usage(cost=cost)
    return RunScore(
        game,
        game,
        settings["model"],
        "win",
        score=1,
        usage=usage,
        setup=setup,
        settings=settings,
        **known,
    )


def test_the_caveat_on_a_failed_run_holds_for_negative_scores():
    lost = replace(run(), score=-5)
    [note] = caveat_notes(grouped([lost, replace(lost, end_reason="crashed")]))
    assert note.endswith("counted as zero, or as the game's worst score if that is lower.")


def test_latex_keeps_text_as_text():
    table = as_latex(grouped([run(arm=r"[a_b] 5% & \input{x} $#~^")]))
    assert (
        r"{[}a\_b{]} 5\% \& \textbackslash{}input\{x\} \$\#\textasciitilde{}\textasciicircum{}"
    ) in table


@pytest.mark.parametrize(
    ("setups", "names"),
    [
        ([{"effort": "low"}], ["explorer"]),
        ([{"effort": "low"}, {"effort": "high"}], ["effort=low", "effort=high"]),
        ([{}, {"reports": False, "seed": 3}], ["reports=true", "reports=false"]),
        ([{}, {"preset": "paper"}], ["preset=default", "preset=paper"]),
        ([{}, {"env": {"render": "3d"}}], ["env.render=default", "env.render=3d"]),
        (
            [{}, {"notes": False}, {"tiles": False}, {"tools": "find,ocr"}],
            ["defaults", "notes=false", "tiles=false", "tools=find+ocr"],
        ),
        (
            [{"arm": "a", "model": "chat/x"}, {"arm": "a", "model": "chat/y"}, {"arm": "b"}],
            ["a (model=chat/x)", "a (model=chat/y)", "b"],
        ),
    ],
)
def test_setups_are_named_by_what_differs(setups, names):
    assert [group.name for group in grouped(run(**each) for each in setups)] == names


def test_long_prompts_that_begin_alike_get_short_names_that_differ():
    one, other = grouped(run(prompt="Play well. " * 500 + end) for end in "ab")
    assert one.name != other.name and one.name.startswith('prompt="Play well.')
    assert len(one.name) < 50


def test_arms_that_differ_only_in_their_server_say_so():
    groups = grouped(run(arm=name, base_url=f"http://{name}") for name in "ab")
    assert [dict(group.settings) for group in groups] == [{"base_url": f"http://{n}"} for n in "ab"]


def test_unequal_arms_are_plotted_by_the_run_and_an_unknown_cost_is_left_out():
    groups = grouped([run(arm="a"), run("h", arm="a", cost=3), run(arm="b", cost=None)])
    assert not list(cost_plots(groups))
    groups += grouped([run(arm="c", cost=0)])
    [plot] = cost_plots(groups)
    assert (plot.cost_name, [point.cost for point in plot.points]) == ("cost per run", [2, 0])
    assert [group.name for group in plot.unpriced] == ["b"]
    assert "Not all of these are scored on the same games: a; b; c." in arm_notes(groups)
