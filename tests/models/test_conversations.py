"""Training data holds what each provider was sent."""

import json
import shutil

import pytest

import framekeep
from framekeep import Fault, ModelFault, Reply, ToolCall
from framekeep.notes.tools import CHECKPOINT
from tests.games import Corridor
from tests.models import noise
from tests.models.server import MODELS, Answer, Call, Server
from tests.players import Scripted, calling
from tests.promises.command import command


def export(path, to, *options):
    result = command("export", path, "--format", "messages", "--to", to, *options)
    assert result.status == 0, result.err
    return [json.loads(line) for line in (to / "conversations.jsonl").read_bytes().splitlines()]


def blocks(row, kind, role=None):
    said = [message for message in row["messages"] if role in (None, message["role"])]
    return [block for message in said for block in message["content"] if block["type"] == kind]


def replies(row):
    return [message for message in row["messages"] if message["role"] == "assistant"]


def player(seen):
    if CHECKPOINT in seen.latest_text:
        return Answer(calls=[Call(CHECKPOINT, {"working_memory": "Going."})])
    look = Call("inspect", {"views": [{"region": {"x": 0, "y": 0, "width": 40, "height": 30}}]})
    return Answer("Onwards.", [look, Call("play", {"action": "GO"})])


@pytest.mark.parametrize("policy", ["handoff", "rolling"])
def test_each_context_has_the_bytes_and_words_that_the_server_got(wire, keys, policy, tmp_path):
    with Server(player, allow_edits=policy == "rolling") as server:
        [run] = framekeep.run(
            f"py:{noise.__file__}:Noise",
            out=tmp_path / "runs",
            model=MODELS[wire],
            base_url=server.url(wire),
            env={"steps": 7},
            key_frames=False,
            context_images=6,
            context_policy=policy,
        )["runs"]
    rows = export(tmp_path / "runs", tmp_path / "data")
    following = [*server.seen[1:], None]
    last_requests = [
        seen
        for seen, then in zip(server.seen, following, strict=True)
        if then is None or len(then.messages) <= len(seen.messages)
    ]
    assert len(rows) >= 3
    for row, seen in zip(rows, last_requests, strict=True):
        pictures = [(tmp_path / "data" / name).read_bytes() for name in row["images"]]
        assert pictures == [image.data for image in seen.images]
        assert len(blocks(row, "image", "user")) == len(blocks(row, "image")) == len(pictures)
        assert blocks(row, "text", "system")[0]["text"] == seen.system
        assert [tool["function"]["name"] for tool in row["tools"]] == seen.tools
        ours = [block["text"] for block in blocks(row, "text")[1:]]
        sent = "\n".join(said.text for said in seen.messages)
        assert lines("\n".join(ours)) - {"Onwards."} == lines(sent) - {"Onwards."}
        assert replies(row)[0]["reasoning_content"] == "Thinking it over."
        assert (row["env"], row["model"], row["score"]) == (run["env"], run["model"], run["score"])
    assert sum(len(replies(row)) - row["repeated_replies"] for row in rows) == len(server.seen)
    assert replies(rows[0])[0]["tool_calls"][1]["function"]["arguments"] == {"action": "GO"}


def lines(text):
    return {line.strip("[]") for line in text.splitlines() if line}


def test_a_rewind_a_compaction_and_bad_replies(tmp_path):
    right = calling("play", action="RIGHT")
    outcomes = [
        Reply("half \ud83d", stop="truncated"),
        Reply("\ud83d", [ToolCall("1", "play", "{")]),
        right,
        ModelFault(Fault.CONTEXT_LIMIT, "too long"),
        calling(CHECKPOINT, working_memory="Right."),
        Reply("Summary.", right.calls, native={"compacted": True}),
        right,
    ]

    def script(request):
        if isinstance(outcome := outcomes.pop(0), ModelFault):
            raise outcome
        return outcome

    framekeep.run(Corridor, model=Scripted(script), out=tmp_path / "runs", max_actions=3)
    rows = export(tmp_path / "runs", tmp_path / "data")
    counts = [(len(replies(row)), row["repeated_replies"]) for row in rows]
    assert counts == [(2, 0), (2, 1), (1, 0), (2, 1)]
    assert replies(rows[0])[0]["tool_calls"][0]["function"]["arguments"] == {}
    assert "half" not in json.dumps(rows) and len(rows[3]["images"]) == 1


def test_a_folder_of_external_runs_by_score(tmp_path):
    runs, data = tmp_path / "runs", tmp_path / "data"
    for steps in 1, 5:
        with framekeep.start(Corridor, out=runs, new=True, seed=steps) as game:
            results = [game.call("briefing"), game.call("play", plan=f"RIGHT*{steps}")]
            results += [game.call(CHECKPOINT, working_memory="On."), game.call("read_working")]
    shutil.copytree(game.path, runs / "the copy")
    assert [row["seed"] for row in export(runs, data)] == [1, 1, 5, 5]
    first, second = export(runs, data, "--min-score", 5)
    roles = [message["role"] for message in first["messages"]]
    assert roles == ["system", "user", "assistant", "tool", "user", "assistant", "tool"]
    pictures = [(data / name).read_bytes() for name in first["images"] + second["images"]]
    assert pictures == [png for result in results for png in result.pngs]

    refused = command("export", runs, "--format", "messages", "--to", data, "--min-score", 6)
    assert refused.status == 2 and "at least 6" in refused.err
    assert len((data / "conversations.jsonl").read_bytes().splitlines()) == 2
    with framekeep.open_run(game.path) as run:
        assert [row["messages"] for row in run.conversations()] == [
            first["messages"],
            second["messages"],
        ]
        table = run.turn_table()
    events = command("events", game.path, "--kind", "turn").out.splitlines()
    assert [json.loads(line) for line in events] == [row | {"kind": "turn"} for row in table]
    wanted = {"model": "python", "arm": None, "seed": 5, "turn": 5, "action": "RIGHT", "score": 5}
    assert wanted.items() <= table[-1].items()
