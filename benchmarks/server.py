"""A provider on a loopback socket that answers at once, in any of the three wire formats."""

import contextlib
import json
import threading
from collections.abc import Callable, Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

PROVIDERS = {"anthropic": "claude-opus-5-6", "openai": "gpt-6.2-sol", "chat": "local-model"}
"""A model's id for each."""
THOUGHT = "The block moved one tile left, so the door should open next. " * 5
SIGNATURE = "s" * 1_200

type Event = dict[str, Any]


@contextlib.contextmanager
def serving(
    answer: Callable[[bytes], bytes], content_type: str = "text/event-stream"
) -> Iterator[str]:
    """The address of a server that turns each request's body into a response's with `answer`."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True
        wbufsize = -1

        def log_message(self, *_: object) -> None:
            pass

        def do_POST(self) -> None:
            body = answer(self.rfile.read(int(self.headers["content-length"])))
            self.send_response(200)
            self.send_header("content-type", content_type)
            self.send_header("content-length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def stream_of(
    provider: str, call_id: str, tool: str, arguments: str, *, thoughts: int = 0, tokens: int = 0
) -> bytes:
    """A streamed reply with so many pieces of thought and one call, to a prompt of `tokens`."""
    wire = {"anthropic": _messages, "openai": _responses, "chat": _chat}[provider]
    events = wire(call_id, tool, arguments, thoughts, tokens)
    return "".join(f"data: {json.dumps(event)}\n\n" for event in events).encode()


def _messages(
    call_id: str, tool: str, arguments: str, thoughts: int, tokens: int
) -> Iterator[Event]:
    thinking = {"type": "thinking", "thinking": "", "signature": SIGNATURE}
    call = {"type": "tool_use", "id": call_id, "name": tool, "input": json.loads(arguments)}
    delta = {"type": "thinking_delta", "thinking": THOUGHT}
    yield {"type": "message_start", "message": {"usage": {"input_tokens": tokens}}}
    if thoughts:
        yield {"type": "content_block_start", "index": 0, "content_block": thinking}
        yield from [{"type": "content_block_delta", "index": 0, "delta": delta}] * thoughts
    yield {"type": "content_block_start", "index": min(thoughts, 1), "content_block": call}
    usage = {"output_tokens": 10}
    yield {"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": usage}
    yield {"type": "message_stop"}


def _responses(
    call_id: str, tool: str, arguments: str, thoughts: int, tokens: int
) -> Iterator[Event]:
    summary = [{"type": "summary_text", "text": THOUGHT}]
    reasoning = {"type": "reasoning", "summary": summary, "encrypted_content": SIGNATURE}
    call = {"type": "function_call", "call_id": call_id, "name": tool, "arguments": arguments}
    if thoughts:
        yield from [{"type": "response.reasoning_summary_text.delta", "delta": THOUGHT}] * thoughts
        yield {"type": "response.output_item.done", "item": reasoning}
    yield {"type": "response.output_item.done", "item": call}
    usage = {"input_tokens": tokens, "output_tokens": 10}
    yield {"type": "response.completed", "response": {"usage": usage}}


def _chat(call_id: str, tool: str, arguments: str, thoughts: int, tokens: int) -> Iterator[Event]:
    call = {"index": 0, "id": call_id, "function": {"name": tool, "arguments": arguments}}
    yield from [{"choices": [{"delta": {"reasoning_content": THOUGHT}}]}] * thoughts
    yield {"choices": [{"delta": {"tool_calls": [call]}, "finish_reason": "tool_calls"}]}
    yield {"choices": [], "usage": {"prompt_tokens": tokens, "completion_tokens": 10}}
