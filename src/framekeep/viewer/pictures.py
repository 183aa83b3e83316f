"""A run's frames, and the pictures that its player was sent, as images."""

import base64
import io

from PIL import Image

from framekeep.inspect_tools.render.renderer import Renderer
from framekeep.memory.record import Record
from framekeep.memory.schema import CallEvent, MessageEvent
from framekeep.shared.game import Frame, palette_bytes
from framekeep.shared.messages import Picture, ToolResult


def frame_image(record: Record, frame: Frame) -> Image.Image:
    """A frame at its own size, in its own colours."""
    image = Image.fromarray(frame)
    if frame.ndim == 2:
        image.putpalette(palette_bytes(record.header.spec.palette))
    return image


def frame_png(record: Record, frame: Frame) -> bytes:
    buffer = io.BytesIO()
    frame_image(record, frame).save(buffer, "PNG", compress_level=1)
    return buffer.getvalue()


def data_url(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def picture_png(record: Record, event: int, part: int) -> bytes:
    """The very picture that stands at this place in a tool's result or a message."""
    match record.event(event):
        case CallEvent(result=ToolResult(parts=parts)) | MessageEvent(parts=parts):
            pass
        case _:
            parts = []
    if part >= len(parts) or not isinstance(picture := parts[part], Picture):
        raise LookupError(f"Event {event} has no picture at {part}.")
    return Renderer(record).png(picture)
