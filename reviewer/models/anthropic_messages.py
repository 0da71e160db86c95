"""Anthropic's Messages API."""

import json
from collections.abc import Sequence

import anthropic

from reviewer.errors import StepError
from reviewer.models.provider import Call, Json, Rejected, Request, Stop, Tokens, Turn

_STOPS: dict[str | None, Stop] = {
    "end_turn": "done",
    "tool_use": "done",
    "stop_sequence": "done",
    "refusal": "refused",
}


class AnthropicMessages:
    def __init__(self, model: str) -> None:
        self._model = model
        self._client = anthropic.Anthropic()

    def send(self, request: Request, seconds: float) -> Turn:
        # Current models reject temperature, thinking budgets and a forced tool choice.
        output: Json = {"format": {"type": "json_schema", "schema": request.reply_schema}}
        body: Json = {
            "system": [
                {"type": "text", "text": request.system, "cache_control": {"type": "ephemeral"}}
            ],
            "messages": request.history,
            "output_config": output | ({"effort": request.effort} if request.effort else {}),
            "cache_control": {"type": "ephemeral"},
        }
        if request.tools:
            body["tools"] = [
                {
                    "name": tool.name,
                    "description": tool.description,
                    "input_schema": tool.parameters,
                    "strict": True,
                }
                for tool in request.tools
            ]
        try:
            message = self._client.messages.create(
                model=self._model, max_tokens=request.max_output, timeout=seconds, **body
            )
        except anthropic.APIStatusError as error:
            raise Rejected(error.status_code, error.message) from None
        except anthropic.APIError as error:
            raise StepError(
                f"no answer: {error}", "check the network and ANTHROPIC_BASE_URL"
            ) from None
        return _turn(message)

    def tool_results(self, results: Sequence[tuple[Call, str]]) -> list[Json]:
        blocks = [
            {"type": "tool_result", "tool_use_id": call.id, "content": text}
            for call, text in results
        ]
        return [{"role": "user", "content": blocks}]


def _turn(message: anthropic.types.Message) -> Turn:
    usage, blocks = message.usage, message.content
    read, written = usage.cache_read_input_tokens or 0, usage.cache_creation_input_tokens or 0
    return Turn(
        text="".join(block.text for block in blocks if block.type == "text"),
        calls=tuple(
            Call(id=block.id, name=block.name, arguments=json.dumps(block.input))
            for block in blocks
            if block.type == "tool_use"
        ),
        stop=_STOPS.get(message.stop_reason, "cut"),
        tokens=Tokens(
            input=usage.input_tokens + read + written,
            cache_read=read,
            cache_write=written,
            output=usage.output_tokens,
        ),
        replay=(dict(message.to_param()),),
    )
