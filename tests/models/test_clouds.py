"""The clouds, through the SDKs' own clients, with made-up credentials and a server of our own."""

import json
import socket
from contextlib import ExitStack, closing

import pytest

from framekeep.models.kinds import make_model
from framekeep.shared.errors import UsageError
from framekeep.shared.model import Fault
from framekeep.shared.settings import Settings
from tests.models.server import KEY, Raw, Server
from tests.models.talk import PLAY, Talk, fault_of

MANTLE, INVOKE = "bedrock/anthropic.claude-opus-5-6", "bedrock/global.anthropic.claude-opus-5-6"
VERTEX, FOUNDRY = "vertex/claude-opus-5-6", "foundry/claude-opus-5-6"
AZURE = "azure/gpt-5"
AWS = {"AWS_REGION": "us-east-1"}
AWS_TOKEN = AWS | {"AWS_BEARER_TOKEN_BEDROCK": KEY}
AWS_KEYS = AWS | {"AWS_ACCESS_KEY_ID": "AKIDEXAMPLE", "AWS_SECRET_ACCESS_KEY": "made-up-secret"}
GOOGLE = {"ANTHROPIC_VERTEX_PROJECT_ID": "mine", "CLOUD_ML_REGION": "global"}
GOOGLE_TOKEN = GOOGLE | {"CLOUDSDK_AUTH_ACCESS_TOKEN": KEY}
FOUNDRY_KEY = {"ANTHROPIC_FOUNDRY_API_KEY": KEY}
AZURE_KEY = {"AZURE_OPENAI_API_KEY": KEY}
INVOKE_PATH = "/model/global.anthropic.claude-opus-5-6/invoke-with-response-stream"
VERTEX_PATH = (
    "/v1/projects/mine/locations/global/publishers/anthropic/models/"
    "claude-opus-5-6:streamRawPredict"
)
BASES = {MANTLE: "/anthropic", INVOKE: "", VERTEX: "/v1", FOUNDRY: "/anthropic", AZURE: ""}
ELSEWHERE = "a-key-for-another-server"


@pytest.fixture
def make(no_real_keys, monkeypatch, tmp_path):
    """No library may look for this machine's credentials, or at any host but our own."""
    pytest.importorskip("boto3", reason="needs the bedrock extra")
    pytest.importorskip("google.auth", reason="needs the vertex extra")
    for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "BOTO_CONFIG"):
        monkeypatch.setenv(name, str(tmp_path / "absent"))
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(tmp_path / "absent"))
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("no_proxy", "*")
    for name in ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "OPENAI_API_KEY", "OPENAI_ORG_ID"):
        monkeypatch.setenv(name, ELSEWHERE)
    look_up = socket.getaddrinfo
    monkeypatch.setattr(
        "socket.getaddrinfo",
        lambda host, *rest: look_up(host, *rest) if host == "127.0.0.1" else pytest.fail(host),
    )
    with ExitStack() as stack:

        def make(model, variables, server=None, **settings):
            for name, value in variables.items():
                monkeypatch.setenv(name, value)
            if server:
                stack.enter_context(server)
                settings["base_url"] = server.url("anthropic") + BASES[model]
            return stack.enter_context(closing(make_model(Settings(model=model, **settings))))

        yield make


@pytest.mark.parametrize(
    ("model", "variables", "path", "header"),
    [
        (MANTLE, AWS_TOKEN, "/anthropic/v1/messages", "authorization"),
        (INVOKE, AWS_TOKEN, INVOKE_PATH, "authorization"),
        (VERTEX, GOOGLE_TOKEN, VERTEX_PATH, "authorization"),
        (FOUNDRY, FOUNDRY_KEY, "/anthropic/v1/messages", "x-api-key"),
        (FOUNDRY, {"ANTHROPIC_FOUNDRY_AUTH_TOKEN": KEY}, "/anthropic/v1/messages", "authorization"),
        (AZURE, AZURE_KEY, "/openai/v1/responses", "api-key"),
        (AZURE, {"AZURE_OPENAI_AD_TOKEN": KEY}, "/openai/v1/responses", "authorization"),
    ],
)
def test_a_conversation_is_cached_and_priced(make, model, variables, path, header):
    server = Server([PLAY] * 3)
    talk = Talk(make(model, variables, server, context_policy="rolling", max_cost=1))
    *_, last = (talk.turn() for _ in range(3))
    assert last.calls[0].name == "play" and last.usage.cache_read_tokens and last.usage.cost
    assert talk.model.reasoning_returned(last) == "sealed"
    assert len(server.seen[-1].images) == 3 and not server.rejections
    asked, headers, _ = server.requests[-1]
    assert (asked, headers[header].removeprefix("Bearer ")) == (path, KEY)
    assert ELSEWHERE not in str(headers)


