"""Whole runs through each real SDK: handoffs, and the outcome of every fault."""

import dataclasses

import numpy as np
import pytest

from framekeep.memory.schema import (
    CallEvent,
    EndEvent,
    HandoffEvent,
    LimitEvent,
    ReplyEvent,
    RetryEvent,
)
from framekeep.shared.errors import EndReason
from tests.models import noise
from tests.models.runs import GO, is_fresh, player, retries, troubled
from tests.models.server import KEY, Answer, Broken, Call, Failure, Server

pytestmark = pytest.mark.usefixtures("keys")

THREE_MORE = Answer(calls=[Call("play", {"action": "GO"})] * 3)


def test_a_game_is_won_across_handoffs_and_an_early_frame_is_seen_again(play):
    def script(seen):
        contexts = sum(map(is_fresh, server.seen))
        if contexts == 4 and is_fresh(seen):
            return Answer(calls=[Call("inspect", {"views": [{"turn": 1, "frame": 0}]}), *GO.calls])
        answer = player(seen)
        return dataclasses.replace(answer, text=answer.text * 200)

    with Server(script) as server:
        record = play(server, steps=40, context_tokens=6_000, key_frames=False)
    assert (record.end_reason, record.latest.number) == (EndReason.WIN, 40)
    assert not server.rejections
    handoffs = list(record.events(HandoffEvent))
    assert len(handoffs) >= 3 and handoffs[0].turn > 1
    fresh = [seen for seen in server.seen if is_fresh(seen)]
    assert all("Just go." in seen.latest_text for seen in fresh[1:])

    # That frame was never shown before, so it can only have come from the store.
    [recalled] = [
        image for seen in server.seen for image in seen.latest_images if "t1 f0" in image.label
    ]
    assert np.array_equal(recalled.pixels, noise.as_shown(1, 0))

    usage = record.usage()
    assert usage.input_tokens == sum(seen.tokens for seen in server.seen)
    assert usage.cache_read_tokens > 0.7 * usage.input_tokens


def test_passing_faults_are_retried_and_no_unfinished_reply_is_played(play):
    faults = {
        "rate_limit": [Failure("rate_limit", {"retry-after-ms": "20"})],
        "server": [Failure("server"), Failure("server", under_200=True)],
        "overloaded": [Failure("overloaded"), Broken("overloaded", THREE_MORE)],
        "connection": [Broken("cut", THREE_MORE)],
        "stalled": [Broken("stall", THREE_MORE)],
        "incomplete": [Broken("silent", THREE_MORE)],
    }
    with Server(troubled(*(one for some in faults.values() for one in some))) as server:
        record = play(server, stall_seconds=1.5, retries=8)
    assert retries(record) == [name for name, some in faults.items() for _ in some]
    assert next(record.events(RetryEvent)).wait >= 0.02
    assert len({seen.raw for seen in server.seen[2:11]}) == 1
    assert (record.end_reason, record.count(CallEvent)) == (EndReason.WIN, 4)
    assert record.count(ReplyEvent) == 4


@pytest.mark.parametrize(
    ("failure", "requests", "reason"),
    [
        (Failure("quota"), 1, EndReason.QUOTA),
        (Failure("auth"), 1, EndReason.AUTH),
        (Failure("no_model"), 1, EndReason.MODEL_ERROR),
        (Failure("server"), 3, EndReason.MODEL_ERROR),
    ],
    ids=["quota", "auth", "no model", "retries spent"],
)
def test_a_lasting_fault_stops_the_run_and_it_resumes_with_the_same_request(
    play, failure, requests, reason
):
    with Server(troubled(*[failure] * requests)) as server:
        stopped = play(server, as_sweep=True, retries=2)
        assert stopped.end_reason is reason
        assert KEY not in stopped.last_event(EndEvent).message
        assert len(server.seen) == 2 + requests
        record = play(server, as_sweep=True, retries=2)
    assert server.seen[2 + requests].raw == server.seen[2].raw
    assert (record.end_reason, record.count(ReplyEvent)) == (EndReason.WIN, 4)
    assert not server.rejections


@pytest.mark.parametrize("limit", [{"max_tokens": 6_000}, {"max_images": 6}, {"max_bytes": 40_000}])
def test_an_unexpected_limit_is_kept_from_then_on(play, limit):
    def script(seen):
        answer = player(seen)
        return dataclasses.replace(answer, text=answer.text * 100)

    with Server(script, **limit) as server:
        record = play(server, steps=24)
    assert record.end_reason is EndReason.WIN
    first, *later = record.events(HandoffEvent)
    assert record.last_event(LimitEvent).id < first.id
    assert {handoff.cause for handoff in later} == {"checkpoint"}


def test_a_rejected_history_gets_a_fresh_context(play):
    with Server(troubled(Failure("history"))) as server:
        record = play(server)
    assert (record.end_reason, record.count(HandoffEvent)) == (EndReason.WIN, 1)
    assert is_fresh(server.seen[3])


@pytest.mark.parametrize(
    "bad",
    [
        dataclasses.replace(THREE_MORE, stop="truncated"),
        dataclasses.replace(THREE_MORE, stop="refused"),
        Answer(calls=[Call("play", '{"action": "GO"')]),
        Answer("Half \ud83d", [Call("play", '{"action": "\\ud83d"}')], reasoning=""),
        Answer(),
    ],
    ids=["truncated", "refused", "broken JSON", "surrogate", "empty"],
)
def test_a_bad_reply_neither_reaches_the_game_nor_poisons_the_history(play, bad):
    with Server(troubled(bad, bad)) as server:
        record = play(server)
    assert [event.turn for event in record.events(ReplyEvent)] == [0, 1, 2, 2, 2, 3]
    assert (record.end_reason, record.count(HandoffEvent)) == (EndReason.WIN, 0)
    assert not server.rejections


def test_a_key_in_the_base_url_is_not_recorded(play, wire):
    with Server(player) as server:
        record = play(server, as_sweep=True, base_url=f"{server.url(wire)}?key={KEY}")
    assert record.end_reason is EndReason.WIN


def test_a_rolling_context_drops_old_pictures_and_never_hands_off(play):
    with Server(player, allow_edits=True) as server:
        record = play(server, steps=16, context_policy="rolling", context_images=6)
    assert (record.end_reason, record.count(HandoffEvent)) == (EndReason.WIN, 0)
    assert max(len(seen.images) for seen in server.seen) <= 6
    assert not server.rejections


@pytest.mark.parametrize("wire", ["anthropic", "openai"])
def test_the_provider_compacts_one_continuous_conversation(play):
    with Server(lambda seen: dataclasses.replace(GO, text="On. " * 9_000)) as server:
        settings = {"context_policy": "provider", "context_tokens": 50_000, "context_images": 12}
        record = play(server, steps=16, **settings)
    assert (record.end_reason, record.count(HandoffEvent)) == (EndReason.WIN, 0)
    assert max(seen.tokens for seen in server.seen) < 65_000
    assert not server.rejections
