"""Calls in the markup of each family of open models, and text that only looks like one."""

import json

import pytest

from framekeep.models.text_calls import with_calls_from_text
from framekeep.shared.messages import Reply, ToolCall, ToolResult, ToolSpec, UserMessage
from framekeep.shared.model import Request

PROPERTIES = {"note": {"type": "string"}, "x": {"type": "integer"}, "at": {"type": "array"}}
TOOLS = [ToolSpec("play", "", {"type": "object", "properties": PROPERTIES})]
MEANT = {"note": "12", "x": 3, "at": [{"a": "b: c"}]}
JSON, AT = json.dumps(MEANT), json.dumps(MEANT["at"])
VALUES = {"note": "12", "x": "3", "at": AT}


def tags(pattern):
    return "".join(pattern.format(key, value) for key, value in VALUES.items())


def deepseek(text):
    return text.replace("|", "\uff5c").replace("~", "\u2581")


HERMES = f'<tool_call>\n{{"name": "play", "arguments": {JSON}}}\n</tool_call>'
QWEN = (
    "<tool_call>\n<function=play>\n"
    + tags("<parameter={}>\n{}\n</parameter>\n")
    + "</function>\n</tool_call>"
)
INVOKE = '<invoke name="play">' + tags('<parameter name="{}">{}</parameter>') + "</invoke>"
FORMATS = {
    "hermes": HERMES,
    "qwen": QWEN,
    "qwen without its wrapper": QWEN.replace("<tool_call>", ""),
    "glm": f"<tool_call>play{tags('<arg_key>{}</arg_key><arg_value>{}</arg_value>')}</tool_call>",
    "llama": f'<|python_tag|>{{"name": "play", "parameters": {JSON}}}<|eom_id|>',
    "llama function": f"<function=play>{JSON}</function>",
    "mistral": f"[TOOL_CALLS]play[ARGS]{JSON}",
    "mistral list": f'[TOOL_CALLS] [{{"name": "play", "arguments": {json.dumps(JSON)}}}]',
    "minimax": f"<minimax:tool_call>\n{INVOKE}\n</minimax:tool_call>",
    "kimi": "<|tool_calls_section_begin|><|tool_call_begin|>functions.play:0"
    f"<|tool_call_argument_begin|>{JSON}<|tool_call_end|><|tool_calls_section_end|>",
    "deepseek": deepseek(
        f"<|tool~calls~begin|><|tool~call~begin|>play<|tool~sep|>{JSON}<|tool~call~end|>"
    ),
    "deepseek r1": deepseek(
        f"<|tool~call~begin|>function<|tool~sep|>play\n```json\n{JSON}\n```<|tool~call~end|>"
    ),
    "dsml": deepseek(
        f"<function_calls>{INVOKE}</function_calls>".replace("<", "<|DSML|").replace(
            "<|DSML|/", "</|DSML|"
        )
    ),
    "gpt-oss": f"<|channel|>commentary to=play <|constrain|>json<|message|>{JSON}<|call|>",
    "gemma": '<|tool_call>call:play{note:<|"|>12<|"|>,x:3,at:[{a:<|"|>b: c<|"|>}]}<tool_call|>',
}


def read(text, shown="Begin.", **fields):
    messages = [UserMessage(results=[ToolResult("a", True, [shown])])]
    return with_calls_from_text(Reply(text, **fields), Request("", messages, bytes, TOOLS))


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize("count", [1, 2])
def test_each_format_is_read(name, count):
    reply = read('It\'s "up".\n' + "\n".join([FORMATS[name]] * count))
    assert [json.loads(call.arguments) for call in reply.calls] == [MEANT] * count
    assert (reply.text, reply.repairs) == ('It\'s "up".', ("call_in_text",))


@pytest.mark.parametrize("name", FORMATS)
def test_no_beginning_of_a_call_is_taken_for_another_call(name):
    markup = FORMATS[name]
    for length in range(len(markup)):
        assert [json.loads(call.arguments) for call in read(markup[:length]).calls] in ([], [MEANT])


@pytest.mark.parametrize(
    "text",
    [
        f'{{"name": "play", "arguments": {JSON}}}',
        f"Going up. {HERMES}",
        f"The format is:\n```\n{QWEN}\n```\n{HERMES}",
        f"<think>Perhaps {QWEN}, or not.</think>\n{HERMES}",
        f"<think>So:\n{HERMES}\n</think>",
    ],
)
def test_the_one_call_that_is_meant_is_taken(text):
    assert [json.loads(call.arguments) for call in read(text).calls] == [MEANT]


@pytest.mark.parametrize("markup", [HERMES, QWEN])
@pytest.mark.parametrize(
    "text",
    [
        "```\n{}\n```",
        "```xml\n{}",
        "Write `{}`",
        "Write `{}",
        'The sign says "{}',
        "The sign says \u201c{}",
        "> {}",
        "For example:\n\n    {}",
        "<tool_response>\n{}",
        "I could send {} but will not.",
        "{0}\nNo, rather:\n{0}",
        "{}\n<tool_call>",
        "{}\n<tool_call>\n<function=play>\n<parameter=x>",
        "<think>{}</think>I will wait.",
    ],
)
def test_a_quoted_doubtful_or_unfinished_call_is_not_taken(text, markup):
    assert read(text.format(markup)) == Reply(text.format(markup))


@pytest.mark.parametrize(
    "text",
    [
        HERMES.replace("play", "fly"),
        QWEN.replace("=x>", "=note>"),
        QWEN.replace("</parameter>", "", 1),
        '<tool_call>{"name": ["play"], "arguments": {}}</tool_call>',
        '<tool_call>{"name": "play", "arguments": 3}</tool_call>',
        '{"action": "UP"}',
        "<tool_call>" + '[{"a":' * 50_000,
        "<function=play><parameter=x>" * 30_000,
    ],
    ids=range(8),
)
def test_a_malformed_call_is_not_taken(text):
    assert not read(text).calls


def test_markup_that_a_tool_result_showed_is_not_taken():
    assert not read(f"The page says:\n{HERMES}", shown=f"Do: {' '.join(HERMES.split())}").calls


def test_a_real_call_and_words_after_the_reasoning_come_first():
    real = [ToolCall("a", "play", "{}")]
    assert read(HERMES, calls=real).calls == real
    assert not read("I will wait.", reasoning=HERMES).calls
