"""The Model that a CLI stands behind."""

import contextlib
from functools import partial

from framekeep.models.agent_clis.claude_code import ClaudeCode
from framekeep.models.agent_clis.cli import Cli, Pricing
from framekeep.models.agent_clis.codex import Codex
from framekeep.models.agent_clis.session import Session
from framekeep.shared.errors import UsageError
from framekeep.shared.messages import Reply, Usage
from framekeep.shared.model import Model, ModelFault, Request
from framekeep.shared.secrets import without_secrets
from framekeep.shared.settings import Settings

_CLIS: dict[str, type[Cli]] = {"claude-code": ClaudeCode, "codex": Codex}


class CliModel(Model):
    """Keeps a CLI running while the context only grows, and starts another when it does not."""

    def __init__(self, settings: Settings, pricing: Pricing) -> None:
        """Raises UsageError if the CLI is missing, logged out, or cannot keep to `settings`."""
        kind, _, model_id = settings.model.partition("/")
        cli = _CLIS[kind]
        if not model_id:
            raise UsageError(f"Write {kind}/ID, with a model that `{cli.program} --model` takes.")
        if settings.request:
            raise UsageError(f"{kind} writes its own requests. Leave out the request setting.")
        self.max_images = cli.max_images
        self.priced = pricing(Usage(), f"{cli.provider}/{model_id}") is not None
        self._make_cli = partial(cli, settings, pricing)
        self._session: Session | None = None
        with contextlib.closing(Session(self._make_cli)) as trial:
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
            self._session = Session(self._make_cli)
        try:
            reply = self._session.reply(request)
        except ModelFault:
            self.close()
            raise
        self.request_bytes = self._session.bytes_sent
        return reply

    def _answer_aside(self, request: Request) -> Reply:
        """A tool's own question leaves the game's conversation as it is."""
        with contextlib.closing(Session(self._make_cli)) as session:
            return session.reply(request)
