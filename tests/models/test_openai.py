import pytest

from tests.models.server import Raw
from tests.models.talk import PLAY


@pytest.fixture
def wire():
    return "openai"


def test_the_request_stores_nothing_and_keeps_the_cache(start):
    extra = {"reasoning": {"context": "all_turns"}, "service_tier": "flex"}
    server, talk = start([PLAY, PLAY], effort="max", max_output_tokens=999, request=extra)
    talk.turn()
    talk.turn()
    first, second = (seen.body for seen in server.seen)
    assert first["reasoning"] == {"summary": "auto", "effort": "max", "context": "all_turns"}
    assert (first["store"], first["max_output_tokens"]) == (False, 999)
    assert first["service_tier"] == "flex"
    assert first["prompt_cache_key"] == second["prompt_cache_key"]
    assert ("image" in first, second["image"]) == (False, {"context_compression": "disabled"})


def test_output_items_go_back_whole_and_pictures_sit_in_the_output(start):
    server, talk = start([PLAY, PLAY])
    talk.turn()
    talk.turn()
    _, reasoning, message, call, output = server.seen[1].body["input"]
    assert reasoning["id"].startswith("rs_") and call["id"].startswith("fc_")
    assert message["phase"] == "commentary"
    assert output["output"][-1]["detail"] == "original"


def test_an_older_model_is_not_sent_what_it_rejects(start):
    server, talk = start([PLAY], model_id="gpt-4.1")
    talk.ask()
    assert "reasoning" not in server.seen[0].body
    assert server.seen[0].body["input"][0]["content"][-1]["detail"] == "high"


def test_a_filtered_reply_is_a_refusal_and_missing_usage_is_estimated(start):
    response = {"status": "incomplete", "incomplete_details": {"reason": "content_filter"}}
    _, talk = start([Raw([{"type": "response.incomplete", "response": response}])])
    reply = talk.ask()
    assert (reply.stop, reply.usage.estimated_requests) == ("refused", 1)
