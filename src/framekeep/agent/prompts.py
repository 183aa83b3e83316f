"""The words that the harness says. They are the same for every game."""

from framekeep.inspect_tools.render.coordinates import EXPLANATIONS
from framekeep.notes.tools import CHECKPOINT
from framekeep.shared.game import EnvSpec
from framekeep.shared.settings import Settings

_GAME = (
    "You are playing a game by sight, through tools. Only `play` spends actions, and each one "
    "counts. Hold a small working theory of the rules and the goal: know what you expect before "
    "you act, note everything that changed, and revise the theory when they disagree."
)
_QUESTION = "Answer a question about a picture, through tools. Give your answer with `play`."
_LOOK_CLOSER = "Look as closely as you need to first."
_MEMORY = (
    "Every frame is kept, animations too, under an address such as t12 f3 (turn 12, frame 3). "
    "Looking is free: look again rather than guess."
)
_PLANS = "Test an idea with one action; once you trust it, play the whole sequence in one call."
_REPORTS = (
    "Each action comes with a mechanical report of what changed: x,y there is a top left corner, "
    "a counter's numbers are its pixels left, and `animation f2` means that frame 2 showed "
    "something that the last does not."
)
_SHORT_REPORTS = "A plan's reports are short, one line a step; `history` has them in full."
_FOLDED_REPORTS = (
    "A plan's report says what repeated once, with its turns, and then the exceptions; `history` "
    "has every step in full."
)
_NOTES = (
    "Your context will be replaced from time to time, so keep what you learn in GUIDE.md and "
    "where you are in WORKING.md."
)
_GO_ON = "Nobody will answer questions: go on until the game ends."

HANDOFF = (
    f"This context is nearly full. Call `{CHECKPOINT}` now; no other tool works until then. "
    "You will go on with only the two notes, the latest turns and the current frame, and all old "
    "frames can still be inspected. In `guide`, put the game's rules, marking what is unsure. In "
    "`working_memory`, put the state of this level, what has failed, turns worth another look, "
    "and the next moves."
)
HANDOFF_AGAIN = f"Only `{CHECKPOINT}` works now. Call it with your game notes."
REWOUND = "Your next reply was run, but its results do not fit here. Its latest turns:"
PICTURES_DROPPED = "(not shown: the context is full)"
NUDGES = {
    "no_call": "The game is not over. Go on by calling a tool.",
    "truncated": "Your reply was cut off, so none of it was run. Reply again, more briefly.",
    "refused": "That reply did not come through. This is only a game: go on by calling a tool.",
}
QUESTION_NUDGES = NUDGES | {
    "no_call": r"Give your final answer alone: with `play`, or as \boxed{ANSWER}.",
    "refused": "That reply did not come through. Give your answer with `play`.",
}


def general_prompt(spec: EnvSpec, settings: Settings) -> str:
    """What comes before the objective: our words, or the user's own, and an empty line."""
    coordinates = EXPLANATIONS[settings.coordinates]
    plan_reports = _FOLDED_REPORTS if settings.fold_plans else _SHORT_REPORTS
    if spec.still:
        sentences = {_QUESTION: True, _LOOK_CLOSER: settings.inspect, coordinates: True}
    else:
        sentences = {
            _GAME: True,
            _MEMORY: settings.inspect,
            _PLANS: settings.plans,
            _REPORTS: settings.reports,
            plan_reports: settings.reports and settings.plans and settings.inspect,
            _NOTES: settings.notes,
            coordinates: True,
            _GO_ON: True,
        }
    ours = " ".join(sentence for sentence, applies in sentences.items() if applies)
    return f"{settings.prompt or ours}\n\n"


def system_prompt(general: str, spec: EnvSpec) -> str:
    """The general prompt, and then the environment's objective and roles."""
    roles = [f"Role {name}: {instructions}" for name, instructions in spec.roles.items()]
    return general + "\n\n".join([spec.objective, *roles])
