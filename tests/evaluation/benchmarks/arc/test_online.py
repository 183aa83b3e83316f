"""Online play against the toolkit's own server, behind a proxy that demands cookies and fails."""

import contextlib
import json
import os
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

import pytest

import framekeep
from framekeep.agent.presets import make_settings
from framekeep.agent.runner import play_run
from framekeep.env_adapters.arc.server import ArcServer
from framekeep.env_adapters.arc.session import SessionFile, cookie_folder
from framekeep.evaluation.benchmarks.arc.recordings import export_recording
from framekeep.evaluation.benchmarks.arc.scorecard import comparison, scorecard
from framekeep.evaluation.fork import make_fork
from framekeep.evaluation.verify import verify_run
from framekeep.memory.record import Record
from framekeep.shared.errors import FramekeepError, UsageError
from tests.env_adapters.arc import kit
from tests.env_adapters.arc.servers import Proxy, arc_server
from tests.players import playing

KEY = "not-a-real-key-7f3a"
MODES = ["online", "competition"]
AGREE = "Our runs agree with it."


@dataclass
class Site:
    proxy: Proxy
    games: Path
    out: Path

    def values(self, mode, **env):
        return {"games_dir": self.games, "retry_seconds": 0.001, "env": {"mode": mode, **env}}

    def run(self, mode="online", envs="arc:wk01", actions=kit.WINDING, env=None, **values):
        values = self.values(mode, **env or {}) | values
        model = kit.replay_of(actions, self.out.parent)
        return framekeep.run(envs, out=self.out, model=model, **values)["runs"]

    @contextlib.contextmanager
    def player(self, mode="online", **env):
        with (
            scorecard(self.out, [kit.ENV], make_settings(self.values(mode, **env))) as settings,
            playing(kit.ENV, self.out / "run", **dict(settings)) as player,
        ):
            yield player

    @property
    def card(self):
        return json.loads((self.out / "scorecard.json").read_text())

    def asked(self, path):
        return [body for asked, body in self.proxy.requests if asked == f"/api/{path}"]


def card_scores(out):
    games = json.loads((out / "scorecard.json").read_text())["environments"]
    return {f"arc:{game['id']}": game["score"] for game in games}


@pytest.fixture
def site(games, tmp_path, monkeypatch, away_from_the_public_server):
    with arc_server(games) as (proxy, address):
        monkeypatch.setenv("ARC_BASE_URL", address)
        monkeypatch.setenv("ARC_API_KEY", KEY)
        yield Site(proxy, games, tmp_path / "out")
    for path in tmp_path.rglob("*"):
        assert not path.is_file() or KEY.encode() not in path.read_bytes(), path


@pytest.mark.parametrize(("mode", "jobs"), [("online", 2), ("competition", None)])
def test_a_sweep_scores_as_its_card(site, mode, jobs):
    runs = site.run(mode, "arc:all", env={"tags": "one, two"}, jobs=jobs)
    assert [run["score"] for run in runs] == [pytest.approx(kit.WINDING_SCORE)] * 2
    assert list(card_scores(site.out).values()) == [run["score"] for run in runs]
    assert site.card["tags"] == ["framekeep", "one", "two", "agent"]
    assert site.card.get("competition_mode", False) == (mode == "competition")
    assert comparison(site.out)[0].endswith(AGREE) and not site.proxy.cards
    assert all("online" in run["marks"] for run in runs)
    assert not list(cookie_folder().iterdir())
    assert site.run(mode, "arc:all", env={"tags": "one, two"}) == runs
    assert len(site.asked("scorecard/open")) == len(site.asked("scorecard/close")) == 1


def test_a_competition_card_comes_with_its_leaderboard_entry(site):
    yaml = pytest.importorskip("yaml")
    site.run("competition", env={"source_url": "https://example.org/a: b"})
    url = f"https://arcprize.org/scorecards/{site.card['card_id']}"
    _, address, _, *lines = comparison(site.out)
    entry = yaml.safe_load("\n".join(lines))
    assert address == f"Scorecard: {url}"
    assert list(entry) == ["name", "authors", "description", "code_url", "versions"]
    assert entry["code_url"] == "https://example.org/a: b"
    [version] = entry["versions"]
    assert version["models"] == [{"name": "replay"}]
    # These games are not the public ones.
    assert version["scores"] == [{"benchmark": "arc-agi-3", "scorecard_url": url, "set": ""}]
    assert url in kit.framekeep("report", site.out, "--format", "html").stdout


