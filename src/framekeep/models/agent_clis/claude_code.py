"""Claude Code, headless, with its events as JSON lines."""

import base64
import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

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
from framekeep.models.usage import anthropic_usage
from framekeep.shared.errors import UsageError
from framekeep.shared.mcp_server import Http
from framekeep.shared.messages import Part, Reply, ToolCall
from framekeep.shared.model import Fault, ModelFault, Request

_LOG_IN = "Run `claude auth login`."
_OPTIONS = (
    *("--print", "--verbose", "--include-partial-messages", "--no-session-persistence"),
    *("--input-format", "stream-json", "--output-format", "stream-json"),
    *("--tools", "", "--setting-sources", "", "--strict-mcp-config", "--disable-slash-commands"),
    *("--allowedTools", NAMESPACE, "--permission-mode", "dontAsk"),
)
_VARIABLES = {
    # Else "@path" in a message would bring that file into the context.
    "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",
    "CLAUDE_CODE_DISABLE_CLAUDE_MDS": "1",
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
    "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1",
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    # Replies are read from the stream.
    "CLAUDE_CODE_DISABLE_NONSTREAMING_FALLBACK": "1",
    "ENABLE_TOOL_SEARCH": "false",
    "CLAUDE_CODE_MAX_MCP_DESCRIPTION_LENGTH": "100000",
    "MAX_MCP_OUTPUT_TOKENS": "1000000",
    "MCP_TOOL_TIMEOUT": str(TOOL_SECONDS * 1000),
    "CLAUDE_CODE_MCP_TOOL_IDLE_TIMEOUT": str(TOOL_SECONDS * 1000),
}
_STOPS: dict[str, Literal["truncated", "refused"]] = {
    "max_tokens": "truncated",
    "model_context_window_exceeded": "truncated",
    "refusal": "refused",
}
_FAULTS = (
    (r"authentication_failed|oauth_", Fault.AUTH),
    (r"billing_error|hit your .{0,40}limit|usage limit reached|out of .{0,20}usage", Fault.QUOTA),
    (r"prompt_too_long|prompt is too long", Fault.CONTEXT_LIMIT),
    (r"request too large", Fault.SIZE_LIMIT),
    (r"too much media|too many images", Fault.IMAGE_LIMIT),
    (r"rate_limit", Fault.RATE_LIMIT),
    (r"model_not_found|^invalid_request", Fault.REJECTED),
)


