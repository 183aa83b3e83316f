"""`framekeep mcp`, through the official client."""

import base64
import contextlib
import io
import json
import subprocess

import anyio
import httpx2
import pytest
from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client
from PIL import Image

import framekeep
from tests.hosts.common import FRAMEKEEP, GAME, ROOT, assert_same_as_the_api_loop, winning_moves
from tests.players import playing


def command(env, out, *options):
    return [*FRAMEKEEP, "mcp", env, "--out", str(out), *options]


def over_stdio(env, out, *options):
    program, *arguments = command(env, out, *options)
    return Client(stdio_client(StdioServerParameters(command=program, args=arguments, cwd=ROOT)))


@contextlib.contextmanager
def http_server(env, out):
    with subprocess.Popen([*command(env, out), "--http"], stderr=subprocess.PIPE, text=True) as p:
        try:
            url = p.stderr.readline().split()[-1]
            yield url, dict([p.stderr.readline().strip().split(": ")])
        finally:
            p.terminate()


def text_of(result):
    return "\n".join(block.text for block in result.content if block.type == "text")


async def win(client):
    tools = {tool.name: tool for tool in (await client.list_tools()).tools}
    assert tools["inspect"].annotations.read_only_hint
    assert not tools["play"].annotations.read_only_hint
    assert "Complete every level" in client.instructions
    for name, arguments in [("play", {"action": "FLY"}), ("inspect", {"views": 3}), ("fly", {})]:
        assert (await client.call_tool(name, arguments)).is_error
    for move in winning_moves():
        result = await client.call_tool("play", move)
        assert not result.is_error
    [*_, picture] = [block for block in result.content if block.type == "image"]
    assert Image.open(io.BytesIO(base64.b64decode(picture.data))).size == (512, 512)
    assert "WIN" in text_of(result)
    assert not (await client.call_tool("history")).is_error


def test_the_official_client_wins_over_stdio(tmp_path):
    async def session():
        async with over_stdio(GAME, tmp_path / "out") as client:
            await win(client)

    anyio.run(session)
    assert_same_as_the_api_loop(tmp_path / "out", tmp_path / "api")
    with framekeep.open_run(tmp_path / "out") as run:
        assert (run.score.model, run.score.marks) == ("mcp", ["not isolated"])


def test_the_official_client_wins_over_http_and_others_are_kept_out(tmp_path):
    async def session(url, token):
        async with (
            httpx2.AsyncClient(headers=token, trust_env=False, timeout=60) as http,
            Client(streamable_http_client(url, http_client=http)) as client,
        ):
            await win(client)

    with http_server(GAME, tmp_path / "out") as (url, token):
        assert url.startswith("http://127.0.0.1:")
        for headers, status in [
            ({}, 401),
            ({"Authorization": "Bearer wrong"}, 401),
            ({**token, "Origin": "https://example.com"}, 403),
            ({**token, "Origin": "http://127.0.0.1:1"}, 403),
            ({**token, "Host": "example.com"}, 421),
        ]:
            assert httpx2.post(url, json={}, headers=headers, trust_env=False).status_code == status
        anyio.run(session, url, token)
        assert_same_as_the_api_loop(tmp_path / "out", tmp_path / "api")


def test_a_new_client_is_briefed_and_a_failing_game_is_a_tool_error(tmp_path):
    async def sessions():
        async with over_stdio("py:tests.games:Broken", tmp_path) as client:
            await client.call_tool("play", {"plan": "RIGHT*2"})
            await client.call_tool("write_guide", {"content": "Go right."})
        async with over_stdio("py:tests.games:Broken", tmp_path) as client:
            briefing = await client.call_tool("briefing")
            assert all(
                words in text_of(briefing) for words in ("Reach the", "Go right.", "[t2 f0]")
            )
            assert briefing.content[-1].type == "image"
            for _ in range(2):
                failure = await client.call_tool("play", {"action": "RIGHT"})
                assert failure.is_error and "a bug in the game" in text_of(failure)

    anyio.run(sessions)
    with framekeep.open_run(tmp_path) as run:
        assert (run.score.end_reason, run.score.actions) == ("environment_error", 2)


@pytest.mark.parametrize("leave", ["close", "terminate"])
def test_only_protocol_reaches_standard_output_and_leaving_is_no_failure(tmp_path, leave):
    client = {"name": "test", "version": "1"}
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
    step = {"name": "play", "arguments": {"action": "RIGHT"}}
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    words = command("py:tests.hosts.games:Chatty", tmp_path)
    with subprocess.Popen(words, cwd=ROOT, text=True, **pipes) as server:
        for number, (method, params) in enumerate([("initialize", hello), ("tools/call", step)]):
            request = {"jsonrpc": "2.0", "id": number, "method": method, "params": params}
            print(json.dumps(request), file=server.stdin, flush=True)
            answer = json.loads(server.stdout.readline())
        assert "t1 RIGHT" in answer["result"]["content"][0]["text"]
        server.stdin.close() if leave == "close" else server.terminate()
        assert (server.wait(60), server.stdout.read()) == (0, "")
        assert "a stray line" in server.stderr.read()
    with framekeep.open_run(tmp_path) as run:
        assert run.score.end_reason == "paused"


def test_new_begins_another_run_whose_export_has_what_the_client_saw(tmp_path):
    with playing(GAME, tmp_path / "run-1", model="mcp/lab/m1") as earlier:
        earlier.play(**winning_moves()[0])
    pictures = []

    async def session():
        async with over_stdio(GAME, tmp_path, "--new", "--player", "lab/m1") as client:
            for name, arguments in ("briefing", {}), ("play", winning_moves()[0]):
                blocks = (await client.call_tool(name, arguments)).content
                pictures.extend(base64.b64decode(b.data) for b in blocks if b.type == "image")

    anyio.run(session)
    with framekeep.open_run(tmp_path / "run-2") as run:
        assert (run.score.model, run.score.actions) == ("mcp/lab/m1", 1)
        [row] = run.conversations()
        assert [image.fp.getvalue() for image in row["images"]] == pictures != []
