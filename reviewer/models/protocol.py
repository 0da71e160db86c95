"""The requests and replies that all adapters share. SDK types stay inside the adapters."""

import json
from collections.abc import Sequence
from typing import Any, Literal, Protocol

from reviewer.findings import Frozen
from reviewer.models.errors import ServerError

Json = dict[str, Any]
Stop = Literal["done", "cut", "refused", "off-schema"]
Feature = Literal[
    "tools", "json_schema", "stream", "max_tokens", "cache_control", "include", "safety_identifier"
]
"""A part of a request that some servers reject."""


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
    final: bool = False
    """The answer is due, and no further tool call is wanted."""
    without: frozenset[Feature] = frozenset()

    @property
    def system_with_schema(self) -> str:
        """For a server that is not sent the schema, or does not show it to the model."""
        schema = json.dumps(self.reply_schema, separators=(",", ":"))
        return (
            f"{self.system}\n\nYour final answer is one JSON object, with no other text, that fits"
            f" the schema `{self.reply_name}`:\n{schema}"
        )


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

    @classmethod
    def from_anthropic(cls, usage: Json) -> "Tokens":
        """Anthropic counts cached tokens apart from the other input."""
        read = usage.get("cache_read_input_tokens") or 0
        written = usage.get("cache_creation_input_tokens") or 0
        total = usage["input_tokens"] + read + written
        return cls(input=total, cache_read=read, cache_write=written, output=usage["output_tokens"])


class Turn(Frozen):
    text: str
    calls: tuple[Call, ...]
    stop: Stop
    refusal_category: str = ""
    tokens: Tokens
    replay: tuple[Json, ...] = ()
    """The turn whole, signatures and unknown fields included, to be sent back as it came."""


class Adapter(Protocol):
    def send(self, request: Request, seconds: float) -> Turn: ...

    def tool_results(self, results: Sequence[tuple[Call, str]]) -> list[Json]: ...

    def unsupported(self, request: Request, error: ServerError) -> Feature | None:
        """The part of `request` that may have caused `error`, and that can be left out."""
