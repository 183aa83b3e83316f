"""An agent or a provider from outside Framekeep: making it, and reporting its errors as its own."""

import contextlib
import inspect
import json
from collections.abc import Iterable, Iterator
from dataclasses import replace
from importlib.metadata import EntryPoint

from pydantic import ValidationError

from framekeep.memory.schema import read_as
from framekeep.models.pricing import at_price, charged
from framekeep.shared import user_code
from framekeep.shared.errors import EndReason, RunStopped, UsageError
from framekeep.shared.jsonable import to_json
from framekeep.shared.messages import Reply
from framekeep.shared.model import Model, ModelFault, Request
from framekeep.shared.settings import Settings


def from_class(name: str, kind: type, settings: Settings) -> Model:
    """The agent `py:NAME`, whose class is `kind`."""
    if not issubclass(kind, Model):
        raise UsageError(f"{kind.__name__} must be a subclass of framekeep.Model.")
    model = user_code.create(name, kind, settings=settings)
    return OwnModel(model, settings, closes=model is not user_code.given_object(name))


def from_plugin(plugin: EntryPoint, model_id: str, settings: Settings) -> Model:
    """An entry point is `make(model_id, settings)`, or an agent's class that needs no id."""
    title = f"The model plug-in {plugin.name} ({plugin.value})"
    try:
        make = plugin.load()
        if not model_id and _is_agent_class(make):
            return from_class(plugin.name, make, settings)
        model = make(model_id, settings)
    except UsageError:
        raise
    except Exception as error:
        raise UsageError(f"{title} failed to start: {user_code.describe(error)}") from error
    if not isinstance(model, Model):
        raise UsageError(f"{title} must return a framekeep.Model, not {type(model).__name__}.")
    return OwnModel(model, settings, closes=True)


def _is_agent_class(found: object) -> bool:
    if not (isinstance(found, type) and issubclass(found, Model)):
        return False
    parameters = inspect.signature(found).parameters.values()
    return all(each.name == "settings" or each.default is not each.empty for each in parameters)


class OwnModel(Model):
    """Passes requests on, and lets only a reply through that the record can hold and read back."""

    def __init__(self, model: Model, settings: Settings, *, closes: bool) -> None:
        """An object that the caller made is the caller's to close."""
        self._model = model
        self._price = settings.price
        self._closes = closes
        self.max_images = model.max_images
        self.max_request_bytes = model.max_request_bytes
        self.calls_in_text = model.calls_in_text
        self.priced = model.priced or settings.price is not None

    def reply(self, request: Request) -> Reply:
        try:
            with self._own_errors("reply"):
                reply = self._model.reply(request)
        except KeyboardInterrupt:
            self.interrupted_usage = self._model.interrupted_usage
            raise
        self.request_bytes = self._model.request_bytes
        reply = self._checked(reply)
        usage = reply.usage
        if self._price and usage.cost is not None and at_price(usage, self._price) > usage.cost:
            return replace(reply, usage=charged(usage, at_price(usage, self._price)))
        return reply

    def restore(self, replies: Iterable[Reply]) -> None:
        with self._own_errors("restore"):
            self._model.restore(replies)

    def close(self) -> None:
        # All is recorded by now, and a failure here must not hide why the run ended.
        with contextlib.suppress(Exception):
            if self._closes:
                self._model.close()

    def _checked(self, reply: object) -> Reply:
        if not isinstance(reply, Reply):
            raise self._failure(f"returned {type(reply).__name__}, not a framekeep.Reply")
        try:
            return read_as(Reply, json.loads(to_json(reply)))
        except ValidationError as error:
            first = error.errors()[0]
            place = ".".join(map(str, first["loc"]))
            hint = ". Write them with json.dumps" if place.endswith("arguments") else ""
            raise self._failure(f"gave a Reply with bad {place}: {first['msg']}{hint}") from None
        except (TypeError, ValueError) as error:
            raise self._failure(f"gave a Reply that cannot be recorded: {error}") from None

    @contextlib.contextmanager
    def _own_errors(self, method: str) -> Iterator[None]:
        try:
            yield
        except (ModelFault, RunStopped):
            raise
        except (Exception, SystemExit) as error:
            cause = user_code.describe(error, type(self._model))
            raise self._failure(f"failed in `{method}`: {cause}") from error

    def _failure(self, what: str) -> RunStopped:
        return RunStopped(EndReason.MODEL_ERROR, f"The agent {type(self._model).__name__} {what}.")
