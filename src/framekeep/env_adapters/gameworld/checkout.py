"""Where things are in the user's copies of GameWorld and GameWorld-Games."""

from pathlib import Path

from framekeep.env_adapters.gameworld.catalog import Game, Task, read_entry
from framekeep.env_adapters.gameworld.game import PAGE
from framekeep.shared.errors import UsageError, unknown

_ADVICE = (
    "Give --games-dir, a folder with checkouts of GameWorld and GameWorld-Games "
    "from github.com/gameworld-project."
)


class Checkout:
    """`root` is GameWorld's checkout, with the games in or beside it, or the folder above it."""

    def __init__(self, root: Path | None) -> None:
        if root is None:
            raise UsageError(f"GameWorld does not come with Framekeep. {_ADVICE}")
        root = root.resolve()
        self._home = root / "GameWorld" if (root / "GameWorld/catalog").is_dir() else root
        self._tasks: dict[str, Path] = {}
        for file in sorted(self._home.glob("catalog/tasks/*/*.yaml")):
            if (first := self._tasks.setdefault(file.stem, file)) != file:
                raise UsageError(f"Two tasks have one name: {first} and {file}. Rename one.")
        if not self._tasks:
            raise UsageError(f"There are no tasks in {self._home / 'catalog/tasks'}. {_ADVICE}")

    def tasks_meant(self, name: str) -> list[str]:
        """The task of this name, the tasks of the game of this name, or all of them."""
        if name in self._tasks:
            return [name]
        found = [task for task, file in self._tasks.items() if name in ("all", file.parent.name)]
        if not found:
            games = sorted({file.parent.name for file in self._tasks.values()})
            raise UsageError(unknown("GameWorld task or game", name, [*self._tasks, *games, "all"]))
        return found

    def read(self, name: str) -> tuple[Path, Game, Task]:
        """A task, its game, and the folder of that game's page."""
        task = read_entry(Task, self._tasks[name])
        game = read_entry(Game, self._home / "catalog/games" / f"{task.game_id}.yaml")
        places = [self._home / "games", self._home, self._home.parent / "GameWorld-Games"]
        for place in places:
            if ((folder := place / "benchmark" / task.game_id) / PAGE).is_file():
                return folder, game, task
        raise UsageError(f"There is no {folder / PAGE}. {_ADVICE}")
