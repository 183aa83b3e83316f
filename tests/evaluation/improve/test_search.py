"""The search, through its command, with scripted models whose play depends on their texts."""

import pickle
import signal
import tomllib

import pytest

from framekeep.cli.options import gather
from framekeep.evaluation.improve.proposer import read_texts
from framekeep.evaluation.improve.request import read_search
from framekeep.memory.database import find_runs
from framekeep.memory.record import Record
from framekeep.shared.errors import UsageError
from tests.evaluation.improve.scripted import COSTS, DOTS, GOOD, MEMORISED, fenced, named
from tests.evaluation.sweeps import command, invoke
from tests.models.server import KEY, MODELS, WIRES, Answer, Call, Server


def spent(bench):
    return sum(COSTS[row["role"]] for row in bench.requests())


def test_it_finds_the_better_prompt_and_marks_runs_made_with_it(bench):
    bench.orders(answers=[fenced("Be careful."), fenced(GOOD, "text")], cause="misread")
    done = bench.improve("--critic", named("Critic"))
    result = bench.result
    assert (done.exit_code, result["best"]) == (0, "round-2")
    assert (result["test"]["start"], result["test"]["best"]) == (25, 100)
    assert result["test"]["interval"][0] > 0 and "A gain was shown." in done.stdout
    assert "With fewer than 20 games" in done.stdout
    assert "pointed to rewording (model-labelled: misread 2)" in done.stdout
    assert f"+{GOOD}\n" in (bench.out / "best.diff").read_text()
    assert result["plays"] == len(bench.runs) == len(bench.requests("player")) == 23
    assert result["dollars"]["total"] == pytest.approx(spent(bench))
    assert len(bench.requests("critic")) == 2

    first, second = (row["text"] for row in bench.requests("proposer"))
    for evidence in ("answered '1'. True: '3'", "misread (t0). It only guessed.", "Run 3, "):
        assert evidence in first
    assert "Refused" in second and "+Be careful." in second
    assert "validation-" not in first + second and "test-" not in first + second

    config = bench.out / "best.toml"
    assert tomllib.loads(config.read_text())["prompt"] == GOOD
    later = bench.folder / "later"
    games = [bench.questions("test") + "#q1", bench.questions("train") + "#q1"]
    assert (
        invoke("run", *games, "--config", config, "--set", "jobs=null", "--out", later).exit_code
        == 0
    )
    marks = []
    for folder in find_runs(later):
        with Record(folder) as record:
            assert record.latest.score == 100
            sets = result["games"]
            assert record.header.settings["tuned_on"] == sets["train"] + sets["validation"]
            marks.append(list(record.header.marks))
    assert sorted(marks) == [["tuned"], ["tuned", "tuned on this game"]]


def test_a_candidate_that_only_fits_the_training_games_shows_no_gain(bench):
    bench.orders(answers=[fenced(MEMORISED)])
    done = bench.improve()
    result = bench.result
    assert result["rounds"][0]["training"] == pytest.approx([100 / 3, 100])
    assert result["best"] == "start" and "no gain was shown" in done.stdout
    assert result["test"]["start"] == result["test"]["best"] == 25
    assert "prompt" not in tomllib.loads((bench.out / "best.toml").read_text())


def test_a_candidate_that_only_wins_on_validation_shows_no_gain(bench):
    bench.orders(answers=[fenced(f"{MEMORISED} validation-2 has 4. test-0 has 2.")])
    done = bench.improve()
    test = bench.result["test"]
    assert (test["start"], test["best"], test["interval"][0]) == (25, 50, 0)
    assert not test["gain_shown"] and "no gain was shown" in done.stdout


def test_it_rewords_a_tool_for_games_and_shows_the_frames_that_the_critic_cites(bench):
    bench.orders(answers=[fenced("Go right.", "tool:play")], cause="lost at handoff", turns=[1, 3])
    done = invoke(
        *("improve", named("Short"), "--validate", named("Longer"), "--test", named("Longest")),
        *("--model", named("Walker"), "--proposer", named("Proposer"), "--critic", named("Critic")),
        *("--max-plays", 6, "--max-actions", 4, "--set", "jobs=null", "--out", bench.out),
    )
    assert list(bench.result["test"]["games"].values()) == [[1, 4]]
    assert "one game gives no interval" in done.stdout and "no gain was shown" in done.stdout
    best = tomllib.loads((bench.out / "best.toml").read_text())
    assert (best["tool_descriptions"], best["max_actions"]) == ({"play": "Go right."}, 4)
    [asked] = (row["text"] for row in bench.requests("proposer"))
    for evidence in ("1 changed nothing", "Run 1, t1", "Run 1, t3", "new text of `handoff`"):
        assert evidence in asked
    assert "Short" not in asked


