"""One fresh conversation that must end in a valid reply."""

from collections.abc import Sequence
from typing import Generic

from reviewer.errors import StepError
from reviewer.models.agents.dialogue import AgentDialogue
from reviewer.models.choice import relation
from reviewer.models.dialogue import Dialogue, R
from reviewer.models.errors import Refusal, ServerError, UnusableReply
from reviewer.models.model import Model
from reviewer.models.protocol import Json, Request
from reviewer.models.templates import prompt
from reviewer.models.tool_loop import ToolLoop
from reviewer.models.toolbox import Tool
from reviewer.policy.schema import Reviewer


def output_room(settings: Reviewer) -> int:
    """Reasoning counts against it, so it is far more than an answer needs."""
    if settings.output_tokens:
        return min(settings.output_tokens, settings.context_tokens // 2)
    if settings.effort in ("xhigh", "max"):
        return min(64_000, settings.context_tokens // 3)
    return min(32_000, settings.context_tokens // 4)


class Conversation(Generic[R]):
    """Any failure is a `StepError`. It never becomes an empty reply.

    Identical conversations share cached replies, unless their `sample` differs.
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
        self._panel = model.panel
        rounds = model.panel.settings.max_steps
        self._tools = tools if rounds else ()
        system += f"\n\n{prompt('rounds', rounds=rounds)}" if self._tools else ""
        self._system, self._reply, self._sample = model.panel.mask(system), reply, sample
        self._fallbacks = model.panel.fallbacks(model)
        self._earlier: list[Json] = []
        self._dialogue = self._open(model)

    @property
    def model(self) -> Model:
        """The model that answers, which after a refusal is another than was asked."""
        return self._dialogue.model

    def ask(self, text: str) -> R:
        text = self._panel.mask(text)
        while True:
            try:
                reply = self._ask_with_retry(text)
                break
            except (Refusal, ServerError) as error:
                self._dialogue = self._open(self._model_after(error))
        self._earlier += [
            {"role": "user", "content": text},
            {"role": "assistant", "content": reply.model_dump_json()},
        ]
        if self._tools:
            self._panel.count_tool_use(self.model, self._dialogue.toolbox.was_used)
        return reply

    def _ask_with_retry(self, text: str) -> R:
        try:
            return self._dialogue.answer(text, final=False)
        except UnusableReply as error:
            if isinstance(error, Refusal) and self._fallbacks:
                raise
            if isinstance(error, Refusal) and error.is_flagged:
                raise StepError(str(error), "choose another --model") from None
            retry = prompt("retry", problem=error)
        try:
            return self._dialogue.answer(retry, final=True)
        except UnusableReply as error:
            if isinstance(error, Refusal) and self._fallbacks:
                raise
            raise StepError(f"twice, no usable reply: {error}") from None

    def _model_after(self, error: Refusal | ServerError) -> Model:
        """The model with which to start again. Raises `error` if starting again cannot help."""
        why = str(error)
        if isinstance(error, ServerError):
            may_switch = self._dialogue.api == "chat" and self._panel.settings.openai_api == "auto"
            if may_switch and error.needs_responses_api:
                self._panel.clients.needs_responses_api.add(self.model.id)
                return self.model
            if not (error.needs_retention and self._fallbacks):
                raise error
            why = "it needs data retention that this organisation does not allow"
        other = self._fallbacks.pop(0)
        independence = relation(other.id, self._panel.authors)
        self._panel.note(
            f"{other.name} ({independence}) was asked in place of {self.model.name}: {why}."
        )
        return other

    def _open(self, model: Model) -> Dialogue[R]:
        settings = self._panel.settings
        request = Request(
            system=self._system,
            history=tuple(self._earlier),
            reply_name=self._reply.__name__,
            reply_schema=self._reply.wire_schema(),
            tools=(),
            max_output=output_room(settings),
            effort=None if settings.effort == "default" else settings.effort,
        )
        kind: type[Dialogue[R]] = AgentDialogue if model.provider.kind == "agent" else ToolLoop
        return kind(model, request, self._reply, self._tools, self._sample)
