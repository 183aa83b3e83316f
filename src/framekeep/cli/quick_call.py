"""`framekeep call` without typer, whose import would take longer than all the rest of a call."""

import json
import os
import queue
import shlex
import subprocess
import sys
import threading
from collections.abc import Sequence
from pathlib import Path

from framekeep.hosts.shell import client
from framekeep.memory.database import find_run
from framekeep.shared.files import MAX_TEXT_BYTES, decode_text

_OFTEN_BARE = ("briefing", "history", "read_guide", "read_working")
"""Tools that are usually called without arguments, so that a silent pipe is not waited for."""


def exit_if_plain_call(words: Sequence[str]) -> None:
    """Serve a well-formed `call` and exit. Help and mistakes are left to the full application."""
    plain = [word for word in words if word != "--json"]
    options = [word for word in plain if word.startswith("-") and word != "-"]
    if plain[:1] == ["call"] and len(plain) in (3, 4) and not options:
        arguments = plain[3] if len(plain) == 4 else None
        sys.exit(call(Path(plain[1]), plain[2], arguments, as_json="--json" in words))


def call(path: Path, tool: str, arguments: str | None, *, as_json: bool) -> int:
    """Print the result, and return the exit status."""
    run = find_run(path).resolve()
    if arguments == "-":
        arguments = _read_input(patience=None)
    elif arguments is None and sys.stdin and not sys.stdin.isatty():
        arguments = _read_input(patience=0.02 if tool in _OFTEN_BARE else 10)
    quoted = subprocess.list2cmdline([run]) if sys.platform == "win32" else shlex.quote(str(run))
    request = {"do": "call", "tool": _printable(tool), "arguments": _printable(arguments or "{}")}
    answer = client.ask(run, {**request, "command": f"framekeep call {quoted}"})
    parts = answer["parts"]
    if as_json:
        text = "\n".join(p if isinstance(p, str) else f"[{p['label']}]" for p in parts)
        images = [part["path"] for part in parts if not isinstance(part, str)]
        facts = answer.get("facts", {})  # A process that an earlier release started gives none.
        print(json.dumps({"ok": answer["ok"], "text": text, "images": images, **facts}))
    else:
        print("\n".join(p if isinstance(p, str) else f"[{p['label']}] {p['path']}" for p in parts))
    return 0 if answer["ok"] else 2


def _printable(argument: str) -> str:
    """A command line may hold bytes that are not text."""
    return argument.encode(errors="replace").decode()


def _read_input(patience: float | None) -> str:
    """Standard input, or nothing if it stays silent: agents often leave an unused pipe open."""
    first: queue.Queue[bytes] = queue.Queue()
    threading.Thread(target=lambda: first.put(os.read(0, 1)), daemon=True).start()
    try:
        data = first.get(timeout=patience) + sys.stdin.buffer.read(MAX_TEXT_BYTES)
    except queue.Empty:
        return ""
    return decode_text(data, "Standard input")
