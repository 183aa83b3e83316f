"""A game as an Inspect AI task: inspect eval examples/inspect_task.py --model MODEL --epochs 2

Each epoch is a new run, which `framekeep view runs/inspect` shows too.
"""

import base64

from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.model import ChatMessageUser, ContentImage, ContentText, execute_tools, get_model
from inspect_ai.scorer import Score, mean, scorer
from inspect_ai.solver import solver
from inspect_ai.tool import ToolDef, ToolError, ToolParams

import framekeep


@task
def framekeep_game(game="demo:glacier", out="runs/inspect", max_actions=100):
    samples = [Sample("Play the game.", id=game)]
    return Task(samples, solver=player(out, max_actions), scorer=run_score(), message_limit=400)


@solver
def player(out, max_actions):
    async def solve(state, generate):
        options = {"out": out, "max_actions": max_actions, "player": str(state.model)}
        with framekeep.start(state.sample_id, new=True, **options) as game:
            state.store.set("run", str(game.path))
            state.messages.append(ChatMessageUser(content=content(game.call("briefing"))))
            tools = [as_tool(game, spec) for spec in game.tools]
            while not game.done:
                state.output = await get_model().generate(state.messages, tools)
                state.messages.append(state.output.message)
                results, _ = await execute_tools(state.messages, tools)
                state.messages += results or [ChatMessageUser(content="Go on: call a tool.")]
        return state

    return solve


@scorer(metrics=[mean()])
def run_score():
    async def score(state, target):
        with framekeep.open_run(state.store.get("run")) as run:
            return Score(value=run.score.score or 0, explanation=str(run.path))

    return score


def as_tool(game, spec):
    async def call(**kwargs):
        result = game.call(spec.name, kwargs)
        if not result.ok:
            raise ToolError(result.text)
        return content(result)

    # Inspect wants a description of every argument.
    properties = {
        name: {"description": name, **schema} for name, schema in spec.schema["properties"].items()
    }
    parameters = ToolParams(properties=properties, required=spec.schema.get("required", []))
    return ToolDef(call, spec.name, spec.description, parameters, parallel=False)


def content(result):
    urls = [f"data:image/png;base64,{base64.b64encode(png).decode()}" for png in result.pngs]
    return [ContentText(text=result.text), *(ContentImage(image=url) for url in urls)]
