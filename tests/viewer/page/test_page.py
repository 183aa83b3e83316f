"""Reading runs in the page."""

import re
import shutil

import numpy as np
import pytest
from playwright.sync_api import expect

from framekeep.memory.record import Record
from framekeep.shared.model import Fault, ModelFault
from framekeep.viewer.offline import export_html
from framekeep.viewer.pictures import frame_image
from framekeep.viewer.server import serving
from tests.games import CORRIDOR
from tests.players import Scripted, calling, playing, run_loop
from tests.solutions import defeat
from tests.viewer.runs import ATTACK, DEATH, LAST, LEVEL_ONE

PIXELS = "c => [...c.getContext('2d').getImageData(0, 0, c.width, c.height).data]"


def shows(page, where):
    expect(page.locator(".where")).to_have_text(where)


def assert_frame(page, folder, turn, index):
    shows(page, f"t{turn} f{index}")
    with Record(folder) as record:
        stored = np.asarray(frame_image(record, record.frame(turn, index)).convert("RGBA"))
    assert page.locator("canvas.frame").evaluate(f"c => String(({PIXELS})(c))") == ",".join(
        map(str, stored.ravel())
    )


def test_keys_step_through_turns_and_frames_and_the_url_holds_the_place(page, address, sweep):
    with Record(sweep / "glacier") as record:
        last = record.turn(1).frame_count - 1
        end = f"t{record.last_turn} f{record.latest.frame_count - 1}"
    assert last > 1
    page.goto(f"{address}#all")
    page.get_by_role("link", name="glacier").click()
    assert_frame(page, sweep / "glacier", 0, 0)
    page.keyboard.press("ArrowRight")
    assert_frame(page, sweep / "glacier", 1, last)
    page.keyboard.press("ArrowUp")
    assert_frame(page, sweep / "glacier", 1, last - 1)
    expect(page).to_have_url(re.compile(f"#run=glacier&t=1&f={last - 1}$"))
    page.reload()
    assert_frame(page, sweep / "glacier", 1, last - 1)
    page.get_by_label("Speed").select_option("8")
    page.get_by_label("First turn").click()
    shows(page, "t0 f0")
    page.get_by_label("Speed").focus()
    page.keyboard.press("ArrowRight")
    shows(page, f"t1 f{last}")
    page.get_by_label("Speed").select_option("4")
    page.keyboard.press("ArrowRight")
    expect(page.locator(".where")).to_contain_text("t2 ")
    expect(page.get_by_label("Speed")).to_have_value("4")
    page.get_by_label("Previous turn").click()
    page.keyboard.press("Space")
    shows(page, end)
    page.keyboard.press("Home")
    shows(page, "t0 f0")


def test_a_turn_shows_words_calls_pictures_notes_and_context(page, address):
    page.goto(f"{address}#run=story&t={DEATH}")
    log = page.locator(".log")
    expect(log).to_contain_text("I will try a mirror.")
    expect(log.locator(".refused")).to_contain_text("There is no action 'FLY'")
    expect(log.locator(".context")).to_contain_text("3,000 / 100K")
    expect(page.locator(".notes del")).to_have_text("Bombs may be harmless.")
    expect(page.locator(".notes ins").first).to_have_text("Light on a bomb loses the level.")
    expect(page.locator(".legend button")).to_have_text(["1 death", "1 reset", "1 handoff"])
    log.locator(".call", has_text="region").get_by_title("Enlarge").click()
    picture = page.locator("dialog img")
    expect(picture).to_have_js_property("naturalWidth", int(picture.get_attribute("width")))
    page.keyboard.press("Escape")
    page.get_by_role("button", name="1 handoff").click()
    expect(log).to_contain_text("Handoff to a fresh context")
    expect(page.locator(".notes")).to_contain_text("Level 2 has a filter.")
    page.keyboard.press("Home")
    expect(page.locator(".notes")).to_contain_text("Bombs may be harmless.")
    expect(page.locator(".notes")).not_to_contain_text("Light on a bomb")


def test_addresses_are_links_and_text_is_searched(page, address):
    page.goto(f"{address}#run=story&t={DEATH}")
    page.locator(".result").get_by_role("link", name="t1", exact=True).first.click()
    shows(page, "t1 f0")
    page.keyboard.press("/")
    page.keyboard.type("ZEBRA f")
    expect(page.locator(".hits mark")).to_have_text(["zebra f"])
    page.keyboard.press("Enter")
    expect(page.locator(".where")).to_contain_text(f"t{LEVEL_ONE} ")


