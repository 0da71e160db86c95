"""What the adapters share: time limits, streamed responses, and errors as our own."""

import json
import re
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import httpx2

from reviewer.errors import StepError
from reviewer.models.errors import BrokenReply, Refusal, ServerError, Unreachable

_SILENCE_SECONDS = 600  # A local model can take minutes to read a prompt.
_FLAGGED = re.compile(r"_policy(_violation)?$")  # such as `cyber_policy`
# An error inside a 200 has no status of its own, so one is taken from its type or code.
_STATUSES = {
    "overloaded": 529,
    "rate_limit": 429,
    "throttling": 429,
    "quota": 429,
    "invalid": 400,
    "validation": 400,
    "context_length": 400,
}


def timeout(seconds: float) -> httpx2.Timeout:
    return httpx2.Timeout(min(seconds + 1, _SILENCE_SECONDS), connect=10)


def whole_body(response: httpx2.Response) -> Any:
    """The JSON of a server that did not stream. For a stream it is None."""
    if "application/json" not in response.headers.get("content-type", ""):
        _keep_alive(response)
        return None
    body = json.loads(response.read())
    if body.get("error"):
        raise server_error(response, body)
    return body


def _keep_alive(response: httpx2.Response) -> None:
    """A NAT drops a connection that is idle while the model reasons. OpenAI's SDK lets it."""
    with suppress(KeyError, AttributeError, OSError):
        connection = response.extensions["network_stream"].get_extra_info("socket")
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        idle = getattr(socket, "TCP_KEEPIDLE", None) or getattr(socket, "TCP_KEEPALIVE", 0)
        connection.setsockopt(socket.IPPROTO_TCP, idle, 60)


def server_error(response: httpx2.Response, body: Any) -> ServerError | Refusal:
    error = body.get("error", body) if isinstance(body, dict) else body
    error = error if isinstance(error, dict) and error.get("message") else {"message": error or ""}
    code, status = error.get("code"), response.status_code
    if isinstance(code, str) and _FLAGGED.search(code):
        return Refusal(code, is_flagged=True)
    kinds = " ".join(str(error[key]) for key in ("type", "code", "details") if error.get(key))
    if response.is_success:
        by_kind = (status for word, status in _STATUSES.items() if word in kinds.lower())
        status = code if isinstance(code, int) and code >= 400 else next(by_kind, 500)
    message = f"{error['message']} [{kinds}]" if kinds else str(error["message"])
    return ServerError(status, message, _retry_after(response.headers))


def _retry_after(headers: httpx2.Headers) -> float | None:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        with suppress(KeyError, ValueError):
            return max(0, float(headers[name]) * unit)
    return None


def connection_error(error: BaseException, address_variable: str) -> StepError:
    cause = error.__cause__ or error
    never_connected = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.UnsupportedProtocol)
    connected = not any(isinstance(each, never_connected) for each in (error, cause))
    kind = BrokenReply if connected else Unreachable
    return kind(f"no answer: {str(cause) or error}", f"check the network and {address_variable}")


def unfinished(*, started: bool) -> Exception:
    """For a stream that ended without its last event."""
    return BrokenReply("the server's reply broke off") if started else ValueError("no events")


@contextmanager
def expecting(api: str) -> Iterator[None]:
    """The SDKs do not validate the body of a 200, so reading it can fail in many ways."""
    try:
        yield
    except (AttributeError, TypeError, LookupError, ValueError):
        fix = "check the server's address, and reviewer.openai_api"
        raise StepError(f"the server's answer is not the {api} API's", fix) from None
