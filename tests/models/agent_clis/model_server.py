"""The loopback model server, taught what the agent CLIs add to the two APIs."""

from tests.models.server import Answer, Call, Server
from tests.models.server.responses import Responses

PREFIX = "mcp__game__"


class CodexResponses(Responses):
    """Codex groups tools in namespaces, and may declare them in the input."""

    def read(self):
        seen = super().read()
        declared = [item for item in self.body["input"] if item["type"] == "additional_tools"]
        groups = [group for holder in [self.body, *declared] for group in holder.get("tools", [])]
        seen.tools = [name for group in groups for name in tool_names(group)]
        return seen

    def output(self, answer, seen):
        for item in super().output(answer, seen):
            if item.get("name", "").startswith(PREFIX):
                item |= {"namespace": "mcp__game", "name": item["name"].removeprefix(PREFIX)}
            yield item


def tool_names(tool):
    if tool["type"] != "namespace":
        return [tool.get("name", tool["type"])]
    prefix = "" if tool["name"] == "functions" else f"{tool['name']}__"
    return [prefix + name for inner in tool["tools"] for name in tool_names(inner)]


class CliServer(Server):
    def __init__(self, script, **options):
        super().__init__(script, known_fields_only=False, allow_edits=True, **options)

    def accept(self, api, raw, headers):
        return super().accept(CodexResponses if api is Responses else api, raw, headers)


def use(tool, **arguments):
    return Call(PREFIX + tool, arguments)


def using(tool, **arguments):
    return Answer(f"Now {tool}.", [use(tool, **arguments)])