def test_a_link_followed_just_before_the_url_is_rewritten_still_counts(page, address):
    page.goto(f"{address}#run=corridor&t=0")
    shows(page, "t0 f0")
    page.evaluate("""async () => {
        const { writePlace } = await import("./static/address.js");
        const [later, timers] = [setTimeout, []];
        window.setTimeout = (action) => timers.push(action);
        writePlace({ run: "corridor", t: 0 });
        window.setTimeout = later;
        location.hash = "run=corridor&t=2";
        timers[0]();
    }""")
    shows(page, "t2 f0")


def test_the_pointer_the_click_and_the_changes_on_a_wide_rgb_frame(page, address):
    page.goto(f"{address}#run=corridor&t=2")
    shows(page, "t2 f0")
    for _ in range(2):
        page.locator(".points i").hover()
        expect(page.locator(".readout")).to_contain_text(re.compile("cell 100,5.*#2850DC"))
        before = page.locator("canvas.frame").bounding_box()
        page.get_by_label("Zoom in").click()
        after = page.locator("canvas.frame").bounding_box()
        assert after["width"] == pytest.approx(2 * before["width"], rel=0.02)
        assert after["width"] == pytest.approx(3 * after["height"], rel=0.01)
    page.keyboard.press("c")
    expect(page.locator(".changed")).to_contain_text("1 of 120")
    veil = np.reshape(page.locator("canvas.veil").evaluate(PIXELS), (40, 120, 4))
    assert np.argwhere(veil[..., 3] == 0).tolist() == [[5, 100]]


def test_frames_that_change_size(page, tmp_path):
    with playing("py:tests.viewer.runs:Growing", tmp_path) as player:
        player.play(action="GROW")
    with serving([tmp_path], port=0) as address:
        page.goto(address)
        shows(page, "t0 f0")
        page.keyboard.press("c")
        page.keyboard.press("ArrowDown")
        assert_frame(page, tmp_path, 1, 0)
        expect(page.locator(".changed")).to_have_text("The frame changed size")
        page.locator(".log").get_by_role("link", name="t1", exact=True).first.click()
        expect(page.locator(".changed")).to_have_text("The frame changed size")
        page.keyboard.press("Home")
        shows(page, "t0 f0")
        expect(page.get_by_role("button", name="Changes")).to_have_attribute("aria-pressed", "true")
        page.keyboard.press("ArrowDown")
        shows(page, "t1 f0")
        page.keyboard.press("ArrowDown")
        expect(page.locator(".readout")).to_have_text("512\N{MULTIPLICATION SIGN}64")


def test_a_live_run_is_followed_until_the_reader_steps_back(page, tmp_path):
    with serving([tmp_path], port=0) as address:
        page.goto(f"{address}#all")
        expect(page.locator(".nothing")).to_contain_text("No run here yet")
        with playing(CORRIDOR, tmp_path / "live", max_actions=4) as player:
            expect(page.locator(".tile .state")).to_have_text("running")
            player.play(action="RIGHT")
            expect(page.locator(".tile img")).to_have_attribute("src", re.compile("frame/1/last"))
            page.locator(".tile").click()
            shows(page, "t1 f0")
            player.play(action="WAIT", ticks=3)
            shows(page, "t2 f2")
            player.write_guide(content="Written while watched.")
            expect(page.locator(".notes")).to_contain_text("Written while watched.")
            page.keyboard.press("ArrowLeft")
            shows(page, "t1 f0")
            player.play(action="RIGHT")
            expect(page.locator(".transport")).to_contain_text("t1 / 3")
            page.get_by_role("button", name="Live").click()
            player.play(action="RIGHT")
        assert_frame(page, tmp_path / "live", 4, 0)
        expect(page.locator(".state")).to_have_text("max actions")


def test_a_run_that_is_begun_again_in_its_folder_replaces_the_old_one(page, sweep, tmp_path):
    shutil.copytree(sweep / "story", tmp_path / "run")
    with serving([tmp_path], port=0) as address:
        page.goto(address)
        assert_frame(page, sweep / "story", 0, 0)
        shutil.rmtree(tmp_path / "run")
        expect(page.get_by_role("alert")).to_contain_text("It was moved or deleted")
        shutil.copytree(sweep / "corridor", tmp_path / "new")
        (tmp_path / "new").rename(tmp_path / "run")
        expect(page.locator(".transport")).to_contain_text("t0 / 3")
        assert_frame(page, sweep / "corridor", 0, 0)
        shutil.copytree(sweep / "corridor", tmp_path / "later")
        expect(page.get_by_label("Compare with")).to_contain_text("later")


