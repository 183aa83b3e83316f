"""GameWorld's catalog in the user's checkout: a YAML file for each game and for each task.

Unused keys are ignored.
"""

from pathlib import Path
from typing import Any, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeFloat,
    PositiveInt,
    ValidationError,
    model_validator,
)

from framekeep.env_adapters.browser.controls import Key
from framekeep.shared.errors import UsageError, require, unknown
from framekeep.shared.validation import first_problem

PAGE = "index.html"
MAX_BYTES = 1024**2


class _Entry(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _skip_empty_keys(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        return {key: value for key, value in data.items() if value is not None}


class RolePrompt(_Entry):
    role_section: str = ""
    computer_use_controls_section: str = ""


class RoleControls(_Entry):
    allowed_keys: list[Key] = []
    allow_clicks: bool = True
    hold_duration: NonNegativeFloat = 0.2
    key_durations: dict[Key, NonNegativeFloat] = {}


class Role(_Entry):
    name: str = "player"
    prompt: RolePrompt = RolePrompt()
    computer_use_controls: RoleControls = RoleControls()


class GameEntry(_Entry):
    game_rules: str = ""
    game_roles: list[Role] = Field(min_length=1)
    speed_multiplier: float = Field(1, gt=0, le=100)
    width: int = Field(1280, ge=64, le=4096)
    height: int = Field(720, ge=64, le=4096)

    @model_validator(mode="after")
    def _roles_differ(self) -> Self:
        if len({role.name for role in self.game_roles}) < len(self.game_roles):
            raise ValueError("give each of game_roles a name of its own")
        return self


class Span(_Entry):
    """Progress is how far a value has come from `start` to `target`."""

    start: float = 0
    target: float

    @model_validator(mode="before")
    @classmethod
    def _bare_number_is_target(cls, data: Any) -> Any:
        return data if isinstance(data, dict) else {"target": data}


class Objective(_Entry):
    reach: dict[str, Span] = Field(min_length=1)
    require: dict[str, Any] = {}


class EvaluatorConfig(_Entry):
    metrics_fields: list[str] = []
    objective: Objective | None = None
    # The older schema, which has no `objective`:
    score_field: str = ""
    score_fallback_fields: list[str] = []
    aggregate_score_fields: list[str] = []
    score_accumulation: Literal["cumulative_gain"] | None = None
    end_field: str = ""
    end_value: Any = True
    terminal_status: Literal["success", "fail", "unknown"] = "unknown"
    no_progress_patience: int = 0
    no_progress_min_delta: float = 0


class TaskEntry(_Entry):
    game_id: str
    task_prompt: str
    game_url_suffix: str = ""
    evaluator_config: EvaluatorConfig
    max_steps: PositiveInt | None = None
    # The older schema:
    evaluator_id: Literal["game_api_metric"] = "game_api_metric"
    task_start_score_field: float = 0
    task_target_score_field: float | None = None
    continue_on_fail: bool = True

    @model_validator(mode="after")
    def _can_be_judged(self) -> Self:
        config = self.evaluator_config
        scores = config.score_field or config.score_fallback_fields or config.aggregate_score_fields
        if not (config.objective or scores):
            raise ValueError("evaluator_config needs an objective or a score_field")
        return self


def read_entry[T: BaseModel](kind: type[T], file: Path) -> T:
    """Raises UsageError, naming the file and the place, if it does not describe a `kind`."""
    yaml = require("yaml", "browser")
    try:
        if file.stat().st_size > MAX_BYTES:
            raise UsageError(f"{file} is over 1 MiB, too large for a catalog file.")
        return kind.model_validate(yaml.safe_load(file.read_bytes()))
    except OSError as error:
        raise UsageError(f"{file} cannot be read: {error.strerror}.") from None
    except ValidationError as error:
        raise UsageError(f"{file}: {first_problem(error)}.") from None
    except (yaml.YAMLError, ValueError, RecursionError) as error:  # ValueError: a date like 13-45.
        raise UsageError(f"{file} is not valid YAML: {' '.join(str(error).split())}") from None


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

    def read(self, name: str) -> tuple[Path, GameEntry, TaskEntry]:
        """A task, its game, and the folder of that game's page."""
        task = read_entry(TaskEntry, self._tasks[name])
        game = read_entry(GameEntry, self._home / "catalog/games" / f"{task.game_id}.yaml")
        places = [self._home / "games", self._home, self._home.parent / "GameWorld-Games"]
        for place in places:
            if ((folder := place / "benchmark" / task.game_id) / PAGE).is_file():
                return folder, game, task
        raise UsageError(f"There is no {folder / PAGE}. {_ADVICE}")
