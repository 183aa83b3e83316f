"""The `ocr` tool: lines of text, with their boxes and confidence."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from framekeep.inspect_tools.toolbox.capability import Backend, Capability, need
from framekeep.inspect_tools.toolbox.context import Source
from framekeep.inspect_tools.toolbox.vision.evidence import Found
from framekeep.shared.game import Frame
from framekeep.shared.messages import Part

_MAX_ASPECT = 3


class RapidOcr(Backend):
    def check(self) -> None:
        need("ocr", "rapidocr", "onnxruntime")

    def read(self, picture: Frame) -> list[Found]:
        """Each line of an RGB picture in reading order, with the facts `confidence` and `text`."""
        result = self._engine(_padded(picture[..., ::-1]))  # It takes BGR.
        if not getattr(result, "txts", None):
            return []
        found = []
        for corners, text, score in zip(result.boxes, result.txts, result.scores, strict=True):
            low, high = corners.min(axis=0), corners.max(axis=0)
            box = [*low.tolist(), *(high - low).tolist()]
            found.append(Found(box, {"confidence": round(float(score), 2), "text": text}))
        return found

    @cached_property
    def _engine(self) -> Any:
        from rapidocr import RapidOCR

        return RapidOCR(params={"Global.log_level": "critical"})


def _padded(picture: Frame) -> Frame:
    """Pad a thin strip: RapidOCR enlarges the shorter side, which would take gigabytes."""
    height, width = picture.shape[:2]
    least = max(height, width) // _MAX_ASPECT
    paper = np.empty((max(height, least), max(width, least), 3), np.uint8)
    paper[:] = np.median(picture[-1], axis=0)
    paper[:height, :width] = picture
    return paper


class Ocr(Capability):
    description = "Read the text in a picture: each line with its box and confidence."
    arguments = Source
    backends: ClassVar[Mapping[str, type[Backend]]] = {"rapidocr": RapidOcr}

    def run(self, args: Source) -> list[Part]:
        screen = self.context.look(args)
        picture = self.context.detailed(screen)
        return self.context.report(
            screen, self.backend.read(picture), picture.shape, "lines of text"
        )
