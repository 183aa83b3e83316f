"""`gamestore:GAME`: the games of AI GameStore, from the user's checkout of its harness."""

from pathlib import Path

from framekeep.env_adapters.browser.chromium import find_chromium
from framekeep.env_adapters.browser.copies import check_libraries
from framekeep.env_adapters.browser.options import BrowserOptions
from framekeep.env_adapters.gamestore.game import PAGE, GameStoreGame
from framekeep.shared.errors import UsageError, unknown
from framekeep.shared.settings import Settings
from framekeep.shared.validation import parse_options

# Published by aigamestore.org, as VISTA recorded them on 2026-09-10.
HUMAN_MEDIANS = {
    "game1": 465,
    "game2": 7155,
    "game3": 2100,
    "game4": 1342,
    "game5": 7925,
    "game6": 300,
    "game7": 5950,
    "game8": 6695,
    "game9": 4400,
    "game10": 1160,
}


def resolve(name: str, settings: Settings) -> list[str]:
    options = parse_options(BrowserOptions, settings.env, "env.")
    folders = _choose(name, settings)
    find_chromium(options.chromium)
    check_libraries(folders, options, PAGE)
    return [folder.name for folder in folders]


def make(name: str, settings: Settings) -> GameStoreGame:
    options = parse_options(BrowserOptions, settings.env, "env.")
    folder = _choose(name, settings)[0]
    return GameStoreGame(folder, options, HUMAN_MEDIANS[folder.name])


def _choose(name: str, settings: Settings) -> list[Path]:
    names = list(HUMAN_MEDIANS) if name == "all" else [f"game{name}" if name.isdigit() else name]
    if names[0] not in HUMAN_MEDIANS:
        raise UsageError(unknown("AI GameStore game", name, [*HUMAN_MEDIANS, "all"]))
    advice = "Give --games-dir, a checkout of github.com/lance-ying/aigamestore_harness."
    if settings.games_dir is None:
        raise UsageError(f"AI GameStore's games do not come with Framekeep. {advice}")
    root = settings.games_dir.resolve()
    games = root / "games" if (root / "games").is_dir() else root
    for game in names:
        if not (games / game / PAGE).is_file():
            raise UsageError(f"There is no {games / game / PAGE}. {advice}")
    return [games / game for game in names]
