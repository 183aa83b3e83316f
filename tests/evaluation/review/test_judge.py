"""The judge is a script behind the real SDK: these tests are of the plumbing, not of its sense."""

import json
import shutil
from contextlib import closing

import numpy as np
import pytest

from framekeep.agent.context.ask import Budget
from framekeep.env_adapters.question import Question
from framekeep.evaluation.review.judge import judge_run, question_runs, summarise
from framekeep.memory.recorder import Recorder
from framekeep.memory.schema import Header
from framekeep.shared.errors import FramekeepError, UsageError
from framekeep.shared.game import Action
from framekeep.shared.settings import Settings
from tests.models.server import KEY, Answer, Server
from tests.models.talk import make


def store_run(folder, env, answer, truth="1-A,2-B"):
    question = Question([np.zeros((4, 4, 3), np.uint8)], "Which pairs?", truth, {"subtype": env})
    folder.mkdir()
    with Recorder.creating(folder, Header(f"babyvision:{env}", question.spec, {})) as recorder:
        recorder.add_turn(None, "", question.reset(0))
        if answer:
            action = Action("answer", {"text": answer})
            recorder.add_turn(action, "answer", question.step(action))
    return folder


def ignores_order(seen):
    case = json.loads(seen.latest_text)
    return Answer(f"{set(case['candidate'].split(',')) == set(case['true_answer'].split(','))}.")


@pytest.fixture
def judge_all(tmp_path, monkeypatch, no_real_keys):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)

    def judge_all(script, name="judge", **values):
        with (
            Server(script) as server,
            closing(make("openai", base_url=server.url("openai"), **values)) as model,
        ):
            runs = question_runs([tmp_path, tmp_path])
            budget = Budget(None, Settings(model=name, **values))
            verdicts = [judge_run(run, model, budget) for run in runs]
        return summarise(verdicts, name), server.seen

    return judge_all


def test_both_measures_over_two_passes(tmp_path, judge_all):
    store_run(tmp_path / "a1", "a", "1-A,2-B")
    store_run(tmp_path / "a2", "a", r"I see \boxed{2-B,1-A}")
    store_run(tmp_path / "b1", "b", "2-B,1-A")
    store_run(tmp_path / "b2", "b", None)
    shutil.copytree(tmp_path / "a1", tmp_path / "copy")
    store_run(tmp_path / "no_truth", "c", "1-A", truth=None)
    summary, seen = judge_all(ignores_order)
    assert (summary["model_judged"], summary["normalised_exact_match"]) == (75, 25)
    assert (summary["questions"], summary["unanswered"]) == (2, 1)
    assert summary["deviation"] == pytest.approx(50 / 2**0.5)
    assert summary["model_judged_by_subtype"] == {"a": 100, "b": 50}
    assert len(seen) == 3 and not any(request.images for request in seen)


def test_each_judge_is_asked_once(tmp_path, judge_all):
    store_run(tmp_path / "a", "a", "2-B,1-A")
    first, _ = judge_all(ignores_order)
    strict, _ = judge_all([Answer("False: it is not the true answer.")], "strict")
    again, seen = judge_all([])
    assert (first["model_judged"], strict["model_judged"]) == (100, 0)
    assert (again, seen) == (first, [])


@pytest.mark.parametrize(
    "reply",
    [
        *map(Answer, ["Maybe.", "True or false?", "That is not true.", "It isn't true."]),
        Answer("True", stop="truncated"),
    ],
)
def test_an_unclear_reply_is_no_verdict(tmp_path, judge_all, reply):
    store_run(tmp_path / "a", "a", "1-B")
    with pytest.raises(FramekeepError, match="neither True nor False"):
        judge_all([reply])
    assert judge_all(ignores_order)[0]["model_judged"] == 0


@pytest.mark.parametrize("limit", [{"max_cost": 0.001}, {"max_tokens": 1}])
def test_the_judge_keeps_its_limits_and_goes_on_later(tmp_path, judge_all, limit):
    for name in "abc":
        store_run(tmp_path / name, name, "2-B,1-A")
    with pytest.raises(FramekeepError, match=f"{next(iter(limit))}=.*verdicts are kept"):
        judge_all(ignores_order, price={"input": 1000, "output": 1000}, **limit)
    summary, seen = judge_all(ignores_order)
    assert (summary["model_judged"], len(seen)) == (100, 2)


def test_nothing_to_judge(tmp_path):
    with pytest.raises(UsageError, match="nothing to judge"):
        question_runs([tmp_path])