def test_the_limit_on_plays_is_exact_and_can_be_raised(bench):
    # A round needs 3 plays of the parent, 3 of the child and 3 to validate it. 3 + 9 + 8 = 20.
    assert bench.improve("--max-plays", 19).exit_code == 0
    assert (len(bench.runs), bench.result["best"], bench.requests("proposer")) == (10, "start", [])
    done = bench.improve("--max-plays", 20)
    assert (len(bench.runs), bench.result["best"]) == (20, "round-1")
    assert len(bench.requests("player")) == 20
    assert "judged 2 candidates" in done.stdout


@pytest.mark.parametrize(("limit", "tested"), [(0.025, False), (0.33, True)])
def test_the_limit_on_dollars_holds_for_player_proposer_and_critic(bench, limit, tested):
    bench.orders(answers=[fenced("Try NUMBER.")], cause="misread")
    flags = "--critic", named("Critic"), "--max-total-cost", limit
    assert bench.improve(*flags).exit_code == 0
    before, result = spent(bench), bench.result
    assert before <= limit and "dollars" in result["ended"]
    assert result["dollars"]["total"] == pytest.approx(before)
    assert (result["test"] is not None) == tested
    bench.improve(*flags)
    assert (spent(bench), bench.result) == (before, result)


@pytest.mark.parametrize("wire", WIRES)
def test_a_provider_as_proposer_gets_the_pictures_and_is_paid_for(bench, monkeypatch, wire):
    monkeypatch.setenv(f"{wire.upper()}_API_KEY", KEY)
    bench.keep_one_question(*DOTS)
    with Server([Answer("Hm."), Answer(fenced("Be careful."))]) as server:
        done = bench.improve(
            *("--proposer", MODELS[wire], "--set", f"proposer.base_url={server.url(wire)}"),
            *("--set", 'proposer.price={"input": 1, "output": 1}', "--max-plays", 6),
        )
    assert (done.exit_code, len(server.seen), server.rejections) == (0, 2, [])
    assert server.seen[0].raw.count(b"image/png") == 1
    assert bench.result["dollars"]["proposer"] > 0
    assert "+Be careful." in bench.result["rounds"][0]["difference"]


def test_the_players_secrets_reach_neither_another_server_nor_the_disk(bench, monkeypatch):
    monkeypatch.setenv("CHAT_API_KEY", KEY)
    bench.keep_one_question(*DOTS)
    label = Call("label", {"cause": "misread", "turns": [0], "reason": "It guessed."})
    with (
        Server(lambda seen: Answer(r"\boxed{1}")) as players,
        Server(lambda seen: Answer(calls=[label]) if seen.tools else Answer(fenced(GOOD))) as other,
    ):
        chat, url = MODELS["chat"], players.url("chat") + "?key=private-query"
        done = bench.improve(
            *("--model", chat, "--base-url", url, "--set", "headers.x-team=private-header"),
            *("--proposer", chat, "--set", f"proposer.base_url={other.url('chat')}"),
            *("--critic", chat, "--set", f"critic.base_url={other.url('chat')}", "--max-plays", 6),
        )
    assert (done.exit_code, len(other.seen)) == (0, 2)
    assert all(seen.headers["x-team"] == "private-header" for seen in players.seen)
    sent = [seen.raw + str(seen.headers).encode() for seen in other.seen]
    written = [file.read_bytes() for file in bench.out.rglob("*") if file.is_file()]
    assert not any(b"private-" in data for data in sent + written)
    with pytest.raises(UsageError, match=r"has \[hidden\] in base_url"):
        gather(bench.out / "best.toml", None)
    assert gather(bench.out / "best.toml", None, base_url=url)["base_url"] == url


@pytest.mark.parametrize(
    ("player", "proposer", "taken"),
    [
        ("chat/small", "chat/small", {"base_url", "headers", "price"}),
        ("chat/small", "chat/large", {"base_url", "headers"}),
        ("chat/small", named("Proposer"), set()),
        (named("Counter"), named("Proposer"), set()),
    ],
)
def test_a_proposer_takes_only_what_is_its_own_of_the_players(bench, player, proposer, taken):
    own = {
        "base_url": "http://127.0.0.1:9/v1",  # Never contacted.
        "headers": {"x-team": "1"},
        "price": {"input": 1, "output": 1},
    }
    request = read_search(
        {"envs": named("Short"), "model": player, "out": bench.out, **own},
        validate=[named("Longer")],
        test=[named("Longest")],
        proposer=proposer,
        critic=None,
        max_plays=3,
    )
    assert {key for key in own if getattr(request.proposer, key)} == taken


def test_a_handoffs_wording_never_becomes_the_prompt_of_a_player_without_handoffs():
    with pytest.raises(UsageError, match="Unknown text 'handoff'"):
        read_texts(fenced("Write notes.", "handoff"), {"prompt": "old"}, "prompt")


