"""OpenAI's Responses API, with nothing stored on the server."""

from collections.abc import Sequence

from openai.types.responses import Response

from reviewer.models.openai_client import connect, translated_errors
from reviewer.models.provider import Call, Json, Request, Tokens, Turn
from reviewer.text import digest


class OpenAIResponses:
    def __init__(self, model: str) -> None:
        self._model = model
        self._client = connect()

    def send(self, request: Request, seconds: float) -> Turn:
        form = {"name": request.reply_name, "schema": request.reply_schema, "strict": True}
        body: Json = {
            "instructions": request.system,
            "input": request.history,
            "text": {"format": {"type": "json_schema", **form}},
            "max_output_tokens": request.max_output,
            "prompt_cache_key": digest(request.system, request.history[0])[:32],
        }
        if request.tools:
            body["tools"] = [
                {"type": "function", "strict": True, **tool.model_dump()} for tool in request.tools
            ]
        if request.effort:
            body["reasoning"] = {"effort": request.effort}
        with translated_errors():
            create = self._client.responses.create
            return _turn(create(model=self._model, store=False, timeout=seconds, **body))

    def tool_results(self, results: Sequence[tuple[Call, str]]) -> list[Json]:
        return [
            {"type": "function_call_output", "call_id": call.id, "output": text}
            for call, text in results
        ]


def _turn(response: Response) -> Turn:
    parts = [
        part
        for item in response.output
        if item.type == "message" and item.phase in (None, "final_answer")
        for part in item.content
    ]
    refused = any(part.type == "refusal" for part in parts)
    tokens = Tokens()
    if usage := response.usage:
        tokens = Tokens(
            input=usage.input_tokens,
            cache_read=getattr(usage.input_tokens_details, "cached_tokens", 0) or 0,
            cache_write=getattr(usage.input_tokens_details, "cache_write_tokens", 0) or 0,
            output=usage.output_tokens,
        )
    return Turn(
        text="".join(part.text for part in parts if part.type == "output_text"),
        calls=tuple(
            Call(id=item.call_id, name=item.name, arguments=item.arguments)
            for item in response.output
            if item.type == "function_call"
        ),
        stop="refused" if refused else "done" if response.status == "completed" else "cut",
        tokens=tokens,
        replay=tuple(item.to_dict(mode="json", warnings=False) for item in response.output),
    )
