"""Tools that a proposer writes: their admission, their files and their sandbox."""

import socket

import pytest

from framekeep.agent.presets import make_settings
from framekeep.agent.toolset import check_tools
from framekeep.inspect_tools.toolbox.python import sandbox
from framekeep.shared.errors import UsageError
from tests.evaluation.improve.scripted import fenced, named
from tests.evaluation.sweeps import invoke
from tests.games import CORRIDOR
from tests.players import playing

COUNTING = 'print(len(call("find", colour="FF0000")["rows"]))'


@pytest.fixture
def sandboxed():
    if problem := sandbox.sandbox_problem():
        pytest.skip(problem)


def tool(code, more="", name="dots"):
    return f"name = '{name}'\ndescription = 'Count the dots.'\ncode = '''\n{code}\n'''\n{more}"


def propose(bench, code):
    bench.keep_one_question("test")
    bench.orders(answers=[fenced(tool(code), "toml")], cause="a tool was missing")
    return bench.improve("--critic", named("Critic"), "--max-plays", 14)


def test_a_tool_that_recovers_failures_is_admitted_and_saved(bench, sandboxed):
    done = propose(bench, COUNTING)
    result = bench.result
    assert (result["remedy"], result["causes"]) == ("a new tool", {"a tool was missing": 2})
    assert "admitted" in done.stderr and "pointed to a new tool" in done.stdout
    assert (result["test"]["start"], result["test"]["best"]) == (0, 100)
    assert "find: Find every place" in bench.requests("proposer")[0]["text"]
    moved = bench.out.rename(bench.folder / "moved")
    assert (moved / "tools" / "dots.toml").read_text() == tool(COUNTING)
    later = invoke(
        *("run", bench.questions("test"), "--config", moved / "best.toml", "--json"),
        *("--set", "jobs=null", "--out", bench.folder / "later"),
    )
    assert '"score": 100' in later.stdout and "given a code tool" in later.stdout


def test_a_tool_that_fails_to_run_is_refused_without_a_play(bench, sandboxed):
    propose(bench, "print(1 / 0)")
    result = bench.result
    assert "ZeroDivisionError" in result["rounds"][0]["refusal"]
    assert "ZeroDivisionError" in bench.requests("proposer")[1]["text"]
    assert result["best"] == "start" and {run.parts[1] for run in bench.runs} == {"start"}
    assert not (bench.out / "tools").exists()


@pytest.mark.parametrize(("answer", "why"), [(2, "spoils earlier"), (1, "recovered no failure")])
def test_a_tool_that_does_no_good_is_refused(bench, sandboxed, answer, why):
    propose(bench, f"print({answer})")
    first = bench.result["rounds"][0]
    assert why in first["refusal"] and not first["kept"]
    assert bench.result["best"] == "start" and not (bench.out / "tools").exists()


def test_a_tool_files_code_stays_in_the_sandbox(tmp_path, sandboxed, monkeypatch):
    monkeypatch.setenv("FOR_THE_HOST", "1")
    (tmp_path / "private.txt").write_text("private")
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        tries = [
            f"open({str(tmp_path / 'private.txt')!r}).read()",
            f"open({str(tmp_path / 'written.txt')!r}, 'w')",
            f"socket.create_connection({server.getsockname()!r})",
            f"call('visit', url='http://127.0.0.1:{server.getsockname()[1]}/')",
            "os.environ['FOR_THE_HOST']",
        ]
        lines = [f"try: {each}\nexcept Exception: print('refused')" for each in tries]
        (tmp_path / "t.toml").write_text(tool("\n".join(["import os, socket", *lines])))
        with playing(CORRIDOR, tmp_path / "run", tools=[str(tmp_path / "t.toml")]) as player:
            assert player.dots().parts[0].split() == ["refused"] * len(tries)
        with pytest.raises(BlockingIOError):
            server.accept()
    assert not (tmp_path / "written.txt").exists()


def test_a_tool_file_never_runs_without_the_sandbox(tmp_path, monkeypatch):
    (tmp_path / "t.toml").write_text(tool("print(1)"))
    monkeypatch.setattr(sandbox, "sandbox_problem", lambda: "There is no sandbox")
    for table, message in [("python", "runs nowhere else"), ("dots", "never runs unsandboxed")]:
        values = {"tools": [str(tmp_path / "t.toml")], "toolbox": {table: {"unsandboxed": True}}}
        with pytest.raises(UsageError, match=message):
            check_tools(make_settings(values))


def test_a_tool_file_takes_arguments_and_is_the_same_however_it_was_saved(tmp_path, sandboxed):
    arguments = (
        "example = { copy = [1] }\n[arguments.copy]\ntype = 'integers'\n"
        "[arguments.turn]\ntype = 'integer'\noptional = true\n"
    )
    text = tool("print(args, frame().shape[2])\nshow(frame())", arguments)
    (tmp_path / "a.toml").write_text(text)
    (tmp_path / "b.TOML").write_text(f"{text}\n\n", encoding="utf-8-sig", newline="\r\n")
    with playing(CORRIDOR, tmp_path / "run", tools=f"{tmp_path / 'a.toml'}") as player:
        said, picture, *_ = player.dots(copy=[4, 5]).parts
        assert (said, picture.label) == ("{'copy': [4, 5], 'turn': None} 3", "pic1")
    with playing(CORRIDOR, tmp_path / "run", tools=f"{tmp_path / 'b.TOML'}") as resumed:
        assert resumed.dots().parts == ["copy: Field required."]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name = ", "not valid TOML"),
        (tool("1", name="../up"), "name: String should match"),
        (tool("1", name="find"), "as one of ours is"),
        (tool("1", name="play"), "as one of ours is"),
        (tool("1", "[arguments.x]\ntype = 'integer'"), "example does not fit: x"),
        (tool("#" * 70_000), "larger than 65,536 bytes"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_tool_file_is_refused_with_the_cause(tmp_path, text, message):
    (tmp_path / "t.toml").write_text(text)
    with pytest.raises(UsageError, match=message):
        check_tools(make_settings({"tools": [str(tmp_path / "t.toml")]}))
