"""Processes that end with their deadline, with their children, and with us."""

import os
import selectors
import signal
import subprocess
import time
import uuid
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from threading import Lock

from reviewer.errors import StepError
from reviewer.findings import Frozen
from reviewer.util.text import decode

Watch = Callable[[], float | None]
"""Called often while a process runs. To end it, return the limit in seconds that it has passed."""

_KEPT_BYTES = 256 * 2**10
_MARK = "DEMUR_PROCESS"
# The shell's stdin is a pipe from us. It closes however we die, even by `kill -9`, and the
# watcher then ends the whole process group.
_WATCHED = """
exec 3<&0 </dev/null
(read -r _ <&3; kill -s KILL 0) >/dev/null 2>&1 &
{limits}
exec "$@" 3<&-
"""


class ProcessResult(Frozen):
    code: int | None
    """None when the deadline ended it."""
    output: str
    """stdout and stderr, without the middle of a long one."""
    seconds_allowed: float

    @property
    def ending(self) -> str:
        if self.code is None:
            return f"did not finish in {self.seconds_allowed:g} s"
        return f"exited with code {self.code}"


class Processes:
    """Every process of one review, so that they can all be ended at once."""

    def __init__(self) -> None:
        self._live: set[subprocess.Popen[bytes]] = set()
        self._lock = Lock()
        self._stopped = self._has_run = False
        self._mark = uuid.uuid4().hex

    def run(
        self,
        command: Sequence[str],
        *,
        cwd: Path,
        env: Mapping[str, str],
        seconds: float,
        file_mb: int | None = None,
        memory_mb: int | None = None,
        stdout: Path | None = None,
        watch: Watch | None = None,
    ) -> ProcessResult:
        limits = ["ulimit -c 0"]
        limits += [f"ulimit -f {file_mb * 2048} 2>/dev/null"] if file_mb else []
        limits += [f"ulimit -d {memory_mb * 1024}"] if memory_mb else []
        limits += ['exec >"$0"'] if stdout else []
        script = _WATCHED.format(limits="\n".join(limits))
        with self._lock:
            self.refuse_if_stopped()
            process = subprocess.Popen(
                ["/bin/sh", "-c", script, str(stdout or "sh"), *command],
                cwd=cwd,
                env={**env, _MARK: self._mark},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
            self._live.add(process)
            self._has_run = True
        with process:
            try:
                output, seconds = _read(process, seconds, watch)
                code = process.poll()
            finally:
                _kill(process)
                with self._lock:
                    self._live.discard(process)
        self.refuse_if_stopped()
        return ProcessResult(code=code, output=output, seconds_allowed=seconds)

    def refuse_if_stopped(self) -> None:
        if self._stopped:
            raise StepError("the review was stopped")

    def stop(self, *, strays: bool) -> None:
        """`strays` also finds children that left their group, which only bubblewrap prevents."""
        with self._lock:
            self._stopped = True
            for process in self._live:
                _kill(process)
        if not (strays and self._has_run):
            return
        import psutil  # slow to import

        for other in psutil.process_iter():
            with suppress(psutil.Error, OSError):
                if other.environ().get(_MARK) == self._mark:
                    other.kill()


def _kill(process: subprocess.Popen[bytes]) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)


def _read(
    process: subprocess.Popen[bytes], seconds: float, watch: Watch | None
) -> tuple[str, float]:
    """The output, and the time limit that applied at the end."""
    deadline = time.monotonic() + seconds
    assert process.stdout is not None
    kept, cut = bytearray(), 0
    with selectors.DefaultSelector() as selector:
        selector.register(process.stdout, selectors.EVENT_READ)
        while (left := deadline - time.monotonic()) > 0:
            # A child can hold the pipe open, or keep writing, long after the command has ended.
            if process.poll() is not None:
                _kill(process)
                deadline = min(deadline, time.monotonic() + 0.2)
            elif watch and (exceeded := watch()):
                seconds = exceeded
                break
            if not selector.select(min(left, 0.05)):
                continue
            if not (chunk := os.read(process.stdout.fileno(), 2**16)):
                with suppress(subprocess.TimeoutExpired):
                    process.wait(left)
                break
            kept += chunk
            if (extra := len(kept) - 2 * _KEPT_BYTES) > 0:
                del kept[_KEPT_BYTES : _KEPT_BYTES + extra]
                cut += extra
    if cut:
        kept[_KEPT_BYTES:_KEPT_BYTES] = f"\n[... {cut:,} bytes cut ...]\n".encode()
    return decode(bytes(kept)), seconds
