"""`image:` and `babyvision:`, and the exact match that they share."""

import json

import pytest
from PIL import Image

from framekeep.cli.options import gather
from framekeep.env_adapters.question import extract_answer, normalise
from framekeep.env_adapters.registry import make_environment, resolve_environments
from framekeep.shared.errors import Refused, UsageError
from framekeep.shared.game import Action, State
from framekeep.shared.settings import Settings
from tests.conftest import folder_from
from tests.env_adapters.ports import act, build

BLANK = {
    "taskId": 1,
    "type": "Tracking",
    "subtype": "Maze",
    "image": "images/a.jpg",
    "question": "Where is the dot?",
    "ansType": "blank",
    "options": [],
    "choiceAns": "null",
    "blankAns": "(4,7)",
    "coT": "A worked solution.",
}
CHOICE = BLANK | {
    "taskId": 2,
    "subtype": "Shadows",
    "ansType": "choice",
    "options": ["Left", "Right"],
    "choiceAns": 1,
    "blankAns": "",
}


def write_data(folder, rows=(BLANK, CHOICE), start="", newline="\n"):
    (folder / "images").mkdir(parents=True)
    Image.new("RGB", (30, 20), "red").save(folder / "images/a.jpg", "WEBP")
    text = start + "".join(json.dumps(row) + newline for row in rows)
    (folder / "meta_data.jsonl").write_bytes(text.encode())
    return folder


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        (r"Not \boxed{1} but \boxed{\text{B}}.", r"\text{B}"),
        ("<|begin_of_box|>1<|end_of_box|> <|begin_of_box|> 2<|end_of_box|>", "2"),
        (" 12 ", "12"),
        (r"\boxed{3", r"\boxed{3"),
    ],
)
def test_extraction(text, answer):
    assert extract_answer(text) == answer


@pytest.mark.parametrize(
    ("one", "other"),
    [("(10, 9)", "10,9"), ("(b).", "B"), (r"$\text{B}$", "B"), ("8\u22125=3", "8 - 5 = 3")],
)
def test_forms_of_one_answer_match(one, other):
    assert normalise(one) == normalise(other)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("1 2", "12"),
        ("1,2", "12"),
        ("-3", "3"),
        ("1.5", "15"),
        (">", "<"),
        ("4,7", "7,4"),
        ("10.0", "1"),
    ],
)
def test_different_answers_do_not(one, other):
    assert normalise(one) != normalise(other)


def test_a_picture_with_a_question(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.new("RGB", (30, 20)).save("a.png")
    with pytest.raises(UsageError, match=r"env\.question"):
        build("image:a.png")
    scored = build("image:a.png", question="How many?", answer=12)
    assert scored.reset(0).frames[0].shape == (20, 30, 3)
    with pytest.raises(Refused, match="empty"):
        scored.validate(Action("answer", {"text": r"\boxed{ }"}))
    result = act(scored, "answer", text="12.")
    assert (result.state, result.score) == (State.FINISHED, 100)
    unscored = build("image:a.png", question="How many?")
    assert act(unscored, "answer", text="12").score is None
    Image.new("RGB", (30, 20), "red").save("a.png")
    assert build("image:a.png", question="How many?").spec.version != unscored.spec.version


@pytest.mark.parametrize("typed", ["1.50", "20.0", "007", "true", "[1,2]"])
def test_an_answer_on_the_command_line_matches_itself(tmp_path, typed):
    Image.new("RGB", (30, 20)).save(tmp_path / "a.png")
    options = gather(None, ["env.question=Which?", f"env.answer={typed}"])["env"]
    assert act(build(f"image:{tmp_path}/a.png", **options), "answer", text=typed).score == 100


def test_an_empty_true_answer_is_refused():
    with pytest.raises(UsageError, match=r"env\.answer"):
        build("image:a.png", question="Which?", answer=" ")


@pytest.mark.parametrize("inside", [".", "babyvision_data", "data/babyvision_data"])
def test_names(tmp_path, inside):
    write_data(tmp_path / inside, start="\ufeff", newline="\r\n\r\n")
    settings = Settings(games_dir=tmp_path)
    assert resolve_environments(["babyvision:all"], settings) == ["babyvision:1", "babyvision:2"]
    assert resolve_environments(["babyvision:paper"], settings) == ["babyvision:1"]
    with pytest.raises(UsageError, match="no question '3'"):
        resolve_environments(["babyvision:3"], settings)


def test_choices_are_lettered_and_the_verdict_is_hidden(tmp_path):
    env = build("babyvision:2", write_data(tmp_path))
    assert "(A) Left\n(B) Right" in env.spec.objective
    assert "worked solution" not in repr(env.spec)
    right, wrong = act(env, "answer", text="(B)"), act(env, "answer", text="A")
    assert (right.score, wrong.score) == (100, 0)
    assert (right.text, right.state) == (wrong.text, wrong.state)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([BLANK, CHOICE | {"choiceAns": 2}], "line 2 .*choiceAns"),
        ([BLANK | {"blankAns": ""}], "blankAns is empty"),
        ([{"taskId": 1}], "line 1 .*no type"),
        ([BLANK, BLANK], "used twice"),
        ([], "no questions"),
        ([BLANK | {"image": "gone.png"}], "line 1: Cannot read the picture"),
    ],
)
def test_bad_data_is_named(tmp_path, rows, message):
    with pytest.raises(UsageError, match=message):
        build("babyvision:1", write_data(tmp_path, rows))


def test_missing_data_says_where_to_get_it(tmp_path):
    for folder in (None, tmp_path):
        with pytest.raises(UsageError, match="--games-dir"):
            build("babyvision:all", folder)


def test_all_real_questions():
    settings = Settings(games_dir=folder_from("FRAMEKEEP_BABYVISION", "BabyVision's data folder"))
    [index] = settings.games_dir.rglob("meta_data.jsonl")
    rows = [json.loads(line) for line in index.read_text("utf-8").splitlines()]
    assert len(resolve_environments(["babyvision:all"], settings)) == len(rows) == 388
    assert len(resolve_environments(["babyvision:paper"], settings)) == 39
    for row in rows:
        env = make_environment(f"babyvision:{row['taskId']}", settings)
        if row["ansType"] == "choice":
            right, wrong = "ABCDEF"[row["choiceAns"]], "ABCDEF"[row["choiceAns"] - 1]
        else:
            right, wrong = row["blankAns"], "1" + row["blankAns"]
        assert env.reset(0).frames[0].shape[2] == 3
        assert act(env, "answer", text=rf"So: \boxed{{{right}}}").score == 100
        assert act(env, "answer", text=wrong).score == 0
