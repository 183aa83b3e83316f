"""`framekeep call`. It runs once for each move, so it imports nothing heavy."""

import json
import os
import queue
import shlex
import subprocess
import sys
import threading
from pathlib import Path
from typing import Annotated

import typer

from framekeep.cli import options
from framekeep.hosts.shell import client
from framekeep.memory.database import find_run

_OFTEN_BARE = ("briefing", "history", "read_guide", "read_working")
"""Tools that are usually called without arguments, so that a silent pipe is not waited for."""


def command(
    run: options.RunPath,
    tool: Annotated[str, typer.Argument(metavar="TOOL", help="`briefing` lists them.")],
    arguments: Annotated[
        str | None, typer.Argument(metavar="[JSON]", help="Or give it on standard input.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Call one tool in a run opened by `start`, and print its text and its pictures' paths."""
    if arguments == "-":
        arguments = _read_input(patience=None)
    elif arguments is None and sys.stdin and not sys.stdin.isatty():
        arguments = _read_input(patience=0.05 if tool in _OFTEN_BARE else 10)
    if not call_and_print(find_run(run).resolve(), tool, arguments or "{}", as_json=as_json):
        raise typer.Exit(2)


def call_and_print(run: Path, tool: str, arguments: str, *, as_json: bool) -> bool:
    """Whether the call was accepted."""
    quoted = subprocess.list2cmdline([run]) if sys.platform == "win32" else shlex.quote(str(run))
    # Bytes of the command line that are not text would be unfit for the record.
    tool, arguments = (text.encode(errors="replace").decode() for text in (tool, arguments))
    request = {"do": "call", "tool": tool, "arguments": arguments}
    answer = client.ask(run, {**request, "command": f"framekeep call {quoted}"})
    parts = answer["parts"]
    if as_json:
        text = "\n".join(p if isinstance(p, str) else f"[{p['label']}]" for p in parts)
        images = [part["path"] for part in parts if not isinstance(part, str)]
        print(json.dumps({"ok": answer["ok"], "text": text, "images": images}))
    else:
        print("\n".join(p if isinstance(p, str) else f"[{p['label']}] {p['path']}" for p in parts))
    return bool(answer["ok"])


def _read_input(patience: float | None) -> str:
    """Standard input, or nothing if it stays silent: agents often leave an unused pipe open."""
    first: queue.Queue[bytes] = queue.Queue()
    threading.Thread(target=lambda: first.put(os.read(0, 1)), daemon=True).start()
    try:
        data = first.get(timeout=patience)
    except queue.Empty:
        return ""
    data += sys.stdin.buffer.read(options.MAX_TEXT_BYTES)
    return data.decode(json.detect_encoding(data), errors="replace")
