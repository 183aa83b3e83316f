"""Errors as each API words them: (status, type or code, message) by kind and then by wire."""

ERRORS = {
    "rate_limit": {
        "anthropic": (429, "rate_limit_error", "This request would exceed your rate limit."),
        "openai": (429, "rate_limit_exceeded", "Rate limit reached. See your billing page."),
    },
    "server": {
        "anthropic": (500, "api_error", "Internal server error"),
        "openai": (500, "server_error", "The server had an error."),
    },
    "overloaded": {
        "anthropic": (529, "overloaded_error", "Overloaded"),
        "openai": (503, "server_is_overloaded", "Our servers are currently overloaded."),
    },
    "auth": {
        "anthropic": (401, "authentication_error", "invalid key: {key}"),
        "openai": (401, "invalid_api_key", "Incorrect API key provided: {key}."),
    },
    "quota": {
        "anthropic": (400, "invalid_request_error", "Your credit balance is too low."),
        "openai": (429, "insufficient_quota", "You exceeded your current quota."),
        "chat": (402, 402, "Insufficient credits."),
    },
    "no_model": {
        "anthropic": (404, "not_found_error", "model: nonesuch"),
        "openai": (404, "model_not_found", "The model `nonesuch` does not exist."),
    },
    "context": {
        "anthropic": (400, "invalid_request_error", "prompt is too long: {over} tokens > {limit}"),
        "openai": (400, "context_length_exceeded", "Your input exceeds the context window."),
        "chat": (400, 400, "This model's maximum context length is {limit} tokens."),
    },
    "images": {
        "anthropic": (400, "invalid_request_error", "Too much media: {over} images > {limit}"),
        "openai": (400, None, "Exceeded maximum number of images ({limit}) allowed."),
        "chat": (400, 400, "At most {limit} image(s) may be provided in one prompt."),
    },
    "bytes": {
        "anthropic": (413, "request_too_large", "Request exceeds the maximum size"),
        "openai": (413, None, "Request entity too large"),
    },
    "history": {
        "anthropic": (400, "invalid_request_error", "Invalid `signature` in `thinking` block."),
        "openai": (400, "invalid_encrypted_content", "Encrypted content could not be verified."),
        "chat": (400, 400, "Invalid `signature` in `thinking` block."),
    },
}


class Rejected(Exception):
    """A request that the real API would refuse."""

    def __init__(self, message, status=400, code="invalid_request_error"):
        super().__init__(message)
        self.status, self.code = status, code

    @classmethod
    def of_kind(cls, kind, wire, limit=10, key=""):
        status, code, message = ERRORS[kind].get(wire) or ERRORS[kind]["openai"]
        return cls(message.format(limit=limit, over=limit + 1, key=key), status, code)

    def body(self, wire):
        if wire == "anthropic":
            return {"type": "error", "error": {"type": self.code, "message": str(self)}}
        kind = "server_error" if self.status >= 500 else "invalid_request_error"
        return {"error": {"message": str(self), "type": kind, "param": None, "code": self.code}}


def need(condition, message, status=400):
    if not condition:
        raise Rejected(message, status)
