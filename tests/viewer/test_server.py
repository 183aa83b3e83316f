"""The server's answers and refusals, over real HTTP on loopback."""

import contextlib
import io
import json
import shutil
import socket
import sqlite3
import threading

import httpx2
import pytest
from PIL import Image
from starlette.testclient import TestClient

from framekeep import open_run
from framekeep.cli import play
from framekeep.evaluation.benchmarks.arc.recordings import export_recording
from framekeep.evaluation.scoring.collect import collect
from framekeep.hosts.external import ExternalPlayer, serve_until_over
from framekeep.memory.record import Record
from framekeep.shared.calls import CallQueue
from framekeep.shared.errors import UsageError
from framekeep.shared.messages import Picture, UserMessage
from framekeep.viewer.app import MAX_CALL_BYTES, make_app
from framekeep.viewer.run_index import RunIndex, imported
from framekeep.viewer.server import Guard, is_public, serving
from tests.games import CORRIDOR
from tests.players import playing
from tests.viewer.runs import DEATH, LAST, LEVEL_ONE, command, story


@pytest.fixture(scope="module")
def http():
    with httpx2.Client(trust_env=False, timeout=60) as client:
        yield client


@pytest.fixture(scope="module")
def address(sweep):
    with serving([sweep], port=0) as address:
        yield address


def test_the_overview_holds_the_timeline(http, address):
    run = http.get(f"{address}api/run?run=story").json()
    assert run["moments"] == {"death": [DEATH], "reset": [DEATH + 1], "handoff": [LEVEL_ONE]}
    assert (run["last_turn"], run["level_actions"][0], run["cost"]) == (LAST, LEVEL_ONE, 1.5)


def test_each_step_of_a_plan_names_the_reply_and_call_behind_it(http, address):
    for turn in range(DEATH + 2, LEVEL_ONE + 1):
        reply, call = http.get(f"{address}api/turn/{turn}?run=story").json()["cause"]
        assert (reply["text"], call["start"], call["turn"]) == (
            "Now around it.",
            DEATH + 1,
            LEVEL_ONE,
        )


