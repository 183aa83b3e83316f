"""Anthropic's Messages API."""

from anthropic.types import beta
from anthropic.types.beta.message_create_params import MessageCreateParamsStreaming

from tests.models.server import common
from tests.models.server.errors import need
from tests.models.server.script import Call, Said, Seen

BLOCKS = {
    "text": beta.BetaTextBlockParam,
    "image": beta.BetaImageBlockParam,
    "tool_use": beta.BetaToolUseBlockParam,
    "tool_result": beta.BetaToolResultBlockParam,
    "thinking": beta.BetaThinkingBlockParam,
    "compaction": beta.BetaCompactionBlockParam,
}
STOPS = {"truncated": "max_tokens", "refused": "refusal"}
SUMMARY = "A summary of the conversation so far."


class Messages(common.Wire):
    name = "anthropic"
    patch = 28
    max_images = 600
    ending = 2
    ping = 'event: ping\ndata: {"type": "ping"}'

    def read(self):
        body = self.body
        self.check_options()
        tools = body.get("tools", [])
        for tool in tools:
            self.known(tool, beta.BetaToolParam)
        names = common.check_tools([(tool["name"], tool["input_schema"]) for tool in tools])
        system = "\n".join(self.parts(body.get("system", [])))
        self.chain.add([system, tools])
        self.opening = self.chain.hash.copy()
        first = body["messages"][0]
        compacted = self.blocks(first["content"])[:1]
        need(
            first["role"] == "user" or (compacted and compacted[0]["type"] == "compaction"),
            "The first message must use the user role",
        )
        messages = []
        for message in body["messages"]:
            blocks = self.blocks(message["content"])
            need(blocks, "All messages must have non-empty content")
            if message["role"] == "assistant":
                messages.append(self.assistant(blocks, first=not messages))
            else:
                messages += self.user(blocks)
            self.chain.add([message["role"], blocks])
        return Seen(self.name, system, names, messages, body)

    def check_options(self):
        body, betas = self.body, self.headers.get("anthropic-beta", "")
        self.known(body, MessageCreateParamsStreaming)
        need("betas" not in body, "Unknown parameter: betas")
        need("anthropic-version" in self.headers, "anthropic-version: header is required")
        need(0 < body.get("max_tokens", 0) <= 128_000, "max_tokens: out of range")
        thinking = body.get("thinking", {"type": "adaptive"})
        need(thinking["type"] == "adaptive", "thinking.type: only adaptive is supported")
        choice = body.get("tool_choice", {"type": "auto"})["type"]
        need(choice in ("auto", "none"), "tool_choice: forced tool use is not supported")
        effort = body.get("output_config", {}).get("effort", "medium")
        need(effort in ("low", "medium", "high", "xhigh", "max"), "output_config.effort: invalid")
        need("block_binding" not in thinking or "thinking-binding" in betas, "Needs a beta header")
        binding = thinking.get("block_binding", {})
        self.drops_blocks = binding.get("prefix_mismatch_behavior") == "drop_block"
        self.compact_at = None
        for edit in body.get("context_management", {}).get("edits", []):
            if edit["type"] == "compact_20260112":
                need("compact-2026-01-12" in betas, "Needs a beta header")
                self.compact_at = edit.get("trigger", {"value": 150_000})["value"]
                need(self.compact_at >= 50_000, "trigger.value must be at least 50000")

    def blocks(self, content):
        blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
        for block in blocks:
            if self.server.known_fields_only:
                self.known(block, BLOCKS[block["type"]])
        return blocks

    def parts(self, content):
        parts = []
        for block in self.blocks(content):
            if block["type"] == "text":
                need(block["text"].strip(), "Text content blocks must be non-empty")
                parts.append(block["text"])
            elif block["type"] == "image":
                parts.append(common.read_image(block["source"]["data"]))
        return parts

    def user(self, blocks):
        results = [block for block in blocks if block["type"] == "tool_result"]
        need(blocks[: len(results)] == results, "`tool_result` blocks must come first")
        said = [
            Said("tool", self.parts(block.get("content", [])), call_id=block["tool_use_id"])
            for block in results
        ]
        rest = self.parts(blocks[len(results) :])
        return [*said, Said("user", rest)] if rest else said

    def assistant(self, blocks, first):
        need(blocks[-1]["type"] != "thinking", "The final block cannot be `thinking`")
        said = Said("assistant", self.parts(blocks))
        for index, block in enumerate(blocks):
            if block["type"] == "thinking":
                self.check_signature(block["signature"], block["thinking"], self.drops_blocks)
            elif block["type"] == "tool_use":
                need(isinstance(block["input"], dict), "tool_use.input: must be an object")
                said.calls.append(
                    Call(common.check_name(block["name"]), block["input"], block["id"])
                )
            elif block["type"] == "compaction":
                need(first and index == 0, "compaction_block_misplaced")
                need(block["encrypted_content"] == "sealed", "compaction_content_mismatch")
                said.parts.insert(0, block["content"])
        return said

    def caches(self, seen):
        return b'"cache_control"' in seen.raw

    def events(self, answer, seen):
        written = seen.tokens - seen.cached if self.caches(seen) else 0
        usage = {
            "input_tokens": seen.tokens - seen.cached - written,
            "cache_read_input_tokens": seen.cached,
            "cache_creation_input_tokens": written,
            "output_tokens": 1,
        }
        message = {"id": common.fresh_id("msg"), "type": "message", "role": "assistant"}
        message |= {"model": self.body["model"], "content": [], "stop_reason": None, "usage": usage}
        yield {"type": "message_start", "message": message}
        yield self.ping
        compacts = self.compact_at is not None and seen.tokens >= self.compact_at
        for index, (block, deltas) in enumerate(self.content(answer, compacts)):
            yield {"type": "content_block_start", "index": index, "content_block": block}
            for delta in deltas:
                yield {"type": "content_block_delta", "index": index, "delta": delta}
            yield {"type": "content_block_stop", "index": index}
        final = {"output_tokens": common.output_tokens(answer), "input_tokens": None}
        if compacts:
            final |= dict.fromkeys(usage.keys() - {"output_tokens"}, 0) | {"input_tokens": 100}
            final["iterations"] = [{**usage, "type": "compaction", "output_tokens": 50}]
        stop = STOPS.get(answer.stop, answer.stop)
        if stop == "done":
            stop = "tool_use" if answer.calls else "end_turn"
        delta = {"stop_reason": stop, "stop_sequence": None}
        yield {"type": "message_delta", "delta": delta, "usage": final}
        yield {"type": "message_stop"}

    def content(self, answer, compacts):
        """Each block as it starts, with its deltas."""

        def deltas(kind, field, text):
            return [{"type": kind, field: piece} for piece in common.halves(text)]

        if compacts:
            self.chain.hash = self.opening
            delta = {"type": "compaction_delta", "content": SUMMARY, "encrypted_content": "sealed"}
            yield {"type": "compaction", "content": None, "encrypted_content": None}, [delta]
        if answer.reasoning:
            signature = {"type": "signature_delta", "signature": self.chain.sign(answer.reasoning)}
            thought = deltas("thinking_delta", "thinking", answer.reasoning)
            yield {"type": "thinking", "thinking": "", "signature": ""}, [*thought, signature]
        if answer.text:
            yield {"type": "text", "text": ""}, deltas("text_delta", "text", answer.text)
        for call in answer.calls:
            block = {"type": "tool_use", "id": common.call_id(call, "toolu"), "name": call.name}
            text = "" if call.json == "{}" else call.json
            yield {**block, "input": {}}, deltas("input_json_delta", "partial_json", text)
