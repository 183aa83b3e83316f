"""Questions about dots, with a scripted player, proposer and critic. Each request is logged."""

import io
import json
import os
import re
import signal
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from framekeep import Model, Reply, Usage
from framekeep.memory.database import DATABASE
from tests.evaluation.sweeps import invoke
from tests.games import Corridor
from tests.players import calling

DOTS = {"train": [2, 3, 1], "validation": [1, 1, 4], "test": [2, 3, 4, 1]}
GOOD = "Count the dots."
MEMORISED = "train-0 has 2. train-1 has 3."
COSTS = {"player": 0.01, "proposer": 0.05, "critic": 0.02}


def named(kind):
    return f"py:{__name__}:{kind}"


def fenced(text, label=""):
    return f"Here is my change.\n\n```{label}\n{text}\n```\n"


class Bench:
    """A folder with the three question sets, from which the scripted models take their orders."""

    def __init__(self, folder):
        self.folder, self.out = folder, folder / "out"
        for name, counts in DOTS.items():
            rows = []
            for number, count in enumerate(counts):
                pixels = np.zeros((32, 32, 3), np.uint8)
                pixels[8, 4 : 4 + 6 * count : 6] = 255, 0, 0
                Image.fromarray(pixels).save(folder / f"{name}-{number}.png")
                question = f"How many dots has {name}-{number}?"
                row = {"image": f"{name}-{number}.png", "question": question, "answer": str(count)}
                rows.append(json.dumps({"id": f"q{number}", **row}))
            (folder / f"{name}.jsonl").write_text("\n".join(rows))
        self.orders(answers=[fenced(GOOD)])

    def orders(self, **orders):
        (self.folder / "orders.json").write_text(json.dumps(orders))

    def keep_one_question(self, *sets):
        for name in sets:
            file = self.folder / f"{name}.jsonl"
            file.write_text(file.read_text().splitlines()[0])

    def questions(self, name):
        return f"questions:{self.folder / name}.jsonl"

    def command(self, *more):
        """Later flags override these."""
        return [
            *("improve", self.questions("train"), "--validate", self.questions("validation")),
            *("--test", self.questions("test"), "--model", named("Counter"), "--out", self.out),
            *("--proposer", named("Proposer"), "--max-plays", 60, "--set", "jobs=null"),
            # The player uses neither, and making their schemas is much of a short run's work.
            *("--set", "inspect=false", "--set", "read_pixels=false", *more),
        ]

    def improve(self, *more):
        return invoke(*self.command(*more))

    @property
    def result(self):
        return json.loads((self.out / "result.json").read_text())

    @property
    def runs(self):
        return sorted(path.parent.relative_to(self.out) for path in self.out.rglob(DATABASE))

    def requests(self, role=None):
        log = self.folder / "requests.jsonl"
        rows = map(json.loads, log.read_text().splitlines() if log.exists() else [])
        return [row for row in rows if role in (None, row["role"])]


class Logged(Model):
    role = "player"

    def reply(self, request):
        folder = Path(os.environ["BENCH"])
        self.orders = json.loads((folder / "orders.json").read_text())
        log = folder / "requests.jsonl"
        earlier = list(map(json.loads, log.read_text().splitlines())) if log.exists() else []
        if len(earlier) == self.orders.get("die_at"):
            os.kill(os.getpid(), signal.SIGKILL)
        self.asked = sum(row["role"] == self.role for row in earlier)
        parts = [part for message in request.messages[::2] for part in message.all_parts]
        self.pictures = [
            np.asarray(Image.open(io.BytesIO(request.png(part))).convert("RGB"))
            for part in parts
            if not isinstance(part, str)
        ]
        text = "\n".join([request.system, *(getattr(part, "label", part) for part in parts)])
        reply = self.answer(request)
        with log.open("a") as file:
            print(json.dumps({"role": self.role, "text": text}), file=file)
        return replace(reply, usage=Usage(100, 10, cost=COSTS[self.role]))


class Counter(Logged):
    """Says 1, unless it has a tool for dots, or its prompt says to count or gives the answer."""

    def answer(self, request):
        name = re.search(r"has (\S+)\?", request.system)[1]
        if name == self.orders.get("player_fails_on"):
            raise ConnectionError("no route")
        said = "1"
        if results := request.messages[-1].results:
            said = results[0].parts[0]
        elif any(tool.name == "dots" for tool in request.tools):
            return calling("dots")
        elif GOOD in request.system:
            red = (self.pictures[0][..., 0] > 100).any(axis=0)
            said = str(np.sum(red[1:] & ~red[:-1]))
        elif told := re.search(rf"{name} has (\d)", request.system):
            said = told[1]
        return Reply(text=rf"\boxed{{{said}}}")


class Proposer(Logged):
    role = "proposer"

    def answer(self, request):
        answers = self.orders["answers"]
        text = answers[min(self.asked, len(answers) - 1)]
        return Reply(text=text.replace("NUMBER", str(self.asked)))


class Unpriced(Proposer):
    priced = False


class Critic(Logged):
    role = "critic"

    def answer(self, request):
        turns = self.orders.get("turns", [0])
        return calling("label", cause=self.orders["cause"], turns=turns, reason="It only guessed.")


class Walker(Logged):
    """Walks left, unless `play`'s description says otherwise."""

    def answer(self, request):
        right = "Go right." in request.tools[0].description
        return calling("play", plan="RIGHT*4" if right else "RIGHT LEFT*3")


class Short(Corridor):
    length = 3


class Longer(Corridor):
    length = 4


class Longest(Corridor):
    length = 5
