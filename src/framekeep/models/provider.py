"""What the three providers share: the endpoint and its key, sending a request, and its faults.

A provider subclasses `Provider` and says how its API spells a request, a message and a reply.
"""

import os
import textwrap
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field, replace
from types import ModuleType
from typing import Any, ClassVar

import httpx2

from framekeep.models.faults import advice, classify
from framekeep.models.pricing import cost_of
from framekeep.models.wire import Draw, EventStream, JsonDict, json_bytes, merged, with_unique_ids
from framekeep.shared.errors import UsageError, unknown
from framekeep.shared.messages import Message, Reply, Usage, UserMessage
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


@dataclass(frozen=True)
class Endpoint:
    url: httpx2.URL = field(repr=False)
    key_variable: str
    key: str = field(repr=False)
    """Empty for a server that takes none."""

    @property
    def name(self) -> str:
        """Host and port: the only part of the URL that cannot hold a key."""
        return self.url.netloc.decode()

    @property
    def base_url(self) -> httpx2.URL:
        """The URL without its query, which the SDKs take apart."""
        return self.url.copy_with(query=None)


def read_url(given: str | None, variable: str, default: str) -> httpx2.URL:
    """The base URL: the one given, or else the one in `variable`, or else the default."""
    try:
        url = httpx2.URL((given or os.environ.get(variable) or default).strip())
        if url.scheme in ("http", "https") and url.host:
            return url
    except httpx2.InvalidURL:
        pass
    source = "--base-url" if given else variable
    raise UsageError(f"{source} is not a web address. Give a whole one, such as {default}")


def read_key(variable: str, *, required: bool = True) -> str:
    """The key in an environment variable, without the line end that a file may have left on it."""
    key = os.environ.get(variable, "").strip()
    if required and not key:
        raise UsageError(f"No API key for this model. Set {variable}.")
    if not (key.isascii() and key.isprintable()):
        raise UsageError(f"{variable} holds characters that no key has. Set it to the key alone.")
    return key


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
        self.headers: JsonDict = {}
        self.priced = self.cost(Usage()) is not None
        self._encoded: dict[int, tuple[Message, bytes]] = {}
        stall = settings.stall_seconds
        self._client = self.connect(
            base_url=endpoint.base_url,
            default_query=dict(endpoint.url.params),
            max_retries=0,
            timeout=httpx2.Timeout(stall, connect=min(stall, CONNECT_SECONDS)),
            http_client=httpx2.Client(transport=transport) if transport else None,
        )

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
        """The reply in a stream, once its terminal event has come."""
        raise NotImplementedError

    def cost(self, usage: Usage) -> float | None:
        return cost_of(usage, self.name, self.model_id, self.settings.price)

    # What is the same for all

    def reply(self, request: Request) -> Reply:
        body = self._body(request)
        self.request_bytes = len(body)
        with self._as_faults(), closing(self._post(body)) as response:
            events = iter(EventStream(response, self.settings.stall_seconds, request.deadline))
            reply = self.read(events)
            # A connection is used again only if its response was read to the end. A server that
            # holds it open must not keep a finished reply from the record.
            draining = threading.Thread(target=_drain, args=[events], daemon=True)
            draining.start()
            draining.join(DRAIN_SECONDS)
        usage = reply.usage
        return replace(
            reply,
            calls=with_unique_ids(reply.calls, request.messages),
            usage=replace(usage, cost=self.cost(usage)) if usage.input_tokens else usage,
            native=reply.native if reply.stop in ("done", "paused") else None,
        )

    def close(self) -> None:
        self._client.close()

    def conversation(self, request: Request) -> list[bytes]:
        """The JSON of each message to send. A message is encoded once, and kept while in use."""
        messages = _since_compaction(request.messages)
        # An entry holds on to its message, so that no other object can take its id.
        entries = [
            self._encoded.get(id(message)) or (message, self._encode(message, request.png))
            for message in messages
        ]
        if request.tools:  # A tool's own question, asked in passing, must not displace the game.
            self._encoded = {id(entry[0]): entry for entry in entries}
        return [encoded for _, encoded in entries]

    def _encode(self, message: Message, draw: Draw) -> bytes:
        if isinstance(message, Reply):
            return b",".join(map(json_bytes, self.reply_items(message)))
        return b",".join(map(json_bytes, self.user_items(message, draw)))

    def _body(self, request: Request) -> bytes:
        fields = merged({"model": self.model_id, "stream": True}, self.fields(request))
        fields = merged(fields, self.extra_fields)
        if not request.tools:
            fields = merged(fields, dict.fromkeys(TOOL_FIELDS))
        opening = json_bytes({**fields, self.messages_field: []}).removesuffix(b"]}")
        # The messages come to megabytes, so they are copied only once.
        pieces = [encoded for encoded in self.conversation(request) if encoded]
        pieces[0] = opening + pieces[0]
        pieces[-1] += b"]}"
        return b",".join(pieces)

    def _post(self, body: bytes) -> httpx2.Response:
        response: httpx2.Response = self._client.post(
            self.path,
            cast_to=httpx2.Response,
            content=body,
            options={"headers": self.headers},
            stream=True,
        )
        return response

    @contextmanager
    def _as_faults(self) -> Iterator[None]:
        """Turn whatever goes wrong into a ModelFault of one line, with no key in it."""
        try:
            yield
        except ModelFault as error:
            fault = error
        except self.sdk.APIStatusError as error:
            fault = classify(error.body, error.status_code, error.response.headers)
        except (self.sdk.APITimeoutError, httpx2.TimeoutException):
            fault = ModelFault(Fault.STALLED, "no answer in time (the stall_seconds setting)")
        except (self.sdk.APIConnectionError, httpx2.HTTPError) as error:
            fault = ModelFault(Fault.CONNECTION, f"connection failed: {error.__cause__ or error}")
        except (LookupError, TypeError, AttributeError) as error:
            fault = ModelFault(Fault.SERVER, f"the reply is not in this API's format ({error!r})")
        else:
            return
        message = without_credentials(str(fault), self.endpoint.key, str(self.endpoint.url))
        words = "".join(c if c.isprintable() else " " for c in message)
        words = textwrap.shorten(words, MAX_MESSAGE).rstrip(".")
        message = f"{self.endpoint.name}: {words}. {advice(fault, self.endpoint.key_variable)}"
        usage = replace(fault.usage, cost=self.cost(fault.usage)) if fault.usage else None
        raise ModelFault(
            fault.fault,
            message.strip(),
            retry_after=fault.retry_after,
            limit=fault.limit,
            usage=usage,
        ) from None


def _drain(events: Iterator[JsonDict]) -> None:
    with suppress(Exception):
        list(events)


def _since_compaction(messages: Sequence[Message]) -> Sequence[Message]:
    for index in reversed(range(len(messages))):
        message = messages[index]
        if isinstance(message, Reply) and message.native and message.native.get("compacted"):
            return messages[index:]
    return messages


def _check_request_setting(extra: Mapping[str, Any]) -> None:
    for name in OWN_FIELDS:
        if name in extra:
            raise UsageError(f"Framekeep fills in request.{name} itself. Remove that setting.")
    try:
        json_bytes(extra)
    except (TypeError, ValueError):
        raise UsageError("The request setting must be plain JSON: no dates, inf or nan.") from None
