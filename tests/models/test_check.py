"""`framekeep check --model`, against scripted models that really look at the pictures."""

import json

import numpy as np
import PIL.ImageColor
import pytest
import typer
from typer.testing import CliRunner

from framekeep.agent.model_check import COLOURS, check_model
from framekeep.cli.check import command
from framekeep.shared.settings import Settings
from tests.models.server import MODELS, Answer, Call, Edited, Failure, Server

NAMES = {PIL.ImageColor.getrgb(code): name for name, code in COLOURS.items()}
only_chat = pytest.mark.parametrize("wire", ["chat"])


def looking(span=512, swapped=False):
    def script(seen):
        colour, x, y = "none", 0, 0
        for image in seen.latest_images:
            rows, columns = np.nonzero(image.pixels.min(axis=2) < 255)
            colour = NAMES[tuple(image.pixels[rows[0], columns[0]])]
            x, y = (round(each.mean() * span / 512) for each in (columns, rows))
        x, y = (y, x) if swapped else (x, y)
        return Answer(calls=[Call("report", {"colour": colour, "x": x, "y": y})])

    return script


@pytest.fixture
def check(wire, keys):
    def check(script, dialect=(), **values):
        with Server(script, dialect=dialect, allow_edits=True) as server:
            values |= {"model": MODELS[wire], "base_url": server.url(wire), "retry_seconds": 0}
            report = check_model(Settings(**values))
        assert report.requests == len(server.requests)
        return report, {finding.name: finding.verdict for finding in report.findings}

    return check


def test_a_good_model_passes_in_three_requests(check, wire):
    report, found = check(looking())
    assert (report.ok, report.requests, report.settings) == (True, 3, {})
    assert found.pop("price") == ("warning" if wire == "chat" else "ok")
    names = ("tool calls", "pictures", "coordinates", "usage", "cache", "reasoning")
    assert found == dict.fromkeys(names, "ok")


@only_chat
def test_a_reported_cost_is_no_price_for_a_dollar_limit(check):
    costed = {"choices": [], "usage": {"prompt_tokens": 9, "completion_tokens": 1, "cost": 0.25}}

    def script(seen):
        return Edited(looking()(seen), lambda events: [*events[:-1], costed, events[-1]])

    assert check(script)[1]["price"] == "warning"
    assert check(script, price={"input": 1, "output": 1})[1]["price"] == "ok"


@only_chat
@pytest.mark.parametrize(
    ("script", "advised"),
    [
        (looking(1000), {"coordinates": "thousandths"}),
        (looking(64), {"coordinates": "cells"}),
        (looking(1000, swapped=True), {}),
        (looking(700), {}),
    ],
)
def test_other_coordinates_are_told_apart(check, script, advised):
    report, found = check(script)
    assert (found["coordinates"], report.settings) == ("warning", advised)


@only_chat
def test_pictures_dropped_from_tool_messages_are_found(check):
    report, found = check(looking(), ["drops_tool_pictures"], tool_pictures="inside")
    assert (found["pictures"], report.settings) == ("ok", {"tool_pictures": "after"})


@only_chat
def test_a_model_that_guesses_does_not_pass(check):
    report, found = check(lambda _: Answer(calls=[Call("report", {"colour": "red", "x": [1]})]))
    assert (found["pictures"], report.settings) == ("failed", {"frames_as": "text"})


@only_chat
@pytest.mark.parametrize("kept", [True, False])
def test_reasoning_that_the_template_drops_is_found(check, kept):
    def script(seen):
        seen.tokens += 5 * kept * seen.raw.count(b"reasoning_content")
        return looking()(seen)

    report, found = check(script, ["plain_reasoning", "takes_tool_pictures"])
    assert (found["reasoning"], report.requests) == ("ok" if kept else "warning", 4)


@only_chat
def test_missing_usage_and_a_cut_prompt_and_no_cache_are_found(check):
    def cut(seen):
        seen.tokens, seen.cached = 1024, 0
        return looking()(seen)

    _, found = check(cut)
    assert (found["usage"], found["cache"]) == ("warning", "warning")
    _, found = check(lambda seen: Edited(looking()(seen), lambda sent: [*sent[:-2], sent[-1]]))
    assert (found["usage"], found["cache"]) == ("warning", "unknown")


@only_chat
@pytest.mark.parametrize(
    ("outcome", "words"),
    [
        (Answer("I see."), "had no call"),
        (Answer("I", stop="truncated"), "max_output_tokens"),
        (Answer(calls=[Call("report", '{"x":')]), "broken call"),
        (Failure("auth"), "CHAT_API_KEY"),
    ],
)
def test_a_model_that_cannot_play_fails_in_one_request(check, outcome, words):
    report, _ = check(lambda _: outcome)
    assert (report.ok, report.requests) == (False, 1) and words in report.findings[0].text


@only_chat
def test_the_command_warns_first_and_prints_the_settings(wire, keys):
    app = typer.Typer()
    app.command()(command)
    with Server(looking(1000)) as server:
        given = ["--model", MODELS[wire], "--base-url", server.url(wire)]
        text = CliRunner().invoke(app, [*given, "--set", "headers.x-team=our-secret"])
        data = json.loads(CliRunner().invoke(app, [*given, "--json"]).stdout)
    assert text.exit_code == 0 and text.output.startswith("This sends chat/local-model 3 requests")
    assert text.output.endswith("--set coordinates=thousandths\n")
    assert "our-secret" not in text.output and "your own value for each [hidden]" in text.output
    assert data["ok"] and data["model"]["settings"] == {"coordinates": "thousandths"}
