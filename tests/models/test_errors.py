"""Errors, limits and refusals as real servers give them: a run goes on, or stops to be resumed."""

from dataclasses import replace

import pytest

import framekeep
from framekeep.memory.schema import EndEvent, HandoffEvent, LimitEvent, RetryEvent
from framekeep.shared.errors import EndReason
from framekeep.shared.model import Fault
from tests.models import noise
from tests.models.runs import GO, error, is_fresh, notices, player, retries, troubled, with_usage
from tests.models.server import MODELS, Answer, Edited, Raw, Server
from tests.models.talk import PLAY, fault_of

chat = pytest.mark.parametrize("wire", ["chat"])
claude = pytest.mark.parametrize("wire", ["anthropic"])
responses = pytest.mark.parametrize("wire", ["openai"])


def wordy(seen):
    answer = player(seen)
    return replace(answer, text=answer.text * 150)


def last_words(record):
    return record.last_event(EndEvent).message


@chat
@pytest.mark.parametrize(
    ("tokens", "images", "words", "most_refusals"),
    [
        (4096, 99, "This model's maximum prompt length is 4096 but it has {tokens}", 1),
        (4096, 99, "\u8f93\u5165\u8d85\u8fc74096\u4e2a", 1),
        (4096, 99, "Bad request", 2),
        (99_999, 4, "Image count {images} exceeds limit 4", 1),
        (99_999, 4, "Zu viele Bilder: {images}, erlaubt: 4", 1),
    ],
)
def test_a_limit_in_any_words_is_learned_and_costs_no_notes(
    play, tokens, images, words, most_refusals
):
    refusals = []

    def script(seen):
        if seen.tokens <= tokens and len(seen.images) <= images:
            return wordy(seen)
        refusals.append(seen)
        return error(400, words.format(tokens=seen.tokens, images=len(seen.images)))

    with Server(script) as server:
        record = play(server, steps=16)
    assert record.end_reason is EndReason.WIN
    assert 1 <= len(refusals) <= most_refusals
    causes = [event.cause for event in record.events(HandoffEvent)]
    assert len(causes) >= 2 and set(causes) == {"checkpoint"}


@claude
def test_one_stray_400_gets_a_fresh_context_and_shrinks_no_later_one(play):
    with Server(troubled(error(400, "Oops at line 1, column 2"))) as server:
        record = play(server)
    assert (record.end_reason, record.count(HandoffEvent)) == (EndReason.WIN, 1)
    assert (record.count(LimitEvent), record.note("GUIDE.md")) == (0, "Just go.")


@pytest.mark.parametrize("policy", ["handoff", "rolling"])
@chat
def test_a_400_that_lasts_stops_the_run_after_one_fresh_context(play, policy):
    with Server(troubled(GO, *[error(400, "Oops")] * 3), allow_edits=True) as server:
        record = play(server, context_policy=policy)
        assert (record.end_reason, record.count(LimitEvent)) == (EndReason.MODEL_ERROR, 0)
        assert is_fresh(server.seen[-1]) and "Oops" in last_words(record)
        assert play(server, context_policy=policy).end_reason is EndReason.WIN


@claude
def test_a_400_for_every_history_does_not_hand_off_for_ever(play):
    with Server(lambda seen: GO if is_fresh(seen) else error(400, "Oops")) as server:
        assert play(server).end_reason is EndReason.MODEL_ERROR
    assert len(server.seen) == 4


@chat
def test_a_400_about_a_parameter_leaves_the_context_alone(play):
    with Server(troubled(error(400, "Not for this model", param="temperature"))) as server:
        record = play(server)
    assert (record.end_reason, record.count(HandoffEvent)) == (EndReason.MODEL_ERROR, 0)


@chat
@pytest.mark.parametrize(
    "passing",
    [
        error(402, "Add credits.", {"Retry-After": "0.02"}),
        error(402, "Insufficient credits.", metadata={"headers": {"Retry-After": "0.02"}}),
        error(429, "You exceeded your current quota", details=[{"retryDelay": "0.02s"}]),
    ],
)
def test_a_refusal_that_names_a_wait_is_waited_out(play, passing):
    with Server(troubled(passing)) as server:
        record = play(server)
    assert (record.end_reason, retries(record)) == (EndReason.WIN, ["rate_limit"])
    assert record.last_event(RetryEvent).wait == 0.02


MISALIGNED = {
    "code": "misalignment_policy_violation",
    "message": "Blocked",
    "misalignment": {"detailed_explanation": "It tried the door."},
}


