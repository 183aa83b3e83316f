"""Telling from a provider's error what to do next.

The server's own wait, its codes and its status decide first. Wording only tells apart what they
leave open. Gateways pass on one another's errors, so one table serves all providers.
"""

import json
import math
import re
import time
from collections.abc import Iterator, Mapping
from datetime import UTC
from email.utils import parsedate_to_datetime
from typing import Any

from framekeep.shared.model import Fault, ModelFault

CODE_FIELDS = ("code", "type", "status", "reason", "error_code", "error_type", "quotaid")
BY_CODE = (
    (r"misalignment_policy_violation", Fault.FORBIDDEN),
    (r"\w*(_policy|policy_?violation|content_filter)|prohibited_content|safety", Fault.BLOCKED),
    (r"insufficient_quota|billing_\w+|\w*spend_limit\w*|budget_exceeded|\w*perday.*", Fault.QUOTA),
    (r"in_flight_budget_exhausted|throttlingexception", Fault.RATE_LIMIT),
    (r"authentication_error|invalid_api_key|api_key_invalid|unauthenticated", Fault.AUTH),
    (r"context_length_exceeded|exceed_context_size_error", Fault.CONTEXT_LIMIT),
    (r"request_too_large", Fault.SIZE_LIMIT),
    (r"invalid_encrypted_content", Fault.BAD_HISTORY),
    (r"overloaded_error|server_is_overloaded|serviceunavailableexception", Fault.OVERLOADED),
    (r"model_not_found|not_found_error", Fault.REJECTED),
)
BY_STATUS = {
    401: Fault.AUTH,
    402: Fault.QUOTA,
    413: Fault.SIZE_LIMIT,
    429: Fault.RATE_LIMIT,
    451: Fault.FORBIDDEN,
    529: Fault.OVERLOADED,
}

QUOTA = (
    r"insufficient[_ ](quota|credits|balance)|billing_(error|hard|not_active|required|unavailable)"
    r"|spend(ing)?[_ ]limit|credit balance|api usage limits|key limit exceeded"
    r"|exceeded your current quota"
)
TOO_MANY_TOKENS = (
    r"(prompt|input) (is )?too long|context[_ ](length|window|limit|size)"
    r"|maximum (model|prompt|allowed input) length|input token count .* exceeds"
)
TOO_MANY_IMAGES = (
    r"too much media|too many images|at most \d+ image|maximum (number of|of \d+) images"
    r"|many-image requests|image count"
)
TOO_MANY_BYTES = r"request_too_large|body_too_large|json_values_limit|(entity|payload) too large"
BAD_HISTORY = (
    r"signature.{0,40}thinking|thought.signature|thinking.{0,40}cannot be modified"
    r"|encrypted.content.{0,80}(verified|decrypted)|bound to a different conversation"
    r"|without its required|no tool (call|output) found|tool_use.{0,5} ids|unexpected .?tool_use_id"
    r"|followed by tool messages|failed to parse tool call arguments"
    r"|compaction_(block|content|signature|incomplete)|image_dimensions_too_large"
    r"|invalid_prompt"
)
NO_VISION = r"image input is not supported|at most 0 image|not a multimodal model"
NO_MODEL = r"model_not_found|not_found_error|not a valid model|model .{0,120}(not exist|not found)"
NO_TOOL_PARSER = r"enable-auto-tool-choice|--jinja"
RETENTION = r"data.(retention|sharing)"
ONE_REQUEST_OVER_RATE = r"request too large .* tokens per min"
BY_WORDS = (
    (r"api key not valid", Fault.AUTH),
    (r"rate_limit", Fault.RATE_LIMIT),
    (f"{NO_VISION}|{NO_TOOL_PARSER}|{RETENTION}", Fault.REJECTED),
    (TOO_MANY_IMAGES, Fault.IMAGE_LIMIT),
    (TOO_MANY_TOKENS, Fault.CONTEXT_LIMIT),
    (TOO_MANY_BYTES, Fault.SIZE_LIMIT),
    (BAD_HISTORY, Fault.BAD_HISTORY),
    (r"overloaded", Fault.OVERLOADED),
    (f"{NO_MODEL}|(unknown|unsupported) parameter", Fault.REJECTED),
    (r"permission_error", Fault.AUTH),
)

