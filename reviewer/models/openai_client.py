"""What OpenAI's two APIs share."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import openai

from reviewer.errors import StepError
from reviewer.models.provider import Rejected


def connect() -> openai.OpenAI:
    # The SDK insists on a key even for a local server that wants none.
    key = os.environ.get("OPENAI_API_KEY") or "none"
    # A workflow sets a variable that it has no value for to the empty string.
    address = os.environ.get("OPENAI_BASE_URL") or "https://api.openai.com/v1"
    return openai.OpenAI(api_key=key, base_url=address)


@contextmanager
def translated_errors() -> Iterator[None]:
    try:
        yield
    except openai.APIStatusError as error:
        raise Rejected(error.status_code, error.message) from None
    except openai.APIError as error:
        raise StepError(f"no answer: {error}", "check the network and OPENAI_BASE_URL") from None