@responses
@pytest.mark.parametrize(
    ("block", "requests", "words"),
    [
        (Raw({"error": MISALIGNED}, 403), 1, "It tried the door"),
        (Raw([{"type": "response.failed", "response": {"error": MISALIGNED}}]), 1, "the door"),
        (error(403, "Not this one"), 1, "Not this one"),
        (error(400, "Filtered", code="content_filter"), 2, "Filtered"),
    ],
)
def test_a_block_stops_one_run_and_no_other(wire, keys, tmp_path, block, requests, words):
    with Server(troubled(*[block] * requests)) as server:
        summary = framekeep.run(
            [f"py:{noise.__file__}:Noise"],
            out=tmp_path,
            model=MODELS[wire],
            base_url=server.url(wire),
            env={"steps": 3},
            repeats=2,
            retry_seconds=0,
        )
    blocked, other = summary["runs"]
    assert (blocked["end_reason"], other["end_reason"]) == ("model_error", "win")
    assert words in blocked["end_message"] and "key" not in blocked["end_message"]
    assert len(server.seen) == 2 + requests + 3


@claude
@pytest.mark.parametrize("status", [400, 403])
def test_an_account_without_data_retention_is_told_so(play, status):
    with Server([error(status, "This model needs data retention enabled.")]) as server:
        record = play(server)
    assert record.end_reason is EndReason.MODEL_ERROR
    assert "Turn on data retention" in last_words(record)


def test_cut_replies_stop_the_run_as_a_failure_that_can_be_resumed(play):
    with Server(troubled(*[replace(GO, stop="truncated")] * 4)) as server:
        record = play(server)
        assert (record.end_reason, record.last_turn) == (EndReason.MODEL_ERROR, 2)
        assert len(server.seen) == 2 + 3 and "Raise max_output_tokens" in last_words(record)
        record = play(server)
    assert (record.end_reason, record.count(HandoffEvent)) == (EndReason.WIN, 0)


@claude
def test_refusals_stop_the_run_with_their_category_and_it_resumes_afresh(play):
    def with_details(events):
        details = {"type": "refusal", "category": "cyber", "explanation": "It looks like malware."}
        events[-2]["delta"]["stop_details"] = details
        return events

    with Server(troubled(*[Edited(Answer(stop="refused"), with_details)] * 3)) as server:
        record = play(server)
        assert (record.end_reason, len(server.seen)) == (EndReason.MODEL_ERROR, 2 + 3)
        assert "cyber: It looks like malware." in last_words(record)
        assert play(server).end_reason is EndReason.WIN
    assert is_fresh(server.seen[5])


@claude
@pytest.mark.parametrize(
    ("words", "limits"),
    [
        ("max_tokens: {} > 32000, which is the most for this model", [128_000, 32_000]),
        ("input and `max_tokens` exceed context limit: 9 + {} > 40000", [128_000, 64_000, 32_000]),
    ],
)
def test_claude_gets_its_full_output_limit_or_the_most_that_is_taken(play, words, limits):
    def script(seen):
        asked = seen.body["max_tokens"]
        return error(400, words.format(asked)) if asked > 32_000 else GO

    with Server(script) as server:
        assert play(server, steps=2, retries=0).end_reason is EndReason.WIN
    assert [seen.body["max_tokens"] for seen in server.seen] == [*limits, 32_000]


def crowded(seen):
    """The refusal of a server that leaves 32,000 tokens for a reply after the first exchange."""
    asked = seen.body["max_tokens"]
    if asked > 32_000 and not is_fresh(seen):
        return error(400, f"input and `max_tokens` exceed context limit: {seen.tokens} + {asked}")
    return None


@claude
def test_an_output_limit_that_a_long_prompt_lowered_is_whole_in_the_next_context(play):
    with Server(lambda seen: crowded(seen) or player(seen)) as server:
        record = play(server, steps=6, context_images=3)
    assert record.end_reason is EndReason.WIN
    fresh = [seen.body["max_tokens"] for seen in server.seen if is_fresh(seen)]
    assert len(fresh) > 1 and set(fresh) == {128_000}
    assert sum("Replies may now" in topic for topic in notices(record)) == 2


@claude
def test_a_reply_that_a_long_prompt_crowds_out_is_a_full_context(start):
    cut = with_usage(input_tokens=150_000, output_tokens=32_000)
    _, talk = start(
        lambda seen: (
            GO if is_fresh(seen) else crowded(seen) or Edited(replace(GO, stop="truncated"), cut)
        )
    )
    talk.turn()
    faults = [fault_of(talk) for _ in range(3)]
    assert [each.fault for each in faults] == [Fault.ADAPTED, Fault.ADAPTED, Fault.CONTEXT_LIMIT]
    assert faults[-1].usage.output_tokens == 32_000


