"""The tools that a conversation offers, and running one call."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from reviewer.errors import StepError
from reviewer.models.protocol import Call, ToolSpec
from reviewer.models.replies import Reply
from reviewer.util.text import trim

NO_MORE_TOOLS = "Not run: the budget for tools is spent. Give your final answer now."
LONGEST_RESULT = 24_000  # characters
SHORTEST_RESULT = 300


@dataclass(frozen=True)
class Tool:
    name: str
    arguments: type[Reply]
    """Its docstring is the tool's description."""
    run: Callable[[Any], str]
    limits: str = ""
    """A sentence that follows the description."""

    @property
    def spec(self) -> ToolSpec:
        schema = self.arguments.wire_schema()
        description = f"{schema.pop('description')} {self.limits}".strip()
        return ToolSpec(name=self.name, description=description, parameters=schema)


class Toolbox:
    def __init__(self, tools: Sequence[Tool], mask: Callable[[str], str]) -> None:
        self._tools = {tool.name: tool for tool in tools}
        self._mask = mask
        self.specs = tuple(tool.spec for tool in tools)
        self.was_used = False

    def run(self, call: Call, limit: int) -> str:
        """The masked result, or an error for the model to read, cut to `limit` characters."""
        self.was_used = True
        return trim(self._mask(self._result(call)), min(limit, LONGEST_RESULT))

    def _result(self, call: Call) -> str:
        if not (tool := self._tools.get(call.name)):
            return f"Error: no such tool. There are: {', '.join(self._tools) or 'none'}."
        try:
            return tool.run(tool.arguments.model_validate_json(call.arguments)) or "(nothing)"
        except ValidationError as error:
            return "Error: " + "; ".join(f"{e['loc']}: {e['msg']}" for e in error.errors())
        except StepError as error:
            return f"Error: {error.cause}"
