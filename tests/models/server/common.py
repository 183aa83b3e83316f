"""The checks and sums that are alike in the three APIs."""

import base64
import hashlib
import io
import json
import math
import re
import uuid
from functools import cache, lru_cache

import jsonschema
import PIL.Image

from tests.models.server.errors import Rejected, need
from tests.models.server.script import Image


class Wire:
    """One request in one API: `read` checks it and returns a Seen, `events` streams an Answer."""

    name = ""
    patch = 32
    """The side of the square of pixels that makes one token."""
    max_images = 1500
    ending = 1
    """How many events end a stream."""

    def __init__(self, body, headers, server):
        self.body, self.headers, self.server = body, headers, server
        self.chain = Chain()

    def known(self, value, params, *more):
        """Reject fields that the SDK's type for this object does not have."""
        if self.server.known_fields_only:
            extra = value.keys() - params.__annotations__.keys() - set(more)
            need(not extra, f"Unknown parameter: {sorted(extra)}")

    def check_signature(self, signature, thought, edits_allowed):
        """A signature has two halves: one for the thought, and one for all that came before it."""
        expected = self.chain.sign(thought)
        length = len(expected) // 2 if edits_allowed else None
        if str(signature)[:length] != expected[:length]:
            raise Rejected.of_kind("history", self.name)

    def error_event(self, error):
        return error.body(self.name)


class Chain:
    """A running hash of a conversation, blind to cache marks."""

    def __init__(self):
        self.hash = hashlib.sha256()

    def add(self, value):
        self.hash.update(json.dumps(_unmarked(value)).encode())

    def sign(self, thought):
        return hashlib.sha256(thought.encode()).hexdigest()[:16] + self.hash.hexdigest()[:16]


def _unmarked(value):
    if isinstance(value, dict):
        return {key: _unmarked(item) for key, item in value.items() if key != "cache_control"}
    return [_unmarked(item) for item in value] if isinstance(value, list) else value


def read_image(encoded):
    return Image(*_decoded(encoded))


def read_data_url(url):
    need(re.match(r"data:image/(png|jpeg|gif|webp);base64,", url), "Invalid image URL")
    return read_image(url.partition(",")[2])


@lru_cache(maxsize=1024)
def _decoded(encoded):
    try:
        data = base64.b64decode(encoded, validate=True)
        return data, *PIL.Image.open(io.BytesIO(data)).size
    except (ValueError, OSError):
        raise Rejected("Could not process image") from None


def check_name(name):
    need(re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", name), f"Invalid name: {name!r}")
    return name


def check_tools(named_schemas):
    """The names of tools given as (name, schema)."""
    names = [check_name(name) for name, _ in named_schemas]
    need(len(set(names)) == len(names), "Tool names must be unique")
    for _, schema in named_schemas:
        _check_schema(json.dumps(schema))
    return names


@cache
def _check_schema(text):
    schema = json.loads(text)
    try:
        jsonschema.Draft202012Validator.check_schema(schema)
    except jsonschema.SchemaError as error:
        raise Rejected(f"Invalid schema: {error.message}") from None
    need(schema.get("type") == "object", "Invalid schema: must have type 'object'")
    need(not schema.keys() & {"oneOf", "anyOf", "allOf"}, "Invalid schema: a union at the top")


def check_calls_answered(messages):
    """Each call has an id of its own and is answered, in order, before anything else is said."""
    used, waiting = set(), []
    for said in messages:
        if said.role == "tool":
            need(waiting[:1] == [said.call_id], f"No tool call found for output {said.call_id}")
            waiting.pop(0)
            continue
        need(not waiting, f"No tool output found for call {waiting}")
        for call in said.calls:
            need(call.id and call.id not in used, f"`tool_use` ids must be unique: {call.id!r}")
            used.add(call.id)
            waiting.append(call.id)
    need(not waiting, f"No tool output found for call {waiting}")


def text_tokens(text):
    return math.ceil(len(text) / 4)


def tokens_of(said, patch):
    pictures = sum(math.ceil(i.width / patch) * math.ceil(i.height / patch) for i in said.images)
    return 4 + pictures + text_tokens(said.text + "".join(c.name + c.json for c in said.calls))


def output_tokens(answer):
    return 1 + text_tokens(answer.text + answer.reasoning + "".join(c.json for c in answer.calls))


def fresh_id(prefix):
    return f"{prefix}_{uuid.uuid4().hex[:12]}"


def call_id(call, prefix):
    return fresh_id(prefix) if call.id is None else call.id


def halves(text):
    """The pieces in which a text is streamed."""
    return [piece for piece in (text[: len(text) // 2], text[len(text) // 2 :]) if piece]
