"""What OpenAI's two APIs share."""

import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import httpx2
import openai

from reviewer.models.adapters.http import connection_error, server_error, timeout
from reviewer.models.protocol import Json
from reviewer.models.providers import variable
from reviewer.util.text import digest


def connect() -> openai.OpenAI:
    return openai.OpenAI(
        # The SDK insists on a key even for a local server that wants none.
        api_key=variable("OPENAI_API_KEY") or "none",
        base_url=variable("OPENAI_BASE_URL") or "https://api.openai.com/v1",
        max_retries=0,
    )


def safety_identifier() -> str:
    """With one, OpenAI suspends a flagged user and not the whole organisation. It is a hash."""
    return digest("demur", os.getenv("GITHUB_REPOSITORY") or [platform.node(), os.getuid()])[:32]


def context_size(name: str) -> int | None:
    """As the server's list of models gives it, in vLLM's, OpenRouter's or llama.cpp's field."""
    with suppress(openai.APIError, AttributeError, TypeError, LookupError, ValueError):
        models = [model.to_dict() for model in connect().models.list(timeout=10).data]
        model: Json = next((m for m in models if m["id"] == name or len(models) == 1), {})
        size = model.get("max_model_len") or model.get("context_length")
        return int(size or model["meta"]["n_ctx"])
    return None


@contextmanager
def post(
    client: openai.OpenAI, path: str, body: Json, seconds: float
) -> Iterator[openai.Stream[Any]]:
    """The events are plain dicts, so the fields that other servers add are kept."""
    try:
        with client.post(
            path,
            body=body,
            cast_to=object,
            stream=True,
            stream_cls=openai.Stream[object],
            options={"timeout": timeout(seconds)},
        ) as stream:
            yield stream
    except openai.APIStatusError as error:
        raise server_error(error.response, error.body) from None
    except (openai.APIConnectionError, httpx2.RequestError) as error:
        raise connection_error(error, "OPENAI_BASE_URL") from None
    except openai.APIError as error:
        raise server_error(stream.response, error.body) from None
