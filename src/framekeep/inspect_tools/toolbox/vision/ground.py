"""The `ground` tool: from a phrase to boxes."""

import re
from collections.abc import Mapping
from typing import Any, ClassVar

from PIL import Image
from pydantic import Field

from framekeep.inspect_tools.toolbox.capability import Backend, Capability
from framekeep.inspect_tools.toolbox.context import Source
from framekeep.inspect_tools.toolbox.vision.evidence import Found
from framekeep.inspect_tools.toolbox.vision.pipelines import Pipeline
from framekeep.shared.errors import Refused
from framekeep.shared.game import Frame
from framekeep.shared.messages import Part

_OPEN, _CLOSED = "zero-shot-object-detection", "object-detection"
_USUAL_SCORE = {_OPEN: 0.25, _CLOSED: 0.7}


class Detector(Pipeline):
    """An open-vocabulary detector, or one with a fixed list of classes."""

    advice = "toolbox.ground.model=IDEA-Research/grounding-dino-tiny"

    def task(self, config: Any) -> str:
        from transformers import MODEL_FOR_ZERO_SHOT_OBJECT_DETECTION_MAPPING

        return _OPEN if type(config) in MODEL_FOR_ZERO_SHOT_OBJECT_DETECTION_MAPPING else _CLOSED

    def ground(self, picture: Frame, phrase: str, min_score: float | None) -> list[Found]:
        """What the phrase names in an RGB picture, best first, with the fact `score`."""
        image, task = Image.fromarray(picture), self.pipeline.task
        threshold = _USUAL_SCORE[task] if min_score is None else min_score
        if task == _OPEN:
            hits = self.pipeline(image, [self._query(phrase)], threshold=threshold)
        else:
            label = self._class(phrase)
            hits = [h for h in self.pipeline(image, threshold=threshold) if h["label"] == label]
        return [_found(hit) for hit in sorted(hits, key=lambda hit: -hit["score"])]

    def _query(self, phrase: str) -> str:
        """The phrase as the model wants it: for Grounding DINO, in lower case with a full stop."""
        dino = "grounding-dino" in self.pipeline.model.config.model_type
        return f"{phrase.lower().rstrip('.')}." if dino else phrase

    def _class(self, phrase: str) -> str:
        labels = sorted(set(self.pipeline.model.config.id2label.values()) - {"N/A"})
        wanted = re.sub(r"^(a|an|the) ", "", phrase.lower().strip(" ."))
        for label in labels:
            if wanted in (label.lower() + ending for ending in ("", "s", "es")):
                return str(label)
        raise Refused(f"This detector knows only: {', '.join(labels[:200])}.")


def _found(hit: Mapping[str, Any]) -> Found:
    left, top, right, bottom = (hit["box"][edge] for edge in ("xmin", "ymin", "xmax", "ymax"))
    return Found((left, top, right - left, bottom - top), {"score": round(hit["score"], 2)})


class GroundArguments(Source):
    phrase: str = Field(min_length=1, max_length=100, description="A short noun phrase")
    min_score: float | None = Field(None, ge=0, le=1)


class Ground(Capability):
    description = "Find what a phrase names in a picture: boxes with scores, and an overlay."
    arguments = GroundArguments
    example: ClassVar[Mapping[str, Any]] = {"phrase": "person"}
    backends: ClassVar[Mapping[str, type[Backend]]] = {"transformers": Detector}

    def run(self, args: GroundArguments) -> list[Part]:
        screen = self.context.look(args)
        picture = self.context.detailed(screen)
        found = self.backend.ground(picture, args.phrase, args.min_score)
        return self.context.report(screen, found, picture.shape, repr(args.phrase))
