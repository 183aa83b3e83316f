"""The server itself: routing, keys, limits, the prompt cache, and streams that go wrong."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.models.server import clouds, common
from tests.models.server.chat import Chat
from tests.models.server.errors import Rejected, need
from tests.models.server.messages import Messages
from tests.models.server.responses import Responses
from tests.models.server.script import Answer, Broken, Edited, Failure, Raw

KEY = "test-key-7f3a9c1e5b"
WIRES = ("anthropic", "openai", "chat")
MODELS = {
    "anthropic": "anthropic/claude-opus-5-6",
    "openai": "openai/gpt-6.2-sol",
    "chat": "chat/local-model",
}
ROUTES = {"/v1/messages": Messages, "/v1/responses": Responses, "/v1/chat/completions": Chat}


class Server:
    """Serves `script` on 127.0.0.1 inside a `with` block.

    key: the one valid key, or None to take any. Chat Completions is also served with no key.
    max_tokens, max_images, max_bytes: limits on a request; they may be changed while serving.
    allow_edits: accept an edited history on Responses and Chat Completions, as most real servers
        do. Messages accepts one only when the request asks it to drop stale thinking.
    known_fields_only: reject fields that the SDKs' types lack. Turn it off for other clients.
    dialect: how its Chat Completions differs from OpenRouter's, as any of "plain_reasoning",
        "takes_tool_pictures", "drops_tool_pictures" and "no_user_after_tool".
    """

    def __init__(
        self,
        script,
        *,
        key=KEY,
        max_tokens=1_000_000,
        max_images=None,
        max_bytes=32_000_000,
        allow_edits=False,
        known_fields_only=True,
        dialect=(),
    ):
        self.script, self.key = script, key
        self.max_tokens, self.max_images, self.max_bytes = max_tokens, max_images, max_bytes
        self.allow_edits, self.known_fields_only = allow_edits, known_fields_only
        self.dialect = dialect
        self.seen, self.rejections = [], []
        self.requests = []
        """The path, headers and body of each, as they came."""
        self.connections = 0
        self.closing = threading.Event()
        self._script_errors = []
        self._cached_prefixes = set()

    def __enter__(self):
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._http.owner = self
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self._http.shutdown()
        self._http.server_close()
        if self._script_errors:
            raise self._script_errors[0]

    def url(self, wire):
        """The base URL to give that wire's SDK."""
        return f"http://127.0.0.1:{self._http.server_port}" + ("" if wire == "anthropic" else "/v1")

    def accept(self, api, raw, headers):
        """The request as (wire, seen), unless it is Rejected."""
        key = headers.get("x-api-key") or headers.get("api-key")
        key = key or headers.get("authorization", "").removeprefix("Bearer ")
        if self.key and key != self.key and (key or api is not Chat):
            raise Rejected.of_kind("auth", api.name, key=key)
        if len(raw) > self.max_bytes:
            raise Rejected.of_kind("bytes", api.name)
        need(headers.get("content-type", "").startswith("application/json"), "Not JSON", 415)
        try:
            body = json.loads(raw, parse_constant=int)
            json.dumps(body, ensure_ascii=False).encode()  # Fails on half a surrogate pair.
            need(body["model"] and body.get("stream") is True, "This server only streams")
            wire = api(body, headers, self)
            seen = wire.read()
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise Rejected(f"Malformed request: {error!r}") from None
        seen.raw, seen.headers = raw, headers
        common.check_calls_answered(seen.messages)
        max_images = wire.max_images if self.max_images is None else self.max_images
        if len(seen.images) > max_images:
            raise Rejected.of_kind("images", api.name, max_images)
        self._count_tokens(wire, seen)
        if seen.tokens > self.max_tokens:
            raise Rejected.of_kind("context", api.name, self.max_tokens)
        return wire, seen

    def _count_tokens(self, wire, seen):
        """The longest run of opening messages that was sent before counts as cached."""
        opening = seen.system + json.dumps(seen.body.get("tools", []))
        steps = [(opening, common.text_tokens(opening))]
        for said in seen.messages:
            contents = (repr(said), *(image.data for image in said.images))
            steps.append((contents, common.tokens_of(said, wire.patch)))
        prefix = hash(wire.name)
        for contents, tokens in steps:
            prefix = hash((prefix, contents))
            seen.tokens += tokens
            if wire.caches(seen):
                seen.cached += tokens if prefix in self._cached_prefixes else 0
                self._cached_prefixes.add(prefix)

    def outcome(self, seen):
        self.seen.append(seen)
        try:
            return self.script(seen) if callable(self.script) else self.script[len(self.seen) - 1]
        except Exception as error:
            self._script_errors.append(error)
            return Raw({"error": {"message": f"The script raised {error!r}"}}, 400)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def handle(self):
        self.server.owner.connections += 1
        with suppress(ConnectionError):
            super().handle()

    def do_POST(self):
        server = self.server.owner
        raw = self.rfile.read(int(self.headers.get("content-length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        server.requests.append((self.path, headers, raw))
        path, raw, headers = clouds.as_first_party(self.path.partition("?")[0], raw, headers)
        api = ROUTES.get(path)
        if api is None:
            return self.send_raw(Raw({"error": {"message": f"No route {self.path}"}}, 404))
        try:
            wire, seen = server.accept(api, raw, headers)
        except Rejected as error:
            server.rejections.append(str(error))
            return self.send_raw(Raw(error.body(api.name), error.status))
        return self.send_outcome(server.outcome(seen), wire, seen)

    def send_outcome(self, outcome, wire, seen):
        match outcome:
            case Answer():
                self.send_raw(Raw(list(wire.events(outcome, seen))))
            case Edited():
                self.server.owner.closing.wait(outcome.seconds)
                self.send_raw(Raw(outcome.edit(list(wire.events(outcome.answer, seen)))))
            case Failure():
                error = Rejected.of_kind(outcome.kind, wire.name, outcome.limit, KEY)
                if outcome.under_200:
                    self.send_raw(Raw([wire.error_event(error)]))
                else:
                    self.send_raw(Raw(error.body(wire.name), error.status, outcome.headers))
            case Broken():
                self.start_stream(list(wire.events(outcome.answer, seen))[: -wire.ending])
                self.break_stream(outcome.how, wire)
            case Raw():
                self.send_raw(outcome)

    def send_raw(self, raw):
        if isinstance(raw.body, list):
            self.start_stream(raw.body)
            self.send_chunk(b"")
            return
        is_text = isinstance(raw.body, str)
        content = (raw.body if is_text else json.dumps(raw.body)).encode()
        kind = "text/html" if is_text else "application/json"
        self.send_head(
            raw.status, {"content-type": kind, "content-length": len(content), **raw.headers}
        )
        self.wfile.write(content)

    def start_stream(self, events):
        kind = clouds.AWS_STREAM if clouds.INVOKE.fullmatch(self.path) else "text/event-stream"
        self.send_head(200, {"content-type": kind, "transfer-encoding": "chunked"})
        if events:
            self.send_chunk(
                b"".join(map(clouds.frame if kind == clouds.AWS_STREAM else sse, events))
            )

    def break_stream(self, how, wire):
        closing = self.server.owner.closing
        self.close_connection = how in ("cut", "stall", "pings")
        if how == "stall":
            closing.wait()
        elif how == "pings":
            while not closing.wait(0.01):
                self.send_chunk(sse(wire.ping))
        elif how != "cut":
            if how != "silent":
                self.send_chunk(sse(wire.error_event(Rejected.of_kind(how, wire.name))))
            self.send_chunk(b"")

    def send_head(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()

    def send_chunk(self, data):
        self.wfile.write(b"%x\r\n%b\r\n" % (len(data), data))


def sse(event):
    """An event on the wire. Text goes as it is."""
    if isinstance(event, str):
        return f"{event}\n\n".encode()
    name = f"event: {event['type']}\n" if "type" in event else ""
    text = f"{name}data: {json.dumps(event, ensure_ascii=False)}\n\n"
    return text.encode(errors="backslashreplace")
