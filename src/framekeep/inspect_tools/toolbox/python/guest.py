"""The program in the sandbox, which runs a player's code. It imports nothing from Framekeep.

It asks for frames and artifacts, and hands over its results, in messages: a line of JSON, and after
it the bytes of the array that the line's `dtype` and `shape` describe, if it has them.
"""

import ast
import json
import linecache
import math
import os
import re
import sys
import traceback
from typing import IO, Any

MAX_LINE = 10_000_000
MAX_ARRAY = 100_000_000
_MAX_DIMENSIONS = 32
_FILE = "<code>"


def send(pipe: IO[bytes], message: dict[str, Any], array: Any = None) -> None:
    if array is not None:
        message = {**message, "dtype": array.dtype.str, "shape": array.shape}
    pipe.write(json.dumps(message, default=_plain).encode() + b"\n")
    pipe.write(b"" if array is None else array.tobytes())
    pipe.flush()


def receive(pipe: IO[bytes]) -> dict[str, Any] | None:
    """The next message, with any array as its `value`. The sender need not be trusted."""
    import numpy as np

    line = pipe.readline(MAX_LINE)
    if not line:
        return None
    if not line.endswith(b"\n"):
        raise ValueError(f"a table may take at most {MAX_LINE // 10**6} MB")
    message = dict(json.loads(line))
    if "dtype" in message:
        dtype, shape = message["dtype"], message["shape"]
        # The form is checked first: a long enough one would take hours to multiply out.
        sound = re.fullmatch(r"[<>|][biuf][0-9]{1,2}", dtype) and len(shape) <= _MAX_DIMENSIONS
        sound = sound and all(type(side) is int and 0 <= side <= MAX_ARRAY for side in shape)
        if not sound or (size := math.prod(shape) * np.dtype(dtype).itemsize) > MAX_ARRAY:
            raise ValueError(f"an array holds numbers, and at most {MAX_ARRAY // 10**6} MB")
        message["value"] = np.frombuffer(pipe.read(size), dtype).reshape(shape).copy()
    return message


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"A {type(value).__name__} cannot be saved: use arrays, lists and dicts.")


class Host:
    """The run, as the code may use it."""

    def __init__(self) -> None:
        self._answers = os.fdopen(os.dup(0), "rb")
        self._requests = os.fdopen(os.dup(1), "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        self.job = json.loads(self._answers.readline())

    def frame(self, turn: int | None = None, frame: int | None = None, raw: bool = False) -> Any:
        return self.ask("frame", turn=turn, frame=frame, raw=raw)

    def frame_count(self, turn: int | None = None) -> Any:
        return self.ask("frame_count", turn=turn)

    def get(self, handle: str) -> Any:
        return self.ask("get", handle=handle)

    def to_original(self, handle: str, x: float, y: float) -> Any:
        return tuple(self.ask("to_original", handle=handle, x=x, y=y))

    def show(self, picture: Any, name: str = "", over: str | None = None) -> Any:
        import numpy as np

        array = np.asarray(picture.convert("RGB") if hasattr(picture, "convert") else picture)
        return self.ask("show", array, name=name, over=over)

    def save(self, name: str, value: Any) -> Any:
        import numpy as np

        if hasattr(value, "convert"):
            return self.show(value, name)
        if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
            return self.ask("save", value, name=name)
        return self.ask("save", name=name, value=value)

    def call(self, tool: str, /, **arguments: Any) -> Any:
        return self.ask("call", tool=tool, arguments=arguments)

    def ask(self, request: str, array: Any = None, **fields: Any) -> Any:
        if array is not None and (array.dtype.kind not in "biuf" or array.nbytes > MAX_ARRAY):
            raise ValueError(f"Give an array of numbers, of at most {MAX_ARRAY // 10**6} MB.")
        send(self._requests, {"request": request, **fields}, array)
        answer = receive(self._answers) or {"error": "The run has gone."}
        if "error" in answer:
            raise ValueError(answer["error"])
        return answer["value"]


def _limit(job: dict[str, Any]) -> None:
    if sys.platform == "win32":
        return
    import resource

    # The run keeps the time. The limit here ends code that outlives a killed run.
    seconds = math.ceil(job["seconds"]) + 1
    limits = {resource.RLIMIT_CORE: 0, resource.RLIMIT_NOFILE: 64, resource.RLIMIT_CPU: seconds}
    if sys.platform == "linux":
        limits[resource.RLIMIT_AS] = job["bytes"]
    for kind, most in limits.items():
        resource.setrlimit(kind, (most, most))


def _namespace(host: Host) -> dict[str, Any]:
    # Libraries would start a thread for each core.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    import numpy as np
    from PIL import Image, ImageDraw

    names: dict[str, Any] = {
        "__name__": "__main__",
        "exit": sys.exit,
        "quit": sys.exit,
        "np": np,
        "Image": Image,
        "ImageDraw": ImageDraw,
    }
    if host.job["opencv"]:
        import cv2

        cv2.setNumThreads(0)
        names["cv2"] = cv2
    if sys.platform != "win32":
        os.environ.clear()
    for name in ("frame", "frame_count", "get", "to_original", "show", "save"):
        names[name] = getattr(host, name)
    if "arguments" in host.job:  # The code is a tool file's.
        names |= {"args": host.job["arguments"], "call": host.call}
    handles = {handle: host.get(handle) for handle in host.job["handles"]}
    return {**names, **handles, "last_turn": host.job["last_turn"]}


def _run(code: str, names: dict[str, Any], host: Host) -> None:
    """Run the code, and give the value of a last bare expression as a notebook would."""
    module = compile(code, _FILE, "exec", ast.PyCF_ONLY_AST)
    assert isinstance(module, ast.Module)
    last = module.body[-1] if module.body else None
    # The handle that `show` or `save` returns is told anyway.
    if not isinstance(last, ast.Expr) or re.match(r"(show|save)\(", ast.unparse(last)):
        exec(compile(module, _FILE, "exec"), names)
        return
    module.body.pop()
    exec(compile(module, _FILE, "exec"), names)
    value = eval(compile(ast.Expression(last.value), _FILE, "eval"), names)
    if hasattr(value, "convert"):
        host.show(value)
    elif value is not None:
        print(value)


def main() -> None:
    host = Host()
    code = host.job["code"]
    sys.path.append(host.job["packages"])
    _limit(host.job)
    linecache.cache[_FILE] = (len(code), None, code.splitlines(keepends=True), _FILE)
    names = _namespace(host)
    try:
        _run(code, names, host)
    except BaseException as error:
        if not (isinstance(error, SystemExit) and not error.code):
            names.clear()  # It may hold all the memory there is.
            report = traceback.TracebackException.from_exception(error)
            report.stack[:] = [step for step in report.stack if step.filename == _FILE]
            print(*report.format(), sep="", end="", file=sys.stderr)
            os._exit(1)
    host.ask("done")
    os._exit(0)


if __name__ == "__main__":
    main()
