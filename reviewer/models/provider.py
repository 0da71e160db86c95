"""What every adapter speaks. SDK types stay inside the adapters."""

from collections.abc import Sequence
from typing import Any, Literal, Protocol

from reviewer.errors import StepError
from reviewer.findings import Frozen
from reviewer.text import squeeze, trim

Json = dict[str, Any]
Stop = Literal["done", "cut", "refused"]


class ToolSpec(Frozen):
    name: str
    description: str
    parameters: Json


class Request(Frozen):
    system: str
    history: tuple[Json, ...]
    """In the provider's own format, and only ever appended to."""
    reply_name: str
    reply_schema: Json
    tools: tuple[ToolSpec, ...]
    max_output: int
    effort: str | None


class Call(Frozen):
    id: str
    name: str
    arguments: str


class Tokens(Frozen):
    input: int = 0
    """Cached tokens included."""
    cache_read: int = 0
    cache_write: int = 0
    output: int = 0


class Turn(Frozen):
    text: str
    calls: tuple[Call, ...]
    stop: Stop
    tokens: Tokens
    replay: tuple[Json, ...]
    """The turn whole, signatures and unknown fields included, to be sent back as it came."""


class Provider(Protocol):
    def send(self, request: Request, seconds: float) -> Turn: ...

    def tool_results(self, results: Sequence[tuple[Call, str]]) -> list[Json]: ...


class Rejected(StepError):
    """The server answered with an error status."""

    def __init__(self, status: int, complaint: str) -> None:
        fixes = {
            401: "check the API key",
            403: "check that the key may use this model",
            404: "check the model's id and the server's address",
            429: "wait, or lower reviewer.concurrency",
        }
        fix = fixes.get(status, "")
        self.is_overflow = "context" in complaint.lower() or "too long" in complaint.lower()
        if self.is_overflow:
            fix = "set reviewer.context_tokens in the policy to the model's context size"
        super().__init__(f"the server answered {status}: {squeeze(trim(complaint, 300))}", fix)
        self.status = status
