"""Choosing tools and back ends, with plug-ins installed as real distributions."""

import sys
from pathlib import Path

import numpy as np
import pytest

from framekeep import Backend, Capability, Source, Unavailable, UsageError
from framekeep.agent.presets import make_settings
from framekeep.agent.toolset import check_tools
from framekeep.inspect_tools.toolbox.registry import availability, choose
from framekeep.memory.schema import TOOLBOX
from framekeep.shared.messages import Picture
from tests.inspect_tools.toolbox.scenes import KEYS, value
from tests.players import playing

EXAMPLES = Path(__file__).parents[3] / "examples"
HERE = "tests.inspect_tools.toolbox.test_registry"


class Moody(Backend):
    works = True

    def check(self):
        if not Moody.works:
            raise Unavailable("Cheer it up.")


class Faulty(Capability):
    description = "Keeps a table, then goes wrong in the way that `turn` picks."
    arguments = Source
    backends = {"moody": Moody}  # noqa: RUF012

    def run(self, args):
        self.bench.keep_table([{"a": 1}], "nowhere")
        return [
            lambda: 1 / 0,
            lambda: sys.exit(3),
            lambda: [object()],
            lambda: [Picture("made up", 8, 8, {"file": "x.png"})],
            lambda: [self.bench.keep_picture(np.ones((8, 8, 3)), "floats")],
        ][args.turn]()


@pytest.fixture
def plugins(tmp_path, monkeypatch):
    (info := tmp_path / "site" / "extras-1.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Name: extras\nVersion: 1\n")
    (info / "entry_points.txt").write_text(
        "[framekeep.tools]\nedges = framekeep_edges:Edges\n"
        f"faulty = {HERE}:Faulty\nbroken = no_such_module:Tool\n"
        "[framekeep.backends]\nedges.canny = framekeep_edges:Canny\n"
    )
    monkeypatch.syspath_prepend(info.parent)
    monkeypatch.syspath_prepend(EXAMPLES)


def names(player):
    return [spec.name for spec in player.controller.tools]


@pytest.mark.parametrize("backend", ["filter", "canny"])
def test_the_example_plug_in_works_with_each_back_end(tmp_path, plugins, backend):
    if backend == "canny":
        pytest.importorskip("cv2", reason="install the vision extra")
    toolbox = {"edges": {"backend": backend}}
    with playing(KEYS, tmp_path / "run", tools="edges", toolbox=toolbox) as player:
        assert player.edges().pictures[0].label == "pic1"
        mask = value(player, "arr1")
        assert mask[40, 31:33].any() and not mask[150:200].any()
        assert player.record.get(TOOLBOX) == {
            "crop": "builtin",
            "artifacts": "builtin",
            "edges": backend,
        }


@pytest.mark.parametrize("way", range(5))
def test_a_faulty_plug_in_is_a_tool_error_that_keeps_nothing(tmp_path, plugins, way):
    with playing(KEYS, tmp_path / "run", tools="faulty") as player:
        result = player.faulty(turn=way)
        assert not result.ok and result.text.startswith("`faulty` failed: ")
        assert player.artifacts().text == "There are none yet."
        assert player.play(action="TAKE").ok


def test_the_preset_offers_what_works(tmp_path, plugins):
    with playing(KEYS, tmp_path / "run", preset="toolbox") as player:
        assert {"find", "edges"} <= set(names(player))
        assert not {"broken", "search", "ground"} & set(names(player))
    problems = availability(make_settings({}))
    assert not problems["find"] and "toolbox.search.url" in problems["search"]


def test_a_resumed_run_has_the_tools_that_it_began_with(tmp_path, plugins, monkeypatch):
    with playing(KEYS, tmp_path / "with", preset="toolbox") as player:
        assert "faulty" in names(player) and player.play(action="TAKE").ok
    monkeypatch.setattr(Moody, "works", False)
    with playing(KEYS, tmp_path / "without", preset="toolbox") as player:
        before = names(player)
        player.play(action="TAKE")
    with (
        pytest.raises(UsageError, match=r"began with a tool .*Cheer it up"),
        playing(KEYS, tmp_path / "with", preset="toolbox"),
    ):
        pass
    monkeypatch.setattr(Moody, "works", True)
    with playing(KEYS, tmp_path / "without", preset="toolbox") as player:
        assert names(player) == before and "faulty" not in before


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ({"tools": "fnd"}, "Did you mean find"),
        ({"toolbox": {"pyton": {}}}, "Did you mean python"),
        ({"tools": "search"}, "--set toolbox.search.url="),
        ({"tools": "auto", "toolbox": {"search": {"seconds": 5}}}, "--set toolbox.search.url="),
        ({"tools": "visit", "toolbox": {"visit": {"allow": "http://wiki.test/"}}}, "HOST:PORT"),
        ({"tools": "broken"}, "no_such_module"),
        ({"tools": "edges", "toolbox": {"edges": {"backend": "cany"}}}, "Did you mean canny"),
        ({"tools": "auto", "toolbox": {"python": {"second": 1}}}, "toolbox.python.seconds"),
    ],
)
def test_a_wrong_choice_names_the_fix(plugins, values, words):
    with pytest.raises(UsageError, match=words):
        check_tools(make_settings(values))


def test_a_missing_extra_is_named_before_a_run_is_made(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "rapidocr", None)
    with pytest.raises(UsageError, match=r'pip install "\.\[ocr\]"'):  # noqa: SIM117
        with playing(KEYS, tmp_path / "run", tools="ocr"):
            pass
    assert not (tmp_path / "run").exists()


def test_a_list_of_packages_may_have_spaces(sandbox):
    toolbox = {"python": {"packages": "rich, filelock,"}}
    *_, python = choose(make_settings({"tools": "python", "toolbox": toolbox}))
    assert python.backend.packages[-2:] == ["rich", "filelock"]