LIMIT_FIELDS = ("n_ctx", "max_context_length", "max_model_len", "limit")
LIMITS = (
    r"> (\d[\d,]*)",
    r"(?:length is|context size \(|length of|tokens allowed \(|(?::|exceeds) limit) ?(\d[\d,]*)",
    r"(?:at most|maximum of|maximum number of images|max is|allowed)\D{0,25}(\d[\d,]*)",
)
WAIT_FIELDS = {
    "retry_after_ms": 0.001,
    "retry_after": 1.0,
    "retry_after_seconds": 1.0,
    "retrydelay": 1.0,
}
"""With the seconds that each one's unit has."""
WAIT_IN_WORDS = r"(?:retry|try again) (?:in|after) (\d+(?:\.\d+)?) ?(ms|s|sec|seconds?)\b"
CONVERSATION_FIELDS = ("messages", "input", "prompt", "contents", "image")
MAX_ERROR = 20_000
_MAX_DEPTH = 12

type Details = list[tuple[str, Any]]
"""The fields of an error at any depth, with their names in lower case."""


def classify(
    body: Any,
    status: int = 200,
    headers: Mapping[str, str] | None = None,
    *,
    key_works: bool = False,
) -> ModelFault:
    """The fault behind an error response or, with no `status`, behind an error in a stream.

    `key_works` says that the server has answered this key before.
    """
    error, details = _innermost(body), list(_details(body))
    if status == 200 and re.fullmatch(r"[45]\d\d", code := str(error.get("code"))):
        status = int(code)
    words = json.dumps(body)[:MAX_ERROR].lower()
    wait = _wait(headers or {}, details, words)
    known = _by_code(details) or _by_wait(status, wait, words) or _by_status_or_words(status, words)
    fault = known or _by_status_alone(status, words, key_works)
    message = str(error.get("message") or error.get("detail") or body or "no reason given")
    for name, value in details:
        if name in ("raw", "detailed_explanation") and value and isinstance(value, str):
            message += f": {value}"  # What OpenRouter's upstream said, or why OpenAI blocks it.
    counted = fault in (Fault.CONTEXT_LIMIT, Fault.IMAGE_LIMIT)
    parameter = str(error.get("param") or "messages")
    about_conversation = parameter.startswith(CONVERSATION_FIELDS) and status in (200, 400, 422)
    return ModelFault(
        fault,
        ("" if status == 200 else f"HTTP {status}: ") + message,
        retry_after=wait,
        limit=_limit(details, words) if counted else None,
        status=status,
        unexplained=not known and fault is Fault.REJECTED and about_conversation,
        numbers=_numbers(message),
    )


def advice(fault: ModelFault, key_variable: str) -> str:
    """What a user can do about a fault that stops the run."""
    words = str(fault).lower()
    if fault.fault is Fault.AUTH:
        return f"Check the key in {key_variable}."
    if fault.fault is Fault.QUOTA:
        return "Add credit or raise the spending limit."
    if fault.fault is Fault.CONNECTION:
        return "Check the network and --base-url."
    if fault.fault in (Fault.BLOCKED, Fault.FORBIDDEN):
        return "The provider blocks this run, and others go on. Review it before you resume it."
    if fault.fault is Fault.UNREADABLE:
        return "Please report this, with the server's name and version."
    if fault.fault is not Fault.REJECTED:
        return ""
    if re.search(NO_VISION, words):
        return "Use a model that takes pictures, or --set frames_as=text."
    if re.search(NO_TOOL_PARSER, words):
        return "Start the server with tool calls turned on."
    if re.search(RETENTION, words):
        return "Turn on data retention for this account, or use a model that needs none."
    if re.search(f"http 404|{NO_MODEL}", words):
        return "Check the model's id in --model, and --base-url."
    return "Check --model, --effort and the request setting."


