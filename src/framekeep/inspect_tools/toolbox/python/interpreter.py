"""The back end of `python`: running code in a process of its own, within limits."""

import contextlib
import importlib.metadata
import os
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO, Any

import numpy as np
from pydantic import BaseModel, Field, ValidationError

from framekeep.inspect_tools.toolbox.capability import Backend, NameList, Unavailable
from framekeep.inspect_tools.toolbox.python import guest, sandbox
from framekeep.shared.errors import Refused
from framekeep.shared.processes import ChildProcess
from framekeep.shared.validation import first_problem

OUTPUT_SHOWN = 8_000
"""Bytes: half from the start of the output, and half from its end."""
MAX_OUTPUT = 10_000_000
_DRAIN_SECONDS = 5
"""Without a sandbox, a process that the code set loose may hold its output open."""
_OPENCV = ("opencv-python-headless", "opencv-python")

type Serve = Callable[[dict[str, Any]], Any]
"""Answers one of the code's requests, or raises Refused."""


@dataclass(frozen=True)
class Outcome:
    output: str
    """What the code printed, and its traceback."""
    failure: str
    """Why it did not reach its end, or nothing if it did."""


class Interpreter(Backend):
    class Options(BaseModel):
        seconds: float = Field(30, gt=0, le=3600)
        megabytes: int = Field(2000, ge=200)
        packages: NameList = []
        unsandboxed: bool = False

    def check(self) -> None:
        if not self.isolated and not self.options.unsandboxed:
            raise Unavailable(
                f"{sandbox.sandbox_problem()}. Or let the model's code run with all your rights: "
                "--set toolbox.python.unsandboxed=true"
            )
        for name in self.packages:
            if not _installed(name) or (self.isolated and not sandbox.package_files(name)):
                raise Unavailable(f"Code is to have {name}. Install it with: pip install {name}")

    @property
    def isolated(self) -> bool:
        return not sandbox.sandbox_problem()

    @cached_property
    def packages(self) -> list[str]:
        """The distributions that code can import."""
        opencv = [name for name in _OPENCV if _installed(name)][:1]
        return list(dict.fromkeys(["numpy", "pillow", *opencv, *self.options.packages]))

    def execute(self, job: dict[str, Any], serve: Serve, hidden: Sequence[Path]) -> Outcome:
        """Run `job["code"]`, which is to see nothing of the `hidden` folders."""
        job = job | {
            "bytes": self.options.megabytes * 10**6,
            "seconds": self.options.seconds,
            "packages": sandbox.PACKAGES,
            "opencv": "cv2" in job["code"] and any(name in _OPENCV for name in self.packages),
        }
        with self._start(hidden) as process:
            watch = _OutputWatcher(process, self.options.seconds)
            try:
                failure = _converse(process, job, serve)
            finally:
                output = watch.finish()
        if "MemoryError" in output[-300:] and failure:
            failure = f"The code may use at most {self.options.megabytes} MB."
        return Outcome(output, watch.reason or failure)

    def _start(self, hidden: Sequence[Path]) -> contextlib.AbstractContextManager[ChildProcess]:
        program = Path(guest.__file__).read_text(encoding="utf-8")
        if not self.isolated:
            return sandbox.unsandboxed(program)
        files = [path for name in self.packages for path in sandbox.package_files(name)]
        return sandbox.sandboxed(program, files, hidden)


def _installed(name: str) -> bool:
    return any(importlib.metadata.distributions(name=name))


def _converse(process: ChildProcess, job: dict[str, Any], serve: Serve) -> str:
    """Answer the code's requests until it ends. Returns why it failed, if it did."""
    try:
        guest.send(process.stdin, job)
        while message := guest.receive(process.stdout):
            if message.get("request") == "done":
                return ""
            _answer(process.stdin, message, serve)
    except BrokenPipeError:
        pass
    except (ValueError, TypeError, KeyError) as error:
        return f"The code's result cannot be taken: {error!s:.200}."
    return "The code failed."


def _answer(pipe: IO[bytes], message: dict[str, Any], serve: Serve) -> None:
    try:
        value = serve(message)
    except Refused as refusal:
        guest.send(pipe, {"error": str(refusal)})
    except ValidationError as error:
        guest.send(pipe, {"error": f"{first_problem(error)}."})
    else:
        is_array = isinstance(value, np.ndarray)
        guest.send(pipe, {} if is_array else {"value": value}, value if is_array else None)


class _OutputWatcher:
    """Collects a process's output, and ends it when it has had its time or printed too much."""

    def __init__(self, process: ChildProcess, seconds: float) -> None:
        self.reason = ""
        self._process = process
        self._head, self._tail, self._count = b"", b"", 0
        assert process.stderr
        pipe = os.dup(process.stderr.fileno())
        self._timer = threading.Timer(seconds, self._stop, [f"after {seconds:g} s"])
        self._reader = threading.Thread(target=self._read, args=[pipe], daemon=True)
        self._timer.start()
        self._reader.start()

    def finish(self) -> str:
        self._timer.cancel()
        self._process.end()
        self._reader.join(_DRAIN_SECONDS)
        left_out = self._count - len(self._head) - len(self._tail)
        gap = f"\n({left_out:,} bytes left out)\n".encode() if left_out else b""
        return (self._head + gap + self._tail).decode(errors="replace").rstrip()

    def _stop(self, when: str) -> None:
        self.reason = self.reason or f"The code was stopped {when}."
        self._process.end()

    def _read(self, descriptor: int) -> None:
        half = OUTPUT_SHOWN // 2
        with os.fdopen(descriptor, "rb") as pipe:
            while self._count <= MAX_OUTPUT and (chunk := pipe.read1()):
                room = half - len(self._head)
                self._head += chunk[:room]
                self._tail = (self._tail + chunk[room:])[-half:]
                self._count += len(chunk)
            if self._count > MAX_OUTPUT:
                self._stop(f"after printing {MAX_OUTPUT // 10**6} MB")
