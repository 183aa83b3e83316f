"""Answering a shell's requests: text, with pictures as files, and no call played twice."""

from collections.abc import Sequence
from dataclasses import replace

from framekeep.agent.play.tool import PLAY
from framekeep.hosts.external import BRIEFING, ExternalPlayer
from framekeep.hosts.shell.channel import Message
from framekeep.hosts.shell.manual import manual
from framekeep.memory.schema import OVERTAKEN_CALL, UNRECEIVED_CALL, CallEvent
from framekeep.shared.messages import Part, Picture, ToolResult

PICTURES = "pictures"
PICTURES_KEPT = 200
_REPEATED = "This call was cut off before. It ran only once, and this is its result:"
_MISSED = "Your last `play` was cut off, but it ran: the game went from t{start} to t{now}."


class ShellHandler:
    def __init__(self, door: ExternalPlayer) -> None:
        self.door = door
        self._recorder = door.controller.recorder
        self._pictures = self._recorder.folder / PICTURES
        self._writers = {tool.name for tool in door.tools if not tool.read_only}

    def answer(self, request: Message) -> Message:
        """`ok`, and `parts`: text, or a picture's `label` and `path`."""
        result = self._call_once(request)
        return {"ok": result.ok, "parts": self._with_files(result.parts)}

    def note_receipt(self) -> None:
        self._recorder.set(UNRECEIVED_CALL, None)

    def _call_once(self, request: Message) -> ToolResult:
        """Whoever repeats a call whose result never arrived means the same call, not another."""
        overtaken, lost = self._recorder.get(OVERTAKEN_CALL), self._recorder.get(UNRECEIVED_CALL)
        if overtaken and overtaken["id"] == request["id"]:
            return ToolResult("", False, [overtaken["words"]])
        call, now = [request["tool"], request["arguments"]], self._recorder.last_turn
        if lost and lost["call"] == call:
            return self._finish({**lost, "id": request["id"]})
        missed = []
        if lost and lost["call"][0] == PLAY and lost["start"] < now:
            missed = [_MISSED.format(start=lost["start"], now=now)]
            self._recorder.set(OVERTAKEN_CALL, {"id": lost["id"], "words": missed[0]})
        last = self._recorder.last_event(CallEvent)
        begun = {"id": request["id"], "call": call, "start": now, "after": last.id if last else 0}
        self._recorder.set(UNRECEIVED_CALL, begun if request["tool"] in self._writers else None)
        return _prefaced(missed, self._call(request))

    def _finish(self, lost: Message) -> ToolResult:
        self._recorder.set(UNRECEIVED_CALL, lost)
        last = self._recorder.last_event(CallEvent)
        if last and last.id > lost["after"]:
            return _prefaced([_REPEATED], last.result)
        name, arguments = lost["call"]
        return self.door.call(name, arguments, lost["start"])

    def _call(self, request: Message) -> ToolResult:
        if request["tool"] != BRIEFING.name:
            return self.door.call(request["tool"], request["arguments"])
        return ToolResult("", True, [manual(self.door, request["command"]), *self.door.briefing()])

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
        path.write_bytes(self.door.controller.renderer.png(picture))
        return {"label": picture.label, "path": str(path)}


def _prefaced(lines: Sequence[str], result: ToolResult) -> ToolResult:
    return replace(result, parts=[*lines, *result.parts])
