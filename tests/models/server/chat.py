"""Chat Completions, with OpenRouter's signed reasoning and llama.cpp's dislike of broken calls."""

import json
from itertools import pairwise

from openai.types import chat as types
from openai.types.chat.completion_create_params import CompletionCreateParamsStreaming

from tests.models.server import common
from tests.models.server.errors import Rejected, need
from tests.models.server.script import Call, Said, Seen

ROLES = {
    "system": types.ChatCompletionSystemMessageParam,
    "user": types.ChatCompletionUserMessageParam,
    "assistant": types.ChatCompletionAssistantMessageParam,
    "tool": types.ChatCompletionToolMessageParam,
}
STOPS = {"truncated": "length", "refused": "content_filter"}


class Chat(common.Wire):
    name = "chat"
    ending = 3
    ping = ": still working"

    def read(self):
        body = self.body
        self.known(body, CompletionCreateParamsStreaming, "reasoning", "cache_control")
        need(body.get("tools", True), "tools: empty array")
        need("tools" in body or "tool_choice" not in body, "tool_choice needs tools")
        functions = [tool["function"] for tool in body.get("tools", [])]
        names = common.check_tools([(tool["name"], tool["parameters"]) for tool in functions])
        self.chain.add(functions)
        messages = []
        for message in body["messages"]:
            messages.append(self.message(message))
            self.chain.add(message)
        system = messages.pop(0).text if messages[0].role == "system" else ""
        roles = [said.role for said in messages]
        for role, following in pairwise(roles):
            need(role != following or role == "tool", "Conversation roles must alternate")
            if "no_user_after_tool" in self.server.dialect:
                need((role, following) != ("tool", "user"), "Unexpected role 'user' after 'tool'")
        return Seen(self.name, system, names, messages, body)

    def message(self, message):
        role = message["role"]
        self.known(message, ROLES[role], "reasoning", "reasoning_content", "reasoning_details")
        need(message.get("content") or message.get("tool_calls"), "A message must not be empty")
        for detail in message.get("reasoning_details", ()):
            thought = detail.get("text", "")
            self.check_signature(detail.get("signature"), thought, self.server.allow_edits)
        parts = self.parts(message.get("content") or [], role)
        calls = [self.call(call) for call in message.get("tool_calls", ())]
        return Said(role, parts, calls, message.get("tool_call_id"))

    def parts(self, content, role):
        if isinstance(content, str):
            return [content]
        parts = []
        for part in content:
            if part["type"] == "image_url":
                if role == "tool" and "drops_tool_pictures" in self.server.dialect:
                    continue
                allowed = role == "user" or "takes_tool_pictures" in self.server.dialect
                need(allowed, "Image URLs are only allowed for messages with role 'user'")
                parts.append(common.read_data_url(part["image_url"]["url"]))
            elif part["type"] != "thinking":
                need(part["text"].strip(), "Text content blocks must be non-empty")
                parts.append(part["text"])
        return parts

    def call(self, call):
        function = call["function"]
        try:
            json.loads(function["arguments"], parse_constant=int)
        except ValueError:
            raise Rejected("Failed to parse tool call arguments as JSON", 500, 500) from None
        return Call(common.check_name(function["name"]), function["arguments"], call["id"])

    def caches(self, seen):
        return True

    def events(self, answer, seen):
        head = {"id": common.fresh_id("chatcmpl"), "object": "chat.completion.chunk"}

        def chunk(delta, finish=None):
            return {**head, "choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}

        yield self.ping
        yield from map(chunk, self.deltas(answer))
        yield chunk({}, STOPS.get(answer.stop, "tool_calls" if answer.calls else "stop"))
        if self.body.get("stream_options", {}).get("include_usage"):
            usage = {
                "prompt_tokens": seen.tokens,
                "completion_tokens": common.output_tokens(answer),
                "prompt_tokens_details": {"cached_tokens": seen.cached},
            }
            yield {**head, "choices": [], "usage": usage}
        yield "data: [DONE]"

    def deltas(self, answer):
        yield {"role": "assistant", "content": None}
        plain = "plain_reasoning" in self.server.dialect
        detail = {"type": "reasoning.text", "index": 0}
        for piece in common.halves(answer.reasoning):
            signed = {"reasoning": piece, "reasoning_details": [{**detail, "text": piece}]}
            yield {"reasoning_content": piece} if plain else signed
        if answer.reasoning and not plain:
            signature = self.chain.sign(answer.reasoning)
            yield {"reasoning_details": [{**detail, "signature": signature}]}
        for piece in common.halves(answer.text):
            yield {"content": piece}
        for index, call in enumerate(answer.calls):
            opening = {"index": index, "id": common.call_id(call, "call"), "type": "function"}
            yield {"tool_calls": [{**opening, "function": {"name": call.name, "arguments": ""}}]}
            for piece in common.halves(call.json):
                yield {"tool_calls": [{"index": index, "function": {"arguments": piece}}]}
