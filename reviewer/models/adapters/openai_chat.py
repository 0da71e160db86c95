"""Chat Completions, which llama.cpp, Ollama, vLLM and most gateways speak."""

from collections.abc import Sequence

from reviewer.models.adapters.chat_stream import join_chunks, text_of
from reviewer.models.adapters.http import expecting, whole_body
from reviewer.models.adapters.openai_client import connect, post, safety_identifier
from reviewer.models.errors import ServerError
from reviewer.models.protocol import Call, Feature, Json, Request, Stop, Tokens, Turn

_STOPS: dict[str, Stop] = {"stop": "done", "tool_calls": "done", "content_filter": "refused"}
_NO_TOOLS = "\n\nThe tools named above are not available. Answer from what you are shown."


class OpenAIChat:
    def __init__(self, model: str) -> None:
        self._model = model
        self._client = connect()

    def send(self, request: Request, seconds: float) -> Turn:
        body = self._body(request)
        with expecting("chat"), post(self._client, "/chat/completions", body, seconds) as stream:
            completion = whole_body(stream.response)
            completion = join_chunks(stream) if completion is None else completion
            return _turn(completion, has_format="response_format" in body)

    def _body(self, request: Request) -> Json:
        system = request.system_with_schema
        if request.tools and "tools" in request.without:
            system += _NO_TOOLS
        # OpenAI's own models refuse the older name, and Ollama knows no other.
        is_openais = self._model.startswith("gpt-") and not self._model.startswith("gpt-oss")
        is_newer = is_openais or "max_tokens" in request.without
        body: Json = {
            "model": self._model,
            "messages": [{"role": "system", "content": system}, *request.history],
            "max_completion_tokens" if is_newer else "max_tokens": request.max_output,
        }
        # Never both: most servers then let the model write only the answer, and call no tool.
        if _sends_format(request):
            form = {"name": request.reply_name, "schema": request.reply_schema, "strict": True}
            body["response_format"] = {"type": "json_schema", "json_schema": form}
        elif _has_tools(request):
            body["tools"] = [
                {"type": "function", "function": tool.model_dump()} for tool in request.tools
            ]
        if "stream" not in request.without:
            body |= {"stream": True, "stream_options": {"include_usage": True}}
        if is_openais and "safety_identifier" not in request.without:
            body["safety_identifier"] = safety_identifier()
        if request.effort:
            body["reasoning_effort"] = request.effort
        return body

    def unsupported(self, request: Request, error: ServerError) -> Feature | None:
        # llama.cpp and Ollama answer 500 to a template or a grammar that they cannot use.
        names_cause = error.status == 500 and error.mentions(r"tool|jinja|grammar|schema")
        if not (error.is_bad_request or names_cause):
            return None
        if error.mentions("max_completion_tokens") and "max_tokens" not in request.without:
            return "max_tokens"
        if error.mentions("safety_identifier") and "safety_identifier" not in request.without:
            return "safety_identifier"
        if error.mentions(r"\bstream") and "stream" not in request.without:
            return "stream"
        if _sends_format(request):
            return "json_schema"
        has_called_tools = any(message["role"] == "tool" for message in request.history)
        return "tools" if _has_tools(request) and not has_called_tools else None

    def tool_results(self, results: Sequence[tuple[Call, str]]) -> list[Json]:
        return [
            {"role": "tool", "tool_call_id": call.id, "content": text} for call, text in results
        ]


def _has_tools(request: Request) -> bool:
    return bool(request.tools) and "tools" not in request.without


def _sends_format(request: Request) -> bool:
    """Signed thinking is bound to the list of tools, so a request that replays any keeps them."""
    is_signed = any(map(_holds_signed_thinking, request.history))
    drops_tools = (request.final and not is_signed) or not _has_tools(request)
    return drops_tools and "json_schema" not in request.without


def _holds_signed_thinking(message: Json) -> bool:
    blocks = (*(message.get("thinking_blocks") or ()), *(message.get("reasoning_details") or ()))
    return any(block.get("signature") or block.get("data") for block in blocks)


def _turn(completion: Json, *, has_format: bool) -> Turn:
    choice = completion["choices"][0]
    message, usage = choice["message"], completion.get("usage") or {}
    if error := choice.get("error"):
        raise ServerError(502, str(error))
    text = text_of(message.get("content"))
    reasoning = message.get("reasoning_content") or message.get("reasoning") or ""
    # LM Studio applies the format to the reasoning, which then holds the answer.
    if has_format and not text.strip() and reasoning.lstrip().startswith("{"):
        text = reasoning
    read = usage.get("prompt_tokens") or 0
    return Turn(
        text=text,
        calls=tuple(
            Call(
                id=call.get("id", ""),
                name=call["function"]["name"],
                arguments=call["function"].get("arguments") or "{}",
            )
            for call in message.get("tool_calls") or ()
        ),
        stop="refused" if message.get("refusal") else _STOPS.get(choice["finish_reason"], "cut"),
        tokens=Tokens(
            input=read,
            cache_read=(usage.get("prompt_tokens_details") or {}).get("cached_tokens") or 0,
            # Gemini counts its thinking only in the total.
            output=max(
                usage.get("completion_tokens") or 0, (usage.get("total_tokens") or 0) - read
            ),
        ),
        replay=(message,),
    )
