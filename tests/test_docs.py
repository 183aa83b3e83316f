"""The commands, calls, code and links in the docs are checked against the product."""

import io
import json
import re
import shlex
import shutil
import tomllib
from dataclasses import fields
from pathlib import Path

import numpy as np
import pytest
import typer
from PIL import Image

import framekeep
from framekeep.agent.presets import PRESETS
from framekeep.cli.app import COMMANDS, make_app
from framekeep.evaluation.scoring import rhae
from framekeep.shared.errors import EndReason
from framekeep.shared.settings import Settings
from tests.players import Scripted, calling, playing, run_loop
from tests.promises.command import command

ROOT = Path(__file__).parent.parent
PAGES = [
    ROOT / "README.md",
    ROOT / "CONTRIBUTING.md",
    *sorted(ROOT.glob("docs/*.md")),
    *ROOT.glob("skills/*/SKILL.md"),
]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def text_of(page):
    return (ROOT / page).read_text(encoding="utf-8")


def blocks(page):
    """Each fenced block, with the words after its opening fence."""
    return re.findall(r"^```(.*?)\n(.*?)^```", text_of(page), re.MULTILINE | re.DOTALL)


def commands(page):
    for _, block in blocks(page):
        for line in block.replace("\\\n", " ").splitlines():
            if found := re.search(r"(?:^|uv run |\| )framekeep (.*)", line):
                yield shlex.split(found[1], comments=True)


def test_every_command_in_the_docs_is_one_that_the_program_takes():
    group = typer.main.get_command(make_app())
    written = [words for page in PAGES for words in commands(page)]
    for name, *arguments in written:
        group.commands[name].make_context(name, arguments)
    assert len(written) > 30
    everything = "".join(map(text_of, PAGES))
    assert [name for name in COMMANDS if f"framekeep {name}" not in everything] == []


def test_the_example_calls_of_the_tools_succeed(tmp_path):
    calls = [
        (words.split()[1], json.loads(line))
        for words, block in blocks("docs/tools.md")
        for line in block.splitlines()
    ]
    results = []
    with playing("demo:glacier", tmp_path) as player:
        for tool, arguments in calls:
            results.append(getattr(player, tool)(**arguments))
            player.play(action="RESET")
    assert len(results) > 10
    assert [result.text for result in results if not result.ok] == []


def test_the_python_example_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    [code] = [block for words, block in blocks("docs/runs.md") if words == "python"]
    exec(code, {})
    assert "(64, 64)" in capsys.readouterr().out


def replay_exchange(folder):
    """The text and PNGs that the loop sends a model that makes the concepts page's calls."""
    replies = [
        calling(words.removeprefix("json "), **json.loads(block))
        for words, block in blocks("docs/concepts.md")
        if words.startswith("json ")
    ]
    [last_plan] = re.findall(r"the plan `(.*?)` completes", text_of("docs/concepts.md"))
    replies.append(calling("play", plan=last_plan))
    exchange = []

    def script(request):
        parts = request.messages[-1].all_parts
        text = "\n".join(part if isinstance(part, str) else f"[{part.label}]" for part in parts)
        pngs = {part.label: request.png(part) for part in parts if not isinstance(part, str)}
        exchange.append((text, pngs))
        return replies.pop(0)

    model = Scripted(script)
    with run_loop("demo:fireflies", folder, model, context_images=5, max_actions=11) as record:
        assert record.latest.levels_completed == 1
    return exchange


def test_the_exchange_is_what_the_loop_says_and_shows(tmp_path):
    exchange = replay_exchange(tmp_path)
    quoted = [block for words, block in blocks("docs/concepts.md") if words == "text framekeep"]
    assert [block.split() for block in quoted] == [text.split() for text, _ in exchange]
    sent = {label: png for _, pngs in exchange for label, png in pngs.items()}
    shown = dict(re.findall(r"!\[(.*?)\]\((.*?)\)", text_of("docs/concepts.md")))
    assert list(shown) == list(sent)
    for label, path in shown.items():
        with Image.open(ROOT / "docs" / path) as ours, Image.open(io.BytesIO(sent[label])) as real:
            assert ours.size == real.size
            # A ruler's digits may be drawn a little differently by another build of Pillow.
            same = np.asarray(ours.convert("RGB")) == np.asarray(real.convert("RGB"))
            assert same.all() if " at " not in label else same.mean() > 0.98, label


def test_the_worked_example_of_rhae_agrees_with_the_scorer():
    page = text_of("docs/concepts.md")
    rows = re.findall(r"^\| \d \| (\d+) \| (\d+) \| (yes|no) \| (\d+) \|$", page, re.MULTILINE)
    baselines, actions, completed, scores = zip(*rows, strict=True)
    levels = rhae.level_scores([*map(int, baselines)], [*map(int, actions)], completed.count("yes"))
    assert levels == [*map(int, scores)]
    assert f"= **{rhae.game_score(levels)}**" in page
    assert f"could pass {rhae.game_score([rhae.LEVEL_CAP, rhae.LEVEL_CAP, 0]):.0f}." in page


def test_the_first_sweep_plays_both_arms(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "examples", "examples")
    Path("sweep.toml").write_text(blocks("docs/benchmarking.md")[0][1], encoding="utf-8")
    shorter = ["demo:glacier", "--repeats", "1", "--max-actions", "2"]
    summary = command("run", "--config", "sweep.toml", *shorter, "--json").json
    assert [group["arm"] for group in summary["groups"]] == ["explorer", "cycle"]
    assert [run["end_reason"] for run in summary["runs"]] == ["max_actions"] * 2
    assert Path("runs/two-arms/cycle/demo-glacier").is_dir()


def test_every_field_of_a_spec_has_its_row():
    section = text_of("docs/porting.md").partition("## `EnvSpec`")[2].partition("\n## ")[0]
    rows = re.findall(r"^\| `(\w+)` \|", section, re.MULTILINE)
    assert rows == [field.name for field in fields(framekeep.EnvSpec)]


def test_the_citation_names_this_version():
    version = tomllib.loads(text_of("pyproject.toml"))["project"]["version"]
    assert f"version: {version}" in text_of("CITATION.cff").splitlines()


def test_the_pages_that_the_code_names_exist():
    files = [*ROOT.glob("src/**/*.py"), *ROOT.glob("examples/*.*")]
    named = {page for file in files for page in re.findall(r"docs/[\w-]+\.md", text_of(file))}
    assert len(named) > 5
    assert [page for page in named if not (ROOT / page).exists()] == []


@pytest.mark.parametrize(
    ("page", "names"),
    [
        ("docs/settings.md", [*Settings.model_fields, *PRESETS]),
        ("docs/runs.md", list(EndReason)),
        ("docs/porting.md", [field.name for field in fields(framekeep.ActionSpec)]),
        ("docs/porting.md", [field.name for field in fields(framekeep.Param)]),
    ],
)
def test_the_reference_pages_are_complete(page, names):
    assert [name for name in names if f"`{name}`" not in text_of(page)] == []


def test_every_public_name_can_be_imported():
    assert all(getattr(framekeep, name) is not None for name in framekeep.__all__)


@each_page
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text_of(page)):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", text_of(path), re.MULTILINE)
            slugs = [re.sub(r"[^\w -]", "", line).lower().replace(" ", "-") for line in headings]
            assert anchor in slugs, f"{target}#{anchor}"
