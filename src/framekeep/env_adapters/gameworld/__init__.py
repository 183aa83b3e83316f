"""`gameworld:TASK`: the tasks of the GameWorld benchmark, from the user's checkout."""

from framekeep.env_adapters.browser.chromium import find_chromium
from framekeep.env_adapters.browser.copies import check_libraries
from framekeep.env_adapters.gameworld.catalog import PAGE, Checkout
from framekeep.env_adapters.gameworld.game import GameWorldOptions, GameWorldTask
from framekeep.shared.settings import Settings
from framekeep.shared.validation import parse_options


def resolve(name: str, settings: Settings) -> list[str]:
    options = parse_options(GameWorldOptions, settings.env, "env.")
    checkout = Checkout(settings.games_dir)
    tasks = checkout.tasks_meant(name)
    folders = {checkout.read(task)[0] for task in tasks}
    find_chromium(options.chromium)
    check_libraries(folders, options, PAGE)
    return tasks


def make(name: str, settings: Settings) -> GameWorldTask:
    options = parse_options(GameWorldOptions, settings.env, "env.")
    checkout = Checkout(settings.games_dir)
    return GameWorldTask(*checkout.read(checkout.tasks_meant(name)[0]), options)
