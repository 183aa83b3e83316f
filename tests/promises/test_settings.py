"""The settings of a run, a sweep, each kind of environment and each optional tool."""

import json

import pytest

import framekeep
from tests.models.server import MODELS, Failure, Server
from tests.promises.command import command
from tests.promises.released import assert_kept, promised

# A line is `PRESET KEY=JSON`.
PRESETS = {}
for line in promised("presets"):
    preset, _, assignment = line.partition(" ")
    PRESETS.setdefault(preset, []).append(assignment)

BROWSER = "chromium=null libraries=~/libraries routes={} allow_hosts=[] timeout=60"
ENV_SETTINGS = {
    "demo:prism": "render=3d",
    "arc:none": "render=2d mode=offline tags=a,b source_url=null reasoning=true "
    "requests_per_minute=600 timeout_seconds=60 idle_seconds=600",
    "gym:None-v0": "hold=4 max_change=1 names=a,b objective=Win show_reward=true kwargs={}",
    "pygame:none.py": "objective=Win score=SCORE keys=up,down mouse=false seconds=0.2 "
    "frame_ms=16 timeout=30 replayable=false",
    "web:none": f"{BROWSER} page=index.html width=640 height=480 objective=Win keys=Space "
    "mouse=false hold=0.2 warm_up=0.5 score=points won=won lost=lost replayable=false",
    "gameworld:none": f"{BROWSER} steps=10",
    "gamestore:none": BROWSER,
    "image:none.png": "question=Why answer=B",
    "babyvision:none": "",
}
TOOL_SETTINGS = {
    "ground": 'model="" device=cpu',
    "depth": 'model="" device=cpu',
    "search": 'url="" seconds=20',
    "visit": "allow=a,b seconds=20",
    "python": "seconds=30 megabytes=2000 packages=numpy unsandboxed=false",
}

# Release 0.2.0.
REAL_TIME = " realtime=true max_wait=5 hold_keys=true"
ENV_SETTINGS["pygame:none.py"] += REAL_TIME
ENV_SETTINGS["web:none"] += REAL_TIME
ENV_SETTINGS["gym:None-v0"] += (
    f"{REAL_TIME} step_rate=10 rest_action=a min_confidence=0.5 show_steps=true "
    "second_view.azimuth=90 second_view.elevation=-10 second_view.distance=1"
)
ENV_SETTINGS |= {"novel:7": "render=3d", "questions:none.csv": ""}
TOOL_SETTINGS["image_search"] = "endpoint=http://127.0.0.1:9 seconds=20"


@pytest.fixture
def dry_run(tmp_path):
    def dry_run(*words, settings=()):
        sets = [word for setting in settings for word in ("--set", setting)]
        folders = "--out", tmp_path / "out", "--games-dir", tmp_path
        return command("run", *words, *folders, *sets, "--dry-run")

    return dry_run


def test_presets_keep_their_values(tmp_path, keys):
    present = []
    for preset in PRESETS:
        tools = {"toolbox": {"python": {"unsandboxed": True}}} if preset == "toolbox" else {}
        out = tmp_path / preset
        with Server([Failure("quota")]) as server:
            model = {"model": MODELS["anthropic"], "base_url": server.url("anthropic")}
            framekeep.run("demo:prism", out=out, preset=preset, **model, **tools)
        with framekeep.open_run(out) as run:
            own = {key: v for key, v in run.settings.items() if key not in {*model, *tools}}
            present += [f"{preset} {key}={json.dumps(v)}" for key, v in own.items()]
    assert_kept("presets", present)


def test_every_setting_of_a_run_is_taken(dry_run):
    others = "model=explorer base_url=null max_actions=5 context_policy=rolling frames_as=text"
    price = "price.input=1 price.output=1 price.cache_read=1 price.cache_write=1"
    defaults = [each for each in PRESETS["default"] if not each.startswith("price=")]
    result = dry_run("demo:prism", settings=defaults + f"{others} {price}".split())
    assert result.status == 0, result.err
    assert dry_run("demo:prism", settings=["no_such=1"]).status == 2


def test_every_setting_of_a_sweep_is_taken(tmp_path):
    (tmp_path / "text.md").write_text("Play well.")
    (tmp_path / "sweep.toml").write_text(
        'envs = ["demo:prism"]\nmodels = ["explorer"]\npresets = ["default", "paper"]\n'
        'repeats = 2\njobs = 2\nmax_total_cost = 5\nhang_seconds = 60\nout = "out"\n'
        'games_dir = "."\nprompt_file = "text.md"\nguide_file = "text.md"\n[env]\nrender = "2d"\n'
    )
    result = command("run", "--config", tmp_path / "sweep.toml", "--dry-run")
    assert result.status == 0, result.err
    sweep = dict(repeats=2, jobs=None, scheduler=None, max_total_cost=None, hang_seconds=60)  # noqa: C408
    summary = framekeep.run("demo:prism", out=tmp_path / "out", max_actions=0, **sweep)
    assert [run["seed"] for run in summary["runs"]] == [0, 1]


def assert_taken(dry_run, words, prefix, settings, base=()):
    """Valid settings change nothing in the answer, be it that a game or an extra is missing."""
    plain = dry_run(*words, settings=base)
    given = dry_run(*words, settings=[*base, *(prefix + each for each in settings.split())])
    assert (given.status, given.err) == (plain.status, plain.err)
    unknown = dry_run(*words, settings=[*base, f"{prefix}no_such=1"])
    assert unknown.status == 2 and f"{prefix}no_such" in unknown.err


@pytest.mark.parametrize("env", ENV_SETTINGS)
def test_every_env_setting_is_taken(dry_run, env):
    if env.startswith(("web:", "gameworld:", "gamestore:")):
        pytest.importorskip("playwright", reason="install the browser extra")
    base = ["env.question=Why"] if env.startswith("image:") else []
    assert_taken(dry_run, [env], "env.", ENV_SETTINGS[env], base)


@pytest.mark.parametrize("tool", TOOL_SETTINGS)
def test_every_toolbox_setting_is_taken(dry_run, tool):
    assert_taken(dry_run, ["demo:prism", "--tools", tool], f"toolbox.{tool}.", TOOL_SETTINGS[tool])


def test_the_settings_of_an_index_of_pictures_are_taken(dry_run):
    words, prefix = ["demo:prism", "--tools", "image_search"], "toolbox.image_search."
    assert_taken(dry_run, words, prefix, 'url="" index=a seconds=20', [f"{prefix}backend=clip"])