def test_cookies_are_private_and_not_in_the_sweeps_folder(site):
    with site.player() as player:
        [jar] = cookie_folder().iterdir()
        cookies = json.loads(jar.read_text())
        assert cookies and not jar.is_relative_to(site.out)
        assert os.name == "nt" or (jar.stat().st_mode | jar.parent.stat().st_mode) & 0o077 == 0
        # As release 0.1.0 kept them.
        session = site.out / ".scorecard-session"
        saved = json.loads(session.read_text())
        assert "cookies" not in saved
        del saved["cookie_jar"]
        session.write_text(json.dumps(saved | {"cookies": cookies}))
        jar.unlink()
        assert player.play(plan=" ".join(["ACTION4"] * 2)).ok
        assert not any(name in session.read_text() for name in cookies)


def test_arms_cannot_differ_in_their_scorecard(site):
    with pytest.raises(UsageError, match=r"cannot differ in env\.mode"):
        site.run(arms={"a": {}, "b": {"env": {"mode": "competition"}}})


def test_an_online_run_is_verified_exported_and_forked_offline(site, tmp_path):
    [run] = site.run()
    requests, folder = len(site.proxy.requests), Path(run["path"])
    verdict = verify_run(folder)
    assert verdict.ok and [found.turn for found in verdict.animation_differences] == [1]
    with Record(folder) as record:
        export_recording(record, tmp_path / "run.jsonl")
    env, fork, settings = make_fork(folder, 5, tmp_path / "fork", {})
    play_run(env, fork, settings)
    with framekeep.open_run(fork) as forked:
        assert forked.score.score == run["score"]
    assert len(site.proxy.requests) == requests


def test_a_damaged_run_does_not_cost_the_others_their_scores(site):
    first, _ = site.run(envs="arc:all")
    Path(first["path"], "run.sqlite").write_text("This is no database.")
    printed = kit.framekeep("score", site.out).stdout
    assert "Official scorecard" in printed and "could not be compared" in printed


def test_baselines_come_from_the_card_when_nothing_else_has_them(site):
    [run] = site.run(games_dir=None)
    assert (run["measure"], run["score"]) == ("rhae", pytest.approx(kit.WINDING_SCORE))


@pytest.mark.parametrize("mode", MODES)
def test_reset_is_guarded(site, mode):
    with site.player(mode) as player:
        offered = ["RESET" in player.record.latest.available]
        for action in ("ACTION4", "RESET", "ACTION4", "ACTION4", "ACTION5"):
            assert player.play(action=action).ok
            offered.append("RESET" in player.record.latest.available)
    assert offered == [False, True, False, True, False, True]


@pytest.mark.parametrize("mode", MODES)
def test_429_is_waited_out(site, mode):
    site.proxy.faults = {2: "too_many", 3: "too_many", "/api/scorecard/open": "too_many"}
    [run] = site.run(mode)
    assert (run["end_reason"], run["marks"]) == ("win", ["replayed", "online"])
    assert comparison(site.out)[0].endswith(AGREE)


@pytest.mark.parametrize("mode", MODES)
def test_passing_rejections_and_misrouted_requests_cost_nothing(site, mode):
    site.proxy.faults = {2: "bad_request", 5: "misroute", 6: "misroute"}
    site.proxy.faults |= {"/api/scorecard/open": "bad_request", 9: "long_cookie", 12: "no_cookie"}
    site.proxy.misrouted = {"/api/cmd/RESET": 2, "/api/scorecard/close": 2}
    [run] = site.run(mode)
    assert (run["end_reason"], run["marks"]) == ("win", ["replayed", "online"])
    assert site.card["total_actions"] == 15 and len(site.proxy.actions) == 18
    assert not site.proxy.cards


def test_a_misrouted_reading_does_not_show_that_the_card_is_closed(site):
    with site.player() as player:
        site.proxy.misrouted = {"/api/": 4}
        assert player.play(action="ACTION4").ok and not player.record.latest.gap


@pytest.mark.parametrize("mode", MODES)
def test_a_long_spell_of_not_found_is_waited_out_while_the_card_cannot_have_expired(site, mode):
    site.proxy.misrouted = {"/api/cmd/RESET": 5}
    with site.player(mode) as player:
        site.proxy.misrouted = {"/api/": 8}
        assert player.play(action="ACTION4").ok and not player.record.latest.gap


