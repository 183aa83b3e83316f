"""OpenAI's Responses API."""

from openai.types import responses as types
from openai.types.responses import response_input_param as inputs
from openai.types.responses.response_create_params import ResponseCreateParamsStreaming
from openai.types.shared_params import Reasoning

from tests.models.server import common
from tests.models.server.errors import need
from tests.models.server.script import Call, Said, Seen

ITEMS = {
    "message": types.ResponseOutputMessageParam,
    "reasoning": types.ResponseReasoningItemParam,
    "function_call": types.ResponseFunctionToolCallParam,
    "function_call_output": inputs.FunctionCallOutput,
    "compaction": types.ResponseCompactionItemParamParam,
}


class Responses(common.Wire):
    name = "openai"
    ping = 'event: keepalive\ndata: {"type": "keepalive"}'

    def read(self):
        body = self.body
        self.known(body, ResponseCreateParamsStreaming)
        self.known(body.get("reasoning") or {}, Reasoning)
        need(len(body.get("prompt_cache_key") or "") <= 64, "prompt_cache_key: string too long")
        tools = body.get("tools", [])
        need(tools or body.get("tool_choice", "auto") == "auto", "tool_choice needs tools")
        functions = [tool for tool in tools if tool["type"] == "function"]
        for tool in functions:
            self.check_function(tool)
        common.check_tools([(tool["name"], tool["parameters"]) for tool in functions])
        names = [tool.get("name", tool["type"]) for tool in tools]
        system = body.get("instructions") or ""
        self.chain.add([system, tools])
        self.opening = self.chain.hash.copy()
        messages, items = [], body["input"]
        for item, following in zip(items, [*items[1:], {}], strict=True):
            self.item(item, following, messages)
        return Seen(self.name, system, names, messages, body)

    def check_function(self, tool):
        self.known(tool, types.FunctionToolParam)
        schema = tool["parameters"]
        if tool.get("strict", True):
            all_required = set(schema.get("required", ())) == set(schema.get("properties", ()))
            closed = schema.get("additionalProperties") is False
            need(all_required and closed, "Invalid schema: not a strict one")

    def item(self, item, following, messages):
        kind = item.get("type", "message")
        if self.server.known_fields_only:
            self.known(item, ITEMS[kind])
        if kind == "reasoning":
            need(
                following.get("type") in ("function_call", "reasoning")
                or following.get("role") == "assistant",
                "Item of type 'reasoning' was provided without its required following item.",
            )
            need(item.get("encrypted_content"), "Item not found: `store` is false.", 404)
            thought = "".join(part["text"] for part in item["summary"])
            self.check_signature(item["encrypted_content"], thought, self.server.allow_edits)
        elif kind == "compaction":
            self.chain.hash = self.opening.copy()
            messages[:] = [Said("assistant", [item["encrypted_content"]])]
        elif kind == "function_call":
            if not messages or messages[-1].role != "assistant":
                messages.append(Said("assistant"))
            name = common.check_name(item["name"])
            messages[-1].calls.append(Call(name, item["arguments"], item["call_id"]))
        elif kind == "function_call_output":
            messages.append(Said("tool", self.parts(item["output"]), call_id=item["call_id"]))
        elif kind == "message":
            role = "assistant" if item["role"] == "assistant" else "user"
            messages.append(Said(role, self.parts(item["content"], role)))
        if kind not in ("reasoning", "compaction"):
            self.chain.add(item)

    def parts(self, content, role="user"):
        if isinstance(content, str):
            return [content]
        valid = ("output_text",) if role == "assistant" else ("input_text", "input_image")
        for part in content:
            need(part["type"] in valid, f"Invalid value: {part['type']!r}")
        return [p["text"] if "text" in p else common.read_data_url(p["image_url"]) for p in content]

    def caches(self, seen):
        return True

    def error_event(self, error):
        details = error.body(self.name)["error"]
        if error.status >= 500:
            return {"type": "response.failed", "response": {"status": "failed", "error": details}}
        return {**details, "type": "error"}

    def events(self, answer, seen):
        response = {"id": common.fresh_id("resp"), "object": "response", "output": []}
        response |= {"model": self.body["model"], "status": "in_progress", "error": None}
        yield {"type": "response.created", "response": response}
        output = list(self.output(answer, seen))
        for index, item in enumerate(output):
            yield from self.item_events(item, {"output_index": index, "item_id": item["id"]})
        spent = common.output_tokens(answer)
        details = {"cached_tokens": seen.cached, "cache_write_tokens": seen.tokens - seen.cached}
        usage = {"input_tokens": seen.tokens, "input_tokens_details": details}
        usage |= {"output_tokens": spent, "output_tokens_details": {"reasoning_tokens": 0}}
        status = "incomplete" if answer.stop == "truncated" else "completed"
        ending = {
            "status": status,
            "output": [unfinished(item) for item in output],
            "usage": {**usage, "total_tokens": seen.tokens + spent},
            "image": {"context_compression": "disabled"},
        }
        if answer.stop == "truncated":
            ending["incomplete_details"] = {"reason": "max_output_tokens"}
        yield {"type": f"response.{status}", "response": response | ending}

    def item_events(self, item, place):
        yield {"type": "response.output_item.added", **place, "item": unfinished(item)}
        for piece in common.halves(item.get("arguments", "")):
            yield {"type": "response.function_call_arguments.delta", **place, "delta": piece}
        for part in item.get("content", ()):
            for piece in common.halves(part.get("text", "")):
                delta = {"content_index": 0, "delta": piece}
                yield {"type": "response.output_text.delta", **place, **delta}
        yield {"type": "response.output_item.done", **place, "item": item}

    def output(self, answer, seen):
        def item(kind, prefix, **fields):
            return {"id": common.fresh_id(prefix), "type": kind, **fields}

        for entry in self.body.get("context_management") or ():
            if seen.tokens >= entry["compact_threshold"]:
                self.chain.hash = self.opening
                yield item("compaction", "cmp", encrypted_content="sealed", created_by="server")
        if answer.reasoning:
            summary = [{"type": "summary_text", "text": answer.reasoning}]
            sealed = self.chain.sign(answer.reasoning)
            yield item("reasoning", "rs", summary=summary, encrypted_content=sealed)
        if answer.text or answer.stop == "refused":
            part = {"type": "output_text", "text": answer.text, "annotations": []}
            if answer.stop == "refused":
                part = {"type": "refusal", "refusal": answer.text}
            phase = "commentary" if answer.calls else "final_answer"
            yield item(
                "message", "msg", role="assistant", status="completed", phase=phase, content=[part]
            )
        for call in answer.calls:
            fields = {"call_id": common.call_id(call, "call"), "name": call.name}
            yield item("function_call", "fc", **fields, arguments=call.json, status="completed")


def unfinished(item):
    """Only `output_item.done` is sure to hold all of the encrypted reasoning."""
    return {**item, "encrypted_content": "part"} if item["type"] == "reasoning" else item
