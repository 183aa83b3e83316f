"""A user's own class, named `py:FILE.py:CLASS`, `py:MODULE:CLASS` or `py:ENTRY_POINT`.

Names here are the part after `py:`. That of an agent or a context policy may end in its
constructor's keyword arguments, as in `agent.py:Mine(depth=3)`.
"""

import ast
import contextlib
import hashlib
import importlib
import importlib.util
import inspect
import re
import sys
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextvars import ContextVar
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType
from typing import Any

from framekeep.shared.errors import FramekeepError, UsageError, unknown
from framekeep.shared.files import expanded
from framekeep.shared.secrets import game_settings_without_keys

PY = "py:"
_NAME = re.compile(r"(?:(?P<source>.*?):)??(?P<attribute>[\w.-]+)(?P<arguments>\(.*\))?", re.DOTALL)
_MAX_ARGUMENT_TEXT = 40
_OURS = Path(__file__).parent.parent

_given: ContextVar[Mapping[str, object] | None] = ContextVar("given", default=None)


def full_name(name: str, folder: Path = Path()) -> str:
    """The name with an absolute path, if it stands for a file or for a module in `folder`."""
    source, attribute, arguments = _parts(name)
    if not source or given_object(name) is not None:
        return name
    if source.endswith(".py"):
        return f"{(folder / expanded(source)).resolve()}:{attribute}{arguments}"
    stem = source.replace(".", "/")
    for file in (folder / stem / "__init__.py", folder / f"{stem}.py"):
        if file.is_file():
            return f"{file.resolve()}:{attribute}{arguments}"
    return name


def anchored(setting: str, folder: Path = Path()) -> str:
    """A setting's value, with `full_name` applied if it begins with `py:`."""
    return PY + full_name(setting.removeprefix(PY), folder) if setting.startswith(PY) else setting


def load_class(name: str, method: str, group: str = "") -> type:
    """The class that is named, which must have this method. `group` holds its entry points."""
    source, attribute, _ = _parts(name)
    if (given := given_object(name)) is not None:
        found: object = given if isinstance(given, type) else type(given)
    elif source:
        found = _class_in(_import(source), attribute, method)
    elif group and attribute in (plugins := entry_points(group=group)).names:
        found = run_user_code(f"load the entry point {attribute}", plugins[attribute].load)
    else:
        raise UsageError(
            f"py:{name} names no class and no installed entry point. "
            "Write py:MODULE:CLASS, as in py:mine.py:Mine."
        )
    if not isinstance(found, type):
        raise UsageError(f"py:{name} is not a class. Name a class with a {method} method.")
    if not callable(getattr(found, method, None)):
        raise UsageError(f"{found.__name__} has no {method} method.")
    return found


def create(name: str, kind: type, **offered: object) -> Any:
    """The object that was given under this name, or else a new one of `kind`.

    Its constructor gets the name's arguments, and each of `offered` that it has a parameter for.
    """
    given = given_object(name)
    if given is not None and not isinstance(given, type):
        return given
    parameters = inspect.signature(kind).parameters
    arguments = {key: value for key, value in offered.items() if key in parameters}
    arguments |= _arguments(name)
    return run_user_code(f"create {kind.__name__}", lambda: kind(**arguments))


def source_of(kind: type) -> bytes:
    """The file that defines a class, with Unix line endings.

    A script also holds its run's limits, so of a script only the class counts. A notebook may
    keep no source at all.
    """
    with contextlib.suppress(OSError, TypeError):
        if file := _file_of(kind):
            return file.read_bytes().replace(b"\r\n", b"\n")
        return inspect.getsource(kind).encode()
    return b""


def name_of(given: object) -> str:
    """The name under which a class or an object is recorded.

    An object's name holds each of its constructor's arguments that it keeps under the same name
    as a number or as text, unless that is the default or may be a key.
    """
    kind = given if isinstance(given, type) else type(given)
    name = f"{_file_of(kind) or kind.__module__}:{kind.__name__}"
    if given is kind:
        return name
    arguments = []
    for key, parameter in inspect.signature(kind).parameters.items():
        value = getattr(given, key, None)
        if not isinstance(value, str | int | float) or value == parameter.default:
            continue
        if game_settings_without_keys(value, key) != value:
            continue
        if isinstance(value, str) and len(value) > _MAX_ARGUMENT_TEXT:
            value = f"sha256 {_digest(value.encode(errors='replace'))}"
        arguments.append(f"{key}={value!r}")
    return f"{name}({', '.join(arguments)})" if arguments else name