def test_a_card_that_seemed_gone_is_not_closed_and_its_run_resumes(site, monkeypatch):
    def for_a_while(handler):
        site.proxy.misrouted = {"/api/scorecard": 2}
        handler.misroute()

    monkeypatch.setattr(site.proxy.RequestHandlerClass, "for_a_while", for_a_while, raising=False)
    site.proxy.faults = {3: "for_a_while"}
    [run] = site.run(retries=1)
    assert run["end_reason"] == "scorecard_closed" and "same command again" in run["end_message"]
    assert not site.asked("scorecard/close")
    assert site.run()[0]["end_reason"] == "win" and comparison(site.out)[0].endswith(AGREE)


def test_a_card_is_not_called_closed_when_closing_it_failed(site, caplog):
    site.proxy.misrouted = {"/api/scorecard/close": 2}
    site.run(retries=1)
    assert "again to close it" in caplog.text and not (site.out / "scorecard.json").exists()
    site.run()
    assert site.card["total_actions"] == 15 and not site.proxy.cards


def test_an_error_of_ours_does_not_close_the_card(site):
    with pytest.raises(ZeroDivisionError), site.player() as player:
        for plan in ("A4*2", "A4*3", "A4*4"):
            player.play(plan=plan)
        assert player.record.latest.state == "WIN"
        raise ZeroDivisionError
    assert site.proxy.cards


def test_a_card_that_says_it_is_closed_ends_the_run_and_is_stored(site):
    site.proxy.faults, site.proxy.shows_closed_cards = {5: "expire"}, True
    [run] = site.run()
    assert (run["end_reason"], site.card["total_actions"]) == ("scorecard_closed", 4)
    assert not site.asked("scorecard/close")


@pytest.mark.parametrize("number", [5, 6])
def test_a_dropped_game_ends_alone_and_leaves_the_card_open(site, number, monkeypatch):
    """At the sixth action, a RESET, the server would begin the game anew without a word."""
    monkeypatch.setattr("framekeep.env_adapters.arc.remote.GAME_IDLE_MINUTES", 0)
    site.proxy.faults = {number: "drop_game"}
    dropped, other = site.run(envs="arc:all", retries=1)
    assert (dropped["end_reason"], dropped["actions"]) == ("environment_error", number - 1)
    assert "dropped the game" in dropped["end_message"] and other["end_reason"] == "win"
    assert site.proxy.cards and not site.asked("scorecard/close")


def test_an_idle_game_is_named_while_its_card_is_busy(site, caplog):
    with site.player("competition", idle_seconds=0.2) as player:
        player.play(action="ACTION4")
        caplog.clear()
        session, deadline = SessionFile(site.out / ".scorecard-session"), time.monotonic() + 30
        while f"{kit.ENV} has had no action" not in caplog.text:
            assert time.monotonic() < deadline
            with session.changing() as card:
                card.last_action = time.time()
            time.sleep(0.02)
    assert not session.read().playing


def test_an_action_known_not_to_have_landed_is_sent_again(site):
    site.proxy.faults = {2: "drop_request"}
    [run] = site.run()
    assert "has a gap" not in run["marks"] and len(site.proxy.actions) == 16
    assert comparison(site.out)[0].endswith(AGREE)


@pytest.mark.parametrize(
    ("fault", "number"),
    [("drop_reply", n) for n in (2, 3, 5, 6, 15)]
    + [("bad_gateway", 2), ("garble", 2), ("reject_after_landing", 2)],
)
def test_an_action_that_landed_is_never_sent_again(site, fault, number):
    """The lost replies are those of a step, a level-up, a death, a RESET and the win."""
    site.proxy.faults = {number: fault}
    [run] = site.run()
    assert (run["end_reason"], run["level_actions"]) == ("win", [3, 6, 6])
    assert "has a gap" in run["marks"] and len(site.proxy.actions) == 15
    assert comparison(site.out)[0].endswith(AGREE)
    verdict = verify_run(Path(run["path"]))
    assert (verdict.ok, verdict.gaps, verdict.turns) == (True, [number], 15)


def test_a_gap_stops_the_plan_is_told_and_withholds_reset(site):
    site.proxy.faults = {2: "drop_reply"}
    with site.player("competition") as player:
        result = player.play(plan="A4 A4 A4")
        assert "may or may not have been played" in result.text and result.halted
        assert not player.play(action="RESET").ok
        player.play(action="ACTION4")
        assert player.record.latest.levels_completed == 1 and len(site.proxy.actions) == 3
    verdict = verify_run(site.out / "run")
    assert (verdict.ok, verdict.turns, verdict.unchecked) == (True, 2, 2)
    with pytest.raises(UsageError, match="frames of turn 2"):
        make_fork(site.out / "run", 3, site.out / "fork", {})


