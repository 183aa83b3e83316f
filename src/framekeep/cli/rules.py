"""`framekeep rules`."""

from typing import Annotated

import typer

from framekeep.shared.errors import UsageError


def command(env: Annotated[str, typer.Argument(metavar="ENV", help="Such as novel:7.")]) -> None:
    """Print a generated game's rules in words. They spoil it: keep them from its players."""
    from framekeep.env_adapters.registry import adapter_hook, environment_kind, resolve_environments
    from framekeep.shared.settings import Settings

    describe = adapter_hook(environment_kind(env), "describe")
    if describe is None:
        raise UsageError(f"{env} has no rules in words. Give a generated game, such as novel:7.")
    for index, name in enumerate(resolve_environments([env], Settings())):
        if index:
            print()
        print(describe(name.partition(":")[2]), flush=True)
