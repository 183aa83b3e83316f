"""Commands, their arguments and flags, and the keys of the JSON that they print."""

import json
import re

import pytest

from tests.promises.command import command
from tests.promises.released import assert_kept, key_paths, promised

# A line is a command, its number of arguments, and its flags. A flag that takes a value ends in =.
COMMANDS = [line.split() for line in promised("commands")]


@pytest.mark.parametrize("line", COMMANDS, ids=lambda line: line[0])
def test_a_command_takes_its_arguments_and_flags(line):
    name, count, *flags = line
    words = [word for f in flags for word in ([f[:-1], "1"] if f.endswith("=") else [f])]
    # The whole line is parsed before help is shown, so an unknown flag is still an error.
    result = command(name, "--help", *words)
    assert result.status == 0, result.err
    assert command(name, "--help", "--no-such-flag").status == 2
    section = result.out.partition("Arguments:")[2].partition("Options:")[0]
    assert len(re.findall(r"^  \S", section, re.MULTILINE)) >= int(count)


@pytest.mark.parametrize("flag", ["--version", "--help", "-h"])
def test_the_flags_before_a_command(flag):
    result = command(flag)
    assert result.status == 0 and "framekeep" in result.out


def test_json_keeps_its_keys(stored, tmp_path):
    sweep, shell = stored("half-sweep"), stored("paused-shell")
    try:
        called = command("call", shell, "inspect", '{"views": [{"turn": 0}]}', "--json")
        refused = command("call", shell, "play", '{"action": "NONE"}', "--json")
    finally:
        command("stop", shell)
    assert (called.status, refused.status, refused.json["ok"]) == (0, 2, False)
    recording = tmp_path / "recording.jsonl"
    assert command("export", shell, "--format", "recording", "--to", recording).status == 0
    printed = {
        "import": command("import", recording, "--out", tmp_path / "imported", "--json").json,
        "call": called.json,
        "score": command("score", sweep, "--json").json,
        "verify": command("verify", shell, "--json").json,
        "check": command("check", "demo:glacier", "--steps", "2", "--json").json,
    }
    assert_kept("json", [path for name in printed for path in key_paths(printed[name], name)])
    assert {"games", "presets", "tools"} <= set(command("list", "--json").json)


def test_events_keep_their_fields_and_kinds(stored):
    run = stored("handoff-anthropic")
    events = [json.loads(line) for line in command("events", run).out.splitlines()]
    assert all({"run", "env", "time", "turn", "kind"} <= set(event) for event in events)
    kinds = {"start", "end", "turn", "message", "reply", "call", "handoff"}
    assert kinds <= {event["kind"] for event in events}
    for kind in "retry", "trim", "rewind", "limit":
        assert command("events", run, "--kind", kind).status == 0


@pytest.mark.parametrize(
    ("name", "kind"),
    [("export", kind) for kind in ("html", "gif", "png", "recording")]
    + [("report", kind) for kind in ("text", "markdown", "csv", "json", "html")],
)
def test_each_format_is_written(stored, tmp_path, name, kind):
    result = command(name, stored("artifacts"), "--format", kind, "--to", tmp_path / "written")
    assert result.status == 0, result.err
    assert (tmp_path / "written").exists()