def retry_after(headers: Mapping[str, str]) -> float | None:
    """The seconds to wait, from a header that gives milliseconds, seconds or a date."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        if (seconds := _seconds(headers.get(name), unit)) is not None:
            return seconds
    try:
        date = parsedate_to_datetime(headers.get("retry-after", ""))
    except ValueError:
        return None
    return max(0.0, date.replace(tzinfo=date.tzinfo or UTC).timestamp() - time.time())


def _wait(headers: Mapping[str, str], details: Details, words: str) -> float | None:
    waits = [retry_after(headers)]
    waits += [_seconds(value, WAIT_FIELDS[name]) for name, value in details if name in WAIT_FIELDS]
    if found := re.search(WAIT_IN_WORDS, words):
        waits.append(_seconds(found[1], 0.001 if found[2] == "ms" else 1.0))
    return next((wait for wait in waits if wait is not None), None)


def _seconds(value: Any, unit: float) -> float | None:
    try:
        seconds = float(str(value).removesuffix("s")) * unit
    except ValueError:
        return None
    return max(0.0, seconds) if math.isfinite(seconds) else None


def _innermost(body: Any) -> dict[str, Any]:
    """The object that holds the message: servers nest it in "error", in a list, or in nothing."""
    if isinstance(body, list) and body:
        return _innermost(body[0])
    if not isinstance(body, dict):
        return {"message": body}
    if isinstance(body.get("error"), dict):
        return _innermost(body["error"])
    return {"message": body.get("error"), **body}


def _details(value: Any, name: str = "", depth: int = 0) -> Iterator[tuple[str, Any]]:
    """A gateway may pass on its upstream's error as JSON text, which is read too."""
    if depth > _MAX_DEPTH:
        return
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _details(item, key.lower().replace("-", "_"), depth + 1)
    elif isinstance(value, list):
        for item in value:
            yield from _details(item, name, depth + 1)
    elif value is not None:
        yield name, value
        if name in ("raw", "message") and str(value).startswith(("{", "[")):
            try:
                yield from _details(json.loads(value), name, depth + 1)
            except (ValueError, RecursionError):
                return


def _by_code(details: Details) -> Fault | None:
    codes = [str(value)[:100].lower() for name, value in details if name in CODE_FIELDS]
    for pattern, fault in BY_CODE:
        if any(re.fullmatch(pattern, code) for code in codes):
            return fault
    moderated = any(name == "flagged_input" for name, _ in details)
    return Fault.BLOCKED if moderated else None


def _by_wait(status: int, wait: float | None, words: str) -> Fault | None:
    """A server that names a time to come back has not refused for good."""
    if re.search(ONE_REQUEST_OVER_RATE, words):
        return Fault.CONTEXT_LIMIT  # Waiting cannot help.
    passing = wait is not None and 400 <= status < 500 and status not in (401, 413)
    return Fault.RATE_LIMIT if passing else None


def _by_status_or_words(status: int, words: str) -> Fault | None:
    if status not in (401, 413) and re.search(QUOTA, words):
        return Fault.QUOTA  # Providers send it under 400, 402, 403 and 429.
    if status in BY_STATUS:
        return BY_STATUS[status]
    if status in (502, 503, 504):  # From a gateway, whatever the page that it sends may say.
        return None
    return next((fault for pattern, fault in BY_WORDS if re.search(pattern, words)), None)


def _by_status_alone(status: int, words: str, key_works: bool) -> Fault:
    if status == 503:
        return Fault.OVERLOADED
    if status == 403:
        return Fault.FORBIDDEN if key_works else Fault.AUTH
    if status == 200:
        return Fault.REJECTED if '"invalid_' in words else Fault.SERVER
    return Fault.SERVER if status >= 500 or status in (408, 409) else Fault.REJECTED


def _limit(details: Details, words: str) -> int | None:
    for name, value in details:
        if name in LIMIT_FIELDS and isinstance(value, int) and value > 0:
            return value
    for pattern in LIMITS:
        if found := re.search(pattern, words):
            return int(found[1][:20].replace(",", "")) or None
    return None


def _numbers(message: str) -> list[int]:
    """The whole numbers that stand alone in a message, unlike those in a name or a path."""
    number = r"(?<![A-Za-z\d_.,\[/-])(?:\d{1,3}(?:,\d{3}){1,3}|\d{1,12})(?![A-Za-z\d_\]-]|\.\d)"
    return [int(found.replace(",", "")) for found in re.findall(number, message[:MAX_ERROR])]
