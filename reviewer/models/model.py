"""The models of one review, and the budget, cache and transcript that they share."""

import json
import os
import time
import uuid
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from threading import Lock, Semaphore
from types import TracebackType
from typing import Self

from reviewer.cache import Cache, cache_home
from reviewer.errors import StepError
from reviewer.masking import Masker
from reviewer.models.budget import Budget, estimate_tokens
from reviewer.models.choice import ModelId, require_key
from reviewer.models.provider import Provider, Request, Turn
from reviewer.parallel import start
from reviewer.policy.schema import Reviewer


class Panel:
    def __init__(
        self, ids: Sequence[ModelId], settings: Reviewer, cache: Cache, mask: Masker
    ) -> None:
        self.settings = settings
        self.cache = cache
        self.mask = mask
        """Applied to all that a model is sent."""
        self.budget = Budget(settings)
        self.slots = Semaphore(settings.concurrency)
        self.models = [Model(name, self) for name in ids]
        self.notes: dict[str, None] = {}
        stamp = f"{time.strftime('%Y%m%d-%H%M%S')}-{uuid.uuid4().hex[:6]}"
        self.folder = cache_home() / "transcripts" / stamp
        self._writing = Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        # After Ctrl-C, the threads that are still running must not go on spending.
        self.budget.close()

    def note(self, sentence: str) -> None:
        self.notes[sentence] = None

    @property
    def transcript(self) -> Path | None:
        path = self.folder / "transcript.jsonl"
        return path if path.exists() else None

    def record(self, **entry: object) -> None:
        """Written as it happens, so that it outlives a crash. Headers never come this way."""
        with self._writing, suppress(OSError):
            self.folder.mkdir(parents=True, exist_ok=True, mode=0o700)
            with (self.folder / "transcript.jsonl").open("a", encoding="utf-8") as file:
                file.write(json.dumps(entry) + "\n")


class Model:
    def __init__(self, id: ModelId, panel: Panel) -> None:
        self.id = id
        self.name = str(id)
        self.panel = panel
        self.takes_tools = True
        self._provider: Provider | None = None
        self._connecting = Lock()

    @property
    def api(self) -> str:
        if self.id.provider == "anthropic":
            return "messages"
        if self.panel.settings.openai_api == "auto":
            return "chat" if os.environ.get("OPENAI_BASE_URL") else "responses"
        return self.panel.settings.openai_api

    @property
    def provider(self) -> Provider:
        require_key(self.id)
        with self._connecting:
            self._provider = self._provider or _connect(self.api, self.id.name)
            return self._provider

    def cache_key(self, request: Request, sample: int) -> object:
        address = os.environ.get(f"{self.id.provider.upper()}_BASE_URL")
        return ["turn", self.name, self.api, address, sample, request.model_dump()]

    def send(self, request: Request) -> Turn:
        provider, budget = self.provider, self.panel.budget
        size = estimate_tokens(request.model_dump_json())
        with self.panel.slots, budget.reserved(self.id, size):
            seconds = budget.seconds_left()
            try:
                # The SDKs time each read, not the whole, and obey any Retry-After.
                turn = start(lambda: provider.send(request, seconds)).result(seconds)
            except TimeoutError:
                raise budget.spent("max_seconds") from None
            except (AttributeError, TypeError, LookupError, ValueError):
                # The SDKs hand on whatever came with a 200, unchecked.
                fix = "check the server's address, and reviewer.openai_api"
                raise StepError(f"the server's answer is not the {self.api} API's", fix) from None
        budget.charge(self.id, turn.tokens, size + estimate_tokens(turn.text))
        return turn


def _connect(api: str, name: str) -> Provider:
    # Each SDK takes a second or two to import.
    if api == "messages":
        from reviewer.models.anthropic_messages import AnthropicMessages

        return AnthropicMessages(name)
    if api == "responses":
        from reviewer.models.openai_responses import OpenAIResponses

        return OpenAIResponses(name)
    from reviewer.models.openai_chat import OpenAIChat

    return OpenAIChat(name)
