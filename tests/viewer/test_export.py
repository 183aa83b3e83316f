"""`framekeep export` to gif, png and html."""

import numpy as np
import pytest
from PIL import Image, ImageSequence
from typer.testing import CliRunner

from framekeep.cli import turn_counter
from framekeep.cli.app import make_app
from framekeep.inspect_tools.render.renderer import Renderer
from framekeep.memory.record import Record
from framekeep.shared.errors import UsageError
from framekeep.viewer import offline
from tests.players import playing


def export(*arguments):
    line = ["export", *map(str, arguments)]
    assert CliRunner().invoke(make_app(line), line, catch_exceptions=False).exit_code == 0


def rgb(image):
    return np.asarray(image.convert("RGB"))


def pictures(folder, first=0, last=99):
    """Each frame as the player would be shown it."""
    with Record(folder) as record:
        renderer = Renderer(record)
        return [
            rgb(renderer.draw(renderer.screens.get(turn.number, index).picture))
            for turn in record.turns(first, last)
            for index in range(turn.frame_count)
        ]


@pytest.mark.parametrize("name", ["glacier", "corridor"])
def test_gif_and_png_hold_every_frame_exactly(sweep, tmp_path, name):
    export(sweep / name, "--to", tmp_path / "new/run.gif")
    export(sweep / name, "--format", "png", "--to", tmp_path / "frames", "--turns", "1-2")
    with Image.open(tmp_path / "new/run.gif") as gif:
        assert gif.info["loop"] == 0
        assert np.array_equal([rgb(f) for f in ImageSequence.Iterator(gif)], pictures(sweep / name))
    files = sorted((tmp_path / "frames").iterdir())
    assert files[0].name == "t000001-f0000.png"
    assert np.array_equal([rgb(Image.open(file)) for file in files], pictures(sweep / name, 1, 2))


def test_a_gif_fits_frames_of_other_sizes(tmp_path):
    with playing("py:tests.viewer.runs:Growing", tmp_path) as player:
        player.play(action="GROW")
    export(tmp_path, "--format", "gif", "--to", tmp_path / "run.gif")
    with Image.open(tmp_path / "run.gif") as gif:
        frames = [rgb(frame) for frame in ImageSequence.Iterator(gif)]
    assert [(f[256, 256, 0], f[0, 256, 0]) for f in frames] == [(40, 40), (32, 0), (128, 0)]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--to", "a.gif", "--turns", "2-9"], "within 0-3"),
        (["--to", "a.gif", "--turns", "2-1"], "within 0-3"),
        (["--to", "a.html", "--turns", "1-2"], "Leave --turns out"),
        (["--to", "a.png"], "--format png"),
        (["--to", "run.sqlite", "--format", "gif"], "a run's database"),
        (["--to", ".", "--format", "html"], "Cannot write"),
        (["--to", ".", "--format", "png"], "holds exported frames"),
    ],
)
def test_wrong_calls_write_nothing(sweep, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "t000000-f0000.png").touch()
    with pytest.raises(UsageError, match=message):
        export(sweep / "corridor", *arguments)
    assert [file.stat().st_size for file in tmp_path.iterdir()] == [0]


def test_an_export_that_takes_long_tells_how_far_it_is(sweep, tmp_path, monkeypatch):
    monkeypatch.setattr(turn_counter, "_LOG_SECONDS", 0)
    line = ["export", str(sweep / "corridor"), "--to", str(tmp_path / "run.html")]
    told = CliRunner().invoke(make_app(line), line).stderr
    assert told.splitlines() == [f"Exporting turn {turn} of 3" for turn in range(4)]


def test_a_run_too_large_for_one_page_is_refused(sweep, tmp_path, monkeypatch):
    monkeypatch.setattr(offline, "MAX_BYTES", 20_000)
    with pytest.raises(UsageError, match="too much for one page"):
        export(sweep / "story", "--to", tmp_path / "run.html")
    assert not list(tmp_path.iterdir())
