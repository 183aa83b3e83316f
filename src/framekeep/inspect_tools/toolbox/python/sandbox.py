"""Starting a Python process that sees the interpreter and a few packages, and nothing else.

A seccomp filter keeps it to one thread, within its own address space. A limit on processes would
not do: the kernel ignores it for root, and the limit on memory counts each process apart.
"""

import contextlib
import errno
import importlib.metadata
import os
import platform
import shutil
import struct
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from framekeep.shared.processes import ChildProcess

_ARCHITECTURES = {"x86_64": 0xC000003E, "aarch64": 0xC00000B7}
# Each call's number on x86_64, then on aarch64.
_DENIED = {
    # Further processes, threads and namespaces
    "clone": (56, 220),
    "clone3": (435, 435),
    "fork": (57, None),
    "vfork": (58, None),
    "unshare": (272, 97),
    "io_uring_setup": (425, 425),
    # Taking over bubblewrap's own process, which has no limits
    "ptrace": (101, 117),
    "process_vm_writev": (311, 271),
    # Memory that the limit does not count
    "memfd_create": (319, 279),
    "memfd_secret": (447, 447),
    "shmget": (29, 194),
    "semget": (64, 190),
    "msgget": (68, 186),
    # What namespaces do not wall off: some kinds of socket, and the user's keys
    "socket": (41, 198),
    "add_key": (248, 217),
    "request_key": (249, 218),
    "keyctl": (250, 219),
}
_LOAD, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x15, 0x35, 0x06
_ALLOW, _DENY = 0x7FFF0000, 0x00050000 | errno.EPERM
_NUMBER_OFFSET, _ARCHITECTURE_OFFSET = 0, 4
_X32_CALLS = 0x40000000


def seccomp_filter(machine: str) -> bytes | None:
    """The compiled filter for a value of `platform.machine()`, if there is one."""
    if machine not in _ARCHITECTURES:
        return None
    column = list(_ARCHITECTURES).index(machine)
    deny = (_RETURN, 0, 0, _DENY)
    # An instruction is its code, how many to skip if true, how many if false, and a value.
    program = [
        (_LOAD, 0, 0, _ARCHITECTURE_OFFSET),
        (_IF_EQUAL, 1, 0, _ARCHITECTURES[machine]),
        deny,
        (_LOAD, 0, 0, _NUMBER_OFFSET),
        (_IF_AT_LEAST, 0, 1, _X32_CALLS),
        deny,
    ]
    for numbers in _DENIED.values():
        if (number := numbers[column]) is not None:
            program += [(_IF_EQUAL, 0, 1, number), deny]
    program.append((_RETURN, 0, 0, _ALLOW))
    return b"".join(struct.pack("=HBBI", *instruction) for instruction in program)


PACKAGES = "/packages"
_SYSTEM_LIBRARIES = ("/usr/lib", "/usr/lib64", "/lib", "/lib64")
_NOBODY = "65534"
_PROBE_SECONDS = 30


@cache
def sandbox_problem() -> str:
    """Why there is no sandbox on this machine, or nothing if there is one."""
    if sys.platform != "linux" or not seccomp_filter(platform.machine()):
        return "The sandbox needs Linux on x86-64 or ARM64"
    if not shutil.which("bwrap"):
        return "The sandbox needs bubblewrap: install it (apt install bubblewrap)"
    with sandboxed("import json", [], []) as process:
        _, errors = process.communicate(timeout=_PROBE_SECONDS)
    if process.returncode:
        cause = " ".join(errors.decode(errors="replace").split())[:200]
        return f"Bubblewrap does not start ({cause}): let it make user namespaces"
    return ""


@cache
def package_files(name: str) -> list[Path]:
    """The top-level folders and files of an installed distribution."""
    found = importlib.metadata.distribution(name)
    tops = {file.parts[0] for file in found.files or ()} - {"..", "__pycache__"}
    return [Path(str(found.locate_file(top))) for top in sorted(tops)]


@contextlib.contextmanager
def sandboxed(
    program: str, packages: Sequence[Path], hidden: Sequence[Path]
) -> Iterator[ChildProcess]:
    """Run a program under bubblewrap, with `packages` in PACKAGES.

    The `hidden` folders stay out of sight even if they lie among the system's libraries.
    """
    python = Path(sys.executable).resolve()
    libraries = Path(sys.base_prefix, sys.platlibdir), Path(sys.base_prefix, "lib")
    with tempfile.TemporaryFile() as rules:
        rules.write(seccomp_filter(platform.machine()) or b"")
        rules.seek(0)
        command = [
            str(shutil.which("bwrap")),
            *("--unshare-all", "--unshare-user", "--uid", _NOBODY, "--gid", _NOBODY),
            *("--cap-drop", "ALL", "--die-with-parent", "--new-session", "--hostname", "sandbox"),
            *("--seccomp", str(rules.fileno())),
            *_libraries([*map(Path, _SYSTEM_LIBRARIES), *libraries], hidden),
            *(word for path in packages for word in ("--ro-bind", path, f"{PACKAGES}/{path.name}")),
            *("--ro-bind", python, python),
            *("--ro-bind-try", "/etc/ld.so.cache", "/etc/ld.so.cache"),
            *("--dev", "/dev", "--remount-ro", "/dev", "--remount-ro", "/", "--chdir", "/"),
            # Without /proc the loader cannot find a library that lies beside the interpreter.
            *("--setenv", "LD_LIBRARY_PATH", libraries[1]),
            *(python, "-I", "-S", "-u", "-X", "utf8", "-c", program),
        ]
        with _running(command, env={}, pass_fds=[rules.fileno()]) as process:
            yield process


@contextlib.contextmanager
def unsandboxed(program: str) -> Iterator[ChildProcess]:
    """Run a program with all the user's rights, but in an empty folder and environment."""
    env = {name: os.environ[name] for name in ["SYSTEMROOT"] if name in os.environ}
    command = [sys.executable, "-I", "-u", "-X", "utf8", "-c", program]
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
        _running(command, env=env, cwd=folder) as process,
    ):
        yield process


@contextlib.contextmanager
def _running(command: Sequence[str | Path], **options: Any) -> Iterator[ChildProcess]:
    process = ChildProcess(command, stderr=subprocess.PIPE, **options)
    # Closing its input fails if it ended with some unread.
    with contextlib.suppress(BrokenPipeError), process:
        try:
            yield process
        finally:
            process.end()


def _libraries(folders: Sequence[Path], hidden: Sequence[Path]) -> Iterator[str | Path]:
    """Bind folders of libraries without the installed packages in them, which may hold games."""
    present = [folder for folder in dict.fromkeys(folders) if folder.is_dir()]
    for folder in present:
        yield from ("--ro-bind", folder, folder)
    for folder in present:
        real = folder.resolve()
        inside = {*real.glob("python3*/*-packages"), *(path.resolve() for path in hidden)}
        inside = {path for path in inside if path.is_dir() and real in path.parents}
        for path in sorted(inside):
            if not inside & set(path.parents):
                place = folder / path.relative_to(real)
                yield from ("--tmpfs", place, "--remount-ro", place)
