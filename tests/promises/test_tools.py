"""The tools and their arguments as a player is offered them, and the entry-point groups."""

import json
import subprocess

import pytest

import framekeep
from tests.models.server import KEY, MODELS, Answer, Call, Failure, Server
from tests.promises.command import FRAMEKEEP
from tests.promises.plugin import Steps
from tests.promises.released import assert_kept, promised

NEEDY = ["ocr", "ground", "depth", "camera_motion", "search", "visit"]
ENTRY_POINTS = """
[framekeep.environments]
steps = tests.promises.plugin:Steps
family = tests.promises.plugin
[framekeep.tools]
everything = tests.promises.plugin:Everything
[framekeep.backends]
"""


@pytest.fixture
def plugin(tmp_path, monkeypatch):
    folder = tmp_path / "site" / "promises-1.dist-info"
    folder.mkdir(parents=True)
    (folder / "METADATA").write_text("Metadata-Version: 2.1\nName: promises\nVersion: 1\n")
    backends = [f"{tool}.idle = tests.promises.plugin:Idle" for tool in [*NEEDY, "everything"]]
    (folder / "entry_points.txt").write_text(ENTRY_POINTS + "\n".join(backends))
    monkeypatch.syspath_prepend(folder.parent)


def arguments(schema, path):
    """A line for each argument at any depth, each of its choices, and each that is required."""
    for value in schema.get("enum", ()):
        yield f"{path} = {value}"
    for name, inner in schema.get("properties", {}).items():
        yield f"{path}.{name}"
        if name in schema.get("required", ()):
            yield f"{path}.{name} is required"
        yield from arguments(inner, f"{path}.{name}")
    if "items" in schema:
        yield from arguments(schema["items"], f"{path}[]")
    for inner in schema.get("anyOf", ()):
        yield from arguments(inner, path)


def assert_tools_kept(area, schemas):
    lines = [*schemas, *(line for name in schemas for line in arguments(schemas[name], name))]
    required = [line for line in lines if line.endswith(" is required")]
    before = promised(area)
    assert_kept(area, lines + [line for line in before if line.endswith(" is required")])
    for line in required:
        owner = line.rpartition(".")[0].removesuffix("[]")
        assert line in before or owner not in before, f"{line}, and was not"


def requests(out, script, **settings):
    with Server([*script, Failure("quota")]) as server:
        url = server.url("anthropic")
        framekeep.run("demo:prism", out=out, model=MODELS["anthropic"], base_url=url, **settings)
    return server.seen


@pytest.mark.parametrize("preset", ["default", "paper", "toolbox"])
def test_a_model_is_offered_every_tool_and_argument(tmp_path, keys, plugin, preset):
    toolbox = {tool: {"backend": "idle"} for tool in NEEDY} | {"python": {"unsandboxed": True}}
    settings = {"toolbox": toolbox} if preset == "toolbox" else {}
    [seen] = requests(tmp_path / "out", [], preset=preset, **settings)
    schemas = {tool["name"]: tool["input_schema"] for tool in seen.body["tools"]}
    schemas.pop("everything", None)
    assert_tools_kept(f"tools-{preset}", schemas)


def test_real_time_retries_and_image_search_keep_their_arguments(tmp_path, monkeypatch):
    pytest.importorskip("gymnasium")
    monkeypatch.setenv("GOOGLE_VISION_API_KEY", KEY)
    with framekeep.start(
        "gym:tests.promises.slider_0_2:Slider-v0",
        out=tmp_path,
        env={"realtime": True, "min_confidence": 0.5},
        step_retries=1,
        tools="image_search",
        toolbox={"image_search": {"endpoint": "http://127.0.0.1:9"}},
    ) as game:
        schemas = {tool.name: tool.schema for tool in game.tools}
    assert_tools_kept("tools-more", {name: schemas[name] for name in ("play", "image_search")})


def test_mcp_offers_every_tool_and_argument(tmp_path):
    line = [*FRAMEKEEP, "mcp", "demo:prism", "--out", tmp_path]
    with subprocess.Popen(line, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:

        def send(method, **message):
            message |= {"jsonrpc": "2.0", "method": method}
            print(json.dumps(message), file=server.stdin, flush=True)
            return json.loads(server.stdout.readline())["result"] if "id" in message else None

        hello = {"protocolVersion": "2025-06-18", "capabilities": {}}
        send("initialize", id=1, params=hello | {"clientInfo": {"name": "test", "version": "1"}})
        send("notifications/initialized")
        tools = send("tools/list", id=2)["tools"]
        briefing = send("tools/call", id=3, params={"name": "briefing", "arguments": {}})
    assert server.returncode == 0
    assert {"text", "image"} <= {part["type"] for part in briefing["content"]}
    assert_tools_kept("tools-mcp", {tool["name"]: tool["inputSchema"] for tool in tools})


def test_a_plugin_adds_a_tool_and_a_back_end(tmp_path, keys, plugin):
    toolbox = {"everything": {"backend": "idle", "word": "Hello"}}
    script = [Answer(calls=[Call("everything")])]
    seen = requests(tmp_path / "out", script, tools="everything", toolbox=toolbox)[-1]
    assert all(word in seen.latest_text for word in ("Hello url1", "pic3", "arr1", "tab2"))
    assert len(seen.latest_images) == 3


def test_a_plugin_adds_a_game_and_a_family(tmp_path, plugin):
    summary = framekeep.run(["py:steps", "family:all"], out=tmp_path / "out", max_actions=1)
    assert [run["actions"] for run in summary["runs"]] == [1, 1, 1]
    assert framekeep.check_environment(Steps).problems == []