@claude
def test_an_output_limit_that_the_user_set_is_kept(start):
    _, talk = start([error(400, "max_tokens: 64000 > 32000")], max_output_tokens=64_000)
    assert fault_of(talk).fault is Fault.REJECTED


@chat
def test_a_servers_low_default_output_limit_is_raised(play):
    def script(seen):
        asked = seen.body.get("max_tokens")
        if asked is None:
            return Edited(replace(GO, stop="truncated"), with_usage(completion_tokens=4096))
        return GO if asked <= 8192 else error(400, "The valid range of max_tokens is 1 to 8192")

    with Server(script) as server:
        assert play(server, steps=1).end_reason is EndReason.WIN
    assert [seen.body.get("max_tokens") for seen in server.seen] == [None, 65_536, 8192]


@chat
@pytest.mark.parametrize("field", ["max_tokens", "max_completion_tokens"])
def test_an_output_limit_among_the_extra_fields_is_not_raised(play, field):
    cut = Edited(replace(GO, stop="truncated"), with_usage(completion_tokens=4096))
    with Server([cut, GO]) as server:
        assert play(server, steps=1, request={field: 4096}).end_reason is EndReason.WIN
    limits = [{k: v for k, v in seen.body.items() if k.startswith("max_")} for seen in server.seen]
    assert limits == [{field: 4096}] * 2


@chat
def test_replies_that_are_cut_at_the_end_of_the_window_bring_a_handoff(play):
    def script(seen):
        if (room := 4001 - seen.tokens) > 300:
            return wordy(seen)
        return Edited(replace(GO, stop="truncated"), with_usage(completion_tokens=room))

    with Server(script) as server:
        record = play(server, steps=12)
    assert record.end_reason is EndReason.WIN
    assert record.last_event(LimitEvent).tokens <= 4001


@chat
@pytest.mark.parametrize("slack", [lambda tokens: 0, lambda tokens: tokens % 7])
def test_a_server_that_silently_cuts_the_prompt_is_noticed(play, slack, caplog):
    def script(seen):
        count = min(seen.tokens, 4096 - slack(seen.tokens))
        return Edited(wordy(seen), with_usage(prompt_tokens=count, prompt_tokens_details=None))

    with Server(script) as server:
        record = play(server, steps=16)
    assert (record.end_reason, notices(record)) == (EndReason.WIN, ["cut prompt"])
    assert 4090 <= record.last_event(LimitEvent).tokens <= 4096
    assert 1 <= sum(seen.tokens > 4400 for seen in server.seen) <= 4
    assert "OLLAMA_CONTEXT_LENGTH" in caplog.text


@chat
@pytest.mark.parametrize(
    ("count", "reason"), [(2048, EndReason.CONTEXT_TOO_SMALL), (3000, EndReason.WIN)]
)
def test_a_count_that_never_moves_is_a_window_only_if_it_looks_like_one(play, count, reason):
    edit = with_usage(prompt_tokens=count, prompt_tokens_details=None)
    with Server(lambda seen: Edited(GO, edit)) as server:
        record = play(server, steps=8)
        assert (record.end_reason, record.count(LimitEvent)) == (reason, 0)
    with Server(player) as mended:
        assert play(mended, steps=8).end_reason is EndReason.WIN


@responses
@pytest.mark.parametrize("sends_it", [True, False])
def test_reasoning_that_azure_seals_only_at_the_end_goes_back(start, sends_it):
    def as_azure(events):
        [item] = [e["item"] for e in events[1:-1] if e["type"].endswith("item.done")][:1]
        sealed = item.pop("encrypted_content")
        asked = "reasoning.encrypted_content" in server.seen[-1].body["include"]
        events[-1]["response"]["output"][0]["encrypted_content"] = (
            sealed if asked and sends_it else None
        )
        return events

    server, talk = start(lambda seen: Edited(PLAY, as_azure))
    talk.turn()
    talk.turn()
    assert (b"Thinking it over." in server.seen[1].raw) == sends_it


@claude
def test_a_compaction_is_told_to_call_no_tool(start):
    server, talk = start([PLAY], context_policy="provider")
    talk.ask()
    assert "call no tool" in server.seen[0].body["context_management"]["edits"][0]["instructions"]
