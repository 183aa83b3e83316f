"""`bedrock/ID`, `vertex/ID` and `foundry/ID`: Messages through the Anthropic SDK's cloud clients.

The SDK knows each cloud's addresses and credentials. It looks for the latter at the first request.
"""

import json
import os
import re
from typing import Any, ClassVar

import anthropic
import httpx2

from framekeep.models.anthropic import Messages, with_cache_mark
from framekeep.models.endpoint import Endpoint, read_key, read_url
from framekeep.models.wire import JsonDict
from framekeep.shared.errors import UsageError, require
from framekeep.shared.model import Fault, Model, ModelFault, Request
from framekeep.shared.settings import Settings

INVOKE_MODEL_ID = re.compile(r"^arn:|^[a-z-]+\.anthropic\.|-v\d+(:\w+)*$")
"""An ARN, an inference profile or a versioned id: those of Bedrock's older API."""
_CREDENTIAL_HEADERS = ("authorization", "x-amz-security-token")


def bedrock(model_id: str, settings: Settings) -> Model:
    older = INVOKE_MODEL_ID.search(model_id)
    return (BedrockInvoke if older else Bedrock)(model_id, settings)


def vertex(model_id: str, settings: Settings) -> Model:
    return Vertex(model_id, settings)


def foundry(model_id: str, settings: Settings) -> Model:
    return Foundry(model_id, settings)


class Cloud(Messages):
    url_variable: ClassVar[str]
    key_variables: ClassVar[tuple[str, ...]]
    """The first that is set is used. With none, the cloud's own library finds credentials."""
    credentials: ClassVar[str]
    """Where a user gives them."""
    takes_bytes: ClassVar[bool] = True
    """False for a client that moves the model's id from the body into the address."""

    def __init__(self, model_id: str, settings: Settings) -> None:
        url = httpx2.URL()
        if settings.base_url or os.environ.get(self.url_variable):
            url = read_url(settings.base_url, self.url_variable, "https://example.com/anthropic")
        given = [name for name in self.key_variables if read_key(name, required=False)]
        endpoint = Endpoint(url, self.credentials, "")
        if given:
            endpoint = Endpoint(url, given[0], read_key(given[0]))
        super().__init__(model_id, settings, endpoint, None)
        self.open()  # This checks the cloud's own settings.
        if not url.host:
            self.endpoint = Endpoint(self._client.base_url, endpoint.key_variable, endpoint.key)

    def cloud_client(self, **options: Any) -> Any:
        raise NotImplementedError

    def connect(self, **options: Any) -> Any:
        if not options["base_url"].host:
            options["base_url"] = None
        try:
            return self.cloud_client(**options)
        except anthropic.AnthropicError as error:
            raise UsageError(f"{self.name}/ cannot start: {error}") from None

    def _post(self, body: bytes | JsonDict, timeout: httpx2.Timeout) -> httpx2.Response:
        if isinstance(body, bytes) and not self.takes_bytes:
            body = json.loads(body)
        try:
            return super()._post(body, timeout)
        except anthropic.APIStatusError as error:
            # AWS quotes a request whose signature it refuses.
            sent = (error.request.headers.get(name, "") for name in _CREDENTIAL_HEADERS)
            self.secrets |= {value.removeprefix("Bearer ") for value in sent}
            raise
        except anthropic.APIConnectionError as error:
            if isinstance(error.__cause__, httpx2.HTTPError):
                raise
            # It was the credentials' server that failed, so the request was never sent.
            raise httpx2.ConnectError(error.message) from None
        except Exception as error:  # Each source of credentials has errors of its own.
            raise ModelFault(Fault.AUTH, f"no usable credentials: {error}") from None


class Bedrock(Cloud):
    """Bedrock's Messages API, also known as Mantle."""

    name = "bedrock"
    url_variable = "ANTHROPIC_BEDROCK_MANTLE_BASE_URL"
    key_variables = ("AWS_BEARER_TOKEN_BEDROCK",)
    credentials = "AWS_BEARER_TOKEN_BEDROCK, or your AWS credentials"

    def cloud_client(self, **options: Any) -> Any:
        if not self.endpoint.key:
            require("boto3", "bedrock")
        return anthropic.AnthropicBedrockMantle(api_key=self.endpoint.key or None, **options)

    def adapt(self, fault: ModelFault, request: Request) -> str | None:
        if fault.fault is Fault.FORBIDDEN and fault.status == 403:
            fault.fault = Fault.AUTH  # AWS answers so when credentials that worked have expired.
        return super().adapt(fault, request)


class BedrockInvoke(Bedrock):
    """InvokeModel, which takes cache marks only on blocks, and streams AWS's own frames."""

    url_variable = "ANTHROPIC_BEDROCK_BASE_URL"
    takes_bytes = False
    max_request_bytes = 20_000_000

    def cloud_client(self, **options: Any) -> Any:
        require("boto3", "bedrock")
        # With any middleware, the SDK turns those frames into server-sent events.
        middleware = [lambda request, send: send(request)]
        try:
            return anthropic.AnthropicBedrock(
                api_key=self.endpoint.key or None, middleware=middleware, **options
            )
        except ValueError as error:
            raise UsageError(f"bedrock/ cannot start: {error}") from None

    def fields(self, request: Request) -> JsonDict:
        return {**super().fields(request), "cache_control": None}

    def conversation(self, request: Request) -> list[bytes]:
        encoded = super().conversation(request)
        if self._cache and request.tools and encoded[-1]:
            encoded[-1] = with_cache_mark(encoded[-1], self._cache)
        return encoded


class Vertex(Cloud):
    name = "vertex"
    url_variable = "ANTHROPIC_VERTEX_BASE_URL"
    key_variables = ("CLOUDSDK_AUTH_ACCESS_TOKEN",)
    credentials = "GOOGLE_APPLICATION_CREDENTIALS, or run `gcloud auth application-default login`"
    takes_bytes = False
    max_request_bytes = 30_000_000

    def cloud_client(self, **options: Any) -> Any:
        if not self.endpoint.key:
            require("google.auth", "vertex")
        return anthropic.AnthropicVertex(
            project_id=_variable("ANTHROPIC_VERTEX_PROJECT_ID", "your project's id"),
            region=_variable("CLOUD_ML_REGION", "a region, such as global"),
            access_token=self.endpoint.key or None,
            **options,
        )


class Foundry(Cloud):
    name = "foundry"
    url_variable = "ANTHROPIC_FOUNDRY_BASE_URL"
    key_variables = ("ANTHROPIC_FOUNDRY_API_KEY", "ANTHROPIC_FOUNDRY_AUTH_TOKEN")
    credentials = "ANTHROPIC_FOUNDRY_API_KEY"

    def cloud_client(self, **options: Any) -> Any:
        key = self.endpoint.key or read_key(self.credentials)
        if options["base_url"] is None:
            options["resource"] = _variable("ANTHROPIC_FOUNDRY_RESOURCE", "your resource's name")
        if self.endpoint.key_variable != self.credentials:
            return anthropic.AnthropicFoundry(azure_ad_token_provider=lambda: key, **options)
        return anthropic.AnthropicFoundry(api_key=key, **options)


def _variable(name: str, meaning: str) -> str:
    value = os.environ.get(name, "").strip()
    if not re.fullmatch(r"[\w.:-]+", value):
        raise UsageError(f"Set {name} to {meaning}.")
    return value
