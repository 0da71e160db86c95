"""Anthropic's Messages API, directly or through a cloud."""

import importlib
import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import anthropic
import httpx2

from reviewer.errors import StepError
from reviewer.models.adapters import http
from reviewer.models.errors import ServerError
from reviewer.models.protocol import Call, Feature, Json, Request, Stop, Tokens, Turn
from reviewer.models.providers import PROVIDERS, ModelId, variable

_STOPS: dict[str | None, Stop] = {
    "end_turn": "done",
    "tool_use": "done",
    "stop_sequence": "done",
    "refusal": "refused",
    "schema_enforcement_failed": "off-schema",
}
_CACHED = {"cache_control": {"type": "ephemeral"}}
Client = anthropic.Anthropic | anthropic.AnthropicBedrock | anthropic.AnthropicVertex

_EXTRA_MODULES = {"bedrock": "boto3", "vertex": "google.auth"}


def connect(provider: str) -> Client:
    # The SDK would take an empty variable for an address or a key.
    for name in list(os.environ):
        if name.startswith(("ANTHROPIC_", "AWS_BEARER_")) and not variable(name):
            os.environ.pop(name, None)
    try:
        if module := _EXTRA_MODULES.get(provider):
            importlib.import_module(module)
        return _client(provider)
    except ImportError:
        fix = f"pip install 'anthropic[{provider}]', beside Demur"
        raise StepError(f"{provider}: needs packages that are not installed", fix) from None
    except ValueError as error:
        raise StepError(f"{provider}: is not set up: {error}") from None


def _client(provider: str) -> Client:
    if provider == "bedrock":
        return anthropic.AnthropicBedrock(max_retries=0)
    if provider == "vertex":
        token = variable("ANTHROPIC_VERTEX_ACCESS_TOKEN")
        return anthropic.AnthropicVertex(access_token=token, max_retries=0)
    if provider == "foundry":
        return anthropic.AnthropicFoundry(max_retries=0)
    return anthropic.Anthropic(max_retries=0)


class AnthropicMessages:
    def __init__(self, model: ModelId) -> None:
        self._model = model
        with self._translated_errors():
            self._client = connect(model.provider)

    def send(self, request: Request, seconds: float) -> Turn:
        body = _body(request)
        body |= {"model": self._model.name, "timeout": http.timeout(seconds)}
        with (
            self._translated_errors(),
            self._client.messages.stream(**body) as stream,
            http.expecting("messages"),
        ):
            message = http.whole_body(stream.response)
            if message is None:
                events = {event.type for event in stream}
                if "message_stop" not in events:
                    raise http.unfinished(started=bool(events))
                message = stream.get_final_message().to_dict(mode="json", warnings=False)
            return _turn(message)

    @contextmanager
    def _translated_errors(self) -> Iterator[None]:
        provider = self._model.provider
        try:
            yield
        except anthropic.APIStatusError as error:
            raise http.server_error(error.response, error.body) from None
        except (anthropic.APIConnectionError, httpx2.RequestError) as error:
            raise http.connection_error(error, PROVIDERS[provider].address_variable) from None
        except StepError:
            raise
        except Exception as error:
            # Each cloud's library raises errors of its own when it cannot sign in.
            fix = f"check the credentials and settings for {provider}"
            raise StepError(f"{type(error).__name__}: {error}", fix) from None

    def unsupported(self, request: Request, error: ServerError) -> Feature | None:
        if not error.is_bad_request:
            return None
        if error.mentions("cache_control") and "cache_control" not in request.without:
            return "cache_control"
        is_format = error.mentions(r"output_config|format|strict|structured|schema")
        return "json_schema" if is_format else None

    def tool_results(self, results: Sequence[tuple[Call, str]]) -> list[Json]:
        blocks = [
            {"type": "tool_result", "tool_use_id": call.id, "content": text}
            for call, text in results
        ]
        return [{"role": "user", "content": blocks}]


def _body(request: Request) -> Json:
    # Current models reject temperature, thinking budgets and a forced tool choice.
    is_structured = "json_schema" not in request.without
    system = request.system if is_structured else request.system_with_schema
    body: Json = {
        "system": [{"type": "text", "text": system, **_CACHED}],
        "messages": request.history,
        "max_tokens": request.max_output,
    }
    if "cache_control" not in request.without:
        body |= _CACHED
    output: Json = {"effort": request.effort} if request.effort else {}
    if is_structured:
        output["format"] = {"type": "json_schema", "schema": request.reply_schema}
    if output:
        body["output_config"] = output
    if request.tools:
        strict = {"strict": True} if is_structured else {}
        body["tools"] = [
            {"name": t.name, "description": t.description, "input_schema": t.parameters, **strict}
            for t in request.tools
        ]
    return body


def _turn(message: Json) -> Turn:
    # Bedrock rejects a replayed field that is null.
    blocks = [{k: v for k, v in block.items() if v is not None} for block in message["content"]]
    return Turn(
        text="".join(block["text"] for block in blocks if block["type"] == "text"),
        calls=tuple(
            Call(id=block["id"], name=block["name"], arguments=json.dumps(block["input"]))
            for block in blocks
            if block["type"] == "tool_use"
        ),
        stop=_STOPS.get(message["stop_reason"], "cut"),
        refusal_category=(message.get("stop_details") or {}).get("category") or "",
        tokens=Tokens.from_anthropic(message["usage"]),
        replay=({"role": "assistant", "content": blocks},),
    )
