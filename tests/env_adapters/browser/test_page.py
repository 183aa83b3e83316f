"""The stepped clock and the input, in one real Chromium that loads a small page for each test."""

import time

import numpy as np
import pytest
from PIL import Image

from framekeep.env_adapters.browser.chromium import BrowserOptions
from framekeep.env_adapters.browser.controls import USUAL_KEYS, Controls, perform
from framekeep.env_adapters.browser.page import GamePage
from framekeep.shared.game import Action

CONTROLS = Controls(USUAL_KEYS, mouse=True, hold=0.05, key_holds={"Space": 0.1})
LOGGER = """<body style="height: 2000px"><script>
  log = []; tick = 0;
  (function count() { requestAnimationFrame(() => { tick++; count(); }); })();
  for (const type of ["keydown", "keyup"])
    addEventListener(type, e => log.push([type, e.key, tick]));
  for (const type of ["mousedown", "mouseup", "mousemove"])
    addEventListener(type, e => log.push([type, e.clientX, e.clientY, e.buttons, tick]));
</script>"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    (folder / "index.html").write_text("")
    return folder


@pytest.fixture(scope="module")
def browser(chromium, folder):
    page = GamePage(folder, BrowserOptions(), (200, 100))
    page.open("index.html", seed=7)
    yield page
    page.close()


@pytest.fixture
def show(browser, folder):
    def show(html):
        (folder / "index.html").write_text(f"<!doctype html>{html}")
        browser.load("index.html")
        return browser

    return show


def test_time_passes_only_when_stepped(show):
    page = show("""<script>
      drawn = 0; beats = 0; began = Date.now();
      (function draw() { requestAnimationFrame(() => { drawn++; draw(); }); })();
      setInterval(() => beats++, 99);
    </script>""")
    clocks = "[drawn, beats, Math.round(performance.now()), new Date() - began]"
    time.sleep(0.25)
    assert page.evaluate(clocks) == [0, 0, 0, 0]
    page.advance(60)
    assert page.evaluate(clocks) == [60, 10, 1000, 1000]
    assert page.evaluate("new Date(2001, 1, 3).toISOString()") == "2001-02-03T00:00:00.000Z"


def test_timers_keep_a_browsers_order_and_survive_errors(show):
    page = show("""<script>
      log = [];
      setTimeout(() => log.push("late"), 10);
      setTimeout(() => { throw new Error("broken timer"); }, 1);
      setTimeout((word) => Promise.resolve().then(() => log.push(word)), 2, "promise");
      setTimeout("log.push('text')", 2);
      clearTimeout(setTimeout(() => log.push("cancelled"), 3));
      cancelAnimationFrame(requestAnimationFrame(() => log.push("cancelled")));
      (function forever() { setTimeout(forever, 0); })();
    </script>""")
    page.advance(1)
    assert page.evaluate("log") == ["promise", "text", "late"]
    assert "broken timer" in page.details["page_problems"]


def test_every_load_draws_the_same_random_numbers(show):
    draw = "[Math.random(), Math.random(), ...crypto.getRandomValues(new Uint32Array(2))]"
    first = show("").evaluate(draw)
    assert len(set(first)) == 4
    assert show("").evaluate(draw) == first


def test_css_animations_follow_the_game_clock(show):
    page = show("""<style>
      body { margin: 0 } div { width: 10px; height: 50px; background: black }
      #slides { animation: slide 1s linear infinite } @keyframes slide { to { translate: 120px } }
      #grows { transition: width 0.5s linear }
    </style><div id="slides"></div><div id="grows"></div><script>
      ended = null;
      onkeydown = () => (grows.style.width = "70px");
      ontransitionend = () => (ended = Math.round(performance.now()));
    </script>""")
    page.key("a", down=True)
    page.key("a", down=False)
    time.sleep(0.2)
    page.advance(15)
    time.sleep(0.2)
    black = page.screenshot()[:, :, 0] < 128
    assert np.flatnonzero(black[10]).tolist() == list(range(30, 40))
    assert black[60].sum() == 40
    page.advance(20)
    assert page.evaluate("ended") in (500, 517)


def test_loading_takes_no_game_time(show, folder):
    (folder / "level.json").write_text("[1]")
    (folder / "more.js").write_text("seen.script = performance.now()")
    Image.new("RGB", (900, 900)).save(folder / "tiles.png")
    page = show("""<script>
      seen = {};
      setTimeout(() => {
        const note = (what) => () => (seen[what] = performance.now());
        fetch("level.json").then((reply) => reply.json()).then(note("fetch"));
        Object.assign(new Image(), { onload: note("image"), src: "tiles.png" });
        const request = Object.assign(new XMLHttpRequest(), { onload: note("request") });
        request.open("GET", "level.json");
        request.send();
        document.head.append(Object.assign(document.createElement("script"), { src: "more.js" }));
      }, 40);
    </script>""")
    page.advance(12)
    assert page.evaluate("seen") == dict.fromkeys(["fetch", "image", "request", "script"], 50)


def test_webgl_drawn_once_stays_in_the_picture(show):
    page = show("""<body style="margin: 0"><canvas></canvas><script>
      const gl = document.querySelector("canvas").getContext("webgl2");
      gl.clearColor(0, 0, 1, 1);
      gl.clear(gl.COLOR_BUFFER_BIT);
    </script>""")
    page.advance(2)
    assert page.screenshot()[50, 50].tolist() == [0, 0, 255]


def test_a_page_may_reload_itself_or_ask_questions(show):
    page = show("""<script>
      sessionStorage.loads = Number(sessionStorage.loads ?? 0) + 1;
      alert("Ready?");
      onkeydown = () => location.reload();
      if (sessionStorage.loads === "1") setTimeout(() => location.reload(), 30);
    </script>""")
    page.advance(6)
    assert page.evaluate("[sessionStorage.loads, performance.now()]") == ["2", 0]
    page.key("r", down=True)
    page.advance(6)
    page.key("r", down=False)
    assert page.evaluate("[sessionStorage.loads, performance.now()]") == ["3", 100]


def test_a_frame_made_by_a_script_runs_on_the_same_clock(show, folder):
    (folder / "inner.html").write_text("<script>setInterval(() => top.beats++, 49)</script>")
    page = show("""<body><script>
      beats = 0;
      const frame = Object.assign(document.createElement("iframe"), { src: "inner.html" });
      document.body.append(frame);
      frame.contentWindow.focus();
    </script>""")
    page.advance(12)
    assert page.evaluate("beats") == 4


def test_a_second_window_is_closed_and_play_goes_on(show):
    page = show(LOGGER + "<script>onclick = () => (other = open('/none'))</script>")
    perform(page, Action("click", {"x": 5, "y": 5}), CONTROLS)
    perform(page, Action("press_key", {"key": "a"}), CONTROLS)
    assert page.evaluate("log.at(-1)[1]") == "a"
    assert (
        page.evaluate("async () => { while (!other.closed) await __framekeep.nextPaint(); }")
        is None
    )


@pytest.mark.parametrize(
    ("name", "args", "events"),
    [
        ("press_key", {"key": "Space"}, [["keydown", " ", 0], ["keyup", " ", 6]]),
        (
            "press_keys",
            {"keys": ["w", "ArrowUp"], "duration": 0.25},
            [
                ["keydown", "w", 0],
                ["keydown", "ArrowUp", 0],
                ["keyup", "ArrowUp", 15],
                ["keyup", "w", 15],
            ],
        ),
        (
            "type",
            {"text": "A", "press_enter": True},
            [
                ["keydown", "A", 0],
                ["keyup", "A", 2],
                ["keydown", "Enter", 3],
                ["keyup", "Enter", 5],
            ],
        ),
        (
            "click_hold",
            {"x": 199, "y": 99, "button": "right", "duration": 0.1},
            [
                ["mousemove", 199, 99, 0, 0],
                ["mousedown", 199, 99, 2, 0],
                ["mouseup", 199, 99, 0, 6],
            ],
        ),
        (
            "drag",
            {"x1": 10, "y1": 10, "x2": 50, "y2": 30, "duration": 0.033},
            [
                ["mousemove", 10, 10, 0, 0],
                ["mousedown", 10, 10, 1, 0],
                ["mousemove", 30, 20, 1, 1],
                ["mousemove", 50, 30, 1, 2],
                ["mouseup", 50, 30, 0, 3],
            ],
        ),
        (
            "mouse_move",
            {"x": 9, "y": 8, "from_x": 1, "from_y": 2},
            [["mousemove", 1, 2, 0, 0], ["mousemove", 9, 8, 0, 0]],
        ),
    ],
)
def test_input_arrives_on_the_right_tick(show, name, args, events):
    page = show(LOGGER)
    perform(page, Action(name, args), CONTROLS)
    assert page.evaluate("log") == events


def test_the_wheel_has_scrolled_before_time_passes(show):
    page = show(LOGGER + "<script>requestAnimationFrame(() => (first = scrollY))</script>")
    perform(page, Action("scroll", {"delta_y": 120}), CONTROLS)
    assert page.evaluate("first") == 120


def test_frames_are_taken_every_tenth_of_a_second(show):
    page = show("""<script>
      (function draw(now) {
        document.documentElement.style.background = `rgb(${now / 10} 0 0)`;
        requestAnimationFrame(draw);
      })(0);
    </script>""")
    frames = perform(page, Action("wait", {"duration": 0.35}), CONTROLS)
    assert [frame[0, 0, 0] for frame in frames] == [10, 20, 30, 35]
    assert frames[0].shape == (100, 200, 3)
