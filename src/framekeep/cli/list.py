"""`framekeep list`."""

from framekeep.cli import options

_OTHER_KINDS = {
    "gym:ID": "a Gymnasium environment",
    "pygame:FILE.py": "a pygame game, unmodified",
    "web:FOLDER": "a browser game",
    "gameworld:TASK": "GameWorld, from --games-dir",
    "gamestore:GAME": "AI GameStore, from --games-dir",
    "babyvision:ID": "BabyVision, from --games-dir",
    "image:FILE": "a picture, with --set env.question=...",
    "py:MODULE:CLASS": "your own environment",
}


def command(games_dir: options.GamesDir = None, as_json: options.Json = False) -> None:
    """List the games, optional tools and presets. Nothing is downloaded."""
    from framekeep.agent.presets import PRESETS
    from framekeep.env_adapters import demo
    from framekeep.env_adapters.arc import adapter, library
    from framekeep.inspect_tools.toolbox.registry import availability
    from framekeep.shared.settings import Settings

    arc = (
        adapter.find_games("all", games_dir)
        if games_dir
        else library.scan(library.download_folder())
    )
    games = {f"demo:{name}": about for name, about in demo.GAMES.items()} | {
        f"arc:{game.id}": f"{len(game.baselines)} levels, {sum(game.baselines)} human actions"
        for game in arc
    }
    tools = {name: fix or "ready" for name, fix in availability(Settings()).items()}
    if as_json:
        options.print_json({"games": games, "presets": PRESETS, "tools": tools})
        return
    missing = (
        {}
        if arc
        else {"arc:NAME, arc:all": "ARC-AGI-3: downloaded on first use, or from --games-dir"}
    )
    for title, rows in (
        ("Games", games),
        ("Also", missing | _OTHER_KINDS),
        ("Optional tools", tools),
    ):
        print(f"{title}:")
        for name, about in rows.items():
            print(f"  {name:<20}{about}")
    print(f"Presets: {', '.join(PRESETS)}")
