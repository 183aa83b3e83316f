"""A public import path, for plug-ins that subclass `Features`."""

from framekeep.inspect_tools.toolbox.vision.camera_motion import Features, Motion

__all__ = ["Features", "Motion"]
