"""Finding things in a run: search hits, moves, the map, looks back, and a provider's replies."""

import contextlib
import json
import re
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from framekeep.agent.presets import make_settings
from framekeep.agent.runner import play_run
from framekeep.memory.record import Record
from framekeep.shared.errors import RunStopped
from framekeep.viewer.offline import export_html
from framekeep.viewer.server import serving
from tests.games import CORRIDOR
from tests.models.server import MODELS, Answer, Call, Failure, Server
from tests.players import playing

ESSAY = "It is a long way. " * 400 + "The needle lies at t0. " + "And on. " * 100


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("looking")
    with playing("py:tests.inspect_tools.scrolling_game:Scrolling", folder / "scrolling") as player:
        player.play(plan="east*3")
    with playing(CORRIDOR, folder / "corridor") as player:
        player.play(action="RIGHT")
        player.inspect(views=[{"turn": 0}, {"turn": 1}])
        player.play(action="RIGHT")
        player.read_pixels(views=[{"turn": 0, "rows": 1, "columns": 1}])
        player.inspect(views=[{"turn": 99}])
        player.write_guide(content=ESSAY)
    return folder


@pytest.fixture(scope="module", params=["served", "exported"])
def url_of(request, runs, tmp_path_factory):
    def exported(name):
        file = tmp_path_factory.mktemp("page") / "run.html"
        with Record(runs / name) as record:
            export_html(record, file)
        return f"{file.as_uri()}#run={name}"

    if request.param == "exported":
        yield exported
    else:
        with serving([runs], port=0) as address:
            yield lambda name: f"{address}#run={name}"


def test_moves_looks_back_the_map_and_a_search_hit(page, url_of):
    page.goto(f"{url_of('corridor')}&t=1")
    # The red square of 10x10 went from (0, 15) to (10, 15).
    expect(page.locator(".move .line")).to_have_attribute("d", re.compile("^M5,20L15,20M"))
    expect(page.locator(".looks")).to_be_hidden()
    expect(page.locator(".notes")).to_contain_text("Empty")
    assert page.locator(".notes").bounding_box()["height"] < 50
    page.keyboard.press("a")
    expect(page.locator(".move")).to_have_count(0)
    page.get_by_role("button", name="1 looked at again").click()
    expect(page.locator(".looks")).to_have_text("Looked at again att1 inspectt2 read_pixels")
    page.locator(".looks").get_by_role("link", name="t1").click()
    expect(page.locator(".found code")).to_have_text("inspect")

    page.get_by_label("Search the run").fill("NEEDLE lies at t0")
    page.locator(".hits a").click()
    expect(page.locator(".found mark")).to_be_in_viewport()
    expect(page.locator(".found .folded")).to_have_count(0)

    page.goto(f"{url_of('scrolling')}&t=3")
    expect(page.locator(".moved")).to_contain_text("scrolled by -6,0")
    page.get_by_role("button", name="Map").click()
    expect(page.locator(".map figcaption")).to_contain_text(re.compile("map to t3.*82x48"))
    expect(page.locator(".map img")).not_to_have_js_property("naturalWidth", 0)


def test_a_search_made_while_the_server_is_down_is_answered_once_it_is_back(page, runs):
    with serving([runs], port=0) as address:
        page.goto(f"{address}#run=corridor")
        expect(page.get_by_role("button", name="1 looked at again")).to_be_visible()
    page.get_by_label("Search the run").fill("needle")
    expect(page.locator(".hits")).to_contain_text("does not answer")
    expect(page.get_by_role("alert")).to_contain_text("does not answer")
    with serving([runs], port=urlsplit(address).port):
        expect(page.locator(".hits mark")).to_have_text("needle")
        page.get_by_label("Search the run").fill("long way")
        expect(page.locator(".hits mark")).to_have_text("long way")
        expect(page.locator("#problem")).to_be_hidden()


def test_a_providers_reasoning_retry_and_repairs_are_shown(page, tmp_path):
    in_text = json.dumps({"name": "play", "arguments": {"action": "RIGHT"}})
    script = [
        Failure("overloaded"),
        Answer("", [Call("inspect", {"views": '[{"turn": 0}]'})], "A closer look first."),
        Answer(f"<tool_call>{in_text}</tool_call>"),
    ]
    with Server(script, key=None) as server:
        settings = make_settings(
            {"model": MODELS["chat"], "base_url": server.url("chat"), "max_actions": 1}
            | {"retry_seconds": 0}
        )
        with contextlib.suppress(RunStopped):
            play_run(CORRIDOR, tmp_path / "run", settings)
    with serving([tmp_path], port=0) as address:
        page.goto(address)
        expect(page.locator(".notice.retry")).to_contain_text("(overloaded)")
        expect(page.locator(".reasoning").first).to_have_text("A closer look first.")
        repairs = ["repaired: string arguments", "repaired: call in text"]
        expect(page.locator(".log .chip")).to_have_text(repairs)
