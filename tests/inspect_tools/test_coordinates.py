"""Every tool, result and ruler counts in the run's coordinates."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import framekeep
from framekeep.inspect_tools.render.canvas import Ink
from framekeep.inspect_tools.render.coordinates import Coordinates
from framekeep.inspect_tools.render.geometry import Box, Geometry
from framekeep.inspect_tools.render.recipes import RULER_LEFT, RULER_TOP
from framekeep.viewer.turns import describe_turn
from tests.games import CORRIDOR
from tests.players import playing

# The corridor is 120x40, shown at 480x160. After one RIGHT its red square is 10x10 at (10,15).
SQUARE = {
    "pixels": Box(40, 60, 40, 40),
    "cells": Box(10, 15, 10, 10),
    "thousandths": Box(83, 375, 83, 250),
}
LAST = {"pixels": (479, 159), "cells": (119, 39), "thousandths": (1000, 1000)}


@pytest.fixture(params=SQUARE)
def units(request):
    return request.param


@pytest.fixture
def player(tmp_path, units):
    with playing(CORRIDOR, tmp_path, coordinates=units, tools="find") as player:
        player.first = player.play(action="RIGHT")
        yield player


@given(st.integers(1, 1000), st.sampled_from(["cells", "thousandths"]), st.floats(0, 1))
def test_a_place_that_is_told_can_be_named_again(width, units, share):
    coordinates = Coordinates.of(Geometry.of((7, width), None), units)
    column = int(share * (width - 1))
    assert coordinates.column(coordinates.point(column, 0)[0]) == column
    told = coordinates.box(column, 2, 1, 3)
    assert coordinates.column(told.x) == column
    if width <= 400:
        assert coordinates.to_frame(told) == (column, 2, 1, 3)


def test_reports_and_history(player, units):
    x, y, width, height = SQUARE[units]
    said = f"{width}x{height} moved right {width} to {x},{y}"
    assert said in player.first.text
    assert said in player.history().text
    assert (units in player.controller.briefing()[-3]) == (units != "pixels")


def test_clicks_reach_the_last_pixel_and_no_further(player, units):
    x, y = LAST[units]
    assert player.play(action="PAINT", x=x, y=y).text.startswith(f"t2 PAINT({x},{y})")
    assert player.record.latest.action.args == {"x": 119, "y": 39}
    assert f"x runs from 0 to {x}" in player.play(action="PAINT", x=x + 1, y=y).text
    size = describe_turn(player.record, 2)["sizes"]["120x40"]
    assert size == (min(x + 1, 1000), min(y + 1, 1000))


def test_expectations(player, units):
    square = SQUARE[units]
    expect = {"colour": "DC2828", "x": square.x, "y": square.y}
    assert "Stopped" not in player.play(action="WAIT", expect=expect).text
    result = player.play(action="RIGHT", expect={"changed": False, "region": square._asdict()})
    assert f"the region {square} changed" in result.text


def test_read_pixels_reads_the_region_and_labels_points_inside_it(player, units):
    square = SQUARE[units]
    title, columns, *rows, _ = player.read_pixels(views=[{"region": square._asdict()}]).text.split(
        "\n"
    )
    assert title == f"t1 f0 {square}"
    assert [row.partition(": ")[2] for row in rows] == [" ".join("B" * 10)] * 10
    for column, x in enumerate(columns.partition("x=")[2].split(), 10):
        player.play(action="PAINT", x=int(x), y=0)
        assert player.record.latest.action.args["x"] == column


def test_crops_marks_and_rulers(player, units):
    square = SQUARE[units]
    views = [{"region": square._asdict()}, {"marks": {"boxes": [list(square)]}}]
    crop, marked = player.inspect(views=views).pictures
    assert crop.label == f"t1 f0 {square}"
    assert crop.recipe["region"] == [40, 60, 40, 40]
    assert np.allclose(marked.recipe["marks"]["boxes"], [[40, 60, 40, 40]], atol=1)
    ruler = player.pixels(crop)[RULER_TOP - 1, RULER_LEFT:]
    ticks = np.flatnonzero((ruler == Ink.TEXT.value).all(axis=1))
    values = {
        "pixels": range(40, 80, 8),
        "cells": np.arange(10, 20, 2) + 0.5,
        "thousandths": range(90, 166, 10),
    }
    assert np.allclose(square.x + ticks * square.width / 512, values[units], atol=0.3)


def test_the_toolbox_and_its_handles(player, units):
    square = SQUARE[units]
    row = "\n1 {} {} {} {} ".format(*square)
    found = player.find(colour="DC2828")
    assert row in found.text
    assert int(found.text.split(row)[1].split()[0]) == pytest.approx(square.area, rel=0.01)
    assert f"shows {square} of t1 f0" in player.crop(region=square._asdict()).text
    assert row in player.find(handle="pic2", colour="DC2828").text
    overlay = found.pictures[0].label
    assert f"shows {square} of t1 f0" in player.crop(handle=overlay, region=square._asdict()).text


def test_the_explorer_and_a_replay_click_alike_in_any_coordinates(tmp_path):
    def actions(name, **settings):
        framekeep.run("demo:prism", out=tmp_path / name, max_actions=6, **settings)
        with framekeep.open_run(tmp_path / name) as run:
            return [turn.action for turn in run.turns[1:]]

    explored = actions("pixels")
    assert len(explored) == 6
    for units in ("cells", "thousandths"):
        assert actions(units, coordinates=units) == explored
        replay = f"replay/{tmp_path / 'pixels'}"
        assert actions(f"{units}-again", coordinates=units, model=replay) == explored
