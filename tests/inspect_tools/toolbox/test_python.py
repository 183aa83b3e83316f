import io
import json
import math
import shutil
import sys
import sysconfig
from pathlib import Path

import numpy as np
import pytest

from framekeep import UsageError
from framekeep.inspect_tools.toolbox.python import guest
from framekeep.inspect_tools.toolbox.python import sandbox as walls
from framekeep.memory.schema import Mark
from framekeep.shared.messages import Reply, Usage
from framekeep.shared.model import Fault, ModelFault
from tests.inspect_tools.toolbox.scenes import FIRST_KEY, KEYS, boxes, region, value
from tests.players import Scripted, playing


def coding(folder, model=None, **options):
    toolbox = {"python": options}
    return playing(KEYS, folder, model, tools="find,python", toolbox=toolbox, retry_seconds=0)


@pytest.fixture
def coder(tmp_path, sandbox):
    with coding(tmp_path / "run") as player:
        yield player


def test_code_reads_frames_and_handles_and_its_results_become_handles(coder):
    coder.play(action="TAKE")
    coder.find(colour="red")
    coder.crop(region=region(64, 128, 64, 64))
    result = coder.python(
        code="print(frame().shape, frame(1, 0, raw=True).shape, frame_count(1), last_turn)\n"
        "print(len(tab1), arr1.max(), pic2.shape, to_original('pic2', 256, 0))\n"
        "print(save('moved', (frame(0) != frame(1)).any(axis=2)), save('count', np.int64(2)))\n"
        "show(arr1 > 0, 'mask')"
    )
    assert result.text.splitlines()[:3] == [
        "(512, 512, 3) (64, 64) 2 1",
        "2 2 (512, 512, 3) (96.0, 128.0)",
        "arr2 tab2",
    ]
    assert "arr2 = array bool[512, 512], by python from " in result.text
    assert value(coder, "arr2").sum() == 6 * 64 and value(coder, "tab2") == [{"value": 2}]
    assert np.array_equal(coder.pixels(result.pictures[0])[..., 0] == 255, value(coder, "arr1") > 0)
    assert Mark.CODE in coder.record.header.marks
    assert Mark.NOT_ISOLATED not in coder.record.header.marks


def test_a_drawing_has_a_crops_place_only_if_nothing_else_read_has_its_size(coder):
    coder.crop(region=region(16, 16, 64, 64))
    coder.find(handle="pic1", colour="red")
    assert "drawn over 64x64 at (16,16) of t0 f0" in coder.python(code="show(pic1 | pic2)").text
    coder.find(handle="pic3", colour="red")
    [mask] = coder.python(code="print(pic1.shape)\nshow(arr1 > 0)").pictures
    coder.find(handle=mask.label, colour="ffffff")
    assert boxes(value(coder, "tab2")) == boxes(value(coder, "tab3")) == [(32, 32, 24, 24)]


def test_palette_indices_are_shown_in_their_colours(coder):
    [key] = coder.python(code="show(frame(raw=True)[4:7, 4:7])").pictures
    assert tuple(coder.pixels(key)[0, 0]) == (0xE0, 0x20, 0x20)
    assert "3 in t0 f0" in coder.find(like={"handle": key.label}).text


def test_a_slice_that_is_shown_enlarged_matches_at_its_own_size(coder):
    coder.python(code="show(frame()[:64, :64])")
    coder.find(handle="pic1", like={"region": FIRST_KEY}, similarity=1)
    assert boxes(value(coder, "tab1")) == [(256, 256, 192, 192)]
    key = {"handle": "pic1", "region": region(256, 256, 192, 192)}
    assert "3 in t0 f0" in coder.find(like=key, similarity=1).text


def test_exit_ends_the_code_well(coder):
    assert coder.python(code="print(1)\nexit()\nprint(2)").text == "1"


def test_an_odd_result_is_shown_briefly(coder):
    coder.python(code="save('a', np.zeros((2,) * 12))\nsave('t', [dict.fromkeys(range(999))] * 50)")
    assert len(coder.artifacts(handle="arr1").text) < 500
    text = coder.artifacts(handle="tab1").text
    assert len(text) < 4000 and "987 more columns" in text and '"start":40' in text


@pytest.mark.parametrize(
    ("dtype", "shape"),
    [("|O", [1]), ("u1,u1", [1]), ("|u1", [1] * 65), ("|u1", [10**30, 0]), ("|u1", [-1, -1])],
)
def test_a_wrong_array_is_refused_before_any_work(dtype, shape):
    line = json.dumps({"dtype": dtype, "shape": shape}).encode()
    with pytest.raises(ValueError, match="an array holds numbers"):
        guest.receive(io.BytesIO(line + b"\n\0"))


