"""`framekeep list`."""

from framekeep.cli import options
from framekeep.cli.output import print_json


def command(games_dir: options.GamesDir = None, as_json: options.Json = False) -> None:
    """List the games, optional tools and presets. Nothing is downloaded."""
    from framekeep.agent.presets import all_presets
    from framekeep.env_adapters.registry import list_environments
    from framekeep.inspect_tools.toolbox.registry import availability
    from framekeep.shared.settings import Settings

    games, other_kinds = list_environments(Settings(games_dir=games_dir))
    tools = {name: fix or "ready" for name, fix in availability(Settings()).items()}
    presets = all_presets()
    if as_json:
        print_json({"games": games, "other_kinds": other_kinds, "presets": presets, "tools": tools})
        return
    for title, rows in (("Games", games), ("Also", other_kinds), ("Optional tools", tools)):
        print(f"{title}:")
        for name, about in rows.items():
            print(f"  {name:<19} {about}")
    print(f"Presets: {', '.join(presets)}")
