"""The Model that a CLI stands behind."""

import contextlib
import tempfile
import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from framekeep.models.agent_clis.cli import Cli, CliEvent, TurnEnded
from framekeep.models.pricing import cost_of
from framekeep.shared.calls import CallQueue
from framekeep.shared.errors import UsageError
from framekeep.shared.mcp_server import Http, McpCall, make_server, mcp_result
from framekeep.shared.messages import Message, Part, Picture, Reply, ToolResult, Usage, UserMessage
from framekeep.shared.model import Fault, Model, ModelFault, Request
from framekeep.shared.secrets import without_secrets
from framekeep.shared.settings import Settings

_POLL_SECONDS = 0.02
_STALL_FACTOR = 4
"""A CLI may be silent while its model thinks, and has timeouts and retries of its own."""
_RETOLD = "You were interrupted. This is the game so far, with your own words and calls:"
_GO_ON = "That is where you stand. Go on by calling a tool."


class CliModel(Model):
    """Keeps a CLI running while the context only grows, and starts another when it does not."""

    calls_in_text = False  # The CLI would not wait for their results.

    def __init__(self, cli: type[Cli], model_id: str, settings: Settings) -> None:
        """Raises UsageError if the CLI is missing, logged out, or cannot keep to `settings`."""
        for name in ("request", "headers"):
            if getattr(settings, name):
                raise UsageError(
                    f"`{cli.program}` writes its own requests. Leave out the {name} setting."
                )
        self.max_images = cli.max_images
        self.priced = cost_of(Usage(), cli.provider, model_id, settings.price) is not None
        self._make_cli = partial(cli, model_id, settings)
        self._session: CliSession | None = None
        with contextlib.closing(CliSession(self._make_cli)) as trial:
            trial.cli.check()

    def reply(self, request: Request) -> Reply:
        try:
            return self._play(request) if request.status else self._answer_aside(request)
        except ModelFault as fault:
            raise ModelFault(fault.fault, " ".join(without_secrets(str(fault)).split())) from None

    def close(self) -> None:
        if self._session:
            self._session.close()
        self._session = None

    def _play(self, request: Request) -> Reply:
        if not self._session or not self._session.can_answer(request):
            self.close()
            self._session = CliSession(self._make_cli)
        try:
            reply = self._session.reply(request)
        except ModelFault:
            self.close()
            raise
        self.request_bytes = self._session.bytes_sent
        return reply

    def _answer_aside(self, request: Request) -> Reply:
        """A tool's own question leaves the game's conversation as it is."""
        with contextlib.closing(CliSession(self._make_cli)) as session:
            return session.reply(request)