def test_an_action_that_timed_out_may_yet_land(site):
    site.proxy.faults = {1: "stall"}
    with site.player(timeout_seconds=1) as player:
        assert "may or may not" in player.play(action="ACTION4").text
    assert len(site.proxy.actions) == 1


def test_a_death_in_a_gap_is_found_by_the_next_action(site):
    site.proxy.faults = {3: "drop_reply"}
    with site.player("competition") as player:
        player.play(plan="A4 A4")
        player.play(action="ACTION5")
        assert "was not played" in player.play(action="ACTION4").text
        assert player.play(action="RESET").ok and player.record.latest.levels_completed == 1


def test_a_win_in_a_gap_is_found_and_the_difference_is_shown(site):
    site.proxy.faults = {9: "drop_reply"}
    [run] = site.run("competition", actions=[*kit.SHORTEST, kit.RIGHT, kit.RESET])
    assert (run["end_reason"], run["levels_completed"]) == ("win", 3)
    _, difference, *_ = comparison(site.out)
    assert "(3 levels, 11 actions); the card's 100.00 (3 levels, 9 actions)" in difference


@pytest.mark.parametrize("mode", MODES)
def test_an_expired_card_ends_the_runs_and_keeps_them(site, mode, caplog, monkeypatch):
    monkeypatch.setattr("framekeep.env_adapters.arc.remote.CARD_IDLE_MINUTES", 0)
    site.proxy.faults = {5: "expire"}
    for _ in range(2):
        runs = site.run(mode, "arc:all")
        ends = [(run["end_reason"], run["actions"]) for run in runs]
        assert ends == [("scorecard_closed", 4), ("scorecard_closed", 0)]
    assert verify_run(Path(runs[0]["path"])).ok and "does not find the scorecard" in caplog.text
    # Five tries for each game and for the sweep, twice: a card that may have expired gets no more.
    assert sum(path.count("-") == 4 for path, _ in site.proxy.requests) == 30
    assert len(site.asked("scorecard/open")) == 1


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ("too_many", "environment_error"),
        ("unauthorized", "auth"),
        ("quote_key", "environment_error"),
    ],
)
def test_a_failed_run_keeps_the_card_open_and_resumes_without_a_gap(site, fault, reason, caplog):
    site.proxy.faults = {4: fault}
    [run] = site.run("competition", retries=0)
    assert run["end_reason"] == reason and KEY not in run["end_message"]
    assert site.proxy.cards and "still open" in caplog.text
    [run] = site.run("competition")
    assert run["end_reason"] == "win" and "has a gap" not in run["marks"]
    assert comparison(site.out)[0].endswith(AGREE)


@pytest.mark.parametrize(
    ("mode", "fault", "gap"),
    [
        ("online", "hold_request", False),
        ("online", "hold_reply", True),
        ("competition", "hold_reply", True),
    ],
)
def test_a_killed_sweep_reattaches(site, mode, fault, gap):
    site.proxy.faults = {7: fault}
    model = kit.replay_of(kit.WINDING, site.out.parent)
    arguments = ["run", "arc:wk01", "--model", model, "--out", site.out, "--games-dir", site.games]
    arguments += ["--set", f"env.mode={mode}"]
    script = "import framekeep, json, sys; framekeep.run('arc:wk01', **json.loads(sys.argv[1]))"
    values = json.dumps(site.values(mode) | {"out": site.out, "model": model}, default=str)
    with subprocess.Popen([kit.command()[0], "-c", script, values]) as process:
        try:
            assert site.proxy.held.wait(60)
        finally:
            process.kill()
    done = kit.framekeep(*arguments, "--set", "retry_seconds=0", "--json")
    [run] = json.loads(done.stdout)["runs"]
    assert (run["level_actions"], "has a gap" in run["marks"]) == ([3, 6, 6], gap)
    assert AGREE in done.stderr and len(site.asked("scorecard/open")) == 1


def test_the_card_is_stored_when_the_reply_to_closing_it_is_lost(site):
    site.proxy.faults = {"/api/scorecard/close": "drop_reply"}
    site.run()
    assert site.card["score"] == pytest.approx(kit.WINDING_SCORE)


