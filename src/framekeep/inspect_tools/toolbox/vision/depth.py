"""The `depth` tool: how far away each pixel is."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from framekeep.inspect_tools.toolbox.capability import Backend, Capability
from framekeep.inspect_tools.toolbox.context import Source, resampled, spread_over_original
from framekeep.inspect_tools.toolbox.vision.pipelines import Pipeline
from framekeep.shared.game import Frame
from framekeep.shared.messages import Part

_METRIC_MODELS = ("depth_pro", "glpn", "zoedepth")
_FAR_TO_NEAR = np.array([(20, 10, 70), (130, 40, 130), (235, 95, 60), (255, 240, 130)])


class DepthEstimator(Pipeline):
    advice = "toolbox.depth.model=depth-anything/Depth-Anything-V2-Small-hf"

    def task(self, config: Any) -> str:
        return "depth-estimation"

    def depth(self, picture: Frame) -> tuple[NDArray[np.float32], bool]:
        """A map that spans an RGB picture, and whether it is in metres. If not, more is nearer."""
        config = self.pipeline.model.config
        declared = getattr(config, "depth_estimation_type", "") == "metric"
        predicted = self.pipeline(Image.fromarray(picture))["predicted_depth"]
        return predicted.float().cpu().numpy(), declared or config.model_type in _METRIC_MODELS


class Depth(Capability):
    description = "Estimate each pixel's distance: a coloured map, and an array for code."
    arguments = Source
    backends: ClassVar[Mapping[str, type[Backend]]] = {"transformers": DepthEstimator}

    def run(self, args: Source) -> list[Part]:
        context, screen = self.context, self.context.look(args)
        values, metric = self.backend.depth(context.shown(screen))
        values = np.asarray(values, np.float32)
        unit = "metres" if metric else "relative nearness, larger is nearer"
        note = f"{unit}; NaN outside the crop" if screen.origin else unit
        context.keep_array(spread_over_original(screen, values, np.nan), screen.label, note)
        nearness = resampled(-values if metric else values, *screen.geometry.whole[2:])
        return [
            f"Depth of {screen.label}: {np.nanmin(values):.3g} to {np.nanmax(values):.3g} "
            f"({unit}). Yellow is near and dark blue far.",
            context.keep_overlay(screen, _coloured(nearness), "depth map"),
        ]


def _coloured(nearness: NDArray[np.float32]) -> Image.Image:
    low, high = np.nanpercentile(nearness, (1, 99))
    share = np.nan_to_num((nearness - low) / ((high - low) or 1))
    stops = np.linspace(0, 1, len(_FAR_TO_NEAR))
    channels = [np.interp(share, stops, channel) for channel in _FAR_TO_NEAR.T]
    return Image.fromarray(np.dstack(channels).astype(np.uint8))