def test_invoke_model_gets_its_cache_mark_on_a_block(make):
    server = Server([PLAY])
    Talk(make(INVOKE, AWS_TOKEN, server)).turn()
    body = json.loads(server.requests[0][2])
    assert "cache_control" not in body and "cache_control" in body["messages"][-1]["content"][-1]


def test_an_exception_in_awss_stream_is_retried(make):
    server = Server([Raw([{"exception": "throttlingException", "message": "Slow down."}])])
    assert fault_of(Talk(make(INVOKE, AWS_TOKEN, server))).fault is Fault.RATE_LIMIT


@pytest.mark.parametrize(("model", "service"), [(MANTLE, "bedrock-mantle"), (INVOKE, "bedrock")])
def test_aws_requests_are_signed_and_a_quoted_token_is_hidden(make, model, service):
    def script(seen):
        quoted = f"The signature does not match {seen.headers['x-amz-security-token']}"
        return Raw({"message": quoted}, 403)

    server = Server(script, key=None)
    fault = fault_of(Talk(make(model, AWS_KEYS | {"AWS_SESSION_TOKEN": KEY}, server)))
    assert fault.fault is Fault.AUTH and "AWS credentials" in str(fault)
    assert f"/us-east-1/{service}/aws4_request" in server.seen[0].headers["authorization"]


def test_expired_aws_credentials_are_not_taken_for_a_block(make):
    expired = Raw({"message": "The security token included in the request is expired"}, 403)
    talk = Talk(make(MANTLE, AWS_TOKEN, Server([PLAY, expired])))
    talk.turn()
    assert "Check the key in AWS_BEARER_TOKEN_BEDROCK" in str(fault_of(talk))


def test_googles_own_credentials_are_refreshed(make, monkeypatch):
    from google.auth.credentials import Credentials

    class MadeUp(Credentials):
        def refresh(self, request):
            self.token = KEY

    monkeypatch.setattr("google.auth.default", lambda scopes: (MadeUp(), None))
    assert Talk(make(VERTEX, GOOGLE, Server([PLAY]))).turn().calls


@pytest.mark.parametrize(
    ("model", "variables"), [(MANTLE, {"AWS_REGION": "eu-west-1"}), (VERTEX, GOOGLE)]
)
def test_missing_credentials_are_named_and_cost_nothing(make, model, variables):
    server = Server([])
    fault = fault_of(Talk(make(model, variables, server)))
    assert (fault.fault, fault.usage, server.requests) == (Fault.AUTH, None, [])


@pytest.mark.parametrize(
    ("model", "variables", "words"),
    [
        (MANTLE, {}, "AWS_REGION"),
        (INVOKE, {}, "AWS_REGION"),
        (VERTEX, {}, "ANTHROPIC_VERTEX_PROJECT_ID"),
        (VERTEX, GOOGLE | {"CLOUD_ML_REGION": ""}, "CLOUD_ML_REGION"),
        (FOUNDRY, {}, "ANTHROPIC_FOUNDRY_API_KEY"),
        (FOUNDRY, FOUNDRY_KEY, "ANTHROPIC_FOUNDRY_RESOURCE"),
        (AZURE, AZURE_KEY, "AZURE_OPENAI_ENDPOINT"),
    ],
)
def test_what_is_missing_is_named_at_once(make, model, variables, words):
    with pytest.raises(UsageError, match=words):
        make(model, variables)


@pytest.mark.parametrize(
    ("model", "variables", "address"),
    [
        (MANTLE, AWS_TOKEN, "bedrock-mantle.us-east-1.api.aws/anthropic/"),
        (INVOKE, AWS_TOKEN, "bedrock-runtime.us-east-1.amazonaws.com"),
        (VERTEX, GOOGLE_TOKEN, "aiplatform.googleapis.com/v1/"),
        (
            FOUNDRY,
            FOUNDRY_KEY | {"ANTHROPIC_FOUNDRY_RESOURCE": "mine"},
            "mine.services.ai.azure.com/anthropic/",
        ),
        *(
            (
                AZURE,
                AZURE_KEY | {"AZURE_OPENAI_ENDPOINT": f"https://a.test{end}"},
                "a.test/openai/v1",
            )
            for end in ("/", "/openai/v1/", "/openai/responses?api-version=2025-04-01-preview")
        ),
    ],
)
def test_the_address_follows_from_the_variables(make, model, variables, address):
    """Nothing is sent."""
    assert str(make(model, variables).endpoint.url) == f"https://{address}"