def test_a_competition_card_lost_in_closing_leaves_our_scores(site, caplog):
    site.proxy.faults = {"/api/scorecard/close": "drop_reply"}
    [run] = site.run("competition")
    assert run["score"] == pytest.approx(kit.WINDING_SCORE)
    assert "no official score" in caplog.text and not (site.out / "scorecard.json").exists()


@pytest.mark.parametrize(("mode", "words"), [("online", "kept open"), ("competition", "closes it")])
def test_an_idle_card_is_kept_open_where_that_is_free(site, mode, words, caplog):
    with site.player(mode, idle_seconds=0.3) as player:
        player.play(plan="A4 A4")
        [card] = site.proxy.cards.values()
        idle_since, deadline = card.last_update, time.monotonic() + 30
        caplog.clear()
        # The first warning may be for a request that was already on its way.
        while caplog.text.count(words) < 2:
            assert time.monotonic() < deadline
            time.sleep(0.02)
        assert (card.total_actions, card.last_update > idle_since) == (2, mode == "online")
        player.play(plan="A4*3")
        player.play(plan="A4*4")
    assert site.card["total_actions"] == 9 and comparison(site.out)[0].endswith(AGREE)


def test_reasoning_goes_with_the_next_action_and_fits(site):
    with site.player() as player:
        player.controller.game.explain(KEY + "\U0001f600" * 20_000)
        assert player.play(plan="A4 A4").ok
    first, second = site.proxy.actions
    assert first["reasoning"]["text"].startswith("[hidden]\U0001f600") and "reasoning" not in second


def test_processes_share_one_rate_limit(site, tmp_path, monkeypatch):
    values = site.values("online", requests_per_minute=20) | {"scorecard": tmp_path / "session"}
    clock, sent = [1000.0], []

    class Time:
        time = staticmethod(lambda: clock[0])
        sleep = staticmethod(lambda seconds: clock.insert(0, clock[0] + seconds))

    monkeypatch.setattr("framekeep.env_adapters.arc.server.time", Time)
    monkeypatch.setattr("framekeep.shared.game_clock.time", Time)
    servers = [ArcServer(make_settings(values)) for _ in range(2)]
    for server in servers * 20:
        server.ask("games")
        sent.append(clock[0])
    for server in servers:
        server.close()
    assert all(later - earlier > 59.99 for earlier, later in zip(sent, sent[20:], strict=False))
    assert sent[-1] - sent[0] < 130


def test_wrong_calls_open_no_card(site, monkeypatch):
    with pytest.raises(UsageError, match="only offline"):
        site.run(env={"render": "3d"})
    with pytest.raises(UsageError, match=r"Did you mean arc:wk01\?"):
        site.run(envs="arc:wk1")
    with pytest.raises(UsageError, match="one run of each game"):
        site.run("competition", repeats=2)
    monkeypatch.delenv("ARC_API_KEY")
    with pytest.raises(UsageError, match="ARC_API_KEY"):
        site.run()
    assert not site.asked("scorecard/open")


def test_a_server_that_cannot_be_reached_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("ARC_API_KEY", KEY)
    with pytest.raises(FramekeepError, match=r"after 3 tries.*ARC_BASE_URL"):
        framekeep.run("arc:all", out=tmp_path, env={"mode": "online"}, retry_seconds=0)


def test_another_key_is_not_mistaken_for_an_expired_card(site, monkeypatch):
    site.proxy.faults = {2: "unauthorized"}
    site.run()
    monkeypatch.setenv("ARC_API_KEY", "another-key")
    with pytest.raises(UsageError, match="another ARC_API_KEY"):
        site.run()


@pytest.mark.parametrize("mode", MODES)
def test_real_games(arc_games, reference_data, tmp_path, monkeypatch, mode):
    monkeypatch.setenv("ARC_API_KEY", KEY)
    values = {"model": f"replay/{reference_data / 'traces'}", "games_dir": arc_games}
    values["env"] = {"mode": mode, "requests_per_minute": 100_000}
    with arc_server(arc_games, proxied=False) as (_, address):
        monkeypatch.setenv("ARC_BASE_URL", address)
        runs = framekeep.run(["arc:ft09", "arc:vc33"], out=tmp_path, **values)["runs"]
    official = card_scores(tmp_path)
    assert [(run["end_reason"], run["score"]) for run in runs] == [
        ("win", official[run["env"]]) for run in runs
    ]
