"""What the providers share: sending a request, and its usage and faults.

A provider subclasses `Provider` and says how its API spells a request, a message and a reply.
"""

import operator
import textwrap
import threading
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from types import ModuleType
from typing import Any, ClassVar, Literal

import httpx2

from framekeep.models.endpoint import Endpoint, read_headers
from framekeep.models.faults import advice, classify
from framekeep.models.output_limit import OutputLimit
from framekeep.models.pricing import CAUTIOUS_PRICE, at_price, charged, cost_of
from framekeep.models.usage import Meter, characters_in, completed_usage, openai_usage
from framekeep.models.wire import (
    Draw,
    EventStream,
    JsonDict,
    json_bytes,
    merged,
    since_compaction,
    with_unique_ids,
)
from framekeep.shared.errors import UsageError, unknown
from framekeep.shared.http_environment import check_http_environment
from framekeep.shared.messages import Message, Repair, Reply, Usage, UserMessage
from framekeep.shared.model import Fault, Model, ModelFault, Request
from framekeep.shared.secrets import without_credentials
from framekeep.shared.settings import Settings

type Transport = httpx2.BaseTransport | None
"""Takes the network's place, for a benchmark or a test."""

OWN_FIELDS = ("model", "messages", "input", "system", "instructions", "tools", "stream")
TOOL_FIELDS = ("tool_choice", "parallel_tool_calls")
CONNECT_SECONDS = 20
DRAIN_SECONDS = 0.5
MAX_MESSAGE = 400
MAX_STALL_FACTOR = 8
"""Each stall doubles the wait, up to this many times `stall_seconds`."""
_MAY_BE_BILLED = (Fault.STALLED, Fault.UNREADABLE)
_GATEWAY_TIMEOUTS = (504, 524)
_NEVER_SENT = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError)


