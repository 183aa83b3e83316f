"""GameWorld's rules of scoring, in both schemas."""

import pytest

from framekeep.env_adapters.gameworld.catalog import TaskEntry
from framekeep.env_adapters.gameworld.judges import TaskStatus, judge_for

GO_ON, RESET, SUCCESS, FAILURE = (
    TaskStatus.GO_ON,
    TaskStatus.RESET,
    TaskStatus.SUCCESS,
    TaskStatus.FAILURE,
)
CURRENT = {"objective": {"reach": {"a": 10, "b": {"start": 2, "target": 4}}}}
OLDER = {"score_field": "a"}


def state(outcome=None, **values):
    return {"terminal": {"isTerminal": outcome is not None, "outcome": outcome}, **values}


def judged(config, states, steps_left=True, **task):
    """The verdict after the last state, and the progress."""
    entry = {"game_id": "", "task_prompt": "", "task_target_score_field": 10, **task}
    judge = judge_for(TaskEntry.model_validate({**entry, "evaluator_config": config}))
    verdicts = [judge.judge(each, steps_left=steps_left) for each in states]
    return verdicts[-1], pytest.approx(judge.progress)


@pytest.mark.parametrize(
    ("states", "expected"),
    [
        ([state(a=5, b=0)], (GO_ON, 0.25)),
        ([state(a=None, b=3), {}, state(a=True, b="4")], (GO_ON, 0.25)),
        ([state(a=99, b=2), state(a=0, b=4)], (SUCCESS, 1)),
        ([state("fail", a=10, b=2), state(a=0, b=4)], (GO_ON, 0.5)),
        ([state("fail", a=10, b=4)], (RESET, 1)),
        ([state("aborted", a=10, b=4)], (FAILURE, 1)),
        ([state("success", a=10, b=3)], (FAILURE, 0.75)),
    ],
)
def test_the_current_schema(states, expected):
    assert judged(CURRENT, states) == expected


@pytest.mark.parametrize(("lit", "verdict"), [(True, SUCCESS), (1, GO_ON), (None, GO_ON)])
def test_a_requirement_must_hold_now_and_a_number_is_no_boolean(lit, verdict):
    config = {"objective": {"reach": {"a": 1}, "require": {"lamp.lit": True}}}
    states = [state(a=0, lamp={"lit": True}), state(a=1, lamp={"lit": lit})]
    assert judged(config, states) == (verdict, 1)


@pytest.mark.parametrize(
    ("config", "states", "expected"),
    [
        ({}, [state(a=4), state("fail", a=1)], (RESET, 0.4)),
        ({}, [state("fail", a=10)], (SUCCESS, 1)),
        ({}, [state("success", a=3)], (SUCCESS, 0.3)),
        ({}, [state("draw", a=3)], (FAILURE, 0.3)),
        ({"aggregate_score_fields": ["b", "c"]}, [state(b=9), state(b=2, c=3)], (GO_ON, 0.5)),
        ({"score_fallback_fields": ["b"]}, [state(a=0, b=9), state(a=None, b=2)], (GO_ON, 0.2)),
        ({"end_field": "out", "terminal_status": "success"}, [state(out=True)], (SUCCESS, 0)),
        ({"end_field": "out", "end_value": 3}, [state("fail", out=3)], (FAILURE, 0)),
        ({"end_field": "terminal.isTerminal"}, [state("fail")], (RESET, 0)),
        ({"no_progress_patience": 2}, [state(a=n) for n in (1, 1, 2, 2)], (GO_ON, 0.2)),
        ({"no_progress_patience": 2}, [state(a=n) for n in (2, 1, 2)], (FAILURE, 0.2)),
        (
            {"score_accumulation": "cumulative_gain"},
            [state(a=3), state("fail", a=4), state(a=5)],
            (GO_ON, 0.9),
        ),
    ],
)
def test_the_older_schema(config, states, expected):
    assert judged(OLDER | config, states) == expected


def test_a_loss_is_final_without_steps_or_leave_to_continue():
    lost = [state("fail", a=5, b=2)]
    assert judged(CURRENT, lost, steps_left=False) == (FAILURE, 0.25)
    assert judged(OLDER, lost, steps_left=False) == (FAILURE, 0.5)
    assert judged(OLDER, lost, continue_on_fail=False) == (FAILURE, 0.5)
