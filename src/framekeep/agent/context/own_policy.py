"""Choosing a run's context policy, which may be a class of the user's own."""

import contextlib
import sqlite3
from collections.abc import Iterator

from framekeep.agent.context.policies import POLICIES, Context, ContextPolicy
from framekeep.shared import user_code
from framekeep.shared.errors import EndReason, RunStopped
from framekeep.shared.model import ModelFault
from framekeep.shared.settings import Settings


def make_policy(settings: Settings) -> ContextPolicy:
    """Raises UsageError if the user's class cannot be made."""
    if settings.context_policy in POLICIES:
        return POLICIES[settings.context_policy]
    name = settings.context_policy.removeprefix(user_code.PY)
    kind = user_code.load_class(name, "make_room")
    return OwnPolicy(user_code.create(name, kind, settings=settings))


class OwnPolicy:
    """Reports the errors of a user's policy as its own."""

    def __init__(self, policy: ContextPolicy) -> None:
        self._policy = policy

    def make_room(self, context: Context) -> None:
        with self._own_errors("make_room"):
            self._policy.make_room(context)

    def recover(self, context: Context, fault: ModelFault) -> None:
        """A request that the policy leaves as it was would be refused for ever: begin afresh."""
        refused = context.transcript.messages
        if hasattr(self._policy, "recover"):
            with self._own_errors("recover"):
                self._policy.recover(context, fault)
        if context.transcript.messages == refused:
            context.renew(fault.fault)

    @contextlib.contextmanager
    def _own_errors(self, method: str) -> Iterator[None]:
        try:
            yield
        except (RunStopped, sqlite3.Error):
            raise
        except (Exception, SystemExit) as error:
            kind = type(self._policy)
            cause = user_code.describe(error, kind)
            message = f"The context policy {kind.__name__} failed in `{method}`: {cause}."
            raise RunStopped(EndReason.CRASHED, message) from error
