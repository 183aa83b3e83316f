"""A public import path, for plug-ins that subclass `Interpreter`."""

from framekeep.inspect_tools.toolbox.python.interpreter import Interpreter, Outcome

__all__ = ["Interpreter", "Outcome"]