def test_every_picture_is_the_one_that_the_model_was_sent(http, tmp_path):
    sent = set()

    def keep(request):
        for message in request.messages:
            if isinstance(message, UserMessage):
                parts = [*message.parts, *(p for result in message.results for p in result.parts)]
                sent.update(request.png(part) for part in parts if isinstance(part, Picture))

    story(tmp_path / "run", keep)
    served = set()
    with serving([tmp_path], port=0) as address:
        for number in range(LEVEL_ONE + 1):
            turn = http.get(f"{address}api/turn/{number}?run=run").json()
            for event in turn["cause"] + turn["then"]:
                for index, part in enumerate(event.get("parts", [])):
                    if isinstance(part, dict):
                        url = f"{address}api/picture/{event['id']}/{index}?run=run"
                        served.add(http.get(url).content)
    assert len(sent) >= 4
    assert served == sent


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:9000"}, 200),
        ({"Host": "localhost:9000", "Origin": "http://localhost:9000"}, 200),
        ({"Host": "example.test"}, 403),
        ({"Host": "127.0.0.1.example.test"}, 403),
        ({"Origin": "http://example.test"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_host_and_origin_are_checked(http, address, headers, status):
    response = http.get(f"{address}api/runs", headers=headers)
    assert response.status_code == status
    assert "default-src 'self'" in response.headers["Content-Security-Policy"]


@pytest.mark.parametrize(
    "path",
    [
        "api/turn/99?run=story",
        f"api/turn/{10**30}?run=story",
        "api/frame/0/5?run=story",
        "api/picture/1/0?run=story",
        "api/note/99?run=story",
        "api/run?run=%00",
        "static/%2e%2e/app.py",
        "story/run.sqlite",
    ],
)
def test_what_is_not_there_is_not_found(http, address, path):
    assert http.get(address + path).status_code == 404


def test_nothing_outside_the_path_is_served_and_nothing_is_written(http, sweep, tmp_path):
    root = tmp_path / "root"
    shutil.copytree(sweep / "corridor", root / "inside")
    shutil.copytree(sweep / "corridor", tmp_path / "outside")
    (root / "linked").symlink_to(tmp_path / "outside")
    (root / "half").mkdir()
    (root / "half/run.sqlite").symlink_to(tmp_path / "outside/run.sqlite")
    files = {file: file.read_bytes() for file in (root / "inside").iterdir()}
    with serving([root], port=0) as address:
        assert [run["name"] for run in http.get(f"{address}api/runs").json()] == ["inside"]
        for name in ("../outside", str(tmp_path / "outside"), "linked", "half"):
            assert http.get(f"{address}api/run", params={"run": name}).status_code == 404
        assert http.post(f"{address}api/play", json={"action": "RIGHT"}).status_code == 404
    assert {file: file.read_bytes() for file in (root / "inside").iterdir()} == files


def test_a_damaged_run_spoils_only_its_tile(http, sweep, tmp_path):
    shutil.copytree(sweep / "corridor", tmp_path / "good")
    (tmp_path / "bad").mkdir()
    (tmp_path / "bad/run.sqlite").write_text("not a database" * 100)
    shutil.copytree(sweep / "corridor", tmp_path / "maimed")
    with contextlib.closing(sqlite3.connect(tmp_path / "maimed/run.sqlite")) as db:
        db.execute("DROP TABLE usage")
    with serving([tmp_path], port=0) as address:
        bad, good, maimed = http.get(f"{address}api/runs").json()
    assert "usage" in maimed["error"]
    assert ("damaged" in bad["error"], good["last_turn"]) == (True, 3)


def test_a_watched_run_still_ends_as_one_file(http, tmp_path):
    with serving([tmp_path], port=0) as address:
        with playing(CORRIDOR, tmp_path / "run") as player:
            player.play(action="RIGHT")
            assert http.get(f"{address}api/runs").json()[0]["end_reason"] is None
            assert http.get(f"{address}api/turn/1?run=run").json()["label"] == "RIGHT"
        assert http.get(f"{address}api/runs").json()[0]["end_reason"] == "interrupted"
    assert [file.name for file in (tmp_path / "run").glob("run.sqlite*")] == ["run.sqlite"]


def test_play_needs_the_token_and_hides_the_baselines(http, tmp_path):
    calls = CallQueue()
    with (
        playing("demo:glacier", tmp_path / "run") as player,
        serving([tmp_path], port=0, calls=calls) as address,
    ):
        server = threading.Thread(
            target=serve_until_over, args=[ExternalPlayer(player.controller), calls]
        )
        server.start()
        base, token = address.split("?")
        move = json.dumps({"action": "ACTION2"})
        try:
            for wrong in ("", "token=wrong", "token=%C3%A9"):
                assert http.post(f"{base}api/play?{wrong}", content=move).status_code == 403
            url = f"{base}api/play?{token}"
            foreign = {"Origin": "http://example.test"}
            assert http.post(url, content=move, headers=foreign).status_code == 403
            assert http.post(url, content=" " * (MAX_CALL_BYTES + 1)).status_code == 413
            assert not http.post(url, content=b"\xff{").json()["ok"]
            assert http.post(url, content=move).json()["ok"]
            [run] = http.get(f"{base}api/runs?{token}").json()
            assert (run["last_turn"], run["baselines"], run["score"]) == (1, [], None)
        finally:
            calls.close()
            server.join()
        assert http.post(url, content=move).status_code == 409


@pytest.mark.parametrize(
    ("limit", "moves", "reason"),
    [("max_seconds=0.2", 0, "max_time"), ("max_idle_calls=2", 2, "max_idle_calls")],
)
def test_a_limit_ends_a_persons_run(http, tmp_path, limit, moves, reason):
    with command("play", CORRIDOR, "--out", tmp_path, "--set", limit) as (process, address):
        url = address.replace("?", "api/play?")
        for _ in range(moves):
            assert not http.post(url, json={"action": "FLY"}).json()["ok"]
        assert process.stdout.readline().startswith(f"Ended by {reason} after 0 actions.")
        assert http.post(url, json={"action": "RIGHT"}).status_code == 409
    with open_run(tmp_path) as run:
        assert (run.score.end_reason, run.score.actions) == (reason, 0)


def test_a_person_who_stops_leaves_the_run_paused(http, tmp_path):
    with command("play", CORRIDOR, "--out", tmp_path) as (process, address):
        assert http.post(address.replace("?", "api/play?"), json={"action": "RIGHT"}).json()["ok"]
    assert process.returncode == 0
    with open_run(tmp_path) as run:
        assert (run.score.end_reason, run.score.failed, run.score.marks) == ("paused", False, [])


def test_a_game_that_fails_answers_the_page_and_ends_the_command(http, tmp_path):
    with command("play", "py:tests.games:Broken", "--out", tmp_path) as (process, address):
        url = address.replace("?", "api/play?")
        *_, last = [http.post(url, json={"action": "RIGHT"}) for _ in range(3)]
        assert "a bug in the game" in last.text
        assert process.wait() == 1


def test_beyond_loopback_any_name_will_do_but_only_with_the_token(sweep):
    assert all(map(is_public, ["0.0.0.0", "::", "", "192.0.2.1", "127.example.test"]))
    assert not any(map(is_public, ["127.0.0.1", "localhost", "::1"]))
    app = Guard(make_app(RunIndex([sweep])), "secret", public=True)
    client = TestClient(app, "http://lab.test")
    for path in ("/?", "/api/runs?", "/api/frame/0/0?run=story&"):
        assert client.get(path).status_code == 403
        assert client.get(f"{path}token=secret").status_code == 200


def test_a_taken_port_is_told_in_one_line(sweep):
    with (
        socket.create_server(("127.0.0.1", 0)) as taken,
        pytest.raises(UsageError, match="another --port"),
        serving([sweep], port=taken.getsockname()[1]),
    ):
        pass


def test_play_on_a_taken_port_begins_no_run(tmp_path):
    with (
        socket.create_server(("127.0.0.1", 0)) as taken,
        pytest.raises(UsageError, match="another --port"),
    ):
        play.command("demo:prism", tmp_path, port=taken.getsockname()[1])
    assert not list(tmp_path.iterdir())


def test_view_refuses_a_missing_path_but_outlasts_a_deleted_one(http, sweep, tmp_path):
    with pytest.raises(UsageError, match="does not exist"), imported([tmp_path / "run"], None):
        pass
    shutil.copytree(sweep / "corridor", tmp_path / "run")
    with serving([tmp_path / "run", sweep / "story"], port=0) as address:
        shutil.rmtree(tmp_path / "run")
        assert [run["env"] for run in http.get(f"{address}api/runs").json()] == ["demo:prism"]


def test_a_recording_without_baselines_has_no_score_as_in_score(sweep, tmp_path):
    file = tmp_path / "game.jsonl"
    with Record(sweep / "glacier") as record:
        export_recording(record, file)
    file.write_text(file.read_text().replace("demo:glacier", "zz99-00000000"))
    with imported([file], None) as found:
        [tile] = RunIndex(*found).tiles()
    assert (tile["name"], tile["levels_completed"]) == ("game.jsonl", 1)
    assert tile["score"] is collect([file])[0].score is None


def test_copies_and_damage_leave_the_rest_of_the_experiment(sweep, tmp_path):
    for name in ("copy", "run"):
        shutil.copytree(sweep / "corridor", tmp_path / name)
    (tmp_path / "bad").mkdir()
    (tmp_path / "bad/run.sqlite").write_text("not a database" * 100)
    (tmp_path / "sweep.json").write_text("{")
    experiment = RunIndex([tmp_path]).experiment()
    counted = {run["name"]: "arm" in run for run in experiment["runs"]}
    assert counted == {"copy": True, "run": False, "bad": False}
    assert "sweep.json" in experiment["problems"][0]


@pytest.mark.parametrize("name", ["examples/catch.py", "examples/catch.py:Class"])
def test_play_tells_how_to_name_a_file(tmp_path, name):
    with pytest.raises(UsageError, match=r"Write py:examples/catch\.py:Class"):
        play.command(name, tmp_path)


def test_view_opens_a_recording_beside_a_run(http, sweep, tmp_path):
    with Record(sweep / "glacier") as record:
        export_recording(record, tmp_path / "game.jsonl")
    with command("view", tmp_path / "game.jsonl", sweep / "glacier") as (process, address):
        runs = http.get(f"{address}api/runs").json()
        marks = {run["name"]: run["marks"] for run in runs}
        assert marks == {f"{tmp_path}/game.jsonl": ["imported"], f"{sweep}/glacier": []}
        frames = [http.get(f"{address}api/frame/2/1", params={"run": r["name"]}) for r in runs]
    assert frames[0].content == frames[1].content
    assert Image.open(io.BytesIO(frames[0].content)).size == (64, 64)
    assert process.returncode == 0
