"""Reading old frames, inspecting them, and storing large RGB ones."""

import io
import json
import random
import statistics
import time
from collections.abc import Callable, Sequence

import numpy as np
from PIL import Image

from benchmarks.plays import Play, play_through, scratch_folder, session
from framekeep.memory.record import Record
from framekeep.memory.recorder import Recorder
from framekeep.memory.schema import Header
from framekeep.models.replay import Replay
from framekeep.shared.game import Action, EnvSpec, Frame, Observation
from framekeep.shared.messages import ToolCall

READS = 200
INSPECTS = 8
RGB_FRAMES = 24


def measure(plays: Sequence[Play]) -> dict[str, float]:
    rng, reads, whole, crops = random.Random(0), [], [], []
    for play in plays:
        with scratch_folder() as out, session(play, out, reports=False) as game:
            play_through(game, Replay(play.actions))
            addresses = [(t.number, i) for t in game.recorder.turns() for i in range(t.frame_count)]
            with Record(out) as record:
                reads += [_seconds(record.frame, *rng.choice(addresses)) for _ in range(READS)]

            def inspect(region: dict[str, int] | None, game=game, addresses=addresses) -> None:
                chosen = rng.sample(addresses, 16)
                views = [{"turn": turn, "frame": index, "region": region} for turn, index in chosen]
                result = game.call(ToolCall("id", "inspect", json.dumps({"views": views})))
                if sum(bool(game.renderer.png(picture)) for picture in result.pictures) != 16:
                    raise SystemExit(result.text)

            whole += [_seconds(inspect, None) for _ in range(INSPECTS)]
            region = {"x": 100, "y": 100, "width": 256, "height": 256}
            crops += [_seconds(inspect, region) for _ in range(INSPECTS)]
    return {
        "a random old frame, mean ms": 1000 * statistics.mean(reads),
        "a random old frame, 99th percentile ms": 1000 * statistics.quantiles(reads, n=100)[-1],
        "inspect of 16 whole frames with PNGs, median ms": 1000 * statistics.median(whole),
        "inspect of 16 crops with rulers, median ms": 1000 * statistics.median(crops),
        **_rgb("flat colours", textured=False),
        **_rgb("scrolling texture", textured=True),
    }


def _seconds(function: Callable[..., object], *arguments: object) -> float:
    began = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - began


def _scene(textured: bool) -> list[Frame]:
    """Thirty sprites that move over a board of tiles, or over a smooth texture that scrolls."""
    rng = np.random.default_rng(0)
    tiles = Image.fromarray(rng.integers(0, 256, (8, 3), np.uint8)[rng.integers(0, 8, (18, 32))])
    smoothing = Image.Resampling.BICUBIC if textured else Image.Resampling.NEAREST
    ground = np.asarray(tiles.resize((1280, 720), smoothing))
    places, speeds = rng.integers(0, 680, (30, 2)), rng.integers(-9, 9, (30, 2))
    frames = []
    for step in range(RGB_FRAMES):
        frames.append(np.roll(ground, 4 * step * textured, axis=1))
        for y, x in (places + step * speeds) % 680:
            frames[-1][y : y + 32, x : x + 24] = (250, 200, 0)
    return frames


def _rgb(name: str, *, textured: bool) -> dict[str, float]:
    frames, pngs = _scene(textured), io.BytesIO()
    png_seconds = sum(_seconds(Image.fromarray(frame).save, pngs, "PNG") for frame in frames)
    with scratch_folder() as out:
        with Recorder.creating(out, Header("py:scene", EnvSpec("", []), {})):
            pass
        with Recorder.open(out) as recorder:
            turns = [(Action("GO"), "GO", Observation([frame])) for frame in frames]
            seconds = sum(_seconds(recorder.add_turn, *turn) for turn in turns)
            size = recorder.frame_bytes
    return {
        f"1280x720, {name}: ms to store": 1000 * seconds / RGB_FRAMES,
        f"1280x720, {name}: time as a share of PNG's": seconds / png_seconds,
        f"1280x720, {name}: size as a share of PNG's": size / pngs.tell(),
    }
