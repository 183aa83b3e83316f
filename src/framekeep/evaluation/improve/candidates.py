"""A candidate: the texts and tools in which it differs from the starting point."""

import difflib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from pydantic import BaseModel

from framekeep.agent import prompts
from framekeep.agent.instructions import recorded_instructions
from framekeep.inspect_tools.toolbox.python.tool_file import parse_tool, with_files_read
from framekeep.memory.record import Record
from framekeep.notes.tools import CHECKPOINT
from framekeep.shared.settings import Settings
from framekeep.shared.tools import PLAY

START = "start"
PROMPT, HANDOFF, DESCRIPTION = "prompt", "handoff", "tool:"
"""The names of a candidate's texts. A tool's name follows DESCRIPTION."""


class CandidateEdit(BaseModel, frozen=True):
    """New texts by name, or the text of a new tool's file."""

    texts: dict[str, str] = {}
    tool: str = ""


@dataclass(frozen=True)
class Candidate:
    name: str = field(default=START, compare=False)
    """Also the arm of its runs."""
    texts: Mapping[str, str] = field(default_factory=dict)
    tools: Sequence[str] = ()
    """The texts of tool files."""
    tuned_on: Sequence[str] = field(default=(), compare=False)
    """The games that the search had used when it was made."""

    def edited(self, name: str, edit: CandidateEdit, tuned_on: Sequence[str] = ()) -> "Candidate":
        tools = dict.fromkeys([*self.tools, edit.tool] if edit.tool else self.tools)
        return Candidate(name, {**self.texts, **edit.texts}, tuple(tools), tuned_on)

    def settings(self, start: Settings) -> Settings:
        changes: dict[str, object] = {"arm": self.name}
        if self.tuned_on:
            changes["tuned_on"] = tuple(dict.fromkeys([*start.tuned_on, *self.tuned_on]))
        if PROMPT in self.texts:
            changes["prompt"] = self.texts[PROMPT]
        if HANDOFF in self.texts:
            changes["handoff_prompt"] = self.texts[HANDOFF]
        if described := {
            name.removeprefix(DESCRIPTION): text
            for name, text in self.texts.items()
            if name.startswith(DESCRIPTION)
        }:
            changes["tool_descriptions"] = start.tool_descriptions | described
        if self.tools:
            changes |= with_files_read(start.tools, [*start.tool_sources, *self.tools])
        return start.model_copy(update=changes)


def recorded_texts(record: Record) -> dict[str, str]:
    """The texts that a run was played with, by name."""
    told = recorded_instructions(record)
    if told is None:
        return {}
    texts = {PROMPT: told.general_prompt.strip(), DESCRIPTION + PLAY: told.play_template.strip()}
    texts |= {DESCRIPTION + tool.name: tool.description for tool in told.other_tools}
    if DESCRIPTION + CHECKPOINT in texts:
        texts[HANDOFF] = record.header.settings.get("handoff_prompt") or prompts.HANDOFF
    return texts


def difference(before: Mapping[str, str], texts: Mapping[str, str], tools: Sequence[str]) -> str:
    """A unified diff with a sentence on each line. A new tool's file is given whole."""
    lines: list[str] = []
    for name, text in texts.items():
        old, new = _sentences(before.get(name, "")), _sentences(text)
        lines += difflib.unified_diff(old, new, name, name, n=1, lineterm="")
    for source in tools:
        file = f"tools/{parse_tool(source).name}.toml"
        lines += difflib.unified_diff([], source.splitlines(), "/dev/null", file, lineterm="")
    return "".join(f"{line}\n" for line in lines)


def _sentences(text: str) -> list[str]:
    return [sentence for sentence in re.split(r"(?<=[.!?]) +|\n", text) if sentence]
