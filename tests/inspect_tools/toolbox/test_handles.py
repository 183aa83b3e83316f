import json

import numpy as np
import pytest

from framekeep.inspect_tools.render.renderer import Renderer
from framekeep.memory.artifacts import copy_artifacts
from framekeep.memory.record import Record
from tests.inspect_tools.toolbox.scenes import FIRST_KEY, KEYS, boxes, looking_at, region, value
from tests.players import playing


def count(player, table):
    return player.record._query(f"SELECT count(*) FROM {table}")[0][0]


def test_a_run_without_optional_tools_never_hears_of_handles(tmp_path):
    with playing(KEYS, tmp_path) as player:
        assert "handle" not in json.dumps([vars(spec) for spec in player.controller.tools])
        assert "unknown key" in player.inspect(views=[{"handle": "pic1"}]).text


def test_pixels_of_a_crop_are_labelled_in_the_originals_coordinates(keys):
    keys.crop(region=FIRST_KEY)
    text = keys.read_pixels(views=[{"handle": "pic1", "rows": 2, "columns": 2}]).text
    assert "at x=37 49 (x and y are in t0 f0)\nr0 y=37: " in text


def test_a_crop_is_inspected_and_read_by_its_handle(keys):
    result = keys.crop(region=FIRST_KEY)
    assert "pic1 = picture 513x513, by crop from t0 f0: shows 24x24 at (32,32)" in result.text
    [again] = keys.inspect(views=[{"handle": "pic1"}]).pictures
    assert np.array_equal(keys.pixels(again), keys.pixels(result.pictures[0]))
    assert tuple(keys.pixels(again)[0, 0]) == (0xE0, 0x20, 0x20)
    rows = keys.read_pixels(views=[{"handle": "pic1"}]).text.splitlines()[2:5]
    assert [row.partition(": ")[2] for row in rows] == ["1 1 0", "1 0 0", "1 1 1"]


def test_equal_data_is_stored_once_and_only_new_handles_are_described(keys):
    keys.crop(region=FIRST_KEY)
    assert keys.crop(region=FIRST_KEY).text == "[pic1]\nAs before: pic1"
    assert "pic2 = " in keys.crop(region=region(240, 80, 24, 24)).text
    assert (count(keys, "artifacts"), count(keys, "artifact_data")) == (2, 1)


def test_results_from_a_crop_of_a_crop_are_in_the_originals_coordinates(keys):
    keys.crop(region=region(200, 40, 256, 320))
    [inner] = keys.crop(handle="pic1", region=region(26, 26, 200, 200)).pictures
    assert "in the coordinates of t0 f0" in keys.find(handle=inner.label, colour="red").text
    assert boxes(value(keys, "tab1")) == [(240, 80, 24, 24)]
    assert value(keys, "arr1").shape == (512, 512)
    assert value(keys, "arr1")[80:104, 240:264].sum() == value(keys, "arr1").sum() == 6 * 64


def test_a_crop_of_a_shrunken_picture_keeps_all_its_detail(tmp_path):
    picture = np.zeros((400, 3136, 3), np.uint8)
    picture[101, 2001] = 255
    with looking_at(picture, tmp_path, tools="find") as player:
        player.crop(region=region(990, 40, 20, 20))
        assert np.array_equal(value(player, "pic1"), picture[80:120, 1980:2020])
        player.find(handle="pic1", colour="ffffff")
        assert boxes(value(player, "tab1")) == [(1000, 50, 1, 1)]


def test_the_list_is_paged(keys):
    for step in range(23):
        keys.crop(region=region(8 * step, 0, 8, 8))
    first = keys.artifacts().text.splitlines()
    assert first[0].startswith("pic23 = ") and first[20:] == ["3 older: use start=20."]
    rest = keys.artifacts(start=20).text.splitlines()
    assert [line.split()[0] for line in rest] == ["pic3", "pic2", "pic1"]
    assert keys.artifacts(kind="table").text == "There are none yet."


def test_a_reader_of_the_closed_run_draws_the_same_picture(tmp_path):
    with playing(KEYS, tmp_path, tools="find") as player:
        [overlay] = player.find(colour="red").pictures
        png = player.controller.renderer.png(overlay)
    with Record(tmp_path) as record:
        assert Renderer(record).png(overlay) == png


def test_a_copy_has_the_handles_up_to_a_turn_and_counts_on_from_them(keys, tmp_path_factory):
    keys.crop(region=FIRST_KEY)
    keys.play(action="TAKE")
    keys.find(colour="red")
    with playing(KEYS, tmp_path_factory.mktemp("fork"), tools="find") as fork:
        copy_artifacts(keys.record, fork.record, 0)
        assert np.array_equal(value(fork, "pic1"), value(keys, "pic1"))
        assert count(fork, "artifact_data") == 1
        assert fork.find(colour="blue").pictures[0].label == "pic2"


@pytest.mark.parametrize(
    ("view", "words"),
    [
        ({"handle": "pic9"}, "no handle 'pic9'"),
        ({"handle": "tab1"}, "handle of a picture"),
        ({"handle": "pic1", "turn": 0}, "either `handle`"),
        ({"handle": "pic1", "show": "changes"}, "single picture"),
    ],
)
def test_a_wrong_handle_is_explained(keys, view, words):
    keys.find(colour="red")
    result = keys.inspect(views=[view])
    assert not result.ok and words in result.text


@pytest.mark.parametrize(
    ("units", "part"),
    [
        ("pixels", (192, 64, 128, 128)),
        ("cells", (24, 8, 16, 16)),
        ("thousandths", (375, 125, 250, 250)),
    ],
)
def test_a_box_found_in_a_crop_is_passed_back_as_it_is(tmp_path, units, part):
    with playing(KEYS, tmp_path, tools="find", coordinates=units) as player:
        player.crop(region=region(*part))
        player.find(handle="pic1", colour="red")
        [box] = boxes(value(player, "tab1"))
        for handle in ("pic1", "pic2"):  # The crop and its overlay.
            [marked] = player.inspect(
                views=[{"handle": handle, "marks": {"boxes": [box]}}]
            ).pictures
            [drawn] = marked.recipe["marks"]["boxes"]
            assert np.allclose(drawn, (192, 64, 96, 96), atol=4)
            [cut] = player.crop(handle=handle, region=region(*box)).pictures
            place = player.controller.renderer.screens.get(handle=cut.label).origin.box
            assert np.allclose(place, (240, 80, 24, 24), atol=1)
