"""The tools that read and write the notes, and the checkpoint that a handoff carries."""

from functools import partial
from typing import Any, Literal

from pydantic import Field

from framekeep.notes.notebook import GUIDE, WORKING, Note, Notebook
from framekeep.shared.tools import Arguments, Tool

CHECKPOINT = "save_compact_checkpoint"
WRITERS = ("write_guide", "write_working", "edit_note")


class WriteArguments(Arguments):
    content: str


class EditArguments(Arguments):
    note: Literal["guide", "working"]
    old: str = ""
    new: str


class CheckpointArguments(Arguments):
    guide: str | None = Field(None, description="Replaces GUIDE.md; omit to keep it")
    working_memory: str = Field(min_length=1, description="Replaces WORKING.md")


def note_tools(notebook: Notebook, *, edits: bool) -> list[Tool[Any]]:
    def read(note: Note, _: Arguments) -> list[str]:
        return [notebook.read(note) or f"{note.name} is empty."]

    def write(note: Note, args: WriteArguments) -> list[str]:
        notebook.write(note, args.content)
        return [f"Saved {note.name}."]

    def edit(args: EditArguments) -> list[str]:
        note = GUIDE if args.note == "guide" else WORKING
        notebook.edit(note, args.old, args.new)
        return [f"Saved {note.name}."]

    def checkpoint(args: CheckpointArguments) -> list[str]:
        notebook.write(WORKING, args.working_memory)
        # Models say "keep it" in these ways too, and the context is gone straight afterwards.
        if args.guide and args.guide.strip().lower() not in ("", "null", "none"):
            notebook.write(GUIDE, args.guide)
        return ["Checkpoint saved."]

    edit_tool = Tool(
        "edit_note",
        "Replace the text `old` with `new` in a note. Without `old`, append `new`.",
        EditArguments,
        edit,
        {"note": "guide", "new": "Red tiles end the attempt."},
        read_only=False,
    )
    return [
        Tool("read_guide", "Read GUIDE.md.", Arguments, partial(read, GUIDE)),
        Tool("read_working", "Read WORKING.md.", Arguments, partial(read, WORKING)),
        Tool(
            "write_guide",
            "Replace GUIDE.md: what you know of the game. It lasts the whole game.",
            WriteArguments,
            partial(write, GUIDE),
            {"content": "Controls: ... Goal: ... Not yet tested: ..."},
            read_only=False,
        ),
        Tool(
            "write_working",
            "Replace WORKING.md: your state and plan in this level. Cleared at the next level.",
            WriteArguments,
            partial(write, WORKING),
            {"content": "Tried the left door. Next: the switch."},
            read_only=False,
        ),
        *([edit_tool] if edits else []),
        Tool(
            CHECKPOINT,
            "Only when asked: save the notes with which a fresh context will go on.",
            CheckpointArguments,
            checkpoint,
            {"working_memory": "Level 2. The key is taken (t41). Next: the door."},
            read_only=False,
        ),
    ]
