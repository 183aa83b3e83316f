"""Codex, headless. Its output has usage only in sums, so replies are read from its session log."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from framekeep.models.agent_clis.cli import NAMESPACE, Cli, Event, Pricing, TurnEnded, fault_in
from framekeep.models.agent_clis.codex_home import Home
from framekeep.models.agent_clis.process import Process
from framekeep.shared.errors import UsageError, unknown
from framekeep.shared.mcp_server import Http
from framekeep.shared.messages import Part, Reply, ToolCall, Usage
from framekeep.shared.model import Fault, ModelFault, Request
from framekeep.shared.settings import Settings

_LOG_IN = "Run `codex login`."
_COMPACTS_AT = 0.9
"""The share of a model's window at which Codex compacts, whatever it is told."""
_FAULTS = (
    (r"usage_limit_exceeded", Fault.QUOTA),
    (r"unauthorized", Fault.AUTH),
    (r"context_window_exceeded", Fault.CONTEXT_LIMIT),
    (r"status_code\W+413", Fault.SIZE_LIMIT),
    (r"status_code\W+429", Fault.RATE_LIMIT),
    (r"bad_request|invalid_request_error|status_code\W+40[034]", Fault.REJECTED),
)


class Codex(Cli):
    program = "codex"
    package = "@openai/codex"
    provider = "openai"
    max_images = 300
    """A retold context names each picture's file on one command line."""

    def __init__(self, settings: Settings, pricing: Pricing, folder: Path) -> None:
        super().__init__(settings, pricing, folder)
        self._home = Home(folder / "home")
        self._log: Path | None = None
        self._log_read = 0
        self._items: list[Mapping[str, Any]] = []

    def check(self) -> None:
        room = int(_COMPACTS_AT * self._catalogue_entry()["context_window"])
        if self.settings.context_tokens > room:
            raise UsageError(f"Codex compacts this model at {room} tokens. Lower --context-tokens.")
        logged_out = self.ask("login", "status", env=self._home.environment).returncode
        if logged_out and not os.environ.get("CODEX_API_KEY"):
            raise UsageError(
                f"Codex is not logged in. {_LOG_IN} A login kept in a keyring is not seen: first "
                'set cli_auth_credentials_store = "file" in its config.toml.'
            )

    def begin(self, request: Request, parts: Sequence[Part], mcp: Http) -> None:
        self._home.configure(self.settings, self._catalogue_entry(), request.system, mcp)
        self._launch(request, parts)

    def say(self, request: Request, parts: Sequence[Part]) -> None:
        self.process.end(grace=10)
        self._launch(request, parts, "resume", "--last")

    def read(self, line: bytes) -> list[Event]:
        events: list[Event] = []
        for entry in self._new_log_entries():
            match entry:
                case {"type": "response_item", "payload": item}:
                    self._items.append(item)
                case {"type": "token_usage_record", "payload": {"usage": used}}:
                    events.append(self._reply(used))
                    self._items = []
                case {"payload": {"type": "task_complete", "error": dict(error)}}:
                    events.append(_fault(error))
                case {"payload": {"type": "task_complete"}}:
                    events.append(TurnEnded())
        return events

    def close(self) -> None:
        super().close()
        self._home.return_login()

    def _catalogue_entry(self) -> Mapping[str, Any]:
        listing = self.ask("debug", "models", "--bundled", env=self._home.environment)
        try:
            models = {model["slug"]: model for model in json.loads(listing.stdout)["models"]}
        except (ValueError, KeyError):
            raise UsageError(f"`codex debug models` does not work. {self.update}") from None
        if self.model_id not in models:
            raise UsageError(unknown("Codex model", self.model_id, models))
        return dict(models[self.model_id])

    def _launch(self, request: Request, parts: Sequence[Part], *resume: str) -> None:
        """Codex takes pictures only as files, and shows them before the text."""
        lines: list[str] = []
        images: list[str] = []
        for part in parts:
            if isinstance(part, str):
                lines.append(part)
            else:
                name = f"{len(images) + 1}.png"
                (self.folder / name).write_bytes(request.png(part))
                images.append(f"--image=../{name}")
                lines.append(f"[{part.label}] is Image #{len(images)}.")
        options = ["--json", "--strict-config", "--skip-git-repo-check"]
        command = [self.executable(), "exec", *options, *resume, *images, "--", "-"]
        self.process = Process(command, self._home.environment, self.empty_folder)
        self.process.send("\n".join(lines).encode())
        self.process.close_input()

    def _new_log_entries(self) -> Iterator[Any]:
        self._log = self._log or next(self._home.path.glob("sessions/**/*.jsonl"), None)
        if self._log is None:
            return
        with self._log.open("rb") as log:
            log.seek(self._log_read)
            whole_lines = [line for line in log if line.endswith(b"\n")]
        self._log_read += sum(map(len, whole_lines))
        yield from map(json.loads, whole_lines)

    def _reply(self, used: Mapping[str, int]) -> Reply:
        usage = Usage(
            used["input_tokens"],
            used["output_tokens"],
            used.get("cached_input_tokens", 0),
            used.get("cache_write_input_tokens", 0),
        )
        items = self._items
        said = [
            part for item in items if item.get("role") == "assistant" for part in item["content"]
        ]
        thought = [
            part for item in items if item["type"] == "reasoning" for part in item["summary"]
        ]
        return Reply(
            text="\n".join(part.get("text", "") for part in said),
            calls=[_call(item) for item in items if item["type"] == "function_call"],
            reasoning="\n".join(part["text"] for part in thought),
            usage=replace(usage, cost=self.pricing(usage, f"{self.provider}/{self.model_id}")),
        )


def _call(item: Mapping[str, Any]) -> ToolCall:
    """A call outside our namespace never reaches us over MCP, so it must not run here either."""
    name = item["name"] if item.get("namespace") == NAMESPACE else f"codex:{item['name']}"
    return ToolCall(item["call_id"], name, item["arguments"])


def _fault(error: Mapping[str, Any]) -> ModelFault:
    fault = fault_in(json.dumps(error), _FAULTS)
    return ModelFault(fault, f"Codex: {error['message']} {_LOG_IN if fault == Fault.AUTH else ''}")
