"""Learning a provider's limit on a request from its refusal, however that is worded."""

import re
from dataclasses import dataclass

from framekeep.agent.context.transcript import Size
from framekeep.shared.model import Fault, ModelFault

_FIELDS = {Fault.CONTEXT_LIMIT: "tokens", Fault.IMAGE_LIMIT: "images", Fault.SIZE_LIMIT: "bytes"}
_SAME_SIZE = 0.75
"""Two sizes of which one is at least this share of the other may have met the same limit."""


@dataclass(frozen=True)
class LowerLimit:
    fault: Fault
    """The fault of a request that is over it."""
    limit: int
    named: bool
    """The provider gave the number."""

    @property
    def field(self) -> str:
        """Its name in Size."""
        return _FIELDS[self.fault]


def lower_limit(
    fault: ModelFault, accepted: Size, refused: Size, known: Size, rejected_at: int | None
) -> LowerLimit | None:
    """The limit that lies between the last request accepted and the one refused, if one does.

    A rejection for no known reason may be a passing fault, and a limit learned from it would
    shrink every later context. It is taken for a limit if it names a number that fits, if the
    context was half full, or if one came before at about this size, `rejected_at` tokens.
    """
    if fault.fault == Fault.REJECTED:
        kind = _kind_behind(fault, accepted, refused, known, rejected_at)
    else:
        kind = fault.fault
    if kind is None or kind not in _FIELDS:
        return None
    low, high, current = (getattr(size, _FIELDS[kind]) for size in (accepted, refused, known))
    # A named token limit may count the room for the reply too, and so be above the request.
    named = fault.limit if fault.limit and fault.limit < high else None
    lowest = int(low * _SAME_SIZE) if kind == Fault.CONTEXT_LIMIT else low
    named = named or _number_between(fault, lowest, high)
    # If this guess is refused too, the next is lower.
    guess = max(low, high * 3 // 4, 1)
    return LowerLimit(kind, min(named or guess, current), named is not None)


def _kind_behind(
    fault: ModelFault, accepted: Size, refused: Size, known: Size, rejected_at: int | None
) -> Fault | None:
    of_pictures = refused.images in fault.numbers or re.search("imag|pictur", str(fault).lower())
    if of_pictures and _number_between(fault, accepted.images, refused.images):
        return Fault.IMAGE_LIMIT
    # Our count of what is new is an estimate, so a limit on tokens may lie a little outside it.
    tokens = refused.tokens
    named = _number_between(fault, int(accepted.tokens * _SAME_SIZE), int(tokens / _SAME_SIZE))
    again = rejected_at and _SAME_SIZE * max(rejected_at, tokens) <= min(rejected_at, tokens)
    return Fault.CONTEXT_LIMIT if named or again or tokens >= known.tokens / 2 else None


def _number_between(fault: ModelFault, low: int, high: int) -> int | None:
    fitting = [n for n in fault.numbers if max(low, 1) <= n < high and n != fault.status]
    return min(fitting, default=None)