class ClaudeCode(Cli):
    program = "claude"
    package = "@anthropic-ai/claude-code"
    provider = "anthropic"
    max_images = 100
    """The least that any of its models takes. Past a model's limit it drops pictures silently."""

    def check(self) -> None:
        status = self.run_command("auth", "status", env=self._environment())
        if b'"loggedIn"' not in status.stdout:
            raise UsageError(f"`claude auth status` does not work. {self.how_to_update}")
        if status.returncode:
            raise UsageError(f"Claude Code is not logged in. {_LOG_IN}")

    def begin(self, request: Request, parts: Sequence[Part], mcp: Http) -> None:
        server = {
            "type": "http",
            "url": mcp.url,
            "headers": {"Authorization": f"Bearer {mcp.token}"},
            "timeout": TOOL_SECONDS * 1000,
        }
        prompt, servers = self.folder / "prompt.md", self.folder / "mcp.json"
        prompt.write_text(request.system, "utf-8")
        servers.write_text(json.dumps({"mcpServers": {SERVER: server}}))
        command = [self.executable(), *_OPTIONS, f"--model={self.model_id}"]
        command += ["--system-prompt-file", str(prompt), "--mcp-config", str(servers)]
        if self.settings.effort:
            command.append(f"--effort={self.settings.effort}")
        self._message: dict[str, Any] = {}
        self.process = CliProcess(command, self._environment(), self.empty_folder)
        self.say(request, parts)

    def say(self, request: Request, parts: Sequence[Part]) -> None:
        blocks: list[dict[str, Any]] = []
        for part in filter(None, parts):
            if isinstance(part, str):
                blocks.append({"type": "text", "text": part})
            else:
                data = base64.b64encode(request.png(part)).decode()
                source = {"type": "base64", "media_type": "image/png", "data": data}
                blocks.append({"type": "text", "text": f"[{part.label}]"})
                blocks.append({"type": "image", "source": source})
        message = {"type": "user", "message": {"role": "user", "content": blocks}}
        self.process.send(f"{json.dumps(message)}\n".encode())

    def read(self, line: bytes) -> list[CliEvent]:
        try:
            event = json.loads(line)
        except ValueError:
            return []
        match event:
            case {"subtype": "init", "mcp_servers": [{"status": "failed"}]}:
                words = "Claude Code cannot reach the game's tools on 127.0.0.1. Check its proxy."
                return [ModelFault(Fault.REJECTED, words)]
            case {"type": "system", "subtype": "init", "tools": tools}:
                return self._check_tools(tools)
            case {"subtype": "api_retry", "error": "authentication_failed", "attempt": 2}:
                return [_fault("authentication_failed", "The login was refused.")]
            case {"type": "assistant", "error": str(error), "message": {"content": blocks}}:
                return [_fault(error, _joined(blocks, "text"))]
            case {"type": "assistant", "message": {"content": blocks}} if self._message:
                self._message["content"] += blocks
            case {"type": "stream_event", "event": streamed}:
                return self._follow(streamed)
            case {"type": "result"}:
                return [TurnEnded()]
        return []

    def _check_tools(self, tools: Sequence[str]) -> list[CliEvent]:
        if own := [tool for tool in tools if not tool.startswith(NAMESPACE)]:
            words = f"Claude Code keeps tools of its own on: {', '.join(own)}. {self.how_to_update}"
            return [ModelFault(Fault.REJECTED, words)]
        return []

    def _follow(self, streamed: Mapping[str, Any]) -> list[CliEvent]:
        """Only the stream says when a message is whole, and what it used."""
        match streamed:
            case {"type": "message_start", "message": message}:
                self._message = {**message, "content": []}
            case {"type": "message_delta", "delta": delta, "usage": usage} if self._message:
                self._message["stop_reason"] = delta.get("stop_reason")
                self._message["usage"] |= {key: count for key, count in usage.items() if count}
            case {"type": "message_stop"} if self._message:
                message, self._message = self._message, {}
                return [self._reply(message)] if message["stop_reason"] else []
        return []

    def _reply(self, message: Mapping[str, Any]) -> Reply:
        blocks, used = message["content"], message["usage"]
        usage = anthropic_usage(used)
        for_an_hour = bool((used.get("cache_creation") or {}).get("ephemeral_1h_input_tokens"))
        cost = cost_of(
            usage, self.provider, message["model"], self.settings.price, hour_cache=for_an_hour
        )
        return Reply(
            text=_joined(blocks, "text"),
            calls=[_call(block) for block in blocks if block["type"] == "tool_use"],
            reasoning=_joined(blocks, "thinking"),
            stop=_STOPS.get(message["stop_reason"], "done"),
            usage=replace(usage, cost=cost),
        )

    def _environment(self) -> dict[str, str]:
        settings = self.settings
        compacts = settings.context_policy == "provider"
        chosen = {
            "ANTHROPIC_BASE_URL": settings.base_url,
            "CLAUDE_CODE_MAX_RETRIES": settings.retries,
            "CLAUDE_CODE_MAX_OUTPUT_TOKENS": settings.max_output_tokens,
            "CLAUDE_CODE_AUTO_COMPACT_WINDOW": settings.context_tokens if compacts else None,
            "DISABLE_AUTO_COMPACT": None if compacts else 1,
        }
        return {**past_proxy(os.environ), **_VARIABLES} | {
            name: str(value) for name, value in chosen.items() if value is not None
        }


def _call(block: Mapping[str, Any]) -> ToolCall:
    """A name without our prefix is refused by the CLI, so it must not run here either."""
    name = block["name"]
    ours = name.startswith(f"{NAMESPACE}__")
    name = name.removeprefix(f"{NAMESPACE}__") if ours else f"claude:{name}"
    return ToolCall(block["id"], name, json.dumps(block["input"], ensure_ascii=False))


def _joined(blocks: Sequence[Mapping[str, Any]], kind: str) -> str:
    return "\n".join(block[kind] for block in blocks if block["type"] == kind and block[kind])


def _fault(error: str, text: str) -> ModelFault:
    fault = fault_in(f"{error} {text}", _FAULTS)
    return ModelFault(fault, f"Claude Code: {text} {_LOG_IN if fault == Fault.AUTH else ''}")
