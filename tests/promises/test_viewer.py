"""The viewer's routes, over HTTP."""

import json
import re
import subprocess
from contextlib import contextmanager
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

from tests.promises.command import FRAMEKEEP
from tests.promises.released import assert_kept, key_paths


@contextmanager
def serving(*words):
    """Gives a function that asks a route for its media type and its body."""
    line = [*FRAMEKEEP, *words, "--port", "0", "--no-open"]
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as server:
        try:
            printed = (re.search(r"(http://127\.0\.0\.1:\d+)/?\??(\S*)", x) for x in server.stdout)
            address, token = next(filter(None, printed)).groups()

            def ask(route, body=None, **query):
                url = f"{address}{route}?{token}&{urlencode(query)}"
                with build_opener(ProxyHandler({})).open(url, body, timeout=60) as answer:
                    return answer.headers.get_content_type(), answer.read()

            yield ask
        finally:
            server.terminate()


def test_view_serves_every_route(stored):
    with serving("view", stored("handoff-anthropic")) as ask:
        assert ask("/")[0] == "text/html"
        assert ask("/static/main.js")[0] == "text/javascript"
        run = json.loads(ask("/api/runs")[1])[0]["name"]
        for route in "/api/frame/1/0", "/api/frame/1/last", "/api/picture/2/2":
            kind, body = ask(route, run=run)
            assert kind == "image/png" and body.startswith(b"\x89PNG")
        routes = "/api/runs", "/api/run", "/api/text", "/api/turn/6", "/api/note/1"
        routes += "/api/experiment", "/api/moves/1", "/api/map/1"
        assert isinstance(json.loads(ask("/api/looks", run=run)[1]), dict)
        answers = {route: json.loads(ask(route, run=run)[1]) for route in routes}
    paths = [path for route in routes for path in key_paths(answers[route], route)]
    assert_kept("routes", paths)


def test_play_takes_an_action(tmp_path):
    with serving("play", "demo:glacier", "--out", tmp_path) as ask:
        answer = json.loads(ask("/api/play", b'{"action": "ACTION4"}')[1])
    assert answer["ok"] is True and answer["text"]
