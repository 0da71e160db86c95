"""One fresh, append-only conversation that must end in a valid reply."""

import re
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from pydantic import ValidationError

from reviewer.errors import StepError
from reviewer.models.budget import estimate_tokens
from reviewer.models.model import Model
from reviewer.models.provider import Call, Json, Rejected, Request, ToolSpec, Turn
from reviewer.models.replies import WITHHELD, Reply, approves
from reviewer.models.templates import prompt
from reviewer.policy.schema import Reviewer
from reviewer.text import trim

R = TypeVar("R", bound=Reply)

_CALLS_PER_STEP = 8
_FENCE = re.compile(r"\A\s*```(?:json)?\s*|\s*```\s*\Z")
_NO_MORE_TOOLS = "Not run: the budget for tools is spent. Give your final answer now."


@dataclass(frozen=True)
class Tool:
    name: str
    arguments: type[Reply]
    """Its docstring is the tool's description."""
    run: Callable[[Any], str]

    @property
    def spec(self) -> ToolSpec:
        schema = self.arguments.wire_schema()
        return ToolSpec(name=self.name, description=schema.pop("description"), parameters=schema)


def output_room(settings: Reviewer) -> int:
    """Reasoning counts against it, so it is far more than an answer needs."""
    return min(32_000, settings.context_tokens // 4)


class _Unusable(Exception):
    pass


class Conversation(Generic[R]):
    """Any failure is a `StepError`. It never becomes an empty reply.

    Conversations that are alike to the byte share cached replies, unless their `sample` differs.
    """

    def __init__(
        self,
        model: Model,
        system: str,
        reply: type[R],
        tools: Sequence[Tool] = (),
        *,
        sample: int = 0,
    ) -> None:
        self._model, self._panel = model, model.panel
        self._system, self._reply, self._sample = model.panel.mask(system), reply, sample
        self._tools = {tool.name: tool for tool in tools if model.panel.settings.max_steps}
        self._history: list[Json] = []
        self._steps = 0
        self._id = uuid.uuid4().hex[:8]
        self._record(system=self._system)

    def ask(self, text: str) -> R:
        self._say(text)
        try:
            return self._answer()
        except _Unusable as first:
            self._say(prompt("retry", problem=first))
        try:
            return self._answer()
        except _Unusable as second:
            raise StepError(f"twice, no usable reply: {second}") from None

    def _say(self, text: str) -> None:
        self._history.append({"role": "user", "content": self._panel.mask(text)})
        self._record(user=self._history[-1]["content"])

    def _record(self, **entry: object) -> None:
        model, task = self._model.name, self._reply.__name__
        self._panel.record(conversation=self._id, model=model, task=task, **entry)

    def _request(self) -> Request:
        settings = self._panel.settings
        return Request(
            system=self._system,
            history=tuple(self._history),
            reply_name=self._reply.__name__,
            reply_schema=self._reply.wire_schema(),
            tools=tuple(tool.spec for tool in self._tools.values()),
            max_output=output_room(settings),
            effort=None if settings.effort == "default" else settings.effort,
        )

    def _room(self) -> int:
        settings = self._panel.settings
        used = estimate_tokens(self._request().model_dump_json())
        return settings.context_tokens - output_room(settings) - used

    def _answer(self) -> R:
        while True:
            key, turn = self._next_turn()
            if turn.stop != "done":
                # A half-made turn is not sent back: its tool calls would lack their results.
                raise _Unusable("it was cut off" if turn.stop == "cut" else "the model refused")
            if turn.calls or turn.text.strip():
                self._history += turn.replay
            reply = None if turn.calls else self._parse(turn.text)
            # Tool results are part of the next key, so a cached turn never outlives what it read.
            self._panel.cache.put(key, turn)
            if reply is not None:
                return reply
            self._use_tools(turn.calls)

    def _next_turn(self) -> tuple[object, Turn]:
        request = self._request()
        key = self._model.cache_key(request, self._sample)
        if turn := self._panel.cache.get(key, Turn):
            self._panel.budget.count_cached(self._model.id)
        elif self._room() < 0:
            fix = "raise reviewer.context_tokens if the model has more, or shorten the rule files"
            raise StepError("the request does not fit the model's context", fix)
        else:
            turn = self._send(request)
        calls = [self._panel.mask(f"{call.name} {call.arguments}") for call in turn.calls]
        self._record(assistant=self._panel.mask(turn.text), calls=calls, stop=turn.stop)
        return key, turn

    def _send(self, request: Request) -> Turn:
        model = self._model
        bare = request.but(tools=())
        if not model.takes_tools:
            return model.send(bare)
        try:
            return model.send(request)
        except Rejected as error:
            may_be_the_tools = error.status in (400, 404, 422, 500, 501) and not error.is_overflow
            if not (may_be_the_tools and request.tools and model.api == "chat" and not self._steps):
                raise
        turn = model.send(bare)
        model.takes_tools = False
        self._panel.note(f"{model.name}'s server takes no tool calls, so it could not investigate.")
        return turn

    def _parse(self, text: str) -> R:
        attempt = f"{self._model.name} tried to approve. That was discarded: only a person can."
        try:
            reply = self._reply.model_validate_json(_FENCE.sub("", text))
        except ValidationError as error:
            if approves(text):
                self._panel.note(attempt)
            # The model's own words, its keys included, stay out of the report.
            problem = error.errors()[0]
            known = problem["type"] != "extra_forbidden"
            where = ".".join(map(str, problem["loc"])) if known else ""
            what = "it is not JSON" if problem["type"] == "json_invalid" else problem["msg"]
            raise _Unusable(f"{where}: {what}" if where else what) from None
        if WITHHELD in reply.model_dump_json():
            self._panel.note(attempt)
        return reply

    def _use_tools(self, calls: Sequence[Call]) -> None:
        self._steps += 1
        allowed = self._panel.settings.max_steps
        if self._steps > allowed + 1:
            raise self._panel.budget.spent("max_steps")
        # In bytes, keeping back enough for a retry and for the results' own framing.
        share = min(24_000, (self._room() - 600) * 2 // len(calls))
        results = []
        for index, call in enumerate(calls):
            if self._steps > allowed or share < 300:
                self._panel.note(f"{self._model.name} was told to stop investigating and answer.")
                text = _NO_MORE_TOOLS
            elif index >= _CALLS_PER_STEP:
                text = f"Not run: at most {_CALLS_PER_STEP} calls at a time."
            else:
                text = trim(self._panel.mask(self._call(call)), share)
            self._record(tool=call.name, result=text)
            results.append((call, text))
        self._history += self._model.provider.tool_results(results)

    def _call(self, call: Call) -> str:
        if not (tool := self._tools.get(call.name)):
            return f"Error: no such tool. There are: {', '.join(self._tools) or 'none'}."
        try:
            return tool.run(tool.arguments.model_validate_json(call.arguments)) or "(nothing)"
        except ValidationError as error:
            return "Error: " + "; ".join(f"{e['loc']}: {e['msg']}" for e in error.errors())
        except StepError as error:
            return f"Error: {error.cause}"