def test_a_rewind_and_a_resume_are_told(page, tmp_path):
    def answer(request):
        if len(model.requests) == 2:
            raise ModelFault(Fault.CONTEXT_LIMIT, "too long")
        if len(model.requests) == 3:
            return calling("save_compact_checkpoint", working_memory="Go right.")
        return calling("play", action="RIGHT")

    model = Scripted(answer)
    with playing(CORRIDOR, tmp_path / "run", max_actions=2):
        pass
    run_loop(CORRIDOR, tmp_path / "run", model, max_actions=2).close()
    with serving([tmp_path], port=0) as address:
        page.goto(f"{address}#run=run&t=1")
        expect(page.locator(".notice.rewind")).to_contain_text("left out of the context")
        page.keyboard.press("Home")
        expect(page.locator(".notice")).to_have_text(["Ended: interrupted", "Resumed"])


def test_a_tool_s_own_picture_is_shown_and_the_game_is_named(page, tmp_path):
    with playing("demo:prism", tmp_path, tools=["find"]) as player:
        player.crop(region={"x": 64, "y": 64, "width": 128, "height": 64})
        [picture] = player.inspect(views=[{"handle": "pic1"}]).pictures
    with serving([tmp_path], port=0) as address:
        page.goto(address)
        image = page.locator(".call", has_text="inspect").get_by_alt_text("pic1")
        expect(image).to_have_js_property("naturalWidth", picture.width)
        expect(page.locator(".title")).to_contain_text("demo:prism")


def test_two_runs_are_aligned_by_level(page, address):
    page.goto(f"{address}#run=story")
    expect(page.get_by_label("Compare with").locator("option[value]")).to_have_count(2)
    page.get_by_label("Compare with").select_option("direct")
    shows(page, ["t0 f0", "t0 f0"])
    direct = LEVEL_ONE - len(defeat("prism")) - 1
    expect(page.locator(".level-tabs button").first).to_contain_text(f"{LEVEL_ONE} vs {direct}")
    page.get_by_role("button", name="Level 2").click()
    expect(page.locator(".where")).to_contain_text([f"t{LEVEL_ONE} ", f"t{direct} "])
    page.keyboard.press("ArrowRight")
    expect(page.locator(".where")).to_contain_text([f"t{LEVEL_ONE + 1} ", f"t{direct} "])
    page.keyboard.press("ArrowDown")
    expect(page.locator(".standing").last).to_have_text("Did not reach this level")


def assert_the_attack_is_text(page):
    expect(page.locator(".notes")).to_contain_text(ATTACK)
    expect(page.locator(".reply").last).to_contain_text(ATTACK)
    page.get_by_label("Search the run").fill("<script>")
    expect(page.locator(".hits a")).to_have_count(2)
    assert page.locator("body script, body img[src=x]").count() == 0
    assert page.evaluate("window.attacked") is None


def test_a_script_in_a_note_is_displayed_and_not_run(page, address):
    page.goto(f"{address}#run=story&t={DEATH}")
    assert_the_attack_is_text(page)


def test_the_exported_file_works_with_the_network_blocked(page, sweep, tmp_path):
    with Record(sweep / "story") as record:
        export_html(record, tmp_path / "run.html")
    page.context.set_offline(True)
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.goto((tmp_path / "run.html").as_uri())
    assert_frame(page, sweep / "story", 0, 0)
    expect(page.locator("canvas.frame")).to_have_css("image-rendering", "pixelated")
    for _ in range(DEATH):
        page.keyboard.press("ArrowRight")
    assert_frame(page, sweep / "story", DEATH, 0)
    expect(page.locator(".result img").first).to_have_js_property("naturalWidth", 512)
    assert_the_attack_is_text(page)
    page.keyboard.press("Escape")
    page.keyboard.press("End")
    expect(page.locator(".where")).to_contain_text(f"t{LAST} ")
    assert [url for url in asked if not url.startswith("data:")] == [page.url.partition("#")[0]]


def test_every_page_fits_a_phone_and_a_wrong_name_is_told(page, address):
    page.set_viewport_size({"width": 360, "height": 740})
    for place, part in (
        ("experiment", ".pill"),
        ("all", ".tile"),
        ("run=story&t=2", ".reply"),
        ("run=story&with=direct", ".pane"),
    ):
        page.goto(f"{address}#{place}")
        expect(page.locator(part).first).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.goto(f"{address}#run=story")
    expect(page.get_by_role("button", name="1 death")).to_be_in_viewport()
    with page.expect_response(re.compile("run=gone")):
        page.goto(f"{address}#run=gone")
    expect(page.get_by_role("alert")).to_contain_text("There is no run 'gone' here.")
