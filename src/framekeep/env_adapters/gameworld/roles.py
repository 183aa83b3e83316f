"""The controls of a GameWorld game's roles, and what the player is told about each."""

from collections.abc import Sequence

from framekeep.env_adapters.browser.controls import Controls
from framekeep.env_adapters.gameworld.catalog import Role
from framekeep.shared.errors import Refused
from framekeep.shared.game import Action

# The limits with which VISTA played the benchmark.
_MAX_SECONDS = 2
_MAX_KEYS = 2
_MAX_TEXT = 5
_OPPOSED = ({"ArrowLeft", "ArrowRight"}, {"ArrowUp", "ArrowDown"}, {"a", "d"}, {"w", "s"})


def controls_of(roles: Sequence[Role]) -> Controls:
    """All that any of these roles may do, at the first one's pace."""
    each = [role.computer_use_controls for role in roles]
    return Controls(
        keys=list(dict.fromkeys(key for controls in each for key in controls.allowed_keys)),
        mouse=any(controls.allow_clicks for controls in each),
        hold=each[0].hold_duration,
        key_holds=each[0].key_durations,
        max_seconds=_MAX_SECONDS,
        max_keys=_MAX_KEYS,
        max_text=_MAX_TEXT,
    )


def check_action(action: Action, controls: Controls) -> None:
    controls.check(action)
    if action.name == "press_keys" and set(action.args["keys"]) in _OPPOSED:
        raise Refused("Keys for opposite directions cannot be held together.")


def instructions_for(role: Role) -> str:
    controls = controls_of([role])
    parts = [
        role.prompt.role_section.strip(),
        role.prompt.computer_use_controls_section.strip(),
        f"Keys: {', '.join(controls.keys) or 'none'}. Mouse: {'yes' if controls.mouse else 'no'}.",
        controls.timing(),
    ]
    return "\n".join(filter(None, parts))
