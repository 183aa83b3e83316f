"""Codex, headless. Its output has usage only in sums, so replies are read from its session log."""

import json
import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from framekeep.models.agent_clis.cli import (
    NAMESPACE,
    SERVER,
    TOOL_SECONDS,
    Cli,
    CliEvent,
    CliProcess,
    TurnEnded,
    fault_in,
    past_proxy,
)
from framekeep.models.pricing import cost_of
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


_LOGIN = "auth.json"
_FEATURES_OFF = (
    *("shell_tool", "unified_exec", "shell_snapshot", "view_image", "sleep_tool", "tool_suggest"),
    *("apps", "plugins", "hooks", "goals", "browser_use", "computer_use", "image_generation"),
    *("daemon_auto_start", "unbounded_connection_retries"),
)
_CONFIG = {
    "approval_policy": "never",
    "sandbox_mode": "read-only",
    "cli_auth_credentials_store": "file",
    "web_search": "disabled",
    "model_reasoning_summary": "auto",
    "project_doc_max_bytes": 0,
    "include_environment_context": False,
    "include_permissions_instructions": False,
    "skills.include_instructions": False,
    "skills.bundled.enabled": False,
    "agents.enabled": False,
    "analytics.enabled": False,
    "tools.experimental_request_user_input.enabled": False,
    **{f"features.{feature}": False for feature in _FEATURES_OFF},
}
# The catalogue, not the configuration, gives a model its JavaScript and patch tools.
_PLAIN_MODEL: dict[str, object] = {
    "tool_mode": "direct",
    "shell_type": "disabled",
    "apply_patch_tool_type": None,
    "experimental_supported_tools": [],
    "supports_search_tool": False,
    "multi_agent_version": None,
    "node_repl_disabled": True,
    "truncation_policy": {"mode": "tokens", "limit": 1_000_000},
}


class Codex(Cli):
    program = "codex"
    package = "@openai/codex"
    provider = "openai"
    max_images = 300
    """A retold context names each picture's file on one command line."""

    def __init__(self, model_id: str, settings: Settings, folder: Path) -> None:
        super().__init__(model_id, settings, folder)
        self._home = CodexHome(folder / "home")
        self._log: Path | None = None
        self._log_read = 0
        self._items: list[Mapping[str, Any]] = []

    def check(self) -> None:
        room = int(_COMPACTS_AT * self._catalogue_entry()["context_window"])
        if self.settings.context_tokens > room:
            raise UsageError(f"Codex compacts this model at {room} tokens. Lower --context-tokens.")
        logged_out = self.run_command("login", "status", env=self._home.environment).returncode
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

    def read(self, line: bytes) -> list[CliEvent]:
        events: list[CliEvent] = []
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
        listing = self.run_command("debug", "models", "--bundled", env=self._home.environment)
        try:
            models = {model["slug"]: model for model in json.loads(listing.stdout)["models"]}
        except (ValueError, KeyError):
            raise UsageError(f"`codex debug models` does not work. {self.how_to_update}") from None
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
        self.process = CliProcess(command, self._home.environment, self.empty_folder)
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
        cost = cost_of(usage, self.provider, self.model_id, self.settings.price)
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
            usage=replace(usage, cost=cost),
        )


def _call(item: Mapping[str, Any]) -> ToolCall:
    """A call outside our namespace never reaches us over MCP, so it must not run here either."""
    name = item["name"] if item.get("namespace") == NAMESPACE else f"codex:{item['name']}"
    return ToolCall(item["call_id"], name, item["arguments"])


def _fault(error: Mapping[str, Any]) -> ModelFault:
    fault = fault_in(json.dumps(error), _FAULTS)
    return ModelFault(fault, f"Codex: {error['message']} {_LOG_IN if fault == Fault.AUTH else ''}")


class CodexHome:
    """A CODEX_HOME of our own: the user's login, and nothing else of theirs."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.path.mkdir()
        theirs = Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")
        self._login, self._link = (theirs / _LOGIN).resolve(), path / _LOGIN
        # A link and not a copy: Codex renews a login as it goes, and the old one then lapses.
        if self._login.exists():
            try:
                self._link.symlink_to(self._login)
            except OSError:
                self._link.hardlink_to(self._login)

    @property
    def environment(self) -> dict[str, str]:
        return {**past_proxy(os.environ), "CODEX_HOME": str(self.path)}

    def configure(
        self, settings: Settings, model: Mapping[str, Any], prompt: str, mcp: Http
    ) -> None:
        """`model` is its entry in Codex's catalogue."""
        (self.path / "prompt.md").write_text(prompt, "utf-8")
        (self.path / "models.json").write_text(json.dumps({"models": [{**model, **_PLAIN_MODEL}]}))
        compacts = settings.context_policy == "provider"
        config = {
            **_CONFIG,
            "model": model["slug"],
            "model_catalog_json": str(self.path / "models.json"),
            "model_instructions_file": str(self.path / "prompt.md"),
            "model_reasoning_effort": settings.effort,
            "model_auto_compact_token_limit": settings.context_tokens if compacts else None,
            f"mcp_servers.{SERVER}.url": mcp.url,
            f"mcp_servers.{SERVER}.http_headers.Authorization": f"Bearer {mcp.token}",
            f"mcp_servers.{SERVER}.required": True,
            f"mcp_servers.{SERVER}.tool_timeout_sec": TOOL_SECONDS,
            f"mcp_servers.{SERVER}.default_tools_approval_mode": "approve",
        }
        if settings.base_url:
            config |= {
                "model_provider": "given",
                "model_providers.given.name": "--base-url",
                "model_providers.given.base_url": settings.base_url,
                "model_providers.given.requires_openai_auth": True,
                "model_providers.given.stream_max_retries": settings.retries,
            }
        # For text, numbers and booleans, JSON is also TOML.
        lines = [
            f"{key} = {json.dumps(value, ensure_ascii=False)}"
            for key, value in config.items()
            if value is not None
        ]
        (self.path / "config.toml").write_text("\n".join(lines), "utf-8")

    def return_login(self) -> None:
        """If Codex has put a renewed login in the link's place, it belongs to the user."""
        link, login = self._link, self._login
        if link.exists() and login.exists() and link.stat().st_mtime > login.stat().st_mtime:
            shutil.copyfile(link, login)
