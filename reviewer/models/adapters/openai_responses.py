"""OpenAI's Responses API, with nothing stored on the server."""

from collections.abc import Sequence
from typing import Any

import openai

from reviewer.models.adapters.http import expecting, server_error, unfinished, whole_body
from reviewer.models.adapters.openai_client import connect, post, safety_identifier
from reviewer.models.errors import ServerError
from reviewer.models.protocol import Call, Feature, Json, Request, Stop, Tokens, Turn
from reviewer.util.text import digest

_OPTIONAL: tuple[Feature, ...] = ("stream", "include", "safety_identifier")


class OpenAIResponses:
    def __init__(self, model: str) -> None:
        self._model = model
        self._client = connect()

    def send(self, request: Request, seconds: float) -> Turn:
        form = {"name": request.reply_name, "schema": request.reply_schema, "strict": True}
        body: Json = {
            "model": self._model,
            "instructions": request.system,
            "input": request.history,
            "text": {"format": {"type": "json_schema", **form}},
            "max_output_tokens": request.max_output,
            "prompt_cache_key": digest(request.system, request.history[0])[:32],
            "safety_identifier": safety_identifier(),
            "store": False,
            "stream": True,
            "include": ["reasoning.encrypted_content"],
        }
        if request.tools:
            body["tools"] = [
                {"type": "function", "strict": True, **tool.model_dump()} for tool in request.tools
            ]
        if request.effort:
            body["reasoning"] = {"effort": request.effort}
        body = {key: value for key, value in body.items() if key not in request.without}
        with expecting("responses"), post(self._client, "/responses", body, seconds) as stream:
            response = whole_body(stream.response)
            return _turn(_final_response(stream) if response is None else response)

    def unsupported(self, request: Request, error: ServerError) -> Feature | None:
        left = (name for name in _OPTIONAL if name not in request.without and error.is_bad_request)
        return next((name for name in left if error.mentions(rf"\b{name}")), None)

    def tool_results(self, results: Sequence[tuple[Call, str]]) -> list[Json]:
        return [
            {"type": "function_call_output", "call_id": call.id, "output": text}
            for call, text in results
        ]


def _final_response(stream: openai.Stream[Any]) -> Any:
    started = False
    for event in stream:
        started = True
        if event["type"] in ("response.completed", "response.incomplete"):
            return event["response"]
        if event["type"] in ("response.failed", "error"):
            raise server_error(stream.response, event.get("response", event))
    raise unfinished(started=started)


def _turn(response: Json) -> Turn:
    items, usage = response["output"], response.get("usage") or {}
    parts = [
        part
        for item in items
        if item["type"] == "message" and item.get("phase") in (None, "final_answer")
        for part in item["content"]
    ]
    is_filtered = (response.get("incomplete_details") or {}).get("reason") == "content_filter"
    stop: Stop = "done" if response["status"] == "completed" else "cut"
    if is_filtered or any(part["type"] == "refusal" for part in parts):
        stop = "refused"
    details = usage.get("input_tokens_details") or {}
    return Turn(
        text="".join(part["text"] for part in parts if part["type"] == "output_text"),
        calls=tuple(
            Call(id=item["call_id"], name=item["name"], arguments=item["arguments"])
            for item in items
            if item["type"] == "function_call"
        ),
        stop=stop,
        refusal_category="content filter" if is_filtered else "",
        tokens=Tokens(
            input=usage.get("input_tokens") or 0,
            cache_read=details.get("cached_tokens") or 0,
            cache_write=details.get("cache_write_tokens") or 0,
            output=usage.get("output_tokens") or 0,
        ),
        replay=tuple(items),
    )
