"""The queue between a server's threads and the game's."""

import threading

import pytest

from framekeep.shared.calls import CallQueue, PendingCall
from framekeep.shared.errors import Refused


def test_closing_refuses_new_calls_and_keeps_the_waiting_ones_in_order():
    calls = CallQueue()
    assert calls.take(0) is None
    calls.put("first")
    calls.put("second")
    threading.Timer(0.01, calls.close).start()
    assert list(calls) == ["first", "second"]
    with pytest.raises(Refused, match="has stopped"):
        calls.put("third")


def test_a_withdrawn_call_cannot_be_claimed():
    call = PendingCall("play", "{}")
    call.answer.cancel()
    assert not call.claim()
