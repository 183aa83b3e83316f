"""ARC's scorecards, as its toolkit and its server write them."""

from pydantic import BaseModel, Field, NonNegativeInt

from framekeep.env_adapters.arc.responses import MAX_LEVELS, ArcState, GameId


class CardRun(BaseModel):
    guid: str | None = None
    levels_completed: int = Field(ge=0, le=MAX_LEVELS)
    actions: NonNegativeInt
    resets: int | None = None
    state: ArcState | None = None
    score: float | None = None
    level_actions: list[NonNegativeInt] | None = Field(None, max_length=MAX_LEVELS + 1)
    level_baseline_actions: list[int] | None = Field(None, max_length=MAX_LEVELS + 1)

    @property
    def baselines(self) -> list[int]:
        """Empty where the card has none: it then writes -1 for each."""
        given = self.level_baseline_actions or []
        return given if all(0 < actions < 2**31 for actions in given) else []


class CardGame(BaseModel):
    id: GameId
    runs: list[CardRun]

    @property
    def played(self) -> list[CardRun]:
        """A game that was opened twice and played once has one run."""
        return [run for run in self.runs if run.actions] or self.runs[:1]


class Card(BaseModel):
    card_id: str = ""
    score: float | None = None
    environments: list[CardGame]

    def run(self, guid: str) -> CardRun | None:
        """The run that a session opened."""
        runs = [run for game in self.environments for run in game.runs if run.guid == guid]
        return runs[0] if runs else None