class Provider(Model):
    """A model behind a streaming HTTP API.

    `Reply.native` is None or a table. Where its "compacted" is true, the reply holds the provider's
    summary of everything before it, and the conversation is sent from there on.
    """

    name: ClassVar[str]
    sdk: ModuleType
    path: ClassVar[str]
    messages_field: ClassVar[str] = "messages"
    efforts: ClassVar[Sequence[str]] = ()
    """The levels of effort that the API knows. With none, the server is the judge."""

    def __init__(
        self, model_id: str, settings: Settings, endpoint: Endpoint, transport: Transport
    ) -> None:
        _check_request_setting(settings.request)
        if self.efforts and settings.effort not in (None, *self.efforts):
            raise UsageError(unknown("effort", str(settings.effort), self.efforts))
        self.model_id = model_id
        self.settings = settings
        self.endpoint = endpoint
        self.extra_fields = dict(settings.request)
        self.headers: JsonDict = read_headers(settings.headers)
        """With names in lower case. They replace the SDK's own."""
        self.secrets = {part for value in self.headers.values() for part in (value, *value.split())}
        """What a server's messages must not pass on, besides the endpoint's key."""
        self.priced = self.cost(Usage()) is not None
        self.output_limit = OutputLimit(settings)
        self.has_answered = False
        self._stall_factor = 1
        self._cost_share: float | None = None
        """The most that a reply has cost, as a share of its cost at CAUTIOUS_PRICE."""
        self._opening: tuple[JsonDict, bytes] = {}, b""
        """The last request's fields, and their JSON up to the first message."""
        self._messages: list[Message] = []
        self._encodings: list[bytes] = []
        """The JSON of each of `_messages`, which are those of the last request."""
        check_http_environment()
        self._transport = transport
        self._client: Any = None

    # What each API does in its own way

    def connect(self, **options: Any) -> Any:
        """The SDK's client."""
        raise NotImplementedError

    def fields(self, request: Request) -> JsonDict:
        """The request's fields, but for the model and the messages. None leaves one out."""
        raise NotImplementedError

    def user_items(self, message: UserMessage, draw: Draw) -> list[JsonDict]:
        raise NotImplementedError

    def reply_items(self, reply: Reply) -> list[JsonDict]:
        raise NotImplementedError

    def read(self, events: Iterator[JsonDict]) -> Reply:
        """The reply in a stream, without its usage, once its terminal event has come."""
        raise NotImplementedError

    def reasoning_returned(self, reply: Reply) -> Literal["sealed", "text"] | None:
        """How later requests carry the reply's reasoning: signed or encrypted, as text, or not."""
        return None

    def usage(self, counts: JsonDict) -> Usage:
        """The usage objects of a stream, as far as it went."""
        return openai_usage(counts)

    def cost(self, usage: Usage) -> float | None:
        return cost_of(usage, self.name, self.model_id, self.settings.price)

    def adapt(self, fault: ModelFault, request: Request) -> str | None:
        """Change how requests are made, if that may mend the fault, and say what has changed."""
        return self.output_limit.lower(fault, request)

    def remember(self, reply: Reply) -> None:
        """Take note of a reply, be it new or from an earlier process."""
        if reply.usage.counted and reply.usage.cost is not None:
            share = reply.usage.cost / at_price(reply.usage, CAUTIOUS_PRICE)
            self._cost_share = max(share, self._cost_share or 0)

    # What is the same for all

    def open(self) -> None:
        """Make the SDK's client, once. A process that only checks a player does without."""
        self._client = self._client or self.connect(
            base_url=self.endpoint.base_url,
            default_query=dict(self.endpoint.url.params),
            max_retries=0,
            http_client=httpx2.Client(transport=self._transport) if self._transport else None,
        )

    def reply(self, request: Request) -> Reply:
        self.open()
        self.output_limit.restore_if_room(request)
        body = self._body(request)
        self.request_bytes = len(body)
        meter = Meter()
        try:
            with self._as_faults():
                reply = self._exchange(body, meter, request.deadline)
        except ModelFault as fault:
            raise self._explained(fault, request, meter) from None
        except KeyboardInterrupt:
            self.interrupted_usage = self._used(meter, request)
            raise
        self.has_answered = True
        reply = replace(reply, usage=self._used(meter, request, reply))
        if self.output_limit.was_reached(reply):
            reply = replace(reply, stop="truncated")
        if self.output_limit.filled_window(reply):
            total = reply.usage.total_tokens
            words = f"{self.endpoint.name}: the reply filled the context window at {total} tokens."
            raise ModelFault(Fault.CONTEXT_LIMIT, words, limit=total, usage=reply.usage)
        calls = with_unique_ids(reply.calls, request.messages)
        if calls != list(reply.calls) and Repair.LOOSE_CALLS not in reply.repairs:
            reply = replace(reply, repairs=(*reply.repairs, Repair.LOOSE_CALLS))
        reply = replace(
            reply,
            calls=calls,
            native=reply.native if reply.whole else None,
            explanation=self._one_line(reply.explanation),
        )
        self.remember(reply)
        return reply

    def restore(self, replies: Iterable[Reply]) -> None:
        for reply in replies:
            self.remember(reply)

    def close(self) -> None:
        if self._client:
            self._client.close()

    def conversation(self, request: Request) -> list[bytes]:
        """The JSON of each message to send. A message is encoded once, and kept while in use."""
        messages = since_compaction(request.messages)
        kept, encoded = self._messages, self._encodings
        if len(kept) <= len(messages) and all(map(operator.is_, kept, messages)):
            encoded = [*encoded, *(self._encode(new, request.png) for new in messages[len(kept) :])]
        else:
            known = dict(zip(map(id, kept), encoded, strict=True))
            encoded = [known.get(id(each)) or self._encode(each, request.png) for each in messages]
        if request.tools:  # A tool's own question, asked in passing, must not displace the game.
            self._messages, self._encodings = list(messages), encoded
        return list(encoded)

    def forget_encodings(self) -> None:
        self._messages, self._encodings = [], []

    def _encode(self, message: Message, draw: Draw) -> bytes:
        if isinstance(message, Reply):
            return b",".join(map(json_bytes, self.reply_items(message)))
        return b",".join(map(json_bytes, self.user_items(message, draw)))

    def _body(self, request: Request) -> bytes:
        fields = merged({"model": self.model_id, "stream": True}, self.fields(request))
        fields = merged(fields, self.extra_fields)
        if not request.tools:
            fields = merged(fields, dict.fromkeys(TOOL_FIELDS))
        if fields != self._opening[0]:
            opening = json_bytes({**fields, self.messages_field: []}).removesuffix(b"]}")
            self._opening = fields, opening
        # The messages come to megabytes, so they are copied only once.
        pieces = list(filter(None, self.conversation(request)))
        pieces[0] = self._opening[1] + pieces[0]
        pieces[-1] += b"]}"
        return b",".join(pieces)

    def _exchange(self, body: bytes, meter: Meter, deadline: float) -> Reply:
        stall = self.settings.stall_seconds * self._stall_factor
        silence = max(min(stall, deadline - time.monotonic()), 0.01)
        timeout = httpx2.Timeout(silence, connect=min(silence, CONNECT_SECONDS))
        with closing(self._post(body, timeout)) as response:
            events = EventStream(response, meter, stall, deadline)
            try:
                reply = self.read(iter(events))
            except (LookupError, TypeError, AttributeError, ValueError, RecursionError) as error:
                events.drain()
                message = f"Framekeep could not read the reply ({error!r})"
                raise ModelFault(Fault.UNREADABLE, message) from None
            except ModelFault:
                _drain_briefly(events)
                raise
            _drain_briefly(events)
        return reply

    def _post(self, body: bytes | JsonDict, timeout: httpx2.Timeout) -> httpx2.Response:
        payload = {"content" if isinstance(body, bytes) else "body": body}
        response: httpx2.Response = self._client.post(
            self.path,
            cast_to=httpx2.Response,
            options={"headers": self.headers, "timeout": timeout},
            stream=True,
            **payload,
        )
        return response

    @contextmanager
    def _as_faults(self) -> Iterator[None]:
        """Turn the errors of the SDK and of the network into a ModelFault."""
        try:
            yield
        except self.sdk.APIStatusError as error:
            headers, works = error.response.headers, self.has_answered
            raise classify(error.body, error.status_code, headers, key_works=works) from None
        except (self.sdk.APIConnectionError, httpx2.HTTPError) as error:
            cause = error if isinstance(error, httpx2.HTTPError) else error.__cause__ or error
            if isinstance(cause, httpx2.TimeoutException) and not isinstance(cause, _NEVER_SENT):
                message = "no answer in time (the stall_seconds setting)"
                raise ModelFault(Fault.STALLED, message) from None
            raise ModelFault(Fault.CONNECTION, f"connection failed: {cause}") from cause

    def _explained(self, fault: ModelFault, request: Request, meter: Meter) -> ModelFault:
        """The fault with what it used, and a message of one line that names the fix and no key."""
        dropped = fault.fault is Fault.CONNECTION and not isinstance(fault.__cause__, _NEVER_SENT)
        lost = fault.fault in _MAY_BE_BILLED or fault.status in _GATEWAY_TIMEOUTS
        ended_early = fault.fault is Fault.INCOMPLETE and meter.is_stream
        if meter.at_work or dropped or lost or ended_early:
            fault.usage = self._used(meter, request)
        if fault.fault is Fault.STALLED:
            self._stall_factor = min(2 * self._stall_factor, MAX_STALL_FACTOR)
        if change := self.adapt(fault, request):
            fault.fault = Fault.ADAPTED
        words = self._one_line(str(fault)).rstrip(".")
        ending = f"{change}." if change else advice(fault, self.endpoint.key_variable)
        fault.args = (f"{self.endpoint.name}: {words}. {ending}".strip(),)
        return fault.with_traceback(None)

    def _one_line(self, text: str) -> str:
        text = without_credentials(text, self.endpoint.key, str(self.endpoint.url), self.secrets)
        return textwrap.shorten("".join(c if c.isprintable() else " " for c in text), MAX_MESSAGE)

    def _used(self, meter: Meter, request: Request, reply: Reply | None = None) -> Usage:
        """What a request used and cost: never less than the server has said, and never nothing."""
        reported = self.usage(meter.counts)
        characters = characters_in(reply) if reply else meter.characters
        usage = completed_usage(reported, request, characters, meter.seconds, whole=bool(reply))
        if reported.cost and self.settings.price is None and reply:
            return charged(usage, reported.cost)
        costs = [cost for cost in (reported.cost, self.cost(usage)) if cost is not None]
        if costs or (self._cost_share is None and not self.priced):
            return charged(usage, max(costs, default=None))
        share = 1 if self._cost_share is None else self._cost_share
        cost = share * at_price(usage, CAUTIOUS_PRICE)
        return charged(replace(usage, estimated_requests=1), cost)


def _drain_briefly(events: EventStream) -> None:
    """A connection is used again only if its response was read to the end.

    A server that holds it open must not keep a finished reply from the record.
    """
    draining = threading.Thread(target=events.drain, daemon=True)
    draining.start()
    draining.join(DRAIN_SECONDS)


def _check_request_setting(extra: Mapping[str, Any]) -> None:
    for name in OWN_FIELDS:
        if name in extra:
            raise UsageError(f"Framekeep fills in request.{name} itself. Remove that setting.")
    try:
        json_bytes(extra)
    except (TypeError, ValueError):
        raise UsageError("The request setting must be plain JSON: no dates, inf or nan.") from None
