"""Where the actions went, and the critic that labels why."""

import json

import pytest

import framekeep
from framekeep import UsageError
from framekeep.evaluation.review.critic import MAX_REPLIES
from framekeep.evaluation.review.diagnosis import diagnose, store_diagnosis
from framekeep.memory.record import Record
from tests.evaluation.sweeps import invoke, replay_of
from tests.games import CORRIDOR
from tests.models.server import KEY, MODELS, WIRES, Answer, Call, Failure, Server
from tests.players import playing


def test_actions_and_calls_are_counted_by_what_they_did(tmp_path):
    with playing(CORRIDOR, tmp_path) as player:
        for action in "LEFT RIGHT RIGHT LEFT JUMP AGAIN RIGHT WAIT AGAIN".split():  # noqa: SIM905
            player.play(action=action)
        player.play(action="FLY")
        player.history()
    with Record(tmp_path) as record:
        found = diagnose(record)
    assert (found.attempts, found.deaths, found.no_ops, found.repeated_states) == (2, 1, 2, 2)
    assert found.stalled_turn == 3 and sum(found.refusals.values()) == 1
    assert [found.tool_calls[name] for name in ("play", "history", "inspect")] == [10, 1, 0]


def test_a_stored_diagnosis_is_not_used_once_the_run_goes_on(tmp_path):
    for no_ops in (1, 2):
        with playing(CORRIDOR, tmp_path) as player:
            player.play(action="LEFT")
        with Record(tmp_path) as record:
            assert diagnose(record).no_ops == no_ops
        store_diagnosis(tmp_path)


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """One game won, and one left at a later level."""
    folder = tmp_path_factory.mktemp("critic")
    model = replay_of(folder / "traces", keep=40)
    framekeep.run(["demo:prism", "demo:fireflies"], out=folder / "out", model=model)
    return folder / "out"


def criticised(runs, server, wire, *more, model=None):
    critic = ["--critic", model or MODELS[wire], "--base-url", server.url(wire)]
    return invoke("report", runs, *critic, "--set=retry_seconds=0", *more).stdout


@pytest.mark.parametrize("wire", WIRES)
def test_the_critic_looks_at_the_failed_level_and_is_asked_once(runs, wire, monkeypatch):
    monkeypatch.setenv(f"{wire.upper()}_API_KEY", KEY)
    looks = [
        Call("inspect", {"views": [{"turn": 3}]}),
        Call("read_pixels", {"views": [{"rows": 2, "columns": 2}]}),
        Call("history", {"view": "events"}),
        Call("read_replies", {"start_turn": 38}),
        Call("play", {"action": "ACTION1"}),
    ]
    label = {"cause": "wrong goal", "turns": [3, 38], "reason": "<b>It</b> went left."}
    script = [
        Answer(calls=looks),
        Failure("server"),
        Answer(calls=[Call("label", label | {"turns": [41]})]),
        Answer(calls=[Call("label", label)]),
    ]
    with Server(script) as server:
        data = json.loads(criticised(runs, server, wire, "--json"))
        page = criticised(runs, server, wire, "--format", "html")
    first, looked, _, refused = server.seen
    assert not server.rejections and b"fireflies" not in first.raw and len(first.images) == 2
    assert "t3 f" in looked.latest_text and looked.latest_images
    assert "After t38: play(" in looked.latest_text and "Unknown tool 'play'" in looked.latest_text
    assert "Turns run from 0 to 40" in refused.latest_text
    won, lost = sorted(data["runs"], key=lambda run: run["end_reason"] != "win")
    assert won["model_labelled"] is None and label.items() <= lost["model_labelled"].items()
    assert data["model_labelled_causes"] == {"wrong goal": 1}
    assert f"Model-labelled by {MODELS[wire]}" in page and "&lt;b&gt;It" in page


def test_a_critic_that_never_labels_is_stopped(runs):
    with Server(lambda seen: Answer("Hmm.")) as server:
        assert "unlabelled 1" in criticised(runs, server, "chat", model="chat/vague")
    assert len(server.seen) == MAX_REPLIES
    with pytest.raises(UsageError, match="cannot be a critic"):
        invoke("report", runs, "--critic", "explorer")


def test_the_critic_keeps_a_dollar_limit(runs):
    limit = ["--set=price.input=1000", "--set=price.output=1000", "--set=max_cost=0.001"]
    with Server(lambda seen: Answer("Hmm.")) as server:
        text = criticised(runs, server, "chat", *limit, model="chat/dear")
    assert len(server.seen) == 1 and "reached max_cost" in text
