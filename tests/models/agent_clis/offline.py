"""Tests of one real agent CLI. test_agent_clis.py runs them, in a namespace without a network."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from framekeep import UsageError
from framekeep.agent.presets import make_settings
from framekeep.agent.runner import check_player, play_run
from framekeep.env_adapters.registry import resolve_environments
from framekeep.inspect_tools.render.renderer import Renderer
from framekeep.memory.record import Record
from framekeep.memory.schema import PROMPT, TOOLS, HandoffEvent, ReplyEvent, RetryEvent
from framekeep.models.kinds import make_model
from framekeep.shared.errors import EndReason, RunStopped
from framekeep.shared.messages import UserMessage
from framekeep.shared.model import Request
from tests.games import CORRIDOR
from tests.hosts.common import GAME, assert_same_as_the_api_loop, winning_moves
from tests.models.agent_clis.model_server import PREFIX, CliServer, use, using
from tests.models.server import KEY, Answer, Broken, Call, Failure, Raw

assert [name for _, name in socket.if_nameindex()] == ["lo"], "Run test_agent_clis.py instead."
CLAUDE = os.environ["CLI"] == "claude"
MODEL = "claude-code/claude-opus-5-6" if CLAUDE else "codex/gpt-6.2-sol"
WIRE = "anthropic" if CLAUDE else "openai"
HARMLESS = {"list_mcp_resources", "list_mcp_resource_templates", "read_mcp_resource"}
"""Codex always offers these. They reach only our server, which has no resources."""
PRIVATE = "words-from-a-private-file"
RIGHT = using("play", action="RIGHT")
TO_THE_END = using("play", plan="RIGHT*11")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """A home with a dummy key, and settings that a player must not be given."""
    home = tmp_path / "home"
    files = {
        ".claude/CLAUDE.md": PRIVATE,
        ".claude/settings.json": json.dumps({"env": {"ANTHROPIC_API_KEY": PRIVATE}}),
        ".codex/AGENTS.md": PRIVATE,
        ".codex/config.toml": f'developer_instructions = "{PRIVATE}"',
        ".codex/auth.json": json.dumps({"OPENAI_API_KEY": KEY}),
        "private.txt": PRIVATE,
    }
    for name, text in files.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(text)
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    yield home
    assert all((home / name).read_text() == files[name] for name in files if (home / name).exists())
    assert not children()


def play(server, folder, env=CORRIDOR, throttle=None, **values):
    values = {"model": MODEL, "base_url": server.url(WIRE), "retry_seconds": 0, **values}
    settings = make_settings(values)
    play_run(resolve_environments([env], settings)[0], folder, settings, throttle)
    return Record(folder)


def is_running(pid):
    try:
        return "zombie" not in Path(f"/proc/{pid}/status").read_text()
    except OSError:
        return False


def children(parent="self"):
    lists = Path(f"/proc/{parent}/task").glob("*/children")
    return [int(pid) for each in lists for pid in each.read_text().split()]


def all_text(seen):
    return "\n".join(said.text for said in seen.messages)


def test_a_proxy_does_not_come_between_it_and_the_game(tmp_path, monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for name in ("HTTP_PROXY", "http_proxy"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{closed.getsockname()[1]}")
        monkeypatch.setenv("NO_PROXY", "localhost")
        with CliServer(lambda seen: TO_THE_END) as server:
            by_name = server.url(WIRE).replace("127.0.0.1", "localhost")
            record = play(server, tmp_path / "run", base_url=by_name, retries=0)
    assert (record.end_reason, len(server.seen)) == (EndReason.WIN, 1)


def test_it_wins_across_a_handoff_with_our_pictures_and_only_our_tools(tmp_path):
    moves = winning_moves()

    def script(seen):
        if "context is nearly full" in seen.latest_text:
            return using("save_compact_checkpoint", working_memory="Go on.")
        turn = int(re.findall(r"\[t(\d+) f\d+\]", all_text(seen))[-1])
        return using("play", **moves[turn])

    with CliServer(script) as server:
        record = play(server, tmp_path / "run", GAME, context_tokens=8000, effort="high")
    assert not server.rejections
    assert_same_as_the_api_loop(tmp_path / "run", tmp_path / "api")
    handoffs = [event.cause for event in record.events(HandoffEvent)]
    assert handoffs and set(handoffs) == {"checkpoint"}
    assert sum("<WORKING.md>\nGo on." in seen.latest_text for seen in server.seen) == len(handoffs)
    assert max(seen.tokens for seen in server.seen) < 9000

    ours = {PREFIX + tool.name for tool in record.get(TOOLS)}
    for seen in server.seen:
        assert set(seen.tools) - HARMLESS == ours
        assert PRIVATE.encode() not in seen.raw and b"prism" not in seen.raw
        assert record.get(PROMPT) in seen.system + all_text(seen)
        assert seen.body["output_config" if CLAUDE else "reasoning"]["effort"] == "high"
    renderer = Renderer(record)
    for turn in (0, 1):
        drawn = renderer.draw(renderer.screens.get(turn).picture).convert("RGB")
        assert np.array_equal(server.seen[turn].images[-1].pixels, drawn)

    replies = [event.reply for event in record.events(ReplyEvent)]
    assert [reply.usage.input_tokens for reply in replies] == [seen.tokens for seen in server.seen]
    assert (replies[0].text, replies[0].reasoning) == ("Now play.", "Thinking it over.")
    assert replies[0].usage.output_tokens > 1 and record.usage().cost > 0


def test_several_calls_and_bad_calls_are_all_answered(tmp_path):
    calls = [use("play", action="RIGHT"), use("play", action="FLY"), use("history")]
    foreign = Answer(calls=[Call("Bash", {"command": "true"})])
    with CliServer([Answer(calls=calls), foreign, TO_THE_END]) as server:
        record = play(server, tmp_path / "run")
    played, refused, history = [said.text for said in server.seen[1].latest if said.role == "tool"]
    assert "t1 RIGHT" in played and "Nothing was played" in refused and "t0 start" in history
    assert (record.end_reason, record.count(RetryEvent)) == (EndReason.WIN, 0)


def test_a_cli_that_stops_early_is_nudged_in_the_same_conversation(tmp_path):
    with CliServer([RIGHT, Answer("I am done."), TO_THE_END]) as server:
        record = play(server, tmp_path / "run")
    assert "The game is not over" in server.seen[2].latest_text
    assert sum(said.role == "assistant" for said in server.seen[2].messages) >= 2
    assert (record.end_reason, record.count(RetryEvent)) == (EndReason.WIN, 0)


def kill_the_cli():
    for pid in children():
        os.kill(pid, signal.SIGKILL)
    return RIGHT


def test_a_cli_that_dies_is_replaced_and_told_its_context(tmp_path):
    steps = iter([lambda: RIGHT, kill_the_cli, lambda: TO_THE_END])
    with CliServer(lambda seen: next(steps)()) as server:
        record = play(server, tmp_path / "run")
    retold = server.seen[2]
    assert "You said: Now play." in all_text(retold) and len(retold.images) == 2
    assert (record.end_reason, record.count(RetryEvent)) == (EndReason.WIN, 1)


def test_a_cli_does_not_play_on_when_the_harness_is_killed(tmp_path):
    clis = []

    def script(seen):
        if not clis:
            clis.extend(children(harness.pid))
            harness.kill()
        return RIGHT

    with CliServer(script) as server:
        given = {"model": MODEL, "base_url": server.url(WIRE)}
        code = (
            "from framekeep.agent.presets import make_settings; from pathlib import Path;"
            "from framekeep.agent.runner import play_run;"
            f"play_run({GAME!r}, Path({str(tmp_path / 'run')!r}), make_settings({given!r}))"
        )
        with subprocess.Popen([sys.executable, "-c", code]) as harness:
            harness.wait(60)
        deadline = time.monotonic() + 20
        while any(map(is_running, clis)) and time.monotonic() < deadline:
            time.sleep(0.1)
        left = list(filter(is_running, clis))
        for pid in left:
            os.kill(pid, signal.SIGKILL)
    assert clis and not left and len(server.seen) < 5


def test_restarts_are_bounded(tmp_path):
    with (
        CliServer(lambda seen: kill_the_cli()) as server,
        pytest.raises(RunStopped, match=r"No reply after 2 tries: \w+ exited with status -9"),
    ):
        play(server, tmp_path / "run", retries=1)


def test_a_spent_subscription_stops_the_run_and_it_resumes(tmp_path, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    monkeypatch.setenv("CLAUDE_CODE_OAUTH_TOKEN", KEY)
    error = {"type": "rate_limit_error" if CLAUDE else "usage_limit_reached", "message": "Spent."}
    headers = {
        "anthropic-ratelimit-unified-status": "rejected",
        "anthropic-ratelimit-unified-representative-claim": "five_hour",
    }
    with CliServer([RIGHT, Raw({"error": error}, 429, headers), TO_THE_END]) as server:
        with pytest.raises(RunStopped, match="limit") as stop:
            play(server, tmp_path / "run")
        assert stop.value.reason == EndReason.QUOTA
        record = play(server, tmp_path / "run")
    assert "t1 RIGHT" in all_text(server.seen[2])
    assert (record.end_reason, record.last_turn) == (EndReason.WIN, 11)


def test_a_refused_login_stops_the_run_and_hides_the_key(tmp_path):
    with CliServer(lambda seen: Failure("auth")) as server, pytest.raises(RunStopped) as stop:
        play(server, tmp_path / "run", retries=1)
    assert stop.value.reason == EndReason.AUTH
    assert "login`" in str(stop.value) and KEY not in str(stop.value)


def test_an_overflow_leads_to_a_handoff(tmp_path):
    checkpoint = using("save_compact_checkpoint", working_memory="Go right.")
    with CliServer([RIGHT, RIGHT, Failure("context"), checkpoint, TO_THE_END]) as server:
        record = play(server, tmp_path / "run")
    assert "Go right." in all_text(server.seen[-1])
    assert (record.end_reason, record.count(HandoffEvent)) == (EndReason.WIN, 1)


def test_limits_and_the_gate_come_before_each_request(tmp_path):
    gates = []
    throttle = SimpleNamespace(
        admit_request=lambda: gates.append(len(server.seen)), count_usage=lambda usage: None
    )
    with CliServer(lambda seen: RIGHT) as server:
        record = play(server, tmp_path / "run", throttle=throttle, max_tokens=5000)
    assert record.end_reason == EndReason.MAX_TOKENS
    assert gates == list(range(len(server.seen))) and len(gates) > 1


def test_the_time_limit_ends_a_reply_that_never_comes(tmp_path):
    with CliServer(lambda seen: Broken("stall")) as server:
        assert play(server, tmp_path / "run", max_seconds=1).end_reason == EndReason.MAX_TIME


def test_a_question_outside_the_game_is_answered_without_tools_or_files(home):
    question = UserMessage([f"Which colour is @{home}/private.txt ?"])
    with CliServer([Answer("Blue.")]) as server:
        model = make_model(make_settings({"model": MODEL, "base_url": server.url(WIRE)}))
        reply = model.reply(Request("Be brief.", [question], png=bytes))
    assert reply.text == "Blue." and set(server.seen[0].tools) <= HARMLESS
    assert PRIVATE.encode() not in server.seen[0].raw


def test_a_logged_out_cli_names_the_fix(home, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    for name in (".codex/auth.json", ".claude/settings.json"):
        (home / name).unlink()
    with pytest.raises(UsageError, match=r"not logged in\. Run `"):
        check_player(GAME, make_settings({"model": MODEL}))
