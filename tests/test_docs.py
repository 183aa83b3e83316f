"""The commands, calls, code and links in the docs are checked against the product."""

import json
import re
import shlex
from pathlib import Path

import pytest
import typer

import framekeep
from framekeep.agent.presets import PRESETS
from framekeep.cli.app import COMMANDS, make_app
from framekeep.shared.errors import EndReason
from framekeep.shared.settings import Settings
from tests.players import playing

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *ROOT.glob("skills/*/SKILL.md")]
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


@pytest.mark.parametrize(
    ("page", "names"),
    [
        ("docs/settings.md", [*Settings.model_fields, *PRESETS]),
        ("docs/runs.md", list(EndReason)),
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