class Trap:
    def __reduce__(self):
        return pytest.fail, ("a pickle was loaded",)


def test_it_survives_a_kill_and_pays_for_nothing_twice(bench):
    orders = {"answers": [fenced("Be careful."), fenced(GOOD)], "cause": "misread"}
    flags = "--critic", named("Critic")
    bench.orders(**orders, die_at=14)  # In the second child's plays.
    assert command(*bench.command(*flags)).returncode == -signal.SIGKILL
    (bench.out / "gepa_state.bin").write_bytes(pickle.dumps(Trap()))
    bench.orders(**orders)
    bench.out = bench.out.rename(bench.folder / "moved")
    for _ in range(2):
        assert bench.improve(*flags).exit_code == 0
        counts = [len(bench.requests(role)) for role in ("player", "proposer", "critic")]
        assert counts == [23, 2, 2]
        assert (bench.result["best"], bench.result["test"]["best"]) == ("round-2", 100)
        assert bench.result["dollars"]["total"] == pytest.approx(spent(bench))


def test_faults_stop_the_search_and_are_never_scored(bench, monkeypatch):
    bench.keep_one_question("test")
    bench.orders(answers=["I have no idea."], player_fails_on="train-1")
    done = bench.improve()
    assert done.exit_code == 1 and "no route" in done.stderr and not bench.requests("proposer")
    bench.orders(answers=["I have no idea."])
    done = bench.improve()
    assert done.exit_code == 1 and "nothing usable in 3 replies" in done.stderr
    assert "no fenced block. Answer again." in bench.requests("proposer")[-1]["text"]
    assert (len(bench.runs), bench.result["test"]) == (6, None)
    monkeypatch.setenv("SOME_API_KEY", "list index")  # As if the proposer's error quoted a key.
    bench.orders(answers=[])
    assert "The proposer failed" in bench.improve().stderr
    assert "[hidden] out of range" in bench.result["ended"]
    bench.orders(answers=[fenced(GOOD)])
    assert bench.improve().exit_code == 0 and bench.result["test"]["best"] == 100
    with pytest.raises(UsageError, match="holds another search: seed was 0, not 1"):
        bench.improve("--seed", 1)


def test_a_deadline_before_the_first_play_claims_no_result(bench):
    done = bench.improve("--deadline", "0.001s")
    assert (done.exit_code, bench.runs, bench.result["ended"]) == (0, [], "the deadline is reached")
    assert "has not yet played" in done.stdout and "beat the start" not in done.stdout


def test_a_proposer_that_repeats_itself_ends_the_search(bench):
    bench.keep_one_question(*DOTS)
    bench.orders(answers=[fenced("Be careful.")])
    assert bench.improve().exit_code == 0
    assert "nothing new" in bench.result["ended"] and len(bench.requests("proposer")) == 6


def test_what_cannot_work_is_refused_before_anything_is_written(bench):
    seen = bench.questions("test") + "#q1"
    for flags, message in [
        (["--validate", bench.questions("train") + "#q2"], "train and validation games overlap"),
        (["--test", bench.questions("validation")], "validation and test games overlap"),
        (["--set", f'tuned_on=["{seen}"]'], "were tuned on"),
        (["--max-plays", 10], "take 11"),
        (["--proposer", "explorer"], "cannot be a proposer"),
        (["--proposer", named("Unpriced"), "--max-total-cost", 1], "--set proposer.price.input"),
        (["--set", "critic.effort=low"], "Name one with --critic"),
    ]:
        with pytest.raises(UsageError, match=message):
            bench.improve(*flags)
    assert "3 train, 3 validation, 4 test" in bench.improve("--dry-run").stderr
    assert not bench.out.exists()


@pytest.mark.parametrize(
    ("answer", "texts"),
    [
        ("```\nold\n```\nBetter:\n```markdown\nnew\n```", {"prompt": "new"}),
        ("So: ```\nnew```", {"prompt": "new"}),
        ("````\nUse:\n```json\n{}\n```\nOK\n````", {"prompt": "Use:\n```json\n{}\n```\nOK"}),
        ("```handoff\nh\n```\n```prompt\nold\n```", {"handoff": "h"}),
        ("```\nUse:\n```json\n{}\n```\nOK\n```", "left open"),
        ("```\ncut off", "left open"),
        ("```\n\n```", "from 1 to"),
        ("```tool:fly\nx\n```", "Unknown text"),
    ],
)
def test_the_proposers_answer_is_read_whole_or_refused(answer, texts):
    current = {"prompt": "old", "handoff": "old"}
    if isinstance(texts, dict):
        assert read_texts(answer, current, "prompt").texts == texts
    else:
        with pytest.raises(UsageError, match=texts):
            read_texts(answer, current, "prompt")
