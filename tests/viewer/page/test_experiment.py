"""The page of a whole experiment."""

import re
import shutil

import pytest
from playwright.sync_api import expect

import framekeep
from framekeep.evaluation.report.arms import arms_table
from framekeep.evaluation.scoring.collect import collect
from framekeep.evaluation.scoring.summary import grouped
from framekeep.memory.lock import write_lock
from framekeep.viewer.server import serving
from tests.players import playing
from tests.viewer.runs import Losing, Spender, stopped_sweep


@pytest.fixture(scope="module")
def half_done(tmp_path_factory):
    """The first repeat is played, and the second is stopped in its first run."""
    out = tmp_path_factory.mktemp("half")
    stopped_sweep(out, stop=6)
    with serving([out], port=0) as address:
        yield out, address


def test_a_stopped_sweep_opens_on_the_reports_rows_and_what_is_left(page, half_done):
    out, address = half_done
    page.goto(address)
    expect(page.locator(".progress .key span")).to_contain_text(
        ["4 finished", "1 stopped", "2 failed", "5 not begun"]
    )
    expect(page.locator(".progress")).to_contain_text("incomplete, and nothing is running")
    expect(page.locator(".spending")).to_contain_text("$2.25 of $10.00")
    shown = [row.split("\t") for row in page.locator(".arms tbody tr").all_inner_texts()]
    assert shown == list(map(list, arms_table(grouped(collect([out]))).rows))
    expect(page.locator(".games thead th")).to_have_text(["Game", "steady", "short", "failing"])
    page.locator(".games tr", has_text="Brief").locator("a.failed").click()
    expect(page.locator("h1")).to_have_text(re.compile("failing/.*Brief"))
    expect(page.locator(".title")).to_contain_text("counts as zero")


def test_tiles_tell_runs_apart_and_going_back_keeps_the_place(page, half_done):
    page.set_viewport_size({"width": 700, "height": 400})
    page.goto(f"{half_done[1]}#all")
    expect(page.locator(".tile")).to_have_count(12)
    assert len(set(page.locator(".whose").all_inner_texts())) == 12
    expect(page.locator(".tile .error")).to_have_text(["Counts as zero. The server fell over."] * 2)
    page.get_by_label("Filter runs").fill("zebra")
    expect(page.locator(".nothing")).to_have_text('No run matches "zebra".')
    page.get_by_label("Filter runs").fill("steady")
    tile = page.locator(".tile[href]").last
    page.evaluate("scrollTo(0, 60)")
    tile.dispatch_event("click")
    expect(page.locator(".where")).to_be_visible()
    page.go_back()
    expect(page.locator(".tile")).to_have_count(4)
    expect(page.get_by_label("Filter runs")).to_have_value("steady")
    assert page.evaluate("scrollY") == 60


def test_one_begun_run_is_an_experiment_too_and_it_is_followed(page, tmp_path):
    stopped_sweep(tmp_path, stop=2)
    with serving([tmp_path], port=0) as address:
        page.goto(address)
        expect(page.locator(".pill.not-begun")).to_have_count(11)
        with playing("py:tests.viewer.runs:Unrated", tmp_path / "extra") as player:
            player.play(action="GO")
            expect(page.locator(".pill.running")).to_contain_text("0.946")
            page.locator(".pill.running").click()
            expect(page.locator(".fact", has_text="return")).to_have_text("return0.946")


def test_a_killed_run_is_not_shown_as_running(page, tmp_path):
    with playing("py:tests.viewer.runs:Unrated", tmp_path / "played"):
        shutil.copytree(tmp_path / "played", killed := tmp_path / "runs/killed")
    with serving([killed], port=0) as address:
        with write_lock(killed):
            page.goto(f"{address}#experiment")
            expect(page.locator(".pill.running")).to_be_visible()
        expect(page.locator(".pill.stopped")).to_contain_text("unfinished")


def test_a_failed_runs_page_says_what_it_counts_as(page, tmp_path):
    framekeep.run([Losing], out=tmp_path, model=Spender(fails=True))
    with serving([tmp_path], port=0) as address:
        page.goto(address)
        expect(page.locator(".title")).to_contain_text("counts as -5")
