"""Chat Completions, which llama.cpp, Ollama, vLLM and most gateways speak."""

from collections.abc import Sequence

from openai.types.chat import ChatCompletion

from reviewer.models.openai_client import connect, translated_errors
from reviewer.models.provider import Call, Json, Request, Stop, Tokens, Turn

_STOPS: dict[str, Stop] = {"stop": "done", "tool_calls": "done", "content_filter": "refused"}


class OpenAIChat:
    def __init__(self, model: str) -> None:
        self._model = model
        self._client = connect()

    def send(self, request: Request, seconds: float) -> Turn:
        form = {"name": request.reply_name, "schema": request.reply_schema, "strict": True}
        # OpenAI's own models refuse the older name, and Ollama knows no other.
        cap = "max_completion_tokens" if self._model.startswith("gpt-") else "max_tokens"
        body: Json = {
            "messages": [{"role": "system", "content": request.system}, *request.history],
            "response_format": {"type": "json_schema", "json_schema": form},
            cap: request.max_output,
        }
        if request.tools:
            body["tools"] = [
                {"type": "function", "function": tool.model_dump()} for tool in request.tools
            ]
        if request.effort:
            body["reasoning_effort"] = request.effort
        with translated_errors():
            create = self._client.chat.completions.create
            return _turn(create(model=self._model, timeout=seconds, **body))

    def tool_results(self, results: Sequence[tuple[Call, str]]) -> list[Json]:
        return [
            {"role": "tool", "tool_call_id": call.id, "content": text} for call, text in results
        ]


def _turn(completion: ChatCompletion) -> Turn:
    choice = completion.choices[0]
    message = choice.message
    tokens = Tokens()
    if usage := completion.usage:
        tokens = Tokens(
            input=usage.prompt_tokens,
            cache_read=getattr(usage.prompt_tokens_details, "cached_tokens", 0) or 0,
            output=usage.completion_tokens,
        )
    return Turn(
        text=message.content or "",
        calls=tuple(
            Call(id=call.id, name=call.function.name, arguments=call.function.arguments)
            for call in message.tool_calls or ()
            if call.type == "function"
        ),
        stop="refused" if message.refusal else _STOPS.get(choice.finish_reason, "cut"),
        tokens=tokens,
        replay=(message.to_dict(mode="json", warnings=False),),
    )
