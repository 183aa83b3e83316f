"""A package that the source imports is declared, and does not just come along with another."""

import ast
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parent.parent
EXTRAS_NAMED_OTHERWISE = {
    "cv2": ["opencv-python-headless"],
    "google": ["google-auth"],
    "pygame": ["pygame-ce"],
    "yaml": ["pyyaml"],
}


def imported_modules(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        match node:
            case ast.Import(names=names):
                yield from (alias.name for alias in names)
            case ast.ImportFrom(module=module, level=0):
                yield module
            case ast.Call(func=ast.Name("require"), args=[ast.Constant(module), *_]):
                yield module


def test_every_imported_package_is_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    groups = [project["dependencies"], *project["optional-dependencies"].values()]
    declared = {canonicalize_name(Requirement(line).name) for group in groups for line in group}
    imported = {
        module.partition(".")[0]
        for path in (ROOT / "src").rglob("*.py")
        for module in imported_modules(path)
    }
    assert "numpy" in imported
    installed = {**packages_distributions(), **EXTRAS_NAMED_OTHERWISE}
    undeclared = []
    for module in sorted(imported - sys.stdlib_module_names - {"framekeep"}):
        # An extra that is not installed is known only by its module's name.
        providers = map(canonicalize_name, installed.get(module, [module]))
        if declared.isdisjoint(providers):
            undeclared.append(module)
    assert undeclared == []
