"""A loopback server that speaks all three model APIs, with scripted replies.

Scripts are keyed by task, which is the name of the reply's class (`Objections`, `Ruling`, ...).
"""

import json
import threading
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from reviewer.models import Reply

APIS = ("messages", "responses", "chat")


@dataclass
class Calls:
    """A turn of tool calls: (name, arguments) pairs."""

    calls: list


@dataclass
class Stopped:
    """A reply that ends badly: `cut` or `refused`."""

    how: str
    text: str = ""


@dataclass
class Http:
    status: int
    body: object = None


@dataclass
class Stall:
    """Headers, and then a byte now and then until the server closes."""


@dataclass
class Asked:
    api: str
    raw: bytes

    @property
    def body(self):
        return json.loads(self.raw)

    @property
    def text(self):
        """Every string in the request."""
        return "\n".join(_strings(self.body))

    @property
    def task(self):
        body = self.body
        if self.api == "chat":
            return body["response_format"]["json_schema"]["name"]
        if self.api == "responses":
            return body["text"]["format"]["name"]
        schema = body["output_config"]["format"]["schema"]
        return next(kind.__name__ for kind in _subclasses(Reply) if kind.wire_schema() == schema)


def _subclasses(kind):
    return [each for child in kind.__subclasses__() for each in (child, *_subclasses(child))]


def _strings(value):
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return [text for item in value for text in _strings(item)]
    return [value] if isinstance(value, str) else []


NO_DEFENCE = {
    "reason": "Nothing excuses it.",
    "defence": "none",
    "path": "",
    "line": 0,
    "quote": "",
}


class ModelServer:
    def __init__(self):
        self.requests = []
        self.scripts = {
            "Objections": [{"findings": []}],
            "Ruling": [NO_DEFENCE],
            "Repair": [{"test": "", "fails_with": ""}],
            "Statements": [{"claims": []}],
        }
        self.closing = threading.Event()
        self._lock = threading.Lock()
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _handler(self))
        self.url = f"http://127.0.0.1:{self._http.server_port}"
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()

    def on(self, task, *replies):
        """Replies in order, the last one for ever. A callable is given the `Asked`."""
        self.scripts[task] = list(replies)

    def asked(self, task):
        return [request for request in self.requests if request.task == task]

    def answer(self, asked):
        with self._lock:
            self.requests.append(asked)
            script = self.scripts[asked.task]
            reply = script.pop(0) if len(script) > 1 else script[0]
        return reply(asked) if callable(reply) else reply

    def close(self):
        self.closing.set()
        self._http.shutdown()
        self._http.server_close()


def _handler(server):
    class Handler(BaseHTTPRequestHandler):
        def log_message(self, *args):
            pass

        def do_POST(self):
            api = next(api for api in APIS if api in self.path)
            reply = server.answer(Asked(api, self.rfile.read(int(self.headers["content-length"]))))
            if isinstance(reply, Stall):
                return self.stall()
            if not isinstance(reply, Http):
                reply = Http(200, _BODIES[api](*_parts(reply)))
            data = json.dumps(reply.body).encode()
            self.begin(reply.status, len(data))
            return self.wfile.write(data)

        def begin(self, status, length):
            self.send_response(status)
            self.send_header("content-type", "application/json")
            self.send_header("content-length", str(length))
            self.send_header("retry-after-ms", "1")
            self.end_headers()

        def stall(self):
            self.begin(200, 10**6)
            with suppress(OSError):
                while not server.closing.wait(0.1):
                    self.wfile.write(b" ")

    return Handler


def _parts(reply):
    if isinstance(reply, Calls):
        return "", [(f"call_{i}", *call) for i, call in enumerate(reply.calls)], "tools"
    if isinstance(reply, Stopped):
        return reply.text, [], reply.how
    return reply if isinstance(reply, str) else json.dumps(reply), [], "done"


def _messages(text, calls, how):
    stops = {"done": "end_turn", "tools": "tool_use", "cut": "max_tokens", "refused": "refusal"}
    content = [{"type": "thinking", "thinking": "", "signature": "opaque-signature"}]
    content += [{"type": "text", "text": text}] if text else []
    content += [{"type": "tool_use", "id": i, "name": n, "input": a} for i, n, a in calls]
    usage = {"input_tokens": 600, "cache_read_input_tokens": 400, "output_tokens": 100}
    head = {"id": "msg", "type": "message", "role": "assistant", "model": "m"}
    return {**head, "content": content, "stop_reason": stops[how], "usage": usage}


def _responses(text, calls, how):
    def message(phase, part):
        return {
            "type": "message",
            "id": "m",
            "role": "assistant",
            "phase": phase,
            "content": [part],
        }

    part = {"type": "output_text", "text": text, "annotations": []}
    output = [
        {"type": "reasoning", "id": "r", "summary": [], "encrypted_content": "opaque-signature"},
        message("commentary", {**part, "text": "Let me look."}),
    ]
    if how == "refused":
        output.append(message("final_answer", {"type": "refusal", "refusal": "No."}))
    elif text:
        output.append(message("final_answer", part))
    output += [
        {"type": "function_call", "call_id": i, "name": n, "arguments": json.dumps(a)}
        for i, n, a in calls
    ]
    usage = {"input_tokens": 1000, "input_tokens_details": {"cached_tokens": 400}}
    status = "incomplete" if how == "cut" else "completed"
    return {"id": "r", "status": status, "output": output, "usage": usage | {"output_tokens": 100}}


def _chat(text, calls, how):
    stops = {"done": "stop", "tools": "tool_calls", "cut": "length", "refused": "content_filter"}
    message = {"role": "assistant", "content": text or None}
    if calls:
        message["tool_calls"] = [
            {
                "id": i,
                "type": "function",
                "function": {"name": n, "arguments": json.dumps(a)},
                "extra_content": {"thought_signature": "opaque-signature"},
            }
            for i, n, a in calls
        ]
    choice = {"index": 0, "message": message, "finish_reason": stops[how]}
    return {
        "id": "c",
        "choices": [choice],
        "usage": {"prompt_tokens": 1000, "completion_tokens": 100},
    }


_BODIES = {"messages": _messages, "responses": _responses, "chat": _chat}