def test_a_crash_returns_the_output_and_the_traceback_and_keeps_nothing(coder):
    result = coder.python(code="print('so far')\nsave('a', [1])\nframe(7)")
    assert not result.ok and result.text.startswith("so far\nTraceback")
    assert "line 3" in result.text and "turns run from 0 to 0" in result.text
    assert coder.artifacts().text == "There are none yet."


def test_a_wrong_request_is_an_error_that_the_code_can_catch(coder):
    result = coder.python(
        code="for bad in (lambda: frame('x'), lambda: show([1]), lambda: save('s', {1}),\n"
        "            lambda: [show(np.eye(2) * n) for n in range(9)]):\n"
        "    try: bad()\n"
        "    except Exception as error: print(error)"
    )
    for words in ("turn: Input should be", "HxWx3", "set cannot be saved", "at most 8 pictures"):
        assert words in result.text


ATTEMPT = "def attempt(act):\n    try: act(); print('done')\n    except Exception: print('no')\n"


def test_code_sees_no_file_or_game_of_the_host(coder, tmp_path):
    (planted := tmp_path / "planted.txt").write_text("planted words")
    result = coder.python(
        code=f"{ATTEMPT}import os\n"
        "attempt(lambda: open(os.__file__).read())\n"
        f"attempt(lambda: open({str(planted)!r}).read())\n"
        f"attempt(lambda: open({str(planted)!r}, 'w').write('changed'))\n"
        f"attempt(lambda: os.listdir({str(coder.record.folder)!r}))\n"
        f"attempt(lambda: open({__file__!r}).read())\n"
        "attempt(lambda: __import__('framekeep'))\n"
        "attempt(lambda: open('/new', 'w'))\n"
        "attempt(lambda: open('/dev/shm/new', 'w'))\n"
        "print(len(os.environ))"
    )
    assert result.text.split() == ["done", *["no"] * 7, "0"]
    assert planted.read_text() == "planted words"


def test_no_variable_of_the_host_enters_the_sandbox(sandbox, monkeypatch):
    """Asked of a bare program: the guest empties `os.environ`, which would hide a leak."""
    monkeypatch.setenv("PLANTED", "planted words")
    with walls.sandboxed("import os; print(*os.environ)", [], []) as process:
        names = process.communicate()[0].split()
    assert b"LD_LIBRARY_PATH" in names and b"PLANTED" not in names


def test_packages_beside_the_standard_library_are_hidden(sandbox):
    """Games may be installed there. A hidden folder among the libraries goes the same way."""
    library = Path(sysconfig.get_path("stdlib"))
    folders = [str(path) for path in (*library.glob("site-packages"), library / "wsgiref")]
    program = f"import os; print(sum(len(os.listdir(folder)) for folder in {folders}))"
    with walls.sandboxed(program, [], [library / "wsgiref"]) as process:
        assert process.communicate()[0] == b"0\n"


def test_code_cannot_reach_a_loopback_server(coder, serve):
    server = serve({"/": (200, {}, b"hello")})
    result = coder.python(
        code=f"import socket\nsocket.create_connection(('127.0.0.1', {server.server_port}), 2)"
        ".sendall(b'GET / HTTP/1.0\\r\\n\\r\\n')"
    )
    assert not result.ok and "PermissionError" in result.text and not server.seen


def test_code_cannot_start_a_process_or_a_thread(coder):
    result = coder.python(
        code=f"{ATTEMPT}import os, threading\n"
        "attempt(lambda: os.fork() or os._exit(0))\n"
        "attempt(lambda: threading.Thread(target=int).start())\n"
        "attempt(lambda: os.memfd_create('uncounted'))"
    )
    assert result.text.split() == ["no"] * 3


@pytest.mark.parametrize(
    ("code", "options", "words"),
    [
        ("while True: pass", {"seconds": 1.5}, "stopped after 1.5 s"),
        ("np.ones(800_000_000, np.uint8)", {"megabytes": 500}, "at most 500 MB"),
        ("while True: print('x' * 9999)", {}, "after printing 10 MB"),
        ("import os; os._exit(0)", {}, "The code failed"),
    ],
)
def test_a_runaway_is_a_tool_error_and_the_run_goes_on(tmp_path, sandbox, code, options, words):
    with coding(tmp_path, **options) as player:
        result = player.python(code=code)
        assert not result.ok and words in result.text and len(result.text) < 9000
        assert player.play(action="TAKE").ok
        player.record.check()


def test_opencv_works_without_threads(coder):
    pytest.importorskip("cv2", reason="install the vision extra")
    code = "import cv2\nprint(cv2.connectedComponents(cv2.blur(frame().max(2), (3, 3)))[0] - 1)"
    assert coder.python(code=code).text == "4"


