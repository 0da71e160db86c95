"""Run a command beside throwaway servers: with_services.py SERVICES COMMAND...

It runs inside the sandbox, so a server has the command's network and no more rights than the
command. If a server fails, the server's `failure` file says why.
"""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from typing import Any

_SECONDS_TO_START, _SECONDS_TO_STOP = 45, 3


def _is_ready(service: dict[str, Any], log: Any) -> bool:
    if service["ready"]:
        done = subprocess.run(service["ready"], stdout=log, stderr=log, timeout=20, check=False)
        return done.returncode == 0
    with socket.socket() as connection:
        return connection.connect_ex(("127.0.0.1", service["port"])) == 0


def _wait_for(service: dict[str, Any], process: "subprocess.Popen[bytes]", log: Any) -> None:
    """A command that exits with 0 may have left the server in the background."""
    deadline = time.monotonic() + _SECONDS_TO_START
    while not process.poll() and not _is_ready(service, log):
        if time.monotonic() > deadline:
            raise TimeoutError(f"it was not ready after {_SECONDS_TO_START} s")
        time.sleep(0.03)
    if process.poll():
        raise ChildProcessError(f"it exited with code {process.returncode}")


def _fail(service: dict[str, Any], what: str) -> None:
    with open(service["failure"], "w", encoding="utf-8") as file:
        file.write(what)
    sys.exit(1)


def _stop(process: "subprocess.Popen[bytes]") -> None:
    process.terminate()
    with suppress(subprocess.TimeoutExpired):
        process.wait(_SECONDS_TO_STOP)


def main(services: str, *command: str) -> int:
    started = []
    with ExitStack() as stack:
        for service in json.loads(services):
            os.makedirs(service["dir"], mode=0o700)
            log = stack.enter_context(open(service["log"], "ab"))
            try:
                process = subprocess.Popen(service["command"], stdout=log, stderr=log)
                stack.callback(_stop, process)
                _wait_for(service, process, log)
            except (OSError, subprocess.TimeoutExpired) as error:
                _fail(service, f"did not start: {error}")
            started.append((service, process))
        code = subprocess.call(command)
        for service, process in started:
            if process.poll():
                _fail(service, f"exited with code {process.returncode} while the tests ran")
    return code if code >= 0 else 128 - code


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
