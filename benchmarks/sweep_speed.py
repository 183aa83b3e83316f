"""A request's time and the command's polling, in a sweep of 2,000 runs against one of 10."""

import contextlib
import io
import itertools
import json
import statistics
import threading
import time
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from benchmarks.plays import scratch_folder
from framekeep.cli import sweep as command
from framekeep.evaluation.sweep import execute
from framekeep.evaluation.sweep.plan import make_plan, read_request
from framekeep.evaluation.sweep.schedule import Schedule

SMALL, LARGE = 10, 2_000
ACTIONS = 6
GAME = "demo:glacier"


class _Provider(BaseHTTPRequestHandler):
    """Chat Completions that steps out and restarts at once. It notes when each request comes."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    arrivals: list[float]

    def log_message(self, *_: object) -> None:
        pass

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["content-length"]))
        self.arrivals.append(time.perf_counter())
        arguments = json.dumps({"action": "ACTION4" if len(self.arrivals) % 2 else "RESET"})
        call = {"index": 0, "id": "1", "function": {"name": "play", "arguments": arguments}}
        chunk = {
            "choices": [{"index": 0, "delta": {"tool_calls": [call]}, "finish_reason": "stop"}],
            "usage": {"prompt_tokens": 1000, "completion_tokens": 10},
        }
        body = f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n".encode()
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


@contextlib.contextmanager
def _provider(arrivals: list[float]) -> Iterator[str]:
    handler = type("Provider", (_Provider,), {"arrivals": arrivals})
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/v1"
        server.shutdown()


@contextlib.contextmanager
def _timing_polls(times: list[float]) -> Iterator[None]:
    """Note the main thread's CPU time at each turn of the command's loop."""

    class TimedSchedule(Schedule):
        def newly_ended(self, seconds: float):
            times.append(time.thread_time())
            return super().newly_ended(seconds)

    execute.Schedule = TimedSchedule
    try:
        yield
    finally:
        execute.Schedule = Schedule


def _sweep(runs: int, folder: Path) -> tuple[float, float]:
    """The median milliseconds from a request to the run's next, and for one poll."""
    arrivals: list[float] = []
    polls: list[float] = []
    with _provider(arrivals) as url, _timing_polls(polls):
        values = {"envs": GAME, "repeats": runs, "jobs": 1, "out": folder / "out"}
        values |= {"model": "chat/instant", "base_url": url, "price": {"input": 1, "output": 1}}
        values |= {"max_actions": ACTIONS, "max_cost": 1e6, "max_total_cost": 1e6}
        plan, unread = make_plan(read_request(values)), io.StringIO()
        with contextlib.redirect_stdout(unread), contextlib.redirect_stderr(unread):
            status = command.play(plan, folder / "events.jsonl", as_json=True)
    if status or len(arrivals) != runs * ACTIONS:
        raise SystemExit(f"The benchmark's sweep went wrong: {unread.getvalue()[:500]}")
    requests = [arrivals[n] - arrivals[n - 1] for n in range(len(arrivals)) if n % ACTIONS]
    # The worker's start is left out: there is nothing to poll meanwhile.
    turns = [later - sooner for sooner, later in itertools.pairwise(polls)][-runs:]
    return 1000 * statistics.median(requests), 1000 * statistics.median(turns)


def measure() -> dict[str, float]:
    """The small sweep is played before and after the large one, as a machine's speed drifts."""
    figures = []
    for runs in (SMALL, SMALL, LARGE, SMALL, SMALL):
        with scratch_folder() as folder:
            figures.append(_sweep(runs, folder))
    large = figures.pop(2)
    request, poll = map(statistics.median, zip(*figures, strict=True))
    return {
        "10 runs: ms a request": request,
        "10 runs: ms of CPU a poll": poll,
        "2,000 runs: time a request, as a multiple": large[0] / request,
        "2,000 runs: time a poll, as a multiple": large[1] / poll,
    }
