"""Helpers for playing an adapter directly."""

from contextlib import contextmanager

from framekeep.env_adapters.protocol import Closes
from framekeep.env_adapters.registry import make_environment, resolve_environments
from framekeep.shared.game import Action
from framekeep.shared.settings import Settings


def build(name, games_dir=None, **options):
    settings = Settings(env=options, games_dir=games_dir)
    [full] = resolve_environments([name], settings)
    return make_environment(full, settings)


@contextmanager
def opened(name, seed=0, **options):
    """The environment and its opening observation."""
    env = build(name, **options)
    try:
        yield env, env.reset(seed)
    finally:
        if isinstance(env, Closes):
            env.close()


def act(env, name, **args):
    """Step with defaults filled in, as the controller does."""
    [declared] = [action for action in env.spec.actions if action.name == name]
    defaults = {p.name: p.default for p in declared.params if p.default is not None}
    return env.step(Action(name, defaults | args))
