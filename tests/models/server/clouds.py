"""The clouds' routes, bodies and stream frames, as the Anthropic SDK's clients speak them."""

import base64
import json
import re
import struct
import zlib
from urllib.parse import unquote

INVOKE = re.compile(r"/model/(.+)/invoke-with-response-stream")
VERTEX = re.compile(r"/v1/projects/.+/publishers/anthropic/models/(.+):streamRawPredict")
AWS_STREAM = "application/vnd.amazon.eventstream"


def as_first_party(path, raw, headers):
    """The path, body and headers of the same request to the provider itself."""
    if not (found := INVOKE.fullmatch(path) or VERTEX.fullmatch(path)):
        return re.sub("^/(anthropic|openai)/", "/", path), raw, headers
    body = json.loads(raw)
    headers = {**headers, "anthropic-version": body.pop("anthropic_version")}
    if found.re is INVOKE:
        headers["anthropic-beta"] = ",".join(body.pop("anthropic_beta", []))
        body["stream"] = True
    return "/v1/messages", json.dumps({**body, "model": unquote(found[1])}).encode(), headers


def frame(event):
    """An event in AWS's binary stream. One with an `exception` is that kind of error."""
    if isinstance(event, str):
        return b""
    if "exception" in event:
        names = {":message-type": "exception", ":exception-type": event["exception"]}
        payload = {"message": event["message"]}
    else:
        names = {":message-type": "event", ":event-type": "chunk"}
        payload = {"bytes": base64.b64encode(json.dumps(event).encode()).decode()}
    headers = b"".join(
        struct.pack(f"!B{len(name)}sBH", len(name), name.encode(), 7, len(value)) + value.encode()
        for name, value in names.items()
    )
    body = json.dumps(payload).encode()
    message = struct.pack("!II", 16 + len(headers) + len(body), len(headers))
    message += struct.pack("!I", zlib.crc32(message)) + headers + body
    return message + struct.pack("!I", zlib.crc32(message))
