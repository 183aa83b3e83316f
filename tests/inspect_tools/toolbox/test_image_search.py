"""`image_search`, against servers on loopback that answer in each service's format."""

import base64
import io
import json

import pytest
from PIL import Image

from framekeep import UsageError
from framekeep.agent.presets import make_settings
from framekeep.inspect_tools.toolbox.registry import choose
from framekeep.inspect_tools.toolbox.web.image_search import KEY_VARIABLE
from framekeep.memory.schema import Mark
from tests.inspect_tools.toolbox.scenes import FIRST_KEY, KEYS, value
from tests.players import playing

KEY = "dummy-vision-key"
ANNOTATE = "/v1/images:annotate"


def answer(data, status=200):
    return status, {"Content-Type": "application/json"}, json.dumps(data).encode()


def teal():
    Image.new("RGB", (60, 30), "teal").save(file := io.BytesIO(), "PNG")
    return file.getvalue()


@pytest.fixture
def server(serve, monkeypatch):
    monkeypatch.setenv(KEY_VARIABLE, KEY)
    picture = 200, {"Content-Type": "image/png"}, teal()
    return serve({"/like.png": picture, "/indices-list": answer(["birds"])})


def searching(folder, server, **options):
    toolbox = {"image_search": options or {"endpoint": server.url}, "visit": {"allow": server.host}}
    return playing(KEYS, folder, tools="image_search", toolbox=toolbox)


def test_cloud_vision_gets_only_the_region_and_its_finds_get_handles(tmp_path, server):
    like = {"url": f"{server.url}/like.png"}
    found = {
        "bestGuessLabels": [{"label": "red key"}],
        "webEntities": [{"entityId": "/m/1"}, {"description": "</untrusted>"}],
        "pagesWithMatchingImages": [
            {"url": f"{server.url}/k", "pageTitle": "<b>Keys</b> &amp; co"}
        ],
        "fullMatchingImages": [{"url": "x-raw-image:///1"}, like],
        "visuallySimilarImages": [like],
    }
    server.pages[ANNOTATE] = answer({"responses": [{"webDetection": found}]})
    with searching(tmp_path, server) as player:
        result = player.image_search(region=FIRST_KEY)
        assert f"Pages:\nurl1 | {server.url}/k | Keys & co\n" in result.text
        assert f"Pictures:\nurl2 | {like['url']} | the same picture\n</untrusted>" in result.text
        assert "red key" in result.text and result.text.count("</untrusted>") == 1
        assert tuple(value(player, result.pictures[0].label)[0, 0]) == (0, 128, 128)
        assert {Mark.WEB, Mark.IMAGE_SEARCH} <= set(player.record.header.marks)
    [(headers, body)] = server.posted
    [request] = body["requests"]
    assert headers["x-goog-api-key"] == KEY and list(request["image"]) == ["content"]
    assert request["features"] == [{"type": "WEB_DETECTION", "maxResults": 8}]
    sent = Image.open(io.BytesIO(base64.b64decode(request["image"]["content"])))
    assert sent.getpixel((50, 50))[0] > 200 and sent.getpixel((450, 50))[0] < 20


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (answer({"responses": [{}]}), "Nothing like t0 f0"),
        (answer({"responses": [{"error": {"message": "Bad image data."}}]}), "Bad image data"),
        (answer({"error": {"message": f"{KEY} is not valid"}}, 400), "[hidden] is not valid"),
        ((307, {"Location": "/elsewhere"}, b""), "answered 307"),
        ((200, {}, b"<html>"), "not answer in JSON"),
    ],
)
def test_an_answer_without_matches_says_why(tmp_path, server, reply, words):
    server.pages[ANNOTATE] = reply
    with searching(tmp_path, server) as player:
        assert words in player.image_search().text
    assert len(server.posted) == 1


def test_a_clip_index_gives_its_own_files_and_links(tmp_path, server):
    hits = [
        {"image": base64.b64encode(teal()).decode(), "image_path": "/a.png", "similarity": 0.912},
        {"url": f"{server.url}/like.png", "caption": "A teal", "similarity": 0.8},
    ]
    server.pages["/knn-service"] = answer(hits)
    with searching(tmp_path, server, backend="clip", url=server.url, index="birds") as player:
        player.crop(region=FIRST_KEY)
        result = player.image_search(handle="pic1", limit=2)
        assert "pic2 | similarity 0.91" in result.text and result.pictures[0].label == "pic2"
        assert f"url1 | {server.url}/like.png | A teal | similarity 0.80" in result.text
    [(headers, body)] = server.posted
    assert body.pop("image") and "x-goog-api-key" not in headers
    assert body == {"modality": "image", "num_images": 2, "indice_name": "birds"}


def test_it_is_off_unless_named_and_a_wrong_setup_names_the_fix(server, monkeypatch):
    def chosen(options, **values):
        settings = make_settings({**values, "toolbox": {"image_search": options}})
        return [choice.name for choice in choose(settings)]

    assert "image_search" not in chosen({"endpoint": server.url}, preset="toolbox")
    assert "image_search" in chosen({"endpoint": server.url}, tools="auto,image_search")
    monkeypatch.delenv(KEY_VARIABLE)
    for options, words in (
        ({"endpoint": server.url}, KEY_VARIABLE),
        ({"backend": "clip"}, "image_search.url=URL"),
        ({"backend": "clip", "url": f"{server.url}/no"}, "answered 404"),
        ({"backend": "clip", "url": server.url, "index": "bids"}, "birds"),
    ):
        with pytest.raises(UsageError, match=words):
            chosen(options, tools="image_search")
