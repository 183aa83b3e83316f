"""The player's two notes. The database keeps every version; the files show the current one."""

import contextlib
from dataclasses import dataclass

from framekeep.memory.recorder import Recorder
from framekeep.shared.errors import Refused
from framekeep.shared.files import replace_file
from framekeep.shared.settings import GUIDE_CHARACTERS


@dataclass(frozen=True)
class Note:
    name: str
    limit: int
    """In characters."""


GUIDE = Note("GUIDE.md", GUIDE_CHARACTERS)
"""Lasts the whole game."""
WORKING = Note("WORKING.md", 16_384)
"""Survives restarts and handoffs, and is cleared when a level is completed."""


class Notebook:
    """A run's notes. A write that would pass a note's limit raises Refused."""

    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._unpublished = {GUIDE, WORKING}

    def read(self, note: Note) -> str:
        return self._recorder.note(note.name)

    def tagged(self) -> list[str]:
        """Each note that is not empty, between tags with its name, as a briefing holds it."""
        texts = {note.name: self.read(note) for note in (GUIDE, WORKING)}
        return [f"<{name}>\n{text}\n</{name}>" for name, text in texts.items() if text]

    def write(self, note: Note, content: str) -> None:
        if len(content) > note.limit:
            raise Refused(
                f"{note.name} holds at most {note.limit:,} characters, and this would be "
                f"{len(content):,}. Nothing was saved: shorten it."
            )
        if content != self.read(note):
            self._recorder.add_note(note.name, content)
            self._unpublished.add(note)

    def edit(self, note: Note, old: str, new: str) -> None:
        """Replace the one place where `old` stands, or add a line if `old` is empty."""
        content = self.read(note)
        if not old:
            separator = "\n" if content and not content.endswith("\n") else ""
            self.write(note, content + separator + new)
        elif content.count(old) == 1:
            self.write(note, content.replace(old, new))
        else:
            raise Refused(
                f"`old` must match exactly one place in {note.name}, and it matches "
                f"{content.count(old)}. Nothing was changed."
            )

    def publish(self) -> None:
        """Bring the files up to date. Called once the versions are committed."""
        for note in list(self._unpublished):
            # Windows refuses while another program has the file open. The next call tries again.
            with contextlib.suppress(PermissionError):
                replace_file(self._recorder.folder / note.name, self.read(note))
                self._unpublished.remove(note)
