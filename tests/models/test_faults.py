"""Errors in the shapes that the strict server does not send."""

import time
from email.utils import formatdate

import pytest

from framekeep.models.faults import classify, retry_after
from framekeep.shared.model import Fault

SPEND_LIMIT = {
    "type": "rate_limit_error",
    "details": {"error_code": "enforced_spend_limit_reached"},
}
TOKENS, IMAGES = Fault.CONTEXT_LIMIT, Fault.IMAGE_LIMIT


@pytest.mark.parametrize(
    ("status", "error", "fault", "limit"),
    [
        (
            400,
            "request (9000 tokens) exceeds the available context size (8192 tokens)",
            TOKENS,
            8192,
        ),
        (400, "input length and `max_tokens` exceed context limit: 9 + 8 > 200000", TOKENS, 200000),
        (400, "maximum context length is 32,768 tokens. You requested 40000", TOKENS, 32768),
        (400, "prompt (length 5000) is longer than the maximum model length of 4096", TOKENS, 4096),
        (429, "Request too large for m on tokens per min (TPM): Limit 30000", TOKENS, 30000),
        (429, "Rate limit reached on tokens per min (TPM): Limit 30000", Fault.RATE_LIMIT, None),
        (400, "Too much media: 0 document pages + 108 images > 100", IMAGES, 100),
        (400, "Too many images in request: 51, maximum allowed: 50.", IMAGES, 50),
        (400, "At most 0 image(s) may be provided in one prompt.", Fault.REJECTED, None),
        (500, "image input is not supported - hint: provide the mmproj", Fault.REJECTED, None),
        (429, SPEND_LIMIT, Fault.QUOTA, None),
        (400, "You have reached your specified API usage limits.", Fault.QUOTA, None),
        (403, "Key limit exceeded", Fault.QUOTA, None),
        (429, "You exceeded your current quota. Please retry in 3s.", Fault.RATE_LIMIT, None),
        (403, "Forbidden", Fault.AUTH, None),
        (500, "Failed to parse tool call arguments as JSON", Fault.BAD_HISTORY, None),
        (400, "'rs_1' was provided without its required following item", Fault.BAD_HISTORY, None),
        (400, "x/y is not a valid model ID", Fault.REJECTED, None),
        (400, "Unknown parameter: 'temperature'", Fault.REJECTED, None),
        (503, "Loading model", Fault.OVERLOADED, None),
        (400, {"type": "exceed_context_size_error", "n_ctx": 8192}, TOKENS, 8192),
        (
            400,
            {"metadata": {"raw": '{"error": {"code": "context_length_exceeded"}}'}},
            TOKENS,
            None,
        ),
        (
            429,
            {"details": [{"quotaId": "RequestsPerDay"}, {"retryDelay": "9s"}]},
            Fault.QUOTA,
            None,
        ),
        (402, {"metadata": {"reason": "in_flight_budget_exhausted"}}, Fault.RATE_LIMIT, None),
        (403, {"metadata": {"flagged_input": "x"}}, Fault.BLOCKED, None),
        (502, "<h1>Context window service not found</h1>", Fault.SERVER, None),
        (408, None, Fault.SERVER, None),
        (200, {"code": 400, "metadata": {"raw": "prompt is too long: 9 tokens > 8"}}, TOKENS, 8),
        (200, "Something new", Fault.SERVER, None),
    ],
)
def test_errors_are_told_apart_however_they_are_nested(status, error, fault, limit):
    for body in (error, {"error": error}, [{"error": error}]):
        found = classify(body, status)
        assert (found.fault, found.limit) == (fault, limit)


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"retry-after": "2.5"}, 2.5),
        ({"retry-after": "2", "retry-after-ms": "1500"}, 1.5),
        ({"retry-after": "-1"}, 0),
        ({"retry-after": "Thu, 01 Jan 2015 00:00:00 GMT"}, 0),
        ({"retry-after": "Thu, 01 Jan 99999 00:00:00 GMT"}, None),
        ({"retry-after": "inf"}, None),
        ({"retry-after": "soon"}, None),
        ({}, None),
    ],
)
def test_retry_after(headers, seconds):
    assert retry_after(headers) == seconds


def test_retry_after_a_date():
    date = formatdate(time.time() + 3600, usegmt=True)
    assert retry_after({"retry-after": date}) == pytest.approx(3600, abs=60)
