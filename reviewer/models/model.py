"""One model of a panel: connecting to it, and calling it within the budget."""

from __future__ import annotations

import random
from collections.abc import Callable
from threading import Semaphore
from time import sleep
from typing import TYPE_CHECKING, TypeVar

from reviewer.errors import StepError
from reviewer.models.budget import Budget, estimate_tokens
from reviewer.models.errors import BrokenReply, ServerError, Unreachable
from reviewer.models.protocol import Adapter, Feature, Turn
from reviewer.models.providers import PROVIDERS, ModelId, require_access
from reviewer.policy.schema import Reviewer
from reviewer.util.parallel import Once, start

if TYPE_CHECKING:
    from reviewer.models.panel import Panel
T = TypeVar("T")


def with_retries(call: Callable[[], T], budget: Budget) -> T:
    """The waits double from half a second, unless the server names one. None outlasts `budget`."""
    retry = 0
    while True:
        try:
            return call()
        except StepError as error:
            if retry >= _retries_for(error):
                raise
            wait = error.retry_after if isinstance(error, ServerError) else None
            if wait is None:
                wait = 0.5 * 2**retry * random.uniform(0.8, 1)
            if wait >= budget.seconds_left():
                raise
        sleep(wait)
        retry += 1


def _retries_for(error: StepError) -> int:
    if isinstance(error, ServerError) and not (error.is_spend_limit or error.is_overflow):
        if error.status in (429, 503, 529):
            return 8  # about two minutes
        return 4 if error.status in (408, 409) or error.status >= 500 else 0
    if isinstance(error, BrokenReply):
        return 4
    return 2 if isinstance(error, Unreachable) else 0


class Clients:
    """SDK clients, and what is known of their servers. Several panels can share them."""

    def __init__(self, settings: Reviewer) -> None:
        self.slots = Semaphore(settings.concurrency)
        self.adapters = Once[Adapter]()
        self.unsupported: dict[ModelId, frozenset[Feature]] = {}
        self.needs_responses_api: set[ModelId] = set()


class Model:
    def __init__(self, id: ModelId, panel: Panel) -> None:
        self.id = id
        self.name = str(id)
        self.panel = panel
        self.provider = PROVIDERS[id.provider]

    @property
    def api(self) -> str:
        if self.provider.kind != "openai":
            return "messages" if self.provider.kind == "anthropic" else self.id.provider
        if self.panel.settings.openai_api != "auto":
            return self.panel.settings.openai_api
        needs_responses = self.id in self.panel.clients.needs_responses_api
        return "chat" if self.provider.address and not needs_responses else "responses"

    def adapter(self, api: str) -> Adapter:
        require_access(self.id)
        return self.panel.clients.adapters.get((self.id, api), lambda: _connect(self.id, api))

    def call(self, send: Callable[[float], Turn], input_tokens: int) -> Turn:
        """`send` is given the seconds that it may take."""
        budget = self.panel.budget

        def attempt() -> Turn:
            seconds = budget.seconds_left()
            try:
                # The SDKs' timeout is for each read, so the total needs its own.
                return start(lambda: send(seconds)).result(seconds)
            except TimeoutError:
                raise budget.spent("max_seconds") from None

        with self.panel.clients.slots, budget.reserved(self.id, input_tokens):
            turn = with_retries(attempt, budget)
        budget.charge(self.id, turn.tokens, input_tokens + estimate_tokens(turn.text))
        return turn


def _connect(model: ModelId, api: str) -> Adapter:
    # Each SDK takes a second or two to import.
    if api == "messages":
        from reviewer.models.adapters.anthropic_messages import AnthropicMessages

        return AnthropicMessages(model)
    if api == "responses":
        from reviewer.models.adapters.openai_responses import OpenAIResponses

        return OpenAIResponses(model.name)
    from reviewer.models.adapters.openai_chat import OpenAIChat

    return OpenAIChat(model.name)