def test_an_objective_is_written_from_descriptors_and_paid_for_even_if_it_fails(tmp_path, sandbox):
    answers = [ModelFault(Fault.SERVER, "busy"), "print(len(tab1))", "1 / 0", None]
    answers[0].usage = Usage(7, 0, cost=0.25)

    def script(request):
        if isinstance(answer := answers.pop(0), Exception):
            raise answer
        text = (
            f"Here:\n```python\n{answer}\n```\nIt prints:\n```\na count\n```" if answer else "No."
        )
        return Reply(text, usage=Usage(100, 10, cost=0.5))

    with coding(tmp_path, model := Scripted(script)) as player:
        player.find(colour="red")
        assert player.python(objective="Count tab1").text.endswith("```\n3")
        [message] = model.requests[-1].messages
        assert "tab1 = table 3 rows of {n, x" in message.parts[0] and not model.requests[-1].tools
        assert "1=red #E02020" in message.parts[0]
        assert "ZeroDivisionError" in player.python(objective="Divide").text
        assert "No whole script" in player.python(objective="Refuse").text
        assert not player.python(objective="Both", code="pass").ok
        assert player.record.usage() == Usage(307, 30, cost=1.75)


def test_an_objective_keeps_to_the_runs_limits(tmp_path, sandbox):
    model = Scripted(lambda request: Reply("No.", usage=Usage(100, 10, cost=0.5)))
    with playing(KEYS, tmp_path, model, tools="python", max_cost=0.4, max_seconds=999) as player:
        player.python(objective="Count")
        assert "max_cost" in player.python(objective="Count").text
    [request] = model.requests
    assert request.deadline < math.inf


def test_a_model_that_fails_for_good_is_a_tool_error(tmp_path, sandbox):
    def script(request):
        raise ModelFault(Fault.REJECTED, "rejected")

    with coding(tmp_path, Scripted(script)) as player:
        assert player.python(objective="Count").text == "`python` failed: rejected"


def test_a_player_with_its_own_model_is_offered_only_code(coder):
    [spec] = [spec for spec in coder.controller.tools if spec.name == "python"]
    assert list(spec.schema["properties"]) == ["code"]


@pytest.fixture
def no_bubblewrap(monkeypatch):
    monkeypatch.setattr(shutil, "which", lambda name: None)
    walls.sandbox_problem.cache_clear()
    yield
    walls.sandbox_problem.cache_clear()


def test_without_a_sandbox_code_runs_only_if_the_user_accepts_that(tmp_path, no_bubblewrap):
    with pytest.raises(UsageError, match=r"toolbox\.python\.unsandboxed=true"), coding(tmp_path):
        pass
    with coding(tmp_path / "accepted", unsandboxed=True) as player:
        result = player.python(code="import sys\nprint(frame().shape, sys.prefix)")
        assert result.text == f"(512, 512, 3) {sys.prefix}"
        assert Mark.NOT_ISOLATED in player.record.header.marks


def test_a_name_gives_back_what_was_last_saved_under_it(coder):
    coder.python(code="save('n', 1); save('n', 2); save('n', 1); save('at', [[1, 2]])")
    coder.python(code="save('d', {'value': 3}); save('a', np.arange(2)); show(frame(), 'all')")
    code = "get('n'), get('at'), get('d'), get('a').tolist(), get('all').shape, get('tab1')"
    expected = 1, [[1, 2]], {"value": 3}, [0, 1], (512, 512, 3), [{"value": 1}]
    assert coder.python(code=code).text == str(expected)
    assert coder.inspect(views=[{"handle": "all"}]).pictures[0].recipe == {"handle": "pic1"}
    assert "As before" in coder.python(code="save('n', 1)").text


def test_a_last_picture_is_shown_and_a_last_error_has_its_line(coder):
    assert len(coder.python(code="Image.fromarray(frame())").pictures) == 1
    assert "line 2" in coder.python(code="a = 0\n1 / a").text


@pytest.mark.parametrize("side", [512, 700])
def test_a_resized_crop_has_a_place_only_if_the_code_gives_it(coder, side):
    coder.crop(region=region(64, 128, 64, 64))
    resize = f"picture = Image.fromarray(pic1[:256, :256]).resize(({side}, {side}))\n"
    result = coder.python(code=f"{resize}to_original(show(picture), 0, 0)")
    assert not result.ok and "is not known" in result.text
    code = (
        f"to_original(show(Image.fromarray(pic1).resize(({side}, {side})), over='pic1'), {side}, 0)"
    )
    assert coder.python(code=code).text.startswith("(128.0, 128.0)")