def loads_by_name(given: object) -> bool:
    """Whether another process gets the same from `name_of(given)`."""
    if not isinstance(given, type) or not _file_of(given):
        return False
    return getattr(sys.modules[given.__module__], given.__name__, None) is given


@contextlib.contextmanager
def giving(objects: Mapping[str, object]) -> Iterator[None]:
    """Within the block, these names stand for these classes and objects."""
    token = _given.set({**(_given.get() or {}), **objects})
    try:
        yield
    finally:
        _given.reset(token)


def given_object(name: str) -> object | None:
    return (_given.get() or {}).get(name)


def run_user_code[T](purpose: str, code: Callable[[], T]) -> T:
    """Run code with its prints on standard error. Whatever it raises becomes a UsageError."""
    try:
        with contextlib.redirect_stdout(sys.stderr):
            return code()
    except (Exception, SystemExit) as error:
        raise UsageError(f"Could not {purpose}: {describe(error)}") from error


def describe(error: BaseException, kind: type | None = None) -> str:
    """The exception's type and message, and the innermost line outside Framekeep that raised it.

    A line in the file of the class `kind` goes before one in a library that it called.
    """
    message = " ".join(str(error).split())[:400]
    if isinstance(error, FramekeepError):
        return message
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if not frame.filename.startswith("<") and not Path(frame.filename).is_relative_to(_OURS)
    ]
    own_file = getattr(inspect.getmodule(kind), "__file__", None)
    frames = [frame for frame in frames if frame.filename == own_file] or frames
    place = ""
    if frames and not isinstance(error, SyntaxError | ImportError):
        place = f" ({Path(frames[-1].filename).name}, line {frames[-1].lineno})"
    return f"{type(error).__name__}: {message}{place}"


def _parts(name: str) -> tuple[str, str, str]:
    """The file or module, the class, and the arguments with their brackets. Each may be empty."""
    found = _NAME.fullmatch(name)
    if not found:
        return "", name, ""
    return found["source"] or "", found["attribute"], found["arguments"] or ""


def _arguments(name: str) -> dict[str, Any]:
    written = _parts(name)[2] or "()"
    with contextlib.suppress(SyntaxError, ValueError, TypeError):
        call = ast.parse(f"f{written}", mode="eval").body
        if isinstance(call, ast.Call) and not call.args:
            return {str(each.arg): ast.literal_eval(each.value) for each in call.keywords}
    raise UsageError(
        f"Cannot read the arguments {written:.80}. Give each a name and a Python literal, "
        "as in py:mine.py:Mine(depth=3, style='bold')."
    )


def _file_of(kind: type) -> Path | None:
    """None for a class of the running script or notebook."""
    file = getattr(sys.modules.get(kind.__module__), "__file__", None)
    return Path(file).resolve() if file and kind.__module__ != "__main__" else None


def _class_in(module: ModuleType, name: str, method: str) -> object:
    if hasattr(module, name):
        return getattr(module, name)
    classes = inspect.getmembers(module, inspect.isclass)
    fitting = [key for key, kind in classes if hasattr(kind, method)]
    raise UsageError(unknown("class", name, fitting or [f"(no class there has a {method} method)"]))


def _import(source: str) -> ModuleType:
    if source == "__main__":
        raise UsageError(
            "That class was given by a script or a notebook, and only that can play it. "
            "For a command to load it, keep it in a file of its own."
        )
    if not source.endswith(".py"):
        return run_user_code(f"import {source}", lambda: importlib.import_module(source))
    file = Path(source)
    if not file.is_file():
        raise UsageError(f"There is no file {file}. Check the path in py:FILE.py:CLASS.")
    root = file.parent
    while (root / "__init__.py").is_file() and root != root.parent:
        root = root.parent
    # Last on the path, so that the file's neighbours cannot hide a module that Framekeep needs.
    if str(root) not in sys.path:
        sys.path.append(str(root))
    if root == file.parent:
        return run_user_code(f"import {file}", lambda: _import_script(file))
    dotted = ".".join(file.relative_to(root).with_suffix("").parts).removesuffix(".__init__")
    module = _import(dotted)
    if Path(module.__file__ or "").resolve() != file.resolve():
        raise UsageError(f"{module.__file__} is imported in place of {file}. Rename your package.")
    return module


def _import_script(file: Path) -> ModuleType:
    """Import a lone file under a name of its own: many are called game.py or agent.py."""
    name = f"{file.stem}_{_digest(bytes(file) + file.read_bytes())}"
    if name not in sys.modules:
        spec = importlib.util.spec_from_file_location(name, file)
        assert spec and spec.loader
        sys.modules[name] = importlib.util.module_from_spec(spec)
        try:
            spec.loader.exec_module(sys.modules[name])
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:12]
