"""Open models: what they plainly meant, where their pictures go, and a rolling context's cache."""

import json
from dataclasses import replace

import pytest

from framekeep.memory.schema import CallEvent, HandoffEvent, ReplyEvent, TrimEvent
from framekeep.shared.errors import EndReason
from framekeep.shared.model import Fault
from tests.models.runs import (
    GO,
    error,
    notices,
    player,
    retries,
    troubled,
    with_usage,
    without_finish_reason,
    without_usage,
)
from tests.models.server import Answer, Call, Edited, Raw, Server
from tests.models.talk import PLAY, fault_of
from tests.promises.command import command

chat = pytest.mark.parametrize("wire", ["chat"])
MARKUP = (
    "<tool_call>\n<function=play>\n<parameter=action>\nGO\n</parameter>\n</function>\n</tool_call>"
)


def chunk(finish=None, **delta):
    return {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}


def repairs(record):
    replies = [event.reply for event in record.events(ReplyEvent)]
    return [repair for each in (*replies, *record.events(CallEvent)) for repair in each.repairs]


def test_a_call_left_in_the_text_is_played_and_goes_back_as_a_call(play, caplog):
    with Server(lambda seen: Answer(f"Onwards.\n\n{MARKUP}")) as server:
        record = play(server)
    assert (record.end_reason, repairs(record)) == (EndReason.WIN, ["call_in_text"] * 4)
    said = server.seen[-1].messages[1]
    assert (said.text, len(said.calls), server.rejections) == ("Onwards.", 1, [])
    assert caplog.text.count("--tool-call-parser for vLLM") == 1


def test_a_call_left_in_the_reasoning_is_played(play):
    with Server(lambda seen: Answer(reasoning=f"I should go.\n{MARKUP}")) as server:
        record = play(server, steps=2)
    assert (record.end_reason, repairs(record)) == (EndReason.WIN, ["call_in_reasoning"] * 2)
    assert not server.rejections


@chat
def test_a_call_in_the_text_of_a_cut_reply_is_not_played(play):
    with Server(lambda seen: Answer(MARKUP, stop="truncated")) as server:
        assert play(server).last_turn == 0


@pytest.mark.parametrize(
    "arguments",
    [
        {"steps": json.dumps([{"action": "GO"}])},
        {"steps": [json.dumps({"action": "GO", "expect": json.dumps({"changed": True})})]},
        json.dumps(json.dumps({"steps": json.dumps(json.dumps([{"action": "GO"}]))})),
    ],
)
@chat
def test_arguments_inside_strings_are_decoded_at_any_depth(play, arguments):
    call = Call("play", arguments)
    with Server(lambda seen: Answer(calls=[call])) as server:
        record = play(server, steps=2)
    assert (record.end_reason, repairs(record)) == (EndReason.WIN, ["string_arguments"] * 2)
    assert record.last_event(ReplyEvent).reply.calls[0].arguments == call.json
    assert "steps" in json.loads(server.seen[1].messages[1].calls[0].json)
    assert notices(record) == ["string_arguments"]


@chat
def test_a_note_that_looks_like_json_stays_text(play):
    with Server([Answer(calls=[Call("write_guide", {"content": "[1]"})]), GO]) as server:
        record = play(server, steps=1)
    assert (record.note("GUIDE.md"), repairs(record)) == ("[1]", [])


@chat
def test_content_as_parts_is_joined_and_its_thinking_goes_back_as_a_part(start):
    thought = {"type": "thinking", "thinking": [{"type": "text", "text": "Hmm."}]}
    events = [
        chunk(content=[thought]),
        chunk(content=[{"type": "text", "text": "H"}]),
        chunk("stop", content="i"),
    ]
    server, talk = start([Raw(events), PLAY])
    reply = talk.turn()
    assert (reply.text, reply.reasoning, reply.repairs) == ("Hi", "Hmm.", ("content_parts",))
    talk.ask()
    assert server.seen[1].body["messages"][2]["content"][0] == thought


@chat
def test_the_report_counts_repairs_and_estimates(play, tmp_path):
    with Server(troubled(Answer(MARKUP), Edited(Answer(MARKUP), without_usage))) as server:
        play(server, price={"input": 10, "output": 10, "cache_read": 1})
    report = " ".join(command("report", tmp_path).out.split())
    assert "Repairs: call_in_text 2." in report and "Warning: A tool call came as text" in report
    assert "cost ~$" in report and "1 request estimated ($" in report


def piece(index=None, id=None, name=None, arguments=None):
    return {"index": index, "id": id, "function": {"name": name, "arguments": arguments}}


A, B = '{"x": {"y": 1}}', '{"x": 2}'
LOOSE = {
    "no index or id": [piece(name="play", arguments=A), piece(name="play", arguments=B)],
    "one index, no id": [piece(0, None, "play", A), piece(0, None, "play", B)],
    "one index and id": [piece(0, "a", "play", A), piece(0, "a", "play", B)],
    "one id": [piece(0, "a", "play", A), piece(1, "a", "play", B)],
    "an index for each piece": [
        *(piece(0, "a", "play"), piece(1, arguments=A[:6]), piece(2, arguments=A[6:])),
        *(piece(3, "b", "play"), piece(4, arguments=B)),
    ],
    "an id for each piece": [
        *(piece(0, "a", "play", A[:6]), piece(0, "b", None, A[6:9]), piece(0, "c", "play", A[9:])),
        piece(0, "d", "play", B),
    ],
    "interleaved by id": [
        *(piece(None, "a", "play", A[:6]), piece(None, "b", "play", B[:3])),
        *(piece(None, "a", "play", A[6:]), piece(None, "b", None, B[3:])),
    ],
    "a placeholder and a summary": [
        *(piece(None, "a", "play", "{}"), piece(None, "a", None, A), piece(None, "a", "play", A)),
        piece(None, "b", "play", B),
    ],
}