class CliSession:
    """One context of the agent loop, held in a live CLI."""

    def __init__(self, make_cli: Callable[[Path], Cli]) -> None:
        self._stack = contextlib.ExitStack()
        folder = tempfile.TemporaryDirectory(prefix="framekeep-", ignore_cleanup_errors=True)
        self.cli = make_cli(Path(self._stack.enter_context(folder)))
        self.bytes_sent = 0
        self._told: Sequence[Message] = ()
        self._events: deque[CliEvent] = deque()
        self._arriving: CallQueue[McpCall] = CallQueue()
        self._waiting: list[McpCall] = []
        self._results: dict[str, ToolResult] = {}
        self._words_ride_on = ""
        """The call whose result also carries what the harness has to say."""

    def close(self) -> None:
        with self._stack:
            self.cli.close()
            self._arriving.close()
            for call in [*self._waiting, *self._arriving]:
                if call.claim():
                    call.refuse("This conversation is over.")

    def can_answer(self, request: Request) -> bool:
        """Whether the request only adds to what this CLI has heard and said."""
        added = len(request.messages) - len(self._told)
        return added in (0, 1) and all(map(_same_words, request.messages, self._told))

    def reply(self, request: Request) -> Reply:
        if not self._told:
            self._begin(request)
        elif isinstance(message := request.messages[-1], UserMessage):
            self._pass_on(request, message)
        reply = self._next_reply(request)
        self._told = [*request.messages, reply]
        return reply

    def _begin(self, request: Request) -> None:
        mcp = self._stack.enter_context(Http())
        self._stack.enter_context(mcp.serving(make_server(request.tools, None, self._arriving)))
        parts = as_one_message(request.messages)
        self._count(request, parts)
        self.cli.begin(request, parts, mcp)

    def _pass_on(self, request: Request, message: UserMessage) -> None:
        self._count(request, [*(p for r in message.results for p in r.parts), *message.parts])
        if not message.results:
            self.cli.say(request, message.parts)
            return
        *results, last = message.results
        results.append(replace(last, parts=[*last.parts, *message.parts]))
        self._results = {result.call_id: result for result in results}
        self._words_ride_on = last.call_id if message.parts else ""

    def _next_reply(self, request: Request) -> Reply:
        event = self._next_event(request)
        if isinstance(event, ModelFault):
            raise event
        if isinstance(event, TurnEnded):
            raise ModelFault(Fault.INCOMPLETE, f"{self.cli.program} stopped without a reply.")
        # The CLI refuses some bad calls by itself. That is as good as our refusal.
        if self._words_ride_on in self._results or any(r.ok for r in self._results.values()):
            raise ModelFault(Fault.INCOMPLETE, f"{self.cli.program} went on without a result.")
        self._results = {}
        if event.calls or event.stop != "done":
            return event
        following = self._next_event(request)
        if isinstance(following, TurnEnded):
            return event
        self._events.appendleft(following)
        return replace(event, stop="paused")

    def _next_event(self, request: Request) -> CliEvent:
        cli, heard = self.cli, time.monotonic()
        patience = _STALL_FACTOR * cli.settings.stall_seconds
        while not self._events:
            self._hand_out_results(request)
            line = cli.process.next_line(_POLL_SECONDS)
            self._events += cli.read(line or b"")
            if line is None:
                cli.process.end(grace=5)
                words = f"{cli.program} exited with {cli.process.last_words()}"
                self._events.append(ModelFault(Fault.INCOMPLETE, words))
            elif time.monotonic() > request.deadline:
                self._events.append(ModelFault(Fault.STALLED, "The run's time ran out."))
            elif line:
                heard = time.monotonic()
            elif time.monotonic() - heard > patience:
                words = f"{cli.program} was silent for {patience:g} s."
                self._events.append(ModelFault(Fault.STALLED, words))
        return self._events.popleft()

    def _hand_out_results(self, request: Request) -> None:
        """Each CLI names the model's call in an MCP request's `_meta`, under a key of its own."""
        while call := self._arriving.take(0):
            self._waiting.append(call)
        for call in list(self._waiting):
            for call_id in [each for each in self._results if each in call.meta.values()]:
                self._waiting.remove(call)
                if call.claim():
                    call.answer.set_result(mcp_result(self._results.pop(call_id), request.png))

    def _count(self, request: Request, parts: Sequence[Part]) -> None:
        self.bytes_sent += sum(
            len(request.png(p)) * 4 // 3 if isinstance(p, Picture) else len(p) for p in parts
        )


def _same_words(one: Message, other: Message) -> bool:
    """The loop's copy of a reply has been through the record, and may have been given a cost."""
    if isinstance(one, Reply) and isinstance(other, Reply):
        return one.text == other.text and list(one.calls) == list(other.calls)
    return one == other


def as_one_message(messages: Sequence[Message]) -> list[Part]:
    """A context as one message, with which a new CLI process can take it over."""
    parts: list[Part] = []
    for message in messages:
        if isinstance(message, Reply):
            if message.text:
                parts.append(f"You said: {message.text}")
            parts += [f"You called {call.name} {call.arguments}" for call in message.calls]
        else:
            for result in message.results:
                parts += ["Result:", *result.parts]
            parts += message.parts
    return [_RETOLD, *parts, _GO_ON] if len(messages) > 1 else parts
