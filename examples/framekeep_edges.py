"""A tool and a back end of your own, in one file. Declare them in your pyproject.toml:

    [project.entry-points."framekeep.tools"]
    edges = "framekeep_edges:Edges"

    [project.entry-points."framekeep.backends"]
    "edges.canny" = "framekeep_edges:Canny"

Install that project, then:

    framekeep start demo:prism --out runs --tools edges --set toolbox.edges.backend=canny
    framekeep call runs edges '{}'
"""

import importlib.util
from typing import ClassVar

import numpy as np
from PIL import Image, ImageFilter
from pydantic import BaseModel

from framekeep import Backend, Capability, Source, Unavailable


class Filter(Backend):
    class Options(BaseModel):
        threshold: int = 40  # --set toolbox.edges.threshold=N

    def edges(self, picture):
        grey = Image.fromarray(picture).convert("L")
        return np.asarray(grey.filter(ImageFilter.FIND_EDGES)) > self.options.threshold


class Canny(Backend):
    def check(self):
        if not importlib.util.find_spec("cv2"):
            raise Unavailable("Run: pip install opencv-python-headless")

    def edges(self, picture):
        import cv2

        return cv2.Canny(picture, 100, 200) > 0


class Edges(Capability):
    description = "Outline the edges in a picture, and keep them as a mask."
    arguments = Source
    backends: ClassVar = {"filter": Filter}

    def run(self, args):
        screen = self.context.look(args)
        picture = self.context.shown(screen)
        mask = self.backend.edges(picture)
        self.context.keep_array(mask, screen.label, "true on an edge")
        drawing = Image.fromarray(np.where(mask[..., None], np.uint8(255), picture // 3))
        return [
            f"{mask.mean():.1%} of it is edge.",
            self.context.keep_overlay(screen, drawing, "edges"),
        ]
