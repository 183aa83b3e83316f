"""Answering a shell's requests: text, with pictures as files, and no call played twice."""

from collections.abc import Sequence
from dataclasses import replace

from framekeep.agent.play import PLAY
from framekeep.hosts.door import BRIEFING, Door
from framekeep.hosts.shell.channel import Message
from framekeep.hosts.shell.manual import manual
from framekeep.memory.events import Kind, read_result
from framekeep.shared.messages import Part, Picture, ToolResult

PICTURES = "pictures"
PICTURES_KEPT = 200
_UNRECEIVED = "unreceived_call"
"""In the record: the latest call that changes something, until its caller has the result."""
_REPEATED = "This call was cut off before. It ran only once, and this is its result:"
_MISSED = "Your last `play` was cut off, but it ran: the game went from t{start} to t{now}."


class Desk:
    def __init__(self, door: Door) -> None:
        self.door = door
        self._recorder = door.controller.recorder
        self._pictures = self._recorder.folder / PICTURES
        self._writers = {tool.name for tool in door.tools if not tool.read_only}

    def answer(self, request: Message) -> Message:
        """`ok`, and `parts`: text, or a picture's `label` and `path`."""
        if request["tool"] == BRIEFING.name:
            text = manual(self.door, request["command"])
            result = ToolResult("", True, [text, *self.door.briefing()])
        else:
            result = self._call_once(request["tool"], request["arguments"])
        return {"ok": result.ok, "parts": self._with_files(result.parts)}

    def note_receipt(self) -> None:
        self._recorder.set(_UNRECEIVED, None)

    def _call_once(self, name: str, arguments: str) -> ToolResult:
        """Whoever repeats a call whose result never arrived means the same call, not another."""
        lost, now = self._recorder.get(_UNRECEIVED), self._recorder.last_turn
        last = self._recorder.last_event(Kind.CALL)
        last_id = last.id if last else 0
        if lost and lost["call"] == [name, arguments]:
            if last and last_id > lost["after"]:
                return _prefaced(_REPEATED, read_result(last))
            return self.door.call(name, arguments, lost["start"])
        begun = {"call": [name, arguments], "start": now, "after": last_id}
        self._recorder.set(_UNRECEIVED, begun if name in self._writers else None)
        result = self.door.call(name, arguments)
        if lost and lost["call"][0] == PLAY and lost["start"] < now:
            return _prefaced(_MISSED.format(start=lost["start"], now=now), result)
        return result

    def _with_files(self, parts: Sequence[Part]) -> list[str | Message]:
        return [part if isinstance(part, str) else self._save(part) for part in parts]

    def _save(self, picture: Picture) -> Message:
        """No name is used twice, because image viewers remember files by name."""
        self._pictures.mkdir(exist_ok=True)
        stems = [file.stem for file in self._pictures.glob("*.png")]
        numbers = sorted(int(stem) for stem in stems if stem.isdecimal())
        for old in numbers[: 1 - PICTURES_KEPT]:
            (self._pictures / f"{old}.png").unlink(missing_ok=True)
        path = self._pictures / f"{max(numbers, default=0) + 1}.png"
        path.write_bytes(self.door.controller.gallery.png(picture))
        return {"label": picture.label, "path": str(path)}


def _prefaced(words: str, result: ToolResult) -> ToolResult:
    return replace(result, parts=[words, *result.parts])
