"""`questions:FILE`: reading a set, asking it, and scoring it."""

import csv
import json
import re
from pathlib import Path

import pytest
from PIL import Image

import framekeep
from framekeep import Reply
from framekeep.env_adapters.question import differ_only_in_separators
from framekeep.env_adapters.registry import make_environment, resolve_environments
from framekeep.shared.settings import Settings
from tests.players import Scripted, calling
from tests.promises.command import command

ROWS = [
    {"id": 1, "image": "p/a.png", "question": "How many, café?", "answer": 3, "category": "count"},
    {"id": "1.2", "images": ["p/a.png", "p/b.png"], "question": "Hues?", "answer": "red,blue"},
    {
        "id": "a/b#c",
        "image": "p/b.png",
        "question": "Which?",
        "answer": "Dog",
        "choices": ["cat", "dog"],
        "category": "count",
    },
]
TABLE = """id,images,question,answer,choices,category
1,p/a.png,"How many, café?",3,,count
1.2,p/a.png|p/b.png,Hues?,"red,blue",,
a/b#c,p/b.png,Which?,B,cat|dog,count
"""
SAVED = {
    "plain.csv": TABLE.encode(),
    "excel.csv": ("\ufeff" + TABLE + ",,,,,\n\n").replace("\n", "\r\n").encode(),
    "semicolons.csv": re.sub(r",(?! |blue)", ";", TABLE).replace('"', "").encode(),
    "unicode.tsv": re.sub(r",(?! |blue)", "\t", TABLE).encode("utf-16"),
    "titled.CSV": ("My set\n\n" + TABLE.replace("id,images", "ID, Images ")).encode(),
    "windows.csv": TABLE.replace("p/", "p\\").encode(),
    "pandas.csv": TABLE.replace("cat|dog", "\"['cat', 'dog']\"").encode(),
}


@pytest.fixture(autouse=True)
def pictures(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("set/p").mkdir(parents=True)
    Image.new("RGB", (30, 20), "red").save("set/p/a.png")
    Image.new("RGB", (20, 40), "blue").save("set/p/b.png")
    Path("set/q.jsonl").write_text("".join(json.dumps(row) + "\n" for row in ROWS))


def specs(file):
    names = resolve_environments([f"questions:{file}"], Settings())
    return {name.partition("#")[2]: make_environment(name, Settings()).spec for name in names}


def ask(script, name="questions:set/q.jsonl", **settings):
    model = Scripted(script)
    return framekeep.run(name, model=model, out="out", **settings), model.requests


@pytest.mark.parametrize("name", SAVED)
def test_a_table_as_people_save_it_reads_like_the_json_lines(name):
    Path("set", name).write_bytes(SAVED[name])
    read = specs(f"set/{name}")
    assert read == specs("set/q.jsonl")
    assert [spec.details["truth"] for spec in read.values()] == ["3", "red,blue", "B"]
    assert "(A) cat\n(B) dog" in read["a/b#c"].objective


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("p/b.png,Which", "p/gone.png,Which", "row 4: Cannot read the picture .*gone.png"),
        ("|p/b.png", "|q.jsonl", "row 3: .*not a picture"),
        ("1.2,", "1,", "row 3: the id '1' is used twice"),
        (",answer,", ",solution,", "no column named answer"),
        (",category", ",Answer", "two columns named 'answer'"),
        ("images", "file", "row 2 .*no image"),
        ('",3,', '", ,', "row 2 .*no answer"),
        (",B,", ",1,", "row 4 .*'1' is no choice's"),
        ("cat|dog", "B|A", "could be choice A or B"),
        ("cat|dog", "cat;dog", "one choice"),
        ('"How many, café?"', "How many, café?", "row 2 has more cells"),
        ('blue"', "blue", "row 3.*quotes"),
    ],
)
def test_a_fault_is_named_with_its_row_before_anything_is_spent(old, new, words):
    Path("set/bad.csv").write_text(TABLE.replace(old, new), encoding="utf-8")
    with pytest.raises(framekeep.UsageError, match=words):
        ask(None, "questions:set/bad.csv")
    assert not Path("out").exists()


def test_a_set_is_one_pool_with_categories_near_misses_and_the_answers_given():
    answers = {"How": "3", "Hue": "red blue", "Whi": "=A"}

    def script(request):
        return Reply(f"So: \\boxed{{{answers[request.system.split('\n\n')[1][:3]]}}}")

    summary, requests = ask(script, repeats=2)
    [group] = summary["groups"]
    assert len(requests) == len({run["path"] for run in summary["runs"]}) == 6
    assert (group["score"], group["only_separators_differ"]) == (pytest.approx(100 / 3), 2)
    assert group["categories"] == [
        {"category": "(none)", "questions": 1, "accuracy": 0},
        {"category": "count", "questions": 2, "accuracy": 50},
    ]
    text = command("score", "out").out
    assert re.search(r"count +2 +50\.00", text) and "33.33" in text and "over 3 questions" in text
    assert "only in separators: 2." in text
    rows = csv.DictReader(command("report", "out", "--format", "csv").out.splitlines())
    given = {(row["truth"], row["answer"], row["category"]) for row in rows}
    assert given == {("3", "3", "count"), ("red,blue", "red blue", ""), ("B", "'=A", "count")}


@pytest.mark.parametrize(
    ("replies", "answer"),
    [
        ([r"There are three. \boxed{3}"], "3"),
        (["3."], "3."),
        ([r"<think>Is it \boxed{4}? No.</think> 3"], "3"),
        (["Let me think about it.", "It is 3"], "It is 3"),
        (["", r"\boxed{}", "3"], "3"),
    ],
)
def test_an_answer_in_plain_text_counts(replies, answer):
    left = list(replies)
    summary, requests = ask(lambda _: Reply(left.pop(0)), "questions:set/q.jsonl#1")
    assert (summary["runs"][0]["end_reason"], len(requests)) == ("finished", len(replies))
    assert summary["runs"][0]["score"] == (0 if " " in answer else 100)
    with framekeep.open_run("out") as run:
        assert run.turns[-1].info["answer"] == answer


def test_every_picture_is_shown_and_no_tool_speaks_of_games():
    looks = [calling("inspect", views=[{"frame": 0}]), Reply("Let me think."), Reply("red")]
    toolbox = {"python": {"unsandboxed": True}}
    _, requests = ask(
        lambda _: looks.pop(0), "questions:set/q.jsonl#1.2", tools="find,python", toolbox=toolbox
    )
    briefing, _, looked, _, nudge = requests[-1].messages
    shown = [part for part in briefing.parts if isinstance(part, framekeep.Picture)]
    assert [picture.width > picture.height for picture in shown] == [True, False]
    assert looked.results[0].pictures == shown[:1]
    told = f"{requests[0].system} {requests[0].tools} {nudge.parts}"
    told += " ".join(part for part in briefing.parts if isinstance(part, str))
    assert re.findall(r"(?i)\W(?:turns?|games?|animation)\W.{20}", told) == []


@pytest.mark.parametrize(
    ("answer", "truth", "near"),
    [
        ("red blue", "red,blue", True),
        ("(1,2) (3,4)", "(1,2); (3,4)", True),
        ("red, blue", "red,blue", False),
        ("blue red", "red,blue", False),
        ("12", "1,2", False),
        ("1 5", "1.5", False),
    ],
)
def test_near_misses(answer, truth, near):
    assert differ_only_in_separators(answer, truth) == near
