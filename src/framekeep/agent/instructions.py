"""The prompt and tools of a run: recorded once, and used as recorded by every later process."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from framekeep.agent import prompts
from framekeep.agent.play.schema import fill_play_template, play_template
from framekeep.agent.questions import for_question
from framekeep.memory.record import Record
from framekeep.memory.recorder import Recorder
from framekeep.memory.schema import PLAY_TEMPLATE, PROMPT, TOOLBOX, TOOLS
from framekeep.shared.game import EnvSpec
from framekeep.shared.messages import ToolSpec
from framekeep.shared.settings import Settings
from framekeep.shared.tools import PLAY

_FIRST_RELEASE_GAME_PARTS = re.compile(
    r"(?P<ends>(?<=stop at ).*?(?= a failed))|(?P<actions> Actions: .*|(?<=Give your answer\.).*)",
    re.DOTALL,
)
"""That release recorded no template of `play`'s description, so its runs' are found by this."""


@dataclass(frozen=True)
class Instructions:
    """What a player is told, less what its game brings: the objective, roles and actions."""

    general_prompt: str
    play_template: str
    other_tools: Sequence[ToolSpec]


def recorded_instructions(record: Record) -> Instructions | None:
    """None for a run that was imported, or stopped before it was told anything."""
    prompt, tools = record.get(PROMPT), record.get(TOOLS)
    if prompt is None or not tools:
        return None
    play, *others = tools
    objective = record.header.spec.objective
    general = prompt.rpartition(objective)[0] if objective and objective in prompt else prompt
    template = record.get(PLAY_TEMPLATE) or _FIRST_RELEASE_GAME_PARTS.sub(
        lambda found: f"{{{found.lastgroup}}}", play.description
    )
    return Instructions(general, template, others)


def record_instructions(
    recorder: Recorder, settings: Settings, play: ToolSpec, others: Sequence[ToolSpec]
) -> None:
    """Give a run its prompt and tools, unless it has them.

    They are worded as in a run that it follows, if one fits, and else as this release words them.
    """
    if recorder.get(PROMPT) is not None:
        return
    spec = recorder.header.spec
    instructions = _followed(recorder, settings, others) or _worded(spec, settings, others)
    play = replace(play, description=fill_play_template(instructions.play_template, spec))
    with recorder.transaction():
        recorder.set(PROMPT, prompts.system_prompt(instructions.general_prompt, spec))
        recorder.set(TOOLS, [play, *instructions.other_tools])
        recorder.set(PLAY_TEMPLATE, instructions.play_template)


def reworded(tool: ToolSpec, spec: EnvSpec, settings: Settings) -> ToolSpec:
    """The tool as it suits a game or a question, with the user's description if there is one."""
    tool = for_question(tool) if spec.still else tool
    return replace(tool, description=settings.tool_descriptions.get(tool.name, tool.description))


def _worded(spec: EnvSpec, settings: Settings, tools: Sequence[ToolSpec]) -> Instructions:
    ours = play_template(spec, plans=settings.plans, reports=settings.reports)
    template = settings.tool_descriptions.get(PLAY, ours)
    if "{actions}" not in template:
        template += "{actions}"
    others = [reworded(tool, spec, settings) for tool in tools]
    return Instructions(prompts.general_prompt(spec, settings), template, others)


def _followed(run: Record, settings: Settings, tools: Sequence[ToolSpec]) -> Instructions | None:
    """The instructions of an earlier run, if they are true of this run's game and tools."""
    names, back_ends = {tool.name for tool in tools}, run.get(TOOLBOX) or {}
    for folder in settings.follows:
        with Record(folder) as earlier:
            found, spec = recorded_instructions(earlier), earlier.header.spec
            if (
                found
                and spec.still == run.header.spec.still
                and {tool.name for tool in found.other_tools} <= names
                and (earlier.get(TOOLBOX) or {}).items() <= back_ends.items()
                and not any(f"Role {role}:" in found.general_prompt for role in spec.roles)
            ):
                return found
    return None
