"""Telling from a provider's error what to do next.

Few errors have a code of their own, and gateways pass on one another's, so one table of codes and
phrases serves all providers.
"""

import json
import math
import re
import time
from collections.abc import Mapping
from datetime import UTC
from email.utils import parsedate_to_datetime
from typing import Any

from framekeep.shared.model import Fault, ModelFault

QUOTA = (
    r"insufficient[_ ](quota|credits|balance)|billing_(error|hard|not_active|required|unavailable)"
    r"|spend(ing)?[_ ]limit|credit balance|api usage limits|key limit exceeded"
    r"|exceeded your current quota(?!.*retry in)"
)
TOO_MANY_TOKENS = (
    r"prompt is too long|context[_ ](length|window|limit|size)|maximum model length"
    r"|input token count .* exceeds"
)
TOO_MANY_IMAGES = (
    r"too much media|too many images|at most \d+ image|maximum (number of|of \d+) images"
    r"|many-image requests"
)
TOO_MANY_BYTES = r"request_too_large|body_too_large|json_values_limit|(entity|payload) too large"
BAD_HISTORY = (
    r"signature.{0,40}thinking|thought.signature|thinking.{0,40}cannot be modified"
    r"|encrypted.content.{0,80}(verified|decrypted)|invalid_encrypted_content"
    r"|without its required|no tool (call|output) found|tool_use.{0,5} ids|unexpected .?tool_use_id"
    r"|followed by tool messages|failed to parse tool call arguments"
    r"|compaction_(block|content|signature|incomplete)|image_dimensions_too_large"
    r"|invalid_prompt"
)
NO_VISION = r"image input is not supported|at most 0 image|not a multimodal model"
NO_MODEL = r"model_not_found|not_found_error|not a valid model|model .{0,120}(not exist|not found)"
ONE_REQUEST_OVER_RATE = r"request too large .* tokens per min"

LIMITS = (
    r"> (\d[\d,]*)",
    r"(?:context length is|context size \(|model length of|tokens allowed \(|: limit) ?(\d[\d,]*)",
    r"(?:at most|maximum of|maximum number of images|max is|allowed)\D{0,25}(\d[\d,]*)",
)

BY_STATUS = {
    401: Fault.AUTH,
    402: Fault.QUOTA,
    413: Fault.SIZE_LIMIT,
    429: Fault.RATE_LIMIT,
}
BY_WORDS = (
    (r"authentication_error|invalid_api_key|api key not valid", Fault.AUTH),
    (r"rate_limit", Fault.RATE_LIMIT),
    (NO_VISION, Fault.REJECTED),
    (TOO_MANY_IMAGES, Fault.IMAGE_LIMIT),
    (TOO_MANY_TOKENS, Fault.CONTEXT_LIMIT),
    (TOO_MANY_BYTES, Fault.SIZE_LIMIT),
    (BAD_HISTORY, Fault.BAD_HISTORY),
    (r"overloaded", Fault.OVERLOADED),
    (NO_MODEL, Fault.REJECTED),
    (r"permission_error", Fault.AUTH),
)
MAX_ERROR = 20_000


def classify(body: Any, status: int = 200, headers: Mapping[str, str] | None = None) -> ModelFault:
    """The fault behind an error response or, with no `status`, behind an error in a stream."""
    error = _innermost(body)
    if status == 200 and isinstance(code := error.get("code"), int) and code >= 400:
        status = code
    words = json.dumps(body)[:MAX_ERROR].lower()
    fault = _fault(status, words)
    message = str(error.get("message") or error.get("detail") or body or "no reason given")
    if isinstance(metadata := error.get("metadata"), dict) and metadata.get("raw"):
        message += f": {metadata['raw']}"  # What OpenRouter's upstream said.
    prefix = "" if status == 200 else f"HTTP {status}: "
    counted = fault in (Fault.CONTEXT_LIMIT, Fault.IMAGE_LIMIT)
    return ModelFault(
        fault,
        prefix + message,
        retry_after=retry_after(headers or {}),
        limit=_limit(words) if counted else None,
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
    if fault.fault is not Fault.REJECTED:
        return ""
    if re.search(NO_VISION, words):
        return "Use a model that takes pictures, or --set frames_as=text."
    if re.search(f"http 404|{NO_MODEL}", words):
        return "Check the model's id in --model, and --base-url."
    return "Check --model, --effort and the request setting."


def retry_after(headers: Mapping[str, str]) -> float | None:
    """The seconds to wait, from a header that gives milliseconds, seconds or a date."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        try:
            seconds = float(headers.get(name, "")) * unit
        except ValueError:
            continue
        if math.isfinite(seconds):
            return max(0.0, seconds)
    try:
        date = parsedate_to_datetime(headers.get("retry-after", ""))
    except ValueError:
        return None
    return max(0.0, date.replace(tzinfo=date.tzinfo or UTC).timestamp() - time.time())


def _innermost(body: Any) -> dict[str, Any]:
    """The object that holds the message: servers nest it in "error", in a list, or in nothing."""
    if isinstance(body, list) and body:
        return _innermost(body[0])
    if not isinstance(body, dict):
        return {"message": body}
    if isinstance(body.get("error"), dict):
        return _innermost(body["error"])
    return {"message": body.get("error"), **body}


def _fault(status: int, words: str) -> Fault:
    if re.search(QUOTA, words):
        return Fault.QUOTA
    if re.search(ONE_REQUEST_OVER_RATE, words):
        return Fault.CONTEXT_LIMIT  # Waiting cannot help.
    if status in BY_STATUS:
        return BY_STATUS[status]
    for pattern, fault in BY_WORDS:
        if re.search(pattern, words):
            return fault
    if status in (503, 529):
        return Fault.OVERLOADED
    if status == 403:
        return Fault.AUTH
    if status == 200:
        return Fault.REJECTED if '"invalid_' in words else Fault.SERVER
    return Fault.SERVER if status >= 500 or status in (408, 409) else Fault.REJECTED


def _limit(words: str) -> int | None:
    for pattern in LIMITS:
        if found := re.search(pattern, words):
            return int(found[1].replace(",", "")) or None
    return None