@chat
def test_calls_with_loose_indices_and_ids_are_told_apart(start):
    streams = [[chunk(tool_calls=[each]) for each in pieces] for pieces in LOOSE.values()]
    _, talk = start([Raw([*events, chunk("tool_calls")]) for events in streams])
    for name in LOOSE:
        reply = talk.ask()
        assert [call.arguments for call in reply.calls] == [A, B], name
        assert reply.repairs == ("loose_calls",), name
        assert len({call.id for call in reply.calls}) == 2


@chat
def test_two_like_calls_stay_two_and_need_no_repair(start):
    _, talk = start([Answer(calls=[Call("play", A), Call("play", A), Call("play"), Call("play")])])
    reply = talk.ask()
    assert ([call.arguments for call in reply.calls], reply.repairs) == ([A, A, "{}", "{}"], ())


@pytest.mark.parametrize("wire", ["anthropic", "chat"])
def test_with_no_finish_reason_only_a_whole_reply_is_taken(start):
    half = Answer(calls=[*PLAY.calls, Call("play", '{"action": "U')])
    full = with_usage(completion_tokens=99, output_tokens=99)
    script = [
        Edited(PLAY, without_finish_reason),
        Edited(half, without_finish_reason),
        Edited(PLAY, lambda events: full(without_finish_reason(events))),
    ]
    _, talk = start(script, max_output_tokens=99)
    reply = talk.ask()
    assert (reply.stop, len(reply.calls), reply.repairs) == ("done", 1, ("no_finish_reason",))
    assert fault_of(talk).fault is Fault.INCOMPLETE
    assert talk.ask().stop == "truncated"


def roles(seen):
    return "".join(said.role[0] for said in seen.messages)


@chat
@pytest.mark.parametrize(
    ("dialect", "settings", "layout", "changes"),
    [
        ("plain_reasoning takes_tool_pictures", {}, "uatat", 0),
        ("takes_tool_pictures", {"model": "chat/Qwen/Qwen3.5-27B"}, "uatat", 0),
        ("takes_tool_pictures", {"tool_pictures": "inside"}, "uatat", 0),
        ("plain_reasoning takes_tool_pictures", {"tool_pictures": "after"}, "uatuatu", 0),
        ("plain_reasoning", {}, "uatuatu", 1),
        ("plain_reasoning drops_tool_pictures", {}, "uatuatu", 1),
        ("no_user_after_tool", {}, "uatauatau", 1),
        ("plain_reasoning no_user_after_tool", {}, "uatauatau", 2),
    ],
)
def test_pictures_go_where_the_server_takes_them_also_after_a_resume(
    play, dialect, settings, layout, changes
):
    settings = {"game": "LargeNoise", "steps": 3, "retries": 0, "key_frames": False, **settings}
    with Server(player, dialect=dialect.split()) as server:
        play(server, max_actions=2, **settings)
        record = play(server, **settings)
    assert (record.end_reason, record.count(HandoffEvent)) == (EndReason.WIN, 0)
    assert (roles(server.seen[-1]), len(server.seen[-1].images)) == (layout, 3)
    assert retries(record) == ["adapted"] * changes
    assert record.usage().input_tokens == sum(seen.tokens for seen in server.seen)


@chat
def test_a_template_that_raises_a_500_gets_another_layout(play):
    def script(seen):
        return error(500, "Template error") if "tu" in roles(seen) else GO

    with Server(script) as server:
        assert retries(play(server)) == ["server", "server", "adapted"]


@chat
def test_no_user_message_follows_the_briefing_so_a_template_keeps_all_reasoning(play):
    with Server(player, dialect=["plain_reasoning", "takes_tool_pictures"]) as server:
        record = play(server, steps=6, context_images=4)
    assert record.note("GUIDE.md") == "Just go."
    for seen in server.seen:
        assert roles(seen).rindex("u") == 0
        assert seen.raw.count(b'"reasoning_content"') == roles(seen).count("a")


@chat
@pytest.mark.parametrize(("trim_to", "low", "high"), [(0.5, 0.85, 1), (1, 0, 0.6)])
def test_a_rolling_context_trims_in_blocks_so_that_the_cache_hits(play, trim_to, low, high):
    with Server(lambda seen: replace(GO, text="On. " * 400), allow_edits=True) as server:
        settings = {"context_policy": "rolling", "context_tokens": 12_000, "trim_to": trim_to}
        usage = play(server, steps=40, **settings).usage()
    assert low < usage.cache_read_tokens / usage.input_tokens < high
    assert max(seen.tokens for seen in server.seen) <= 12_000


@pytest.mark.parametrize("wire", ["anthropic"])
def test_a_trim_keeps_the_newest_notes_also_after_a_resume(play):
    def script(seen):
        note = Call("write_guide", {"content": f"Rule {len(server.seen)}."})
        return replace(GO, calls=[note, *GO.calls])

    settings = {"steps": 9, "context_policy": "rolling", "context_images": 6, "guide": "Old rule."}
    settings["key_frames"] = False
    with Server(script, allow_edits=True) as server:
        play(server, max_actions=7, **settings)
        record = play(server, **settings)
    assert [event.exchanges for event in record.events(TrimEvent)] == [4]
    briefing = server.seen[-1].messages[0].text
    assert "<GUIDE.md>\nRule 6." in briefing and "Old rule." not in briefing
    assert not server.rejections
