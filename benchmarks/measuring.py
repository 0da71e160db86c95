"""Timing a command, and a model server that answers at once."""

import json
import os
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import NamedTuple

import psutil

from reviewer.util.text import decode

REVIEW = str(Path(sys.executable).parent / "review")
MODELS = ("openai:instant", "anthropic:instant")


class Measured(NamedTuple):
    seconds: float
    mebibytes: float
    """The peak of the process itself, without its children. Linux only."""
    code: int
    output: str = ""


def measure(command: Sequence[str | Path], cwd: Path, env: Mapping[str, str]) -> Measured:
    started, peak = time.monotonic(), 0
    quiet = subprocess.DEVNULL
    with psutil.Popen(command, cwd=cwd, env={**os.environ, **env}, stdout=quiet, stderr=quiet) as p:
        while p.poll() is None:
            with suppress(OSError, IndexError):
                status = Path(f"/proc/{p.pid}/status").read_text()
                peak = int(status.split("VmHWM:")[1].split()[0])
            time.sleep(0.005)
    return Measured(time.monotonic() - started, peak / 1024, p.returncode)


def timed(command: Sequence[str | Path], cwd: Path, env: Mapping[str, str]) -> Measured:
    """Without the memory, since watching that slows a short run."""
    started = time.monotonic()
    done = subprocess.run(
        command, cwd=cwd, env={**os.environ, **env}, capture_output=True, check=False
    )
    return Measured(time.monotonic() - started, 0, done.returncode, decode(done.stdout))


def require_verdict(run: Measured) -> Measured:
    if run.code not in (0, 1):
        sys.exit(f"`review` exited with {run.code}, so its time means nothing. Run it to see why.")
    return run


def require_exit(run: Measured, code: int) -> Measured:
    if run.code != code:
        sys.exit(f"`review` exited with {run.code}, not {code}.\n{run.output}")
    return run


class _Instant(BaseHTTPRequestHandler):
    """Finds nothing. The body is at once a chat completion and an Anthropic message."""

    def do_POST(self) -> None:
        request = self.rfile.read(int(self.headers["content-length"]))
        text = json.dumps({"claims" if b"contradicted_by" in request else "findings": []})
        body = {
            "choices": [
                {"message": {"role": "assistant", "content": text}, "finish_reason": "stop"}
            ],
            "role": "assistant",
            "content": [{"type": "text", "text": text}],
            "stop_reason": "end_turn",
            "usage": dict.fromkeys(
                ("input_tokens", "output_tokens", "prompt_tokens", "completion_tokens"), 1
            ),
        }
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, format: str, *args: object) -> None:
        pass


@contextmanager
def instant_model() -> Iterator[dict[str, str]]:
    """The variables that send both SDKs to a stand-in on loopback."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Instant) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        keys = dict.fromkeys(("OPENAI_API_KEY", "ANTHROPIC_API_KEY"), "none")
        yield {"OPENAI_BASE_URL": f"{address}/v1", "ANTHROPIC_BASE_URL": address, **keys}
        server.shutdown()
