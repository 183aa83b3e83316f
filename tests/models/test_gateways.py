"""What may stand between Framekeep and a model: a gateway that wants headers, or a SOCKS proxy."""

import os
import select
import socket
import socketserver
from contextlib import closing

import pytest

from framekeep.agent.presets import make_settings
from framekeep.cli.going_on import assignment_without_keys
from framekeep.cli.options import gather
from framekeep.evaluation.fork import make_fork
from framekeep.evaluation.sweep.request import read_request
from framekeep.shared.errors import UsageError
from tests.env_adapters.arc.servers import serving
from tests.models.server import KEY, MODELS, Answer, Raw, Server
from tests.models.talk import PLAY, Talk, make

SECRET = "gateway-pass-41d7"


def test_a_header_takes_the_keys_place(wire, no_real_keys, monkeypatch):
    monkeypatch.setenv("GATEWAY", KEY)
    with Server([PLAY]) as server:
        model = make(wire, base_url=server.url(wire), headers={"API-Key": "${GATEWAY}"})
        with closing(model):
            assert Talk(model).turn().calls
    assert not {"authorization", "x-api-key"} & server.seen[0].headers.keys()


def test_a_header_replaces_the_sdks_own(start):
    server, talk = start([PLAY], {"key": None}, headers={"AUTHORIZATION": SECRET})
    talk.turn()
    assert server.seen[0].headers["authorization"] == SECRET
    assert KEY not in str(server.seen[0].headers)


@pytest.mark.parametrize("wire", ["chat"])
def test_no_value_is_recorded_and_a_run_resumes_with_another(play, tmp_path, caplog):
    quoting = Raw({"error": {"message": f"{SECRET} has expired"}}, 401)
    with Server(
        lambda seen: Answer("No.") if "new" in seen.headers["x-team"] else quoting
    ) as server:
        record = play(server, as_sweep=True, headers={"X-Team": f"Basic {SECRET}"})
        assert record.header.settings["headers"] == {"X-Team": "[hidden]"}
        assert record.end_reason == "auth"
        assert play(server, as_sweep=True, headers={"X-Team": "new"}).end_reason == "no_tool_calls"
    files = [path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()]
    assert not any(SECRET.encode() in data for data in files) and SECRET not in caplog.text
    with pytest.raises(UsageError, match=r"headers.*Give that setting again"):
        make_fork(record.folder, 0, tmp_path / "fork", {"base_url": server.url("chat")})


@pytest.mark.parametrize(
    "assignment",
    [
        f"headers.x={SECRET}",
        f'headers={{"x": "{SECRET}"}}',
        f'arms.a={{"headers": {{"x": "{SECRET}"}}}}',
    ],
)
def test_a_command_is_repeated_without_the_values(assignment):
    assert SECRET not in assignment_without_keys(assignment)


def test_a_value_on_the_command_line_stays_text():
    assert make_settings(gather(None, ["headers.x-id=1e5"])).headers == {"x-id": "1e5"}


@pytest.mark.parametrize(
    ("headers", "words"),
    [
        (f"x: {SECRET}", "headers.NAME"),
        ({f"x: {SECRET}": ""}, "headers.NAME"),
        ({"x": f"{SECRET}\r\ny: z"}, "one line"),
        ({"x": "${NOT_SET}"}, "NOT_SET"),
        ({"Content-Length": "1"}, "itself"),
    ],
)
def test_a_bad_header_is_refused_without_its_value(headers, words, keys):
    with pytest.raises(UsageError, match=words) as caught:
        make("chat", headers=make_settings({"headers": headers}).headers)
    assert SECRET not in str(caught.value)


def test_one_servers_headers_do_not_go_to_another():
    models = [MODELS["anthropic"], MODELS["openai"]]
    with pytest.raises(UsageError, match="headers would go to another") as caught:
        read_request({"envs": ["novel:2"], "model": models, "headers": {"x": SECRET}})
    assert SECRET not in str(caught.value)


class Socks(socketserver.BaseRequestHandler):
    """SOCKS 5 without a password. It passes every connection on to the test's own server."""

    def handle(self):
        client = self.request
        client.recv(256)
        client.sendall(b"\5\0")
        self.server.asked.append(client.recv(512))
        with socket.create_connection(self.server.target) as target:
            client.sendall(b"\5\0\0\1" + bytes(6))
            while data := (ready := select.select([client, target], [], [])[0][0]).recv(65_536):
                (target if ready is client else client).sendall(data)


@pytest.fixture
def no_proxies(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


def test_requests_go_through_a_socks_proxy(wire, keys, no_proxies, monkeypatch):
    proxy = socketserver.ThreadingTCPServer(("127.0.0.1", 0), Socks)
    with Server([PLAY]) as server, serving(proxy) as address:
        proxy.target, proxy.asked = server._http.server_address, []
        monkeypatch.setenv("ALL_PROXY", address.replace("http", "socks5h"))
        with closing(make(wire, base_url=server.url(wire))) as model:
            assert Talk(model).turn().calls and len(proxy.asked) == 1


def test_a_proxy_of_an_unknown_kind_is_named(wire, keys, no_proxies, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", f"socks://me:{SECRET}@127.0.0.1:1")
    with pytest.raises(UsageError, match=r"ALL_PROXY.*socks5://") as caught:
        make(wire)
    assert SECRET not in str(caught.value)


def test_a_missing_file_of_certificates_is_named_before_any_run(wire, keys, monkeypatch, tmp_path):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "gone.pem"))
    with pytest.raises(UsageError, match=r"SSL_CERT_FILE.*gone\.pem"):
        make(wire)
