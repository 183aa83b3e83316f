"""The MCP server. It runs on a thread of its own, and passes each call to the game's thread.

A game may not share a thread with an event loop: Playwright's, for one, refuses to.
"""

import asyncio
import base64
import json
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from importlib.metadata import version
from typing import Any

import mcp.types as wire
from mcp.server import Server

from framekeep.shared.messages import Picture, ToolResult, ToolSpec


@dataclass(frozen=True, eq=False)
class Question:
    """A tool call that waits for its answer."""

    name: str
    arguments: str
    meta: Mapping[str, Any]
    _answer: Future[wire.CallToolResult] = field(default_factory=Future)

    def take(self) -> bool:
        """Claim the call. False if the client has withdrawn it: it must not run then."""
        return self._answer.set_running_or_notify_cancel()

    def answer(self, result: ToolResult, png: Callable[[Picture], bytes]) -> None:
        content: list[wire.ContentBlock] = []
        lines: list[str] = []
        for part in result.parts:
            lines.append(part if isinstance(part, str) else f"[{part.label}]")
            if isinstance(part, Picture):
                data = base64.b64encode(png(part)).decode()
                content += [_text(lines), wire.ImageContent(data=data, mime_type="image/png")]
                lines = []
        content += [_text(lines)] if lines else []
        self._answer.set_result(wire.CallToolResult(content=content, is_error=not result.ok))

    def refuse(self, words: str) -> None:
        self._answer.set_result(wire.CallToolResult(content=[_text([words])], is_error=True))

    async def wait(self) -> wire.CallToolResult:
        return await asyncio.wrap_future(self._answer)


def make_server(
    tools: Sequence[ToolSpec], instructions: str | None, deliver: Callable[[Question], None]
) -> Server[Any]:
    async def list_tools(*_: object) -> wire.ListToolsResult:
        return wire.ListToolsResult(tools=[_described(tool) for tool in tools])

    async def call_tool(_: object, params: wire.CallToolRequestParams) -> wire.CallToolResult:
        arguments = json.dumps(params.arguments or {}, ensure_ascii=False, separators=(",", ":"))
        question = Question(params.name, arguments, params.meta or {})
        deliver(question)
        return await question.wait()

    return Server(
        "framekeep",
        version=version("framekeep"),
        instructions=instructions,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


def _described(tool: ToolSpec) -> wire.Tool:
    return wire.Tool(
        name=tool.name,
        description=tool.description,
        input_schema=dict(tool.schema),
        annotations=wire.ToolAnnotations(read_only_hint=tool.read_only, destructive_hint=False),
        # Claude Code would put a long result into a file, which the player may be unable to read.
        _meta={"anthropic/maxResultSizeChars": 500_000},
    )


def _text(lines: Sequence[str]) -> wire.TextContent:
    return wire.TextContent(text="\n".join(lines))
