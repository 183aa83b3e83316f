"""Arms: their settings, servers and folders, and what is refused as ambiguous."""

import json
import shutil
import time
import tomllib
from datetime import datetime, timedelta

import pytest

import framekeep
from framekeep import UsageError
from framekeep.cli.options import gather
from framekeep.evaluation.sweep.plan import make_plan
from framekeep.evaluation.sweep.request import read_request
from tests.evaluation.sweeps import contents, invoke
from tests.games import CORRIDOR
from tests.models.server import KEY, MODELS, Answer, Call, Server

URL = "http://127.0.0.1:1/v1"
FREE = {"input": 0, "output": 0}
CLAUDE, LOCAL = MODELS["anthropic"], MODELS["chat"]


def right(seen):
    return Answer(calls=[Call("play", {"action": "RIGHT"})])


def recorded(out):
    """The settings of each run, by its folder."""
    found = {}
    for database in out.rglob("run.sqlite"):
        with framekeep.open_run(database.parent) as run:
            found[database.parent.relative_to(out).as_posix()] = run.settings
    return found


def test_each_arm_has_its_own_server_key_and_price(tmp_path, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    with Server(right) as hosted, Server(right) as local:
        arms = {
            "hosted": {"model": CLAUDE, "base_url": hosted.url("anthropic"), "effort": "high"},
            "local": {"model": LOCAL, "base_url": local.url("chat"), "price": FREE},
        }
        result = framekeep.run(CORRIDOR, out=tmp_path, arms=arms, max_actions=2, max_total_cost=5)
    assert [seen.wire for seen in hosted.seen + local.seen] == ["anthropic"] * 2 + ["chat"] * 2
    assert KEY not in repr([seen.headers for seen in local.seen])
    assert [group["usage"]["cost"] > 0 for group in result["groups"]] == [True, False]
    assert {name.split("/")[0]: run["arm"] for name, run in recorded(tmp_path).items()} == {
        "hosted": "hosted",
        "local": "local",
    }


def test_an_arm_adds_to_what_is_above_it(tmp_path, caplog):
    (tmp_path / "guide.md").write_text("Mirrors turn.")
    (tmp_path / "sweep.toml").write_text(
        'envs = "demo:prism"\nmax_actions = 0\nrequest = { a = { b = 1, c = 2 } }\nout = "out"\n'
        '[arms."v1.5"]\nguide_file = "guide.md"\nrequest = { a = { c = 3 } }\nscale = 2\n'
        '[arms.wide]\npresets = ["default", "paper"]\nrepeats = 2\nenvs = ["demo:glacier"]\n'
    )
    sets = "--set", "scale=4", "--set", "arms.wide.tiles=false"
    invoke("run", "--config", tmp_path / "sweep.toml", *sets)
    runs = recorded(tmp_path / "out")
    first = runs.pop("v1.5/demo-prism")
    assert (first["guide"], first["request"]) == ("Mirrors turn.", {"a": {"b": 1, "c": 3}})
    assert (first["scale"], first["tiles"]) == (2, True)
    assert "the arm 'v1.5' keeps its own scale" in caplog.text
    assert {name: (run["scale"], run["tiles"]) for name, run in runs.items()} == {
        f"wide-explorer{preset}/demo-glacier{repeat}": (4, False)
        for preset in ("", "-paper")
        for repeat in ("", ".2")
    }


def test_set_reaches_an_arm_with_a_dot_and_warns_of_one_that_the_file_lacks(tmp_path, caplog):
    (tmp_path / "sweep.toml").write_text('[arms.qwen3]\n[arms."qwen3.5"]\n')
    sets = ["arms.qwen3.5.price.input=1", "arms.qwen3.seed=2", "arms.qwne3.seed=3"]
    assert gather(tmp_path / "sweep.toml", sets, sweep=True)["arms"] == {
        "qwen3": {"seed": 2},
        "qwen3.5": {"price": {"input": 1}},
        "qwne3": {"seed": 3},
    }
    [warning] = caplog.messages
    assert "has no arm 'qwne3', so --set adds one" in warning


def test_arms_are_added_later_and_take_over_runs_that_were_set_the_same(tmp_path):
    sweep = {"envs": CORRIDOR, "out": tmp_path, "max_actions": 1}
    [first] = framekeep.run(**sweep)["runs"]
    before = contents(tmp_path / first["path"])
    arms = {"bare": {"reports": False}, "usual": {}}
    runs = framekeep.run(**sweep, arms=arms)["runs"]
    assert runs[1]["path"] == first["path"] and len(recorded(tmp_path)) == 2
    framekeep.run(**sweep, arms={"third": {"notes": False}})
    assert framekeep.run(**sweep, arms=arms)["runs"] == runs
    assert len(recorded(tmp_path)) == 3 and contents(tmp_path / first["path"]) == before
    with pytest.raises(UsageError, match="of the arm 'bare': preset was 'default', not 'paper'"):
        framekeep.run(**sweep, arms={"bare": {"preset": "paper"}})
    with pytest.raises(UsageError, match="reports was False, not True"):
        framekeep.run(**sweep, arms={"bare": {}})


def test_any_name_gets_a_folder_of_its_own_inside_out(tmp_path):
    arms = {name: {} for name in ("a/b", "a b", "A-B", "..", "../up", "sweep.json", "50% & é")}
    framekeep.run(CORRIDOR, out=tmp_path / "out", arms=arms, max_actions=0)
    runs = recorded(tmp_path / "out")
    assert {run["arm"] for run in runs.values()} == set(arms)
    assert len({name.casefold() for name in runs}) == len(arms)


@pytest.mark.parametrize(
    ("values", "key"),
    [
        ({"model": [CLAUDE, LOCAL], "base_url": URL}, "base_url"),
        ({"model": [CLAUDE, LOCAL], "price": FREE}, "price"),
        ({"arms": {"a": {"model": CLAUDE}, "b": {"model": LOCAL}}, "base_url": URL}, "base_url"),
        ({"arms": {"both": {"model": [CLAUDE, LOCAL], "price": FREE}}}, "price"),
    ],
)
def test_one_server_or_price_for_two_providers_is_refused_with_arms_that_work(values, key):
    with pytest.raises(UsageError, match=f"One {key} is given for {CLAUDE} and {LOCAL}") as refusal:
        read_request(values)
    suggested = tomllib.loads(str(refusal.value).partition("\n")[2])
    hosted, local = (player.settings for player in read_request(suggested).players)
    assert (hosted.model, getattr(hosted, key)) == (CLAUDE, None)
    assert local.model == LOCAL and getattr(local, key) is not None


def test_one_price_is_ambiguous_between_two_servers_but_not_on_one():
    shared = {"price": FREE, "base_url": URL}
    assert len(read_request({**shared, "model": ["chat/a", "chat/b", "explorer"]}).players) == 3
    with pytest.raises(UsageError, match="One price"):
        read_request({**shared, "model": LOCAL, "arms": {"a": {}, "b": {"base_url": f"{URL}/b"}}})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[arms.a]\nefort = 1", "In the arm 'a': Unknown setting 'efort'. Did you mean effort"),
        ("[arms.a]\nmax_total_cost = 1", "holds for the whole sweep"),
        ("[arms.a]\njobs = 0", "In the arm 'a': Setting jobs = 0"),
        ("[arms.v1.5]\nscale = 1", r'needs quotes: \[arms."v1.5"\]'),
        ('[arms]\nmodel = "explorer"', r"Begin it with \[arms.NAME\]"),
        ('[[arms]]\nmodel = "explorer"', r"Begin it with \[arms.NAME\]"),
        ('[arms."\\u001b[2J"]', "Setting arm = "),
        (f'max_total_cost = 1\n[arms.a]\nmodel = "chat/x"\nbase_url = "{URL}"', "arms.a.price.in"),
        ('deadline = "soon"', "a duration such as 8h"),
        ('deadline = "99999999999999d"', "days away"),
        ("deadline = 2020-01-01T08:00:00", "has passed"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, message):
    (tmp_path / "sweep.toml").write_text(text)
    with pytest.raises(UsageError, match=message):
        invoke("run", "--config", tmp_path / "sweep.toml", "--dry-run")


def test_the_plan_has_the_deadline_and_each_arms_limit(tmp_path):
    sweep = {"envs": CORRIDOR, "out": tmp_path, "jobs": 8, "arms": {"a": {"jobs": 2}, "b": {}}}
    later = datetime.now().astimezone() + timedelta(seconds=5400)
    for deadline in (5400, "5400", "1h 30m", "1.5h", later, later.isoformat()):
        plan = make_plan(read_request({**sweep, "deadline": deadline}))
        assert plan.deadline == pytest.approx(time.time() + 5400, abs=120)
    assert [job.at_once for job in plan.jobs] == [2, None]


def test_a_renamed_run_is_resumed_where_it_is(tmp_path):
    sweep = {"envs": "demo:prism", "out": tmp_path, "repeats": 2}
    framekeep.run(**sweep, max_actions=1)
    (tmp_path / "demo-prism").rename(tmp_path / "best")
    framekeep.run(**sweep, max_actions=2)
    runs = framekeep.run(**sweep | {"repeats": 3}, max_actions=2)["runs"]
    assert [run["actions"] for run in runs] == [2, 2, 2]
    listed = json.loads((tmp_path / "sweep.json").read_text())["runs"]
    assert set(listed) == set(recorded(tmp_path)) == {"best", "demo-prism.2", "demo-prism.3"}


def test_a_renamed_run_is_resumed_rather_than_its_older_copy(tmp_path):
    sweep = {"envs": "demo:prism", "out": tmp_path}
    framekeep.run(**sweep, max_actions=1)
    shutil.copytree(tmp_path / "demo-prism", tmp_path / "backup")
    framekeep.run(**sweep, max_actions=2)
    (tmp_path / "demo-prism").rename(tmp_path / "best")
    [run] = framekeep.run(**sweep, max_actions=3)["runs"]
    assert (run["path"], run["actions"]) == (str(tmp_path / "best"), 3)
