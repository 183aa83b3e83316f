"""`run --dry-run`: each arm's prices, and the range of its cost."""

import json

import pytest

import framekeep
from framekeep import UsageError
from tests.evaluation.sweeps import invoke
from tests.games import CORRIDOR
from tests.models.server import KEY, Answer, Call, Server

ARMS = """
envs = "demo:prism"
repeats = 2
max_actions = 2
out = "out"
[arms.hosted]
model = "anthropic/claude-opus-5-6"
[arms.own]
model = "chat/m"
base_url = "http://127.0.0.1:1/v1"
price = { input = 10, output = 100, cache_read = 1 }
[arms.unpriced]
model = "chat/m"
base_url = "http://127.0.0.1:1/v1"
"""


@pytest.fixture
def dry_run(tmp_path, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    (tmp_path / "sweep.toml").write_text(ARMS)
    return lambda *more: invoke("run", "--config", tmp_path / "sweep.toml", "--dry-run", *more)


def arms_of(result):
    return {arm["arm"]: arm for arm in json.loads(result.stdout)["arms"]}


def test_the_range_follows_from_the_stated_assumptions(dry_run, tmp_path):
    arms = arms_of(dry_run("--json"))
    assert arms["own"]["price"] == {"input": 10, "output": 100, "cache_read": 1, "cache_write": 10}
    # One call of 3,000 tokens; or two, of which the second reads those and adds 2,500.
    low, high = 3000 * 10 + 300 * 100, (3000 + 2500) * 10 + 3000 * 1 + 2 * 2000 * 100
    assert arms["own"]["cost"] == pytest.approx([2 * low / 1e6, 2 * high / 1e6])
    listed = arms["hosted"]["price"]
    assert 0 < listed["cache_read"] < listed["input"] < listed["cache_write"] < listed["output"]
    assert (arms["unpriced"]["price"], arms["unpriced"]["cost"]) == (None, None)
    assert arms_of(dry_run("--json", "--set=arms.own.max_cost=0.1"))["own"]["cost"][1] == 0.2
    text = dry_run().stdout
    for words in ("$0.12 to $0.92", "Low: a game ends", "without the models that have no known"):
        assert words in text
    assert not (tmp_path / "out").exists()


def test_an_earlier_sweep_gives_the_tokens_and_this_one_the_prices(dry_run, tmp_path):
    right = Answer(calls=[Call("play", {"action": "RIGHT"})])
    with Server(lambda seen: right, key=None) as server:
        player = {"model": "chat/m", "base_url": server.url("chat"), "max_actions": 2}
        price = {"input": 1, "output": 10, "cache_read": 0.1}
        [run] = framekeep.run(CORRIDOR, out=tmp_path / "pilot", price=price, **player)["runs"]
    both = 2 * 10 * run["usage"]["cost"]
    line = "--estimate-from", tmp_path / "pilot", "--json"
    arms = arms_of(dry_run(*line))
    assert arms["own"]["cost"] == pytest.approx([both, both], rel=0.01)
    assert (arms["own"]["basis"], arms["hosted"]["basis"]) == ("this model", "other models")
    longer = arms_of(dry_run(*line, "--max-actions", 6))["own"]
    assert longer["cost"] == pytest.approx([both, 3 * both], rel=0.01)

    framekeep.run(CORRIDOR, out=tmp_path / "free", max_actions=0)
    with pytest.raises(UsageError, match="no finished run that used tokens"):
        dry_run("--estimate-from", tmp_path / "free")
    with pytest.raises(UsageError, match="goes with --dry-run"):
        invoke("run", "--estimate-from", tmp_path / "pilot")


def test_what_is_spent_already_counts_against_the_limit(tmp_path):
    right = Answer(calls=[Call("play", {"action": "RIGHT"})])
    with Server(lambda seen: right, key=None) as server:
        line = ["run", CORRIDOR, "--model", "chat/m", "--base-url", server.url("chat")]
        line += ["--set", 'price={"input": 1000, "output": 0}', "--max-actions", 1]
        [run] = json.loads(invoke(*line, "--out", tmp_path, "--json").stdout)["runs"]
    each = run["usage"]["cost"]
    line += ["--out", tmp_path, "--repeats", 2, "--dry-run", "--estimate-from", tmp_path]
    for runs, verb in ((1.5, "is likely to"), (2.5, "should not")):
        text = invoke(*line, "--max-total-cost", runs * each).stdout
        assert f"of which ${each:.2f} is spent, {verb} stop the sweep" in text
