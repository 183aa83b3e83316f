"""A seccomp filter that keeps sandboxed code to one thread, within its own address space.

A limit on processes would not do: the kernel ignores it for root, and the limit on memory counts
each process apart.
"""

import errno
import struct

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
