"""`framekeep score` and `framekeep report`."""

import csv
import dataclasses
import io
import json
import shutil
from html.parser import HTMLParser

import pytest

import framekeep
from framekeep import UsageError
from framekeep.memory.recorder import Recorder
from framekeep.shared.messages import Usage
from tests.evaluation.sweeps import invoke, replay_of
from tests.solutions import level_solutions

HOSTILE = '=1+1,"<script>alert(1)</script>" | \x1b[2J *x*\n'
TAMED = HOSTILE.replace("\x1b", " ")


@pytest.fixture(scope="module")
def sweeps(tmp_path_factory):
    """The same setup twice: once winning, and once stopping early."""
    folder = tmp_path_factory.mktemp("sweeps")
    for name, keep in (("short", 9), ("whole", None)):
        model = replay_of(folder / f"{name}-traces", keep)
        framekeep.run(["demo:prism", "demo:glacier"], out=folder / name, model=model, reports=False)
    return folder / "short", folder / "whole"


@pytest.fixture
def hostile(sweeps, tmp_path):
    run = shutil.copytree(sweeps[0] / "demo-prism", tmp_path / "run")
    with Recorder.open(run) as recorder:
        header = recorder.header
        spec = dataclasses.replace(header.spec, baseline_source=HOSTILE)
        settings = {**header.settings, "model": HOSTILE}
        recorder.amend_header(env=HOSTILE, spec=spec, settings=settings)
        recorder.add_usage(Usage(1500, 20), 1.0)
    return run


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.texts = [], set(), []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes |= {name for name, _ in attributes}

    def handle_data(self, data):
        self.texts.append(data)


def test_score_shows_each_levels_actions_beside_its_baseline(sweeps):
    counts = [len(level) for level in level_solutions("prism")]
    assert " ".join(f"{n}/{n}" for n in counts) in invoke("score", sweeps[1]).stdout
    assert (
        f"demo:prism{'  100.00' * len(counts)}" in invoke("report", sweeps[1] / "demo-prism").stdout
    )
    result = json.loads(invoke("score", sweeps[1] / "demo-prism", "--json").stdout)
    [run] = result["runs"]
    assert (result["rhae"], result["games_requested"], result["games_scored"]) == (None, 1, 1)
    assert (run["end_reason"], run["level_actions"], run["score"]) == ("win", counts, 100)
    assert (run["actions"], run["handoffs"], run["marks"]) == (sum(counts), 0, ["replayed"])


def test_baselines_from_a_file_give_a_marked_rhae(sweeps, tmp_path):
    counts = [len(level) for level in level_solutions("prism")]
    rows = "".join(f"demo:prism,{level},{n}\n" for level, n in enumerate(counts, 1))
    (tmp_path / "people.csv").write_text(f"game_id,level,human_actions\n{rows}")
    text = invoke("score", sweeps[1], "--baselines", tmp_path / "people.csv").stdout
    assert "RHAE: 100.00 over 1 game." in text and "baselines from a file" in text
    with pytest.raises(UsageError, match="names none"):
        invoke("score", sweeps[1] / "demo-glacier", "--baselines", tmp_path / "people.csv")


def test_one_setup_is_pooled_unless_the_paths_are_compared(sweeps):
    pooled = json.loads(invoke("report", *sweeps, "--json").stdout)
    assert len(pooled["groups"]) == 1 and not pooled["comparisons"]
    apart = json.loads(invoke("report", *sweeps, "--compare", "--json").stdout)
    [comparison] = apart["comparisons"]
    low, high = comparison["interval"]
    assert comparison["difference"] == pytest.approx(100 - apart["groups"][0]["score"])
    assert 0 < low < comparison["difference"] < high
    assert "paired bootstrap" in invoke("report", *sweeps, "--compare").stdout


def test_the_page_stands_alone_and_keeps_text_as_text(hostile, tmp_path):
    invoke("report", hostile, "--to", tmp_path / "new" / "report.html")
    page = Page((tmp_path / "new" / "report.html").read_text(encoding="utf-8"))
    assert "script" not in page.tags and not {"src", "href"} & page.attributes
    assert TAMED in page.texts and "\x1b" not in "".join(page.texts)
    # Levels against actions beside the baseline, and tokens against turns.
    assert (page.tags.count("svg"), page.tags.count("polyline")) == (2, 3)


def test_csv_markdown_and_the_terminal_keep_text_as_text(hostile):
    [row] = csv.DictReader(io.StringIO(invoke("report", hostile, "--format", "csv").stdout))
    assert (row["env"], row["actions"], row["cost"]) == (f"'{TAMED}", "9", "")
    markdown = invoke("report", hostile, "--format", "markdown").stdout
    assert r"\<script\>" in markdown and r"\| " in markdown and "<script>" not in markdown
    assert "\x1b" not in invoke("report", hostile).stdout + markdown


def test_a_wrong_path_or_format_names_the_fix(sweeps, tmp_path):
    with pytest.raises(UsageError, match="There is no run in"):
        invoke("score", tmp_path)
    with pytest.raises(UsageError, match="does not exist"):
        invoke("score", tmp_path / "absent")
    with pytest.raises(UsageError, match="Did you mean html"):
        invoke("report", sweeps[0], "--format", "htm")
    with pytest.raises(UsageError, match=r"Did you mean \.html"):
        invoke("report", sweeps[0], "--to", tmp_path / "report.htm")
    with pytest.raises(UsageError, match="another --to"):
        invoke("report", sweeps[0], "--to", tmp_path)
