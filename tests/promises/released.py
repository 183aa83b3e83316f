"""The lists of what each release has, in `released/VERSION/AREA.txt`, one promise a line."""

from pathlib import Path

RELEASED = Path(__file__).with_name("released")


def promised(area):
    files = sorted(RELEASED.glob(f"*/{area}.txt"))
    lines = [line for file in files for line in file.read_text(encoding="utf-8").splitlines()]
    assert lines, f"nothing is listed for {area}"
    return lines


def assert_kept(area, present):
    lost = sorted(set(promised(area)) - set(present))
    assert not lost, "Promised, and now lost:\n" + "\n".join(lost)


def key_paths(data, path):
    """The path of every key in JSON data, such as `score.runs[].usage.cost`."""
    if isinstance(data, list):
        for item in data:
            yield from key_paths(item, f"{path}[]")
    elif isinstance(data, dict):
        for key, value in data.items():
            yield f"{path}.{key}"
            yield from key_paths(value, f"{path}.{key}")
